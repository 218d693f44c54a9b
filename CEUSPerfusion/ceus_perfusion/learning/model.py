"""A trained model: all that is needed to score a new case and to say why."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..reading.tables.made_with import settings_of
from .calibration import Calibration
from .classifiers import Linear
from .pairs import Pair, class_scores
from .samples import Samples, quantiles

SIMULATED = (
    "This model was trained on simulated cases. It shows how the software works and says nothing about a patient."
)
BOX_SHARES = [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
MOST_FINGERPRINTS = 1000
_MARGIN = 0.25  # of the trained range; with none, a quarter of ordinary cases would lie outside on some feature


@dataclass(frozen=True)
class Model:
    """What `train_model` saves and `read_model` returns.

    Attributes
    ----------
    recipe, classifier, feature_set : str
    outcome : str
        The column that it predicts.
    classes : list of str
        Of two, the second is the positive one.
    features : list of str
        Best first. ``sex=M`` is 1 where the text covariate ``sex`` is ``M``.
    covariates : dict of str to list of str
        The clinical columns that a case needs, with the levels of those that are text.
    made_with : dict of str to str
        How its cases were measured, in words.
    patients : list of int
        Of each class.
    auroc : list of float
        Cross-validated, with its 95% interval.
    simulated : bool
    """

    recipe: str
    classifier: str
    feature_set: str
    table: str  # which of a cohort's tables it scores: lesions, voxels or markers
    outcome: str
    classes: list[str]
    features: list[str]
    covariates: dict[str, list[str]]
    made_with: dict[str, str]
    simulated: bool
    patients: list[int]
    auroc: list[float]
    pairs: list[Pair]
    calibration: Calibration
    boxes: np.ndarray  # class x BOX_SHARES x feature
    fingerprints: list[int]  # of some training rows, by which they are known if they come to be scored

    @property
    def needs(self) -> str:
        """Which analysis of a case it scores: ``lesion`` or ``maps``."""
        return "lesion" if self.table == "lesions" else "maps"

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which to measure a case as the model's own were. A time zero is the case's own."""
        return settings_of(self.made_with)

    def scores(self, values: np.ndarray) -> np.ndarray:
        return class_scores(self.pairs, values)

    def marked(self, columns: Mapping[str, Any]) -> Mapping[str, Any]:
        """A table travels without its report, so it carries the mark of a simulated model itself."""
        if not self.simulated:
            return columns
        rows = len(next(iter(columns.values())))
        return {**columns, "simulated_model": [1] * rows}

    def by_class(self, name: str, values: np.ndarray) -> dict[str, np.ndarray]:
        """Rows x classes as a table's columns: of two classes, only the positive one's."""
        if len(self.classes) == 2:
            return {name: values[:, 1]}
        return {f"{name}_{label}": column for label, column in zip(self.classes, values.T, strict=True)}

    def outside(self, values: np.ndarray) -> np.ndarray:
        """The cells that lie well beyond all that was trained on."""
        least = np.fmin.reduce(self.boxes[:, 0])
        most = np.fmax.reduce(self.boxes[:, -1])
        margin = _MARGIN * (most - least)
        return (values < least - margin) | (values > most + margin)

    def unexpectedly_empty(self, values: np.ndarray) -> np.ndarray:
        """The empty cells of features that never were in training."""
        may_be_empty = np.zeros(len(self.features), bool)
        for pair in self.pairs:
            may_be_empty[pair.columns[pair.scaling.indicated]] = True
        return np.isnan(values) & ~may_be_empty

    def reasons(self, row: np.ndarray) -> tuple[Pair, np.ndarray] | None:
        """The pair of a row's two likeliest classes, and what each of its features adds to an average training case's
        log odds of the second. Only a linear model has such parts."""
        values = row[np.newaxis]
        rivals = sorted(np.argsort(self.scores(values)[0])[-2:].tolist())
        pair = next(pair for pair in self.pairs if [pair.first, pair.second] == rivals)
        if not isinstance(pair.scorer, Linear):
            return None
        parts = self.calibration.slope * pair.scorer.coefficients * pair.inputs(values)[0]
        return pair, np.bincount(pair.scaling.feature_of_input, parts)


def boxes_of(samples: Samples) -> np.ndarray:
    in_classes = [samples.label == label for label in range(samples.classes)]
    return np.array([quantiles(samples.values[rows], samples.weight[rows], BOX_SHARES) for rows in in_classes])


def fingerprints_of(values: np.ndarray) -> set[int]:
    """A checksum of each row that is detailed enough to be one case's alone: it has a value of over three decimals."""
    detailed = values[(np.abs(values - values.round(3)) > 1e-9).any(axis=1)]
    return {zlib.crc32(row.tobytes()) for row in np.nan_to_num(detailed).astype("<f8")}
