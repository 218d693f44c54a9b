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
_EARLY = 1.0  # a sixth has; the first sample is still nearer the baseline than black is
# A baseline is also shown if this share of the time to the half rise climbs less than this share of the peak:
_LEVEL_SHARE = 0.35
_LEVEL_RISE = 0.015


class Baselines(NamedTuple):
    """Each is the mean of the first samples. Of none, and then 0, where the clip starts well after the arrival."""

    samples: np.ndarray
    shown: np.ndarray  # otherwise the clip starts after the arrival

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Of each sample in its curve's baseline, by curve and time."""
        within = weights * (np.arange(weights.shape[-1]) < self.samples[:, None])
        return within / (within.sum(axis=1, keepdims=True) + 1e-30)

    def agreed(self, worth: np.ndarray) -> "Baselines":
        """With one rule for all curves that show none, by a weighted vote. Otherwise a map would be a patchwork."""
        at_foot = worth[~self.shown] @ (self.samples[~self.shown] > 0) > worth[~self.shown].sum() / 2
        return self._replace(samples=np.where(self.shown, self.samples, int(at_foot)))

    def part(self, which: np.ndarray) -> "Baselines":
        return Baselines(*(field[which] for field in self))


class BaselineFinder:
    """An EMG finds the rise for every model, as its foot is the steadiest."""

    def __init__(self, times_s: np.ndarray, weights: np.ndarray) -> None:
        self._times_s = times_s
        self._search = Search(EMG, times_s, weights, level=None)

    def rises(self, curves: np.ndarray) -> Solution:
        return self._search.solve(curves, thorough=False)

    def find(self, curves: np.ndarray) -> Baselines:
        """The curves have no missing sample."""
        rises = self.rises(curves)
        half_rise_s = rises.theta[0]
        width_s = np.exp(rises.theta[1])
        lead = (half_rise_s - self._times_s[0]) / width_s
        before = np.maximum(np.searchsorted(self._times_s, half_rise_s - _ONSET * width_s), lead > _EARLY)
        shown = lead > _FOOT
        # A rise that starts abruptly and ends slowly has a shorter foot than the EMG's: there the samples decide.
        for curve in np.flatnonzero(~shown & (lead > _EARLY)):
            early = np.searchsorted(self._times_s, self._times_s[0] + _LEVEL_SHARE * lead[curve] * width_s[curve])
            if early >= 4:
                first_half, second_half = np.array_split(curves[curve, :early], 2)
                shown[curve] = second_half.mean() - first_half.mean() < _LEVEL_RISE * rises.amplitude[curve]
                before[curve] = early if shown[curve] else before[curve]
        is_flat = ~enhances(rises, EMG.free_parameters(fixed_baseline=False))
        return Baselines(np.where(is_flat, len(self._times_s), before), is_flat | shown)
