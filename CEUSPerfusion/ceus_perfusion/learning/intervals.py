"""95% intervals of the metrics.

A metric's variance with the scores fixed is the jackknife's, leaving out one patient at a time. For an AUROC that is
nearly DeLong's (DeLong et al., Biometrics 44, 1988), and it also holds where a patient has many rows.

Cross-validated scores vary more, since each fold is trained on the patients of the others. Nadeau and Bengio (Machine
Learning 52, 2003, doi:10.1023/A:1024068626366) correct the variance of a mean over K folds from s^2 / K to
s^2 (1 / K + tested / trained), which is 1 + K / (K - 1) times as much. A metric of all held-out rows takes the same
factor, with the jackknife's variance in place of s^2 / K: a few patients to a fold would make that one unsteady.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from .metrics import Metric, measure
from .samples import Samples

_UPPER_TAIL = 0.975
_NEGLIGIBLE = 1e-12

type Estimates = dict[Metric, "Estimate"]


@dataclass(frozen=True)
class Estimate:
    pooled: float  # over all rows
    left_out: np.ndarray  # without each patient
    folds: np.ndarray  # within each fold; empty where the model was trained on other patients altogether
    by_fold: bool  # whether the value is the folds' mean
    patients: int  # those that the metric is a share of
    is_auroc: bool

    @property
    def value(self) -> float:
        folds = _finite(self.folds)
        return float(folds.mean()) if self.by_fold and folds.size else self.pooled

    @property
    def sd(self) -> float:
        """Over the folds."""
        folds = _finite(self.folds)
        return float(folds.std(ddof=1)) if len(folds) > 1 else np.nan

    @property
    def widening(self) -> float:
        """Nadeau and Bengio's factor on the variance."""
        count = len(self.folds)
        return 1 + count / (count - 1) if count else 1.0

    @property
    def variance(self) -> float:
        if self.by_fold:
            return self.widening * self.sd**2 / max(len(_finite(self.folds)), 1)
        left_out = _finite(self.left_out)
        return float(self.widening * (len(left_out) - 1) * left_out.var()) if left_out.size else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """An AUROC's is symmetric on the logit scale, and a share's is Wilson's. Both stay within 0 and 1."""
        share = self.value
        spread = share * (1 - share)
        if not np.isfinite(share + self.variance):
            return np.nan, np.nan
        if min(spread, self.variance) < _NEGLIGIBLE:  # no error was seen, which so few patients do not rule out
            return _wilson(share, self.patients / self.widening, self._quantile)
        if self.is_auroc:
            half = self._quantile * np.sqrt(self.variance) / spread
            return float(expit(logit(share) - half)), float(expit(logit(share) + half))
        return _wilson(share, spread / self.variance, self._quantile)

    def minus(self, other: "Estimate") -> tuple[float, float, float]:
        """The paired difference and its interval: both were measured on the same patients, in the same folds."""
        difference = replace(
            self,
            pooled=self.pooled - other.pooled,
            left_out=self.left_out - other.left_out,
            folds=self.folds - other.folds,
        )
        half = self._quantile * np.sqrt(difference.variance)
        low, high = np.clip([difference.value - half, difference.value + half], -1, 1).tolist()
        return difference.value, low, high

    @property
    def _quantile(self) -> float:
        return float(stdtrit(len(self.folds) - 1, _UPPER_TAIL) if self.by_fold else ndtri(_UPPER_TAIL))


def estimates(
    scores: np.ndarray, called: np.ndarray, samples: Samples, folds: np.ndarray | None = None, by_fold: bool = False
) -> Estimates:
    """Of cross-validated scores if their ``folds`` are given, and else of a model that saw none of these patients."""
    in_folds = []
    for fold in [] if folds is None else np.unique(folds):
        rows = folds == fold
        in_folds.append(measure(scores[rows], called[rows], samples.rows(rows)))
    return {
        metric: Estimate(
            pooled=float(values[0]),
            left_out=values[1:],
            folds=np.array([fold[metric][0] if metric in fold else np.nan for fold in in_folds]),
            by_fold=by_fold,
            patients=_patients_behind(metric, samples),
            is_auroc=metric[0] == "auroc",
        )
        for metric, values in measure(scores, called, samples).items()
    }


def _patients_behind(metric: Metric, samples: Samples) -> int:
    name, label = metric
    if label is None and samples.classes > 2:
        return samples.patients
    in_class = samples.label == (1 if label is None else label)
    if name in ("sensitivity", "precision", "f1"):
        return len(np.unique(samples.patient[in_class]))
    if name in ("specificity", "npv"):
        return len(np.unique(samples.patient[~in_class]))
    return samples.patients


def _wilson(share: float, cases: float, quantile: float) -> tuple[float, float]:
    """Wilson's score interval for a share of so many independent cases."""
    pull = quantile**2 / cases
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1))


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
