"""Tissue echoes that leak into the contrast pane. They mask the bubbles under them, and their drift mimics a bolus."""

import numpy as np

from ..core.morphology import opened

_BEFORE_CONTRAST = 0.1  # of the mean curve's range, above its lowest level
_NEAR_PEAK = 0.3  # likewise, under its highest
_WIDEST_ECHO = 9  # cells; a brighter area that is wider has no tissue nearby to stand in for it
_STRETCHES = 2  # of time
_STRONGEST = 30.0  # times a half trusted echo, so that every cell keeps a little weight
_HALF_TRUSTED = 0.06  # an echo of this share of the bright tissue's enhancement


def times_at_rest(mean: np.ndarray) -> np.ndarray:
    """Which samples of a region's mean curve hold little contrast: the earliest, or else the lowest."""
    mean = np.where(np.isfinite(mean), mean, np.nanmedian(mean))
    is_low = mean <= mean.min() + _BEFORE_CONTRAST * np.ptp(mean)
    before = np.flatnonzero(is_low[: mean.argmax() + 1])
    if not before.size:
        return is_low
    # A small vessel fills seconds before the mean shows it, so only the first half is safe.
    return np.isin(np.arange(len(mean)), before[: (len(before) + 1) // 2])


def trust_in(by_time: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """From 1 for a cell without an echo, down towards 0. ``by_time`` is one picture of cells after another."""
    mean = by_time[:, valid].mean(axis=1)
    at_rest = by_time[times_at_rest(mean)].mean(axis=0)
    at_peak = by_time[mean >= mean.max() - _NEAR_PEAK * np.ptp(mean)].mean(axis=0)
    bright = np.percentile(np.abs(at_peak - at_rest)[valid], 95)
    # An echo stands out at all times. To judge by the rest alone would favour the cells that happen to start dark,
    # and as their speckle changes they would seem to enhance.
    stretches = [at_rest, *(each.mean(axis=0) for each in np.array_split(by_time, min(_STRETCHES, len(by_time))))]
    echo = np.min([_excess(picture, valid) for picture in stretches], axis=0)
    strength = np.minimum(echo / (_HALF_TRUSTED * bright + 1e-20), _STRONGEST)
    return (1 / (1 + strength**2)).astype(np.float32)


def _excess(picture: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Over the cells around."""
    return np.where(valid, picture - opened(np.where(valid, picture, picture.max()), _WIDEST_ECHO), 0)
