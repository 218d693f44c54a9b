"""Cross-validation by patient. Whatever learns is handed the training rows and nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..threads import in_threads
from .calibration import Calibration
from .classifiers import KINDS
from .pairs import PairTrainer, class_scores
from .samples import Samples
from .selection import Selector

FOLDS = 10
INNER_FOLDS = 5


@dataclass(frozen=True)
class HeldOut:
    scores: dict[str, np.ndarray]  # by classifier: rows x classes
    chosen: list[np.ndarray]  # the features of each fold


@dataclass(frozen=True)
class Validator:
    select: Selector
    seed: int
    tick: Callable[[], None] = lambda: None  # called on the caller's thread after each classifier of each fold

    def cross_validate(
        self, samples: Samples, folds: np.ndarray, classifiers: Sequence[str], trainable: np.ndarray | bool = True
    ) -> HeldOut:
        """Score every row by models trained on the ``trainable`` rows of the other folds."""
        held_out = HeldOut({kind: np.empty((len(folds), samples.classes)) for kind in classifiers}, [])
        slowest_first = sorted(classifiers, key=lambda kind: KINDS[kind].most_rows or np.inf)
        threads = None if len(classifiers) > 2 else 1
        for fold in np.unique(folds):
            tested = folds == fold
            trainer = PairTrainer(samples.rows(~tested & trainable), self.select)
            held_out.chosen.append(trainer.chosen)
            scored = in_threads(partial(self._score, trainer, samples.values[tested]), slowest_first, threads)
            for kind, scores in zip(slowest_first, scored, strict=True):
                held_out.scores[kind][tested] = scores
                self.tick()
        return held_out

    def probabilities(self, samples: Samples, folds: np.ndarray, kind: str, scores: np.ndarray) -> np.ndarray:
        """Held-out ``scores``, each fold's calibrated by a further cross-validation within its training rows."""
        random = np.random.default_rng(self.seed)
        probability = np.empty(scores.shape)
        for fold in np.unique(folds):
            tested = folds == fold
            training = samples.rows(~tested).thinned(random)
            inner = self.cross_validate(training, training.folds(INNER_FOLDS, random), [kind]).scores[kind]
            probability[tested] = Calibration.learn(inner, training)(scores[tested])
        return probability

    def _score(self, trainer: PairTrainer, values: np.ndarray, kind: str) -> np.ndarray:
        return class_scores(trainer.train(kind, self.seed), values)
