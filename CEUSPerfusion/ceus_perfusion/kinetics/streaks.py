"""Samples that a streak of bubbles, or any other passing echo, lifted far above the curve."""

import numpy as np

from .curves import bridged
from .solver import pieces

_OVER_NOISE = 6.0  # mean absolute departures, or 4.8 standard deviations
_NEARBY = np.r_[-7:-1, 2:8]  # samples
_LEAST_SHARE = 0.15  # of the curve's range; a lower leap moves no marker
_OVER_SURROUNDINGS = 4.0  # the sharpest bolus stands out under twice as far as its neighbours do


def find_streaks(times_s: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Which samples of curves by times are streaks. It needs no model.

    A streak lies far above the line between its neighbours, which run smoothly once it is taken out.
    """
    streaks = np.zeros(curves.shape, bool)
    count = len(times_s)
    if count < 9:
        return streaks
    # Few curves have any suspect, and finding those needs only a sum.
    has_suspect = np.zeros(len(curves), bool)
    for piece in pieces(*curves.shape):
        excess = _excess(times_s, bridged(curves[piece]))
        least = np.abs(excess) @ np.full(count, _OVER_NOISE / (count - 3 + 2 * _OVER_NOISE), excess.dtype)
        has_suspect[piece][np.flatnonzero(excess > least[:, None]) // count] = True
    if has_suspect.any():
        streaks[has_suspect] = _streaks(times_s, bridged(curves[has_suspect]))
    return streaks


def _excess(times_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of each sample over the line between its neighbours; at an end, over its one neighbour."""
    share = np.zeros(len(times_s), values.dtype)
    share[1:-1] = _share(times_s[:-2], times_s[1:-1], times_s[2:])
    share[0] = 1
    # The curves are differenced as one long row, which is quicker. The ends' shares of 0 and 1 keep them apart.
    steps = np.diff(values.ravel(), prepend=values.dtype.type(0), append=values.dtype.type(0))
    return steps[:-1].reshape(values.shape) * (1 - share) - steps[1:].reshape(values.shape) * share


def _streaks(times_s: np.ndarray, values: np.ndarray) -> np.ndarray:
    streaks = np.zeros(values.shape, bool)
    count = len(times_s)
    excess = _excess(times_s, values)
    # The noise leaves out the largest excess, and the half of it by which each neighbour then falls short.
    noise = (np.abs(excess).sum(axis=1) - 2 * excess.max(axis=1)) / (count - 3)
    rows, suspects = np.nonzero(excess > _OVER_NOISE * noise[:, None])
    # Noise grows with the signal, so it is measured again around each suspect, whose own neighbours are left out.
    nearby = suspects[:, None] + _NEARBY
    is_inside = (nearby >= 0) & (nearby < count)
    nearby_noise = (np.abs(excess[rows[:, None], nearby.clip(0, count - 1)]) * is_inside).sum(axis=1) / is_inside.sum(
        axis=1
    )
    least = np.maximum(_OVER_NOISE * nearby_noise, _LEAST_SHARE * np.ptp(values[rows], axis=1))

    # The two samples on either side, or the nearest four at an end of the curve.
    around = np.clip(suspects - 2, 0, count - 5)[:, None] + np.arange(4)
    around += around >= suspects[:, None]
    near_s = times_s[around]
    near = values[rows[:, None], around]
    line = near[:, :2] + _share(near_s[:, :2], near_s[:, 1:3], near_s[:, 2:]) * (near[:, 2:] - near[:, :2])
    roughness = np.abs(near[:, 1:3] - line).max(axis=1)
    # At an end only one side is known, so the curve's own trend may explain the excess.
    at_end = (suspects == 0) | (suspects == count - 1)
    own_step_s = np.where(suspects == 0, times_s[1] - times_s[0], times_s[-1] - times_s[-2])
    trend = np.ptp(near, axis=1) * np.maximum(own_step_s / (np.ptp(near_s, axis=1) + 1e-12), 1)
    roughness = np.where(at_end, trend, roughness)
    streaks[rows, suspects] = excess[rows, suspects] > np.maximum(_OVER_SURROUNDINGS * roughness, least)
    return streaks


def _share(before_s: np.ndarray, at_s: np.ndarray, after_s: np.ndarray) -> np.ndarray:
    return (at_s - before_s) / np.maximum(after_s - before_s, 1e-12)
