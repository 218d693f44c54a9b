"""Any number of classes, by one classifier for each pair of them.

One class against the rest would miss a class that lies between two others, as a linear classifier cannot cut it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .classifiers import MOST_KEPT_ROWS, Linear, Refitted, fit_classifier
from .samples import Samples
from .scaling import Scaling
from .selection import Selector


@dataclass(frozen=True)
class Pair:
    """Scores above 0 for the second class."""

    first: int
    second: int
    columns: np.ndarray  # its features, best first
    scaling: Scaling
    scorer: Linear | Refitted

    def inputs(self, values: np.ndarray) -> np.ndarray:
        return self.scaling(values[:, self.columns])


class PairTrainer:
    """Chooses and scales each pair's features once, for every classifier."""

    def __init__(self, samples: Samples, select: Selector) -> None:
        self._prepared = []
        for first, second in combinations(range(samples.classes), 2):
            both = samples.pair(first, second)
            columns = select(both)
            training = both.columns(columns)
            self._prepared.append((first, second, columns, training, Scaling.learn(training)))

    @property
    def chosen(self) -> np.ndarray:
        """The features of any pair, by their best rank."""
        ranked = sorted(
            (rank, column) for _, _, columns, _, _ in self._prepared for rank, column in enumerate(columns.tolist())
        )
        return np.array(list(dict.fromkeys(column for _, column in ranked)))

    def train(self, kind: str, seed: int) -> list[Pair]:
        most_rows = MOST_KEPT_ROWS // len(self._prepared)
        return [
            Pair(first, second, columns, scaling, fit_classifier(kind, training, scaling, seed, most_rows))
            for first, second, columns, training, scaling in self._prepared
        ]


def class_scores(pairs: Sequence[Pair], values: np.ndarray) -> np.ndarray:
    """Rows x classes: each class's score against its closest rival. The highest is the call."""
    scores = np.full((len(values), pairs[-1].second + 1), np.inf)
    for pair in pairs:
        margin = pair.scorer(pair.inputs(values))
        scores[:, pair.first] = np.minimum(scores[:, pair.first], -margin)
        scores[:, pair.second] = np.minimum(scores[:, pair.second], margin)
    return scores
