"""From a table's cells to a classifier's inputs: standardised, with empty cells filled and marked."""

from dataclasses import dataclass

import numpy as np

from .samples import Samples, quantiles


@dataclass(frozen=True)
class Scaling:
    """One input per feature, then a 0/1 indicator for each feature that was ever empty in training."""

    median: np.ndarray
    spread: np.ndarray
    indicated: np.ndarray  # the features that have an indicator
    mean: np.ndarray  # of each input
    gain: np.ndarray  # of each input; 0 for one that never varied

    @classmethod
    def learn(cls, samples: Samples) -> "Scaling":
        values = samples.values
        share = samples.weight / samples.weight.sum()
        # The 16th and 84th centiles are one SD from the median, if there are no long tails.
        least, low, median, high, most = np.nan_to_num(quantiles(values, share, [0, 0.16, 0.5, 0.84, 1]))
        spread = np.select([high > low, most > least], [(high - low) / 2, most - least], 1.0)
        indicated = np.flatnonzero(np.isnan(values).any(axis=0))
        inputs = _compressed(values, median, spread, indicated)
        mean = share @ inputs
        deviation = np.sqrt(share @ (inputs - mean) ** 2)
        deviation[len(median) :] = 0.5  # standardised, one rare gap would be a huge outlier
        gain = np.divide(1, deviation, out=np.zeros_like(mean), where=np.ptp(inputs, axis=0) > 0)
        return cls(median, spread, indicated, mean, gain)

    @property
    def feature_of_input(self) -> np.ndarray:
        return np.concatenate([np.arange(len(self.median)), self.indicated])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (_compressed(values, self.median, self.spread, self.indicated) - self.mean) * self.gain


def _compressed(values: np.ndarray, median: np.ndarray, spread: np.ndarray, indicated: np.ndarray) -> np.ndarray:
    """Areas, slopes and texture moments have long tails, whose few cases would otherwise set a linear model."""
    empty = np.isnan(values)
    inputs = np.where(empty, 0, np.arcsinh((values - median) / spread))
    return np.hstack([inputs, empty[:, indicated]])
