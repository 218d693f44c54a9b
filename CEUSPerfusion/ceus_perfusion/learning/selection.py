"""The two papers' ways to choose features. Each returns the chosen columns, best first."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from .metrics import auroc
from .samples import Samples, quantiles
from .scaling import Scaling
from .svm import LinearSvm

type Selector = Callable[[Samples], np.ndarray]

AUROC_PER_FEATURE = 0.003  # what a further feature must add
FEWEST = 8  # or a quarter of the features, if that is fewer
MRMR_KEEPS = 6
_BINS = 8  # of equal weight, for mutual information
_SINGLY_FROM = 100  # features


def elimination_path(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Recursive feature elimination: the ranking, and the leave-one-patient-out AUROC of its first 1, 2, ... features.

    Until _SINGLY_FROM features are left, a fifth go at each step, and get no AUROC. A feature and the indicator of
    its being empty stay or go together.
    """
    scaling = Scaling.learn(samples)
    svm = LinearSvm(scaling(samples.values), samples.positive, samples.balanced_weight)
    groups = _rows_by_patient(samples.patient)
    features = samples.values.shape[1]
    owner = scaling.feature_of_input
    gone = np.zeros(features, bool)
    eliminated: list[int] = []
    scores = []
    while left := features - len(eliminated):
        if left <= _SINGLY_FROM:
            scores.append(svm.left_out_scores(groups))
        importance = np.bincount(owner, svm.coefficients**2, features)
        importance[gone] = np.inf
        step = max(1, min(left // 5, left - _SINGLY_FROM))
        weakest = np.argsort(importance, kind="stable")[:step]
        eliminated.extend(weakest)
        gone[weakest] = True
        kept = ~gone[owner]
        owner = owner[kept]
        svm.keep(kept)
    return np.array(eliminated[::-1]), auroc(np.array(scores[::-1]), samples.positive, samples.weight)


def by_elimination(samples: Samples) -> np.ndarray:
    """The top of the ranking, as far as each further feature earns its place in leave-one-out AUROC.

    The bare maximum is unsteady: the ranking has seen the left-out case, so even noise lifts the curve a little, and
    where the curve is flat chance may stop it at one or two features.
    """
    ranking, aurocs = elimination_path(samples)
    counts = np.arange(1, len(aurocs) + 1)
    merit = np.where(counts >= min(FEWEST, len(ranking) // 4), aurocs - AUROC_PER_FEATURE * counts, -np.inf)
    return ranking[: counts[merit.argmax()]]


def by_mrmr(samples: Samples) -> np.ndarray:
    """Greedily, the most information on the label less the mean shared with those chosen (Peng et al. 2005)."""
    weight = samples.balanced_weight / samples.balanced_weight.sum()
    edges = quantiles(samples.values, weight, np.arange(1, _BINS) / _BINS)
    binned = [
        np.where(np.isnan(column), _BINS, np.searchsorted(own_edges, column))
        for column, own_edges in zip(samples.values.T, edges.T, strict=True)
    ]

    def information(other: np.ndarray) -> np.ndarray:
        """Each feature's mutual information with ``other``: the entropies of the two, less that of their pairs."""
        size = _BINS + 1
        joint = np.array([np.bincount(each * size + other, weight, size**2) for each in binned]).reshape(-1, size, size)
        return entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1) - entr(joint).sum(axis=(1, 2))

    relevance = information(samples.positive)
    redundancy = np.zeros(len(binned))
    relevance[[np.ptp(each) == 0 for each in binned]] = -1e3  # a constant is redundant with nothing, yet useless
    chosen = [int(relevance.argmax())]
    while len(chosen) < min(MRMR_KEEPS, len(binned)):
        redundancy += information(binned[chosen[-1]])
        redundancy[chosen] = np.inf
        chosen.append(int(np.argmax(relevance - redundancy / len(chosen))))
    return np.array(chosen)


def _rows_by_patient(patient: np.ndarray) -> list[np.ndarray]:
    """For each number of rows that a patient has, those patients x their rows."""
    order = np.argsort(patient, kind="stable")
    sizes = np.bincount(patient)[patient[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
