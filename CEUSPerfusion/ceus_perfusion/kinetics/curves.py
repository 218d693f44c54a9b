"""Curves made ready for the solver, and its estimates turned back into their units."""

from typing import NamedTuple

import numpy as np

from .solver import Batch, Estimate, pieces


class Solution(NamedTuple):
    """In the curves' own units. The last axis is the curve."""

    theta: np.ndarray
    amplitude: np.ndarray
    baseline: np.ndarray
    error: np.ndarray  # the weighted mean square of the residuals
    variance: np.ndarray
    samples: np.ndarray


class Prepared:
    def __init__(self, curves: np.ndarray, weights: np.ndarray, level: float | None) -> None:
        """``weights`` are per time, or per curve and time. ``level`` holds the baseline."""
        self._samples = np.broadcast_to(np.count_nonzero(weights, axis=-1), len(curves))
        weights = (weights / (weights.sum(axis=-1, keepdims=True) + 1e-300)).astype(curves.dtype)
        weighted = np.empty(curves.shape, curves.dtype)
        mean, scale, variance, headroom = np.empty((4, len(curves)), curves.dtype)
        for piece in pieces(*curves.shape):
            values = np.ascontiguousarray(curves[piece])
            each = weights[piece] if weights.ndim == 2 else weights
            lowest = np.minimum.reduceat(values.ravel(), np.arange(0, values.size, values.shape[1]))
            mean[piece] = np.vecdot(values, each)
            # A baseline is not negative, unless the curve is.
            headroom[piece] = mean[piece] - (np.minimum(lowest, 0) if level is None else level)
            scale[piece] = np.abs(mean[piece] - lowest) + 1e-3 * np.abs(headroom[piece]) + 1e-30
            centred = values - mean[piece, None]
            centred *= 1 / scale[piece, None]
            variance[piece] = np.vecdot(np.multiply(centred, each, out=weighted[piece]), centred)
        self._mean = mean
        self._scale = scale
        self._level = level
        self.batch = Batch(weighted, weights, variance, headroom / scale, level is not None)

    def solution(self, estimate: Estimate) -> Solution:
        baseline = self._mean - estimate.drop * self._scale
        if self._level is not None:
            baseline[:] = self._level
        error, variance = np.stack([estimate.error, self.batch.variance]) * self._scale.astype(float) ** 2
        theta = estimate.theta.astype(baseline.dtype)
        amplitude = estimate.amplitude * self._scale
        return Solution(theta, amplitude, baseline, error, variance, self._samples.copy())


def bridged(curves: np.ndarray) -> np.ndarray:
    """Curves by times, with each missing sample filled from the nearest on its two sides. An empty curve is 0."""
    gappy = np.flatnonzero(~is_whole(curves))
    if not gappy.size:
        return curves
    present = np.isfinite(curves[gappy])
    last = curves.shape[1] - 1
    indices = np.arange(last + 1, dtype=np.int32)
    before = np.maximum.accumulate(np.where(present, indices, -1), axis=1)
    after = np.minimum.accumulate(np.where(present, indices, last + 1)[:, ::-1], axis=1)[:, ::-1]
    left = np.where(before < 0, after, before).clip(0, last)
    right = np.where(after > last, before, after).clip(0, last)
    known = np.where(present, curves[gappy], 0)
    filled = curves.copy()
    filled[gappy] = (np.take_along_axis(known, left, axis=1) + np.take_along_axis(known, right, axis=1)) / 2
    return filled


def is_whole(curves: np.ndarray) -> np.ndarray:
    """Whether each curve has all its samples. A product finds that faster than a test of each."""
    return np.isfinite(curves @ np.full(curves.shape[1], 1 / curves.shape[1], curves.dtype))
