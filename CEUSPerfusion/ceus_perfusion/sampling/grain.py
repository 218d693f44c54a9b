"""The size of a bubble or of speckle on the screen, measured from how neighbouring pixels flicker together."""

import numpy as np

from .series import Series

_PAIRS = 6  # of consecutive samples
_LAGS_PX = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24])
_UNLIKE = 0.8  # of the variogram's plateau
_MOST_FLICKER = 3.0  # of the mean
_ROUNDING = 1e-9  # of the flicker's variance
_LINES = 4  # one in this many is measured


def grain_px(series: Series, power: float) -> np.ndarray:
    """Along each axis, the full width at half maximum of one grain. Values are first raised to ``power``."""
    firsts = np.unique(np.linspace(0, len(series.times_s) - 2, _PAIRS + 2).astype(int)[1:-1])
    flickers = [np.nan_to_num(series.picture(first + 1) ** power - series.picture(first) ** power) for first in firsts]
    grain = np.array([_grain_along(flickers, axis) for axis in range(len(series.region.shape))])
    # Slices that are copies of one another share every grain.
    are_copies = len(grain) == 3 and np.isinf(grain).sum() == 1
    return grain if are_copies else np.where(np.isinf(grain), 1.0, grain)


def _grain_along(flickers: list[np.ndarray], axis: int) -> float:
    lines = [np.moveaxis(flicker, axis, -1).reshape(-1, flicker.shape[axis])[::_LINES] for flicker in flickers]
    stacked = np.concatenate(lines)
    # Or a few streaks of tissue that move would outweigh all the bubbles.
    limit = _MOST_FLICKER * np.abs(stacked).mean()
    stacked = np.clip(stacked, -limit, limit)
    lags_px = _LAGS_PX[: np.searchsorted(_LAGS_PX, stacked.shape[1] / 2) + 1]
    lags_px = lags_px[lags_px < stacked.shape[1]]
    # The variogram, which a bolus that lifts all pixels alike does not change.
    unlikeness = np.array([0, *(np.mean((stacked[:, lag:] - stacked[:, :-lag]) ** 2) for lag in lags_px[1:])])
    if not unlikeness[-1] > _ROUNDING * np.mean(stacked**2):
        return np.inf
    # Near its top, so that bubbles count and not the finer electronic noise between them.
    reach_px = np.interp(_UNLIKE * unlikeness[-1], np.maximum.accumulate(unlikeness), lags_px)
    return float(reach_px / np.sqrt(-np.log2(1 - _UNLIKE) / 2))  # as for a Gaussian grain
