"""From the classes' scores to their probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, softmax

from .samples import Samples

_LEAST_SLOPE = 0.01  # above 0, so that a higher score is never less probable


@dataclass(frozen=True)
class Calibration:
    """Platt's sigmoid, expit(slope x score + offset), for any number of classes.

    Two classes score -s and s, so the softmax of half the slope times the scores is that sigmoid.
    """

    slope: float
    offsets: np.ndarray  # of each class; the first is 0

    @classmethod
    def learn(cls, scores: np.ndarray, samples: Samples) -> "Calibration":
        """From held-out scores. Scores that tell nothing give the prevalence."""
        from scipy.optimize import minimize

        weight = samples.weight
        # Platt's targets stop short of 0 and 1, so that a few separable patients do not claim certainty.
        doubt = 1 / (samples.class_weight[samples.label, np.newaxis] + 2)
        is_own = np.eye(samples.classes, dtype=bool)[samples.label]
        target = np.where(is_own, 1 - doubt, doubt / (samples.classes - 1))
        size = np.sqrt(np.average((scores**2).mean(axis=1), weights=weight)) or 1.0
        halves = scores / size / 2

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            log_probability = log_softmax(parameters[0] * halves + np.append(0, parameters[1:]), axis=1)
            excess = weight[:, np.newaxis] * (np.exp(log_probability) - target)
            gradient = np.append((excess * halves).sum(), excess.sum(axis=0)[1:])
            return -weight @ (target * log_probability).sum(axis=1), gradient

        start = np.append(1.0, np.log(samples.prevalence[1:] / samples.prevalence[0]))
        bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * (samples.classes - 1)
        best = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
        return cls(float(best[0] / size), np.append(0, best[1:]))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores / 2 + self.offsets, axis=1)

    @property
    def threshold(self) -> float | None:
        """Of two classes, the probability above which a row is called positive."""
        return float(expit(self.offsets[1])) if len(self.offsets) == 2 else None
