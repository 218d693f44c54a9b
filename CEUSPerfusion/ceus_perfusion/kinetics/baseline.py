"""Each curve's level before its own arrival.

A fitted baseline would rise to meet the tail that recirculation leaves, and then be subtracted from everything.
"""

from typing import NamedTuple

import numpy as np

from .curves import Solution
from .models import EMG
from .search import Search
from .status import enhances

# Before the half rise, in widths of the rise:
_ONSET = 3.0  # well under 1% of the bolus has come
_FOOT = 1.9  # about 3% has; a clip that starts later shows no baseline
_END_SHARE = 1 / 20  # of the samples


class Baselines(NamedTuple):
    """Each is the mean of a stretch of samples."""

    start: np.ndarray
    stop: np.ndarray
    shown: np.ndarray  # otherwise the clip starts after the arrival, and the stretch is the lower of its two ends

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Of each sample in its curve's baseline, by curve and time."""
        samples = np.arange(weights.shape[-1])
        within = weights * ((samples >= self.start[:, None]) & (samples < self.stop[:, None]))
        return within / within.sum(axis=1, keepdims=True)

    def part(self, which: np.ndarray) -> "Baselines":
        return Baselines(*(field[which] for field in self))


class BaselineFinder:
    """An EMG finds the rise for every model, as its foot is the steadiest."""

    def __init__(self, times_s: np.ndarray, weights: np.ndarray) -> None:
        self._times_s = times_s
        self._search = Search(EMG, times_s, weights, level=None)

    def rises(self, curves: np.ndarray) -> Solution:
        return self._search.solve(curves, thorough=False)

    def find(self, curves: np.ndarray, rises: Solution | None = None) -> Baselines:
        """The curves have no missing sample."""
        rises = rises or self.rises(curves)
        count = len(self._times_s)
        half_rise_s = rises.theta[0]
        width_s = np.exp(rises.theta[1])
        is_flat = ~enhances(rises, EMG.free_parameters(fixed_baseline=False))
        shown = is_flat | (self._times_s[0] < half_rise_s - _FOOT * width_s)
        before = np.maximum(np.searchsorted(self._times_s, half_rise_s - _ONSET * width_s), 1)

        few = max(1, int(_END_SHARE * count))
        ends_lower = ~shown & (curves[:, -few:].mean(axis=1) < curves[:, :few].mean(axis=1))
        start = np.where(ends_lower, count - few, 0)
        stop = np.where(ends_lower | is_flat, count, before)
        return Baselines(start, stop, shown)
