"""Levenberg-Marquardt for many curves at once, with amplitude and baseline solved for in closed form.

A step needs only a few weighted sums per curve, its ``Moments``. They come from the model itself or from a lattice.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .model import Model

_VALUES_PER_PIECE = 100_000  # keeps a piece's rows in the processor's cache
_MIN_SEEN = 0.25  # the least sum of squared shape over the samples, or a huge peak could hide between two of them
_MAX_STEP_CELLS = 8


class Batch(NamedTuple):
    """Curves centred and scaled to suit float32. Weights sum to 1; they are shared unless samples are missing."""

    weighted: np.ndarray  # weight x (value - mean) / scale, by curve and time
    weights: np.ndarray
    variance: np.ndarray
    headroom: np.ndarray  # from the lowest baseline allowed up to the mean
    held: bool  # the baseline is that lowest value

    def part(self, which: np.ndarray | slice) -> "Batch":
        weights = self.weights[which] if self.weights.ndim == 2 else self.weights
        return Batch(self.weighted[which], weights, self.variance[which], self.headroom[which], self.held)


class Moments(NamedTuple):
    """Of the shape (index 0) and its derivatives; the last axis is the curve."""

    mean: np.ndarray
    gram: np.ndarray  # covariances among them
    cross: np.ndarray  # covariances with the curve

    def part(self, which: np.ndarray) -> "Moments":
        return Moments(*(field.take(which, axis=-1) for field in self))

    def shift(self, step: np.ndarray) -> "Moments":
        """In place: to first order, the moments a step away."""
        mean, gram, cross = self
        for index, size in enumerate(step, 1):
            mean[0] += size * mean[index]
            cross[0] += size * cross[index]
            gram[0] += size * gram[index]
            gram[:, 0] += size * gram[:, index]
        return self


class Estimate(NamedTuple):
    theta: np.ndarray
    amplitude: np.ndarray
    drop: np.ndarray  # from the curve's mean down to the baseline
    error: np.ndarray  # weighted mean square


class Precision(NamedTuple):
    steps: int
    gain: float  # stop when a step promises less than this share of the error
    last_gain: float  # a step within a cell that promises less than this is the last, and needs no check


type MomentsAt = Callable[[np.ndarray, np.ndarray], Moments]  # of theta and the curves' indices


def pieces(curves: int, samples: int) -> list[slice]:
    size = max(1, _VALUES_PER_PIECE // samples)
    return [slice(start, start + size) for start in range(0, curves, size)]


def centre(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre the rows in place; return their means and covariances."""
    mean = np.vecdot(rows, weights)  # a matrix product's last bit would depend on a row's place in the batch
    rows -= mean[..., None]
    gram = np.empty((len(rows), *mean.shape), rows.dtype)
    for index, row in enumerate(rows):
        gram[index, index:] = gram[index:, index] = np.vecdot(rows[index:], row * weights)
    return mean, gram


def exact_moments(model: Model, times_s: np.ndarray, batch: Batch) -> MomentsAt:
    def at(theta: np.ndarray, which: np.ndarray) -> Moments:
        found = []
        for piece in pieces(len(which), len(times_s)):
            rows, part = (
                model.rows(times_s, theta[:, piece]),
                batch.part(piece if len(which) == len(batch.variance) else which[piece]),
            )
            found.append((*centre(rows, part.weights), np.vecdot(rows, part.weighted)))
        return Moments(*(np.concatenate(field, axis=-1) for field in zip(*found, strict=True)))

    return at


def descend(
    model: Model, moments_at: MomentsAt, batch: Batch, theta: np.ndarray, bounds: np.ndarray, precision: Precision
) -> Estimate:
    """Refine each column of theta. No curve's result depends on the others."""
    bounds, cell = bounds.astype(theta.dtype), np.array(model.cell, theta.dtype)[:, None]
    theta = np.clip(theta, *bounds)
    result = Estimate(np.empty_like(theta), *np.empty((3, theta.shape[1]), theta.dtype))
    active, damping = np.arange(theta.shape[1]), np.full(theta.shape[1], 3e-3, theta.dtype)
    here = moments_at(theta, active)
    linear = _linear_fit(here, batch, active)
    for steps_left in reversed(range(precision.steps)):
        uncertain = (linear[1] >= batch.headroom[active]) & (not batch.held)  # the baseline may leave its floor
        step, promise = _propose(here, linear, batch, active, damping, _at_bounds(model, theta, bounds))
        step /= np.maximum(np.abs(step / cell).max(axis=0) / _MAX_STEP_CELLS, 1)
        units = model.units(theta)
        trial = np.minimum(np.maximum(theta + step * units, bounds[0]), bounds[1])
        short = np.abs(step / cell).max(axis=0) < 1
        finished = ~(promise > np.where(short & ~uncertain, precision.last_gain, precision.gain) * linear[2]) | (
            steps_left == 0
        )

        done, going = np.flatnonzero(finished), np.flatnonzero(~finished)
        last = np.where(short, trial, theta).take(done, axis=1)
        arrived = here.part(done).shift((last - theta.take(done, axis=1)) / units.take(done, axis=1))
        result.theta[:, active[done]] = last
        for field, values in zip(result[1:], _linear_fit(arrived, batch, active[done], False), strict=True):
            field[active[done]] = values
        if not going.size:
            break

        active, trial = active[going], trial.take(going, axis=1)
        there = moments_at(trial, active)
        tried = _linear_fit(there, batch, active)
        better = tried[2] < linear[2, going]
        worse = np.flatnonzero(~better)
        for new, old in zip((*there, tried, trial), (*here, linear, theta), strict=True):
            new[..., worse] = old.take(going[worse], axis=-1)
        here, linear, theta = there, tried, trial
        damping = np.where(better, damping[going] / 3, np.maximum(damping[going] * 8, 0.05))
    return result


def descend_from_each(
    model: Model, times_s: np.ndarray, batch: Batch, starts: list[np.ndarray], bounds: np.ndarray, precision: Precision
) -> Estimate:
    """Exact steps from every start at once; each curve keeps its best."""
    curves = len(batch.variance)
    dtype = batch.weighted.dtype
    repeated = batch.part(np.tile(np.arange(curves), len(starts))) if len(starts) > 1 else batch
    moments_at = exact_moments(model, times_s.astype(dtype), repeated)
    found = descend(model, moments_at, repeated, np.hstack(starts).astype(dtype), bounds, precision)
    best = found.error.reshape(len(starts), curves).argmin(axis=0) * curves + np.arange(curves)
    return Estimate(*(field.take(best, axis=-1) for field in found))


def _at_bounds(model: Model, theta: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lowest, highest = theta <= bounds[0], theta >= bounds[1]
    if model.peaks_at_maximum:
        lowest[0] = highest[0] = True
    return lowest, highest


def _linear_fit(moments: Moments, batch: Batch, which: np.ndarray, bar_unseen: bool = True) -> np.ndarray:
    """Amplitude, drop and error, as rows. The amplitude is not negative, nor the baseline below its floor."""
    mean, spread, cross, headroom = moments.mean[0], moments.gram[0, 0], moments.cross[0], batch.headroom[which]
    free = np.maximum(cross, 0) / (spread + 1e-12)
    floored = (free * mean > headroom) | batch.held
    square = spread + mean * mean
    amplitude = np.where(floored, np.maximum(cross + mean * headroom, 0) / (square + 1e-12), free)
    drop = np.where(floored, headroom, amplitude * mean)
    error = batch.variance[which] + amplitude * (amplitude * spread - 2 * cross) + (drop - amplitude * mean) ** 2
    if bar_unseen:
        error[square * batch.weighted.shape[1] < _MIN_SEEN] = np.inf
    return np.stack([amplitude, drop, np.maximum(error, 0)])


def _propose(
    moments: Moments,
    linear: np.ndarray,
    batch: Batch,
    which: np.ndarray,
    damping: np.ndarray,
    at_bounds: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """A damped Gauss-Newton step in the parameters' units, and how much error it promises to remove."""
    (mean, gram, cross), (amplitude, drop, _) = moments, linear
    floored = drop >= batch.headroom[which]
    if floored.any():  # moments about the floor, not the mean
        offset = mean * floored
        gram, cross = gram + offset[:, None] * offset, cross + offset * drop
    coupling = gram[0, 1:] / (gram[0, 0] + 1e-12)
    curvature = gram[1:, 1:] - coupling[:, None] * gram[0, 1:]
    gradient = cross[1:] - amplitude * gram[0, 1:]
    diagonal = np.einsum("iin->in", curvature)
    np.abs(diagonal, out=diagonal)
    diagonal += damping * (diagonal + 0.02 / len(diagonal) * diagonal.sum(axis=0)) + 1e-12
    blocked = (at_bounds[0] & (gradient <= 0)) | (at_bounds[1] & (gradient >= 0))
    diagonal += blocked * gram.dtype.type(1e12)
    scaled_step = solve(curvature, gradient.copy())
    growth = np.maximum(amplitude - np.einsum("in,in->n", coupling, scaled_step), 0.7 * amplitude)
    step = scaled_step / np.minimum(growth, 1.4 * amplitude)
    step[blocked | ~np.isfinite(step)] = 0
    return step, np.einsum("in,in->n", scaled_step, gradient)


def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """In place, for positive definite systems along the last axis: LAPACK would be called once for each."""
    for pivot in range(len(vector) - 1):
        factor = matrix[pivot + 1 :, pivot] / matrix[pivot, pivot]
        matrix[pivot + 1 :, pivot + 1 :] -= factor[:, None] * matrix[pivot, pivot + 1 :]
        vector[pivot + 1 :] -= factor * vector[pivot]
    for pivot in reversed(range(len(vector))):
        vector[pivot] /= matrix[pivot, pivot]
        vector[:pivot] -= matrix[:pivot, pivot] * vector[pivot]
    return vector
