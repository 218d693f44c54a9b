"""Gives a curve that was pooled far, for its shape, its own height: that pooled nearby, with the detail restored."""

from typing import NamedTuple

import numpy as np

from ..threads import in_threads
from .adaptive import Averages
from .detail import detail_in
from .echoes import times_at_rest

_HALF_WAVES = (1, 2, 3, 4)  # in each control, over the bolus
_LEAST_SHARE = 0.05  # of the pooled height, that detail leaves
_EDGE_SLOPE = 0.1  # of the height, per cell; a gentler slope is interpolated well
_EDGE_CELLS = 0.5  # how well an edge's place is known
_CELLS_FOR_NOISE = 4000
_CELLS_AT_ONCE = 4000


class Heights(NamedTuple):
    """Pictures of cells. A curve is ``gain`` x the far pooled curve + ``offset``."""

    gain: np.ndarray
    offset: np.ndarray
    detail: np.ndarray  # the height over the pooled height
    error: np.ndarray  # over the height: from its noise, the detail that stays erased, and the blur of edges


class _Reading(NamedTuple):
    """Heights are the root mean square of a curve, along the shape of the far pooled one."""

    far_height: np.ndarray
    near_height: np.ndarray
    far_rest: np.ndarray  # the level without contrast
    near_rest: np.ndarray
    erased: np.ndarray  # the measured height less the far one, and then its controls


def heights_of(
    measured: np.ndarray, near: np.ndarray, far: np.ndarray, averages: Averages, trust: np.ndarray, black: float | None
) -> Heights:
    """From three versions of the curves, cells by times. ``trust`` is a picture of the cells.

    ``black`` is the level that heights count from, in a clip that shows no baseline.
    """
    some = slice(None, None, len(measured) // _CELLS_FOR_NOISE + 1)
    precision = _precision(np.nan_to_num(measured[some] - near[some]))
    at_rest = times_at_rest(np.ma.masked_invalid(near[some]).mean(axis=0).filled(np.nan))
    parts = [slice(start, start + _CELLS_AT_ONCE) for start in range(0, len(measured), _CELLS_AT_ONCE)]
    readings = in_threads(lambda part: _read(measured[part], near[part], far[part], precision, at_rest, black), parts)
    reading = _Reading(*map(np.concatenate, zip(*readings, strict=True)))

    pooled = reading.near_height
    detail = detail_in(reading.erased, averages.height, pooled.reshape(trust.shape), trust)
    height = np.maximum(pooled + detail.restored, _LEAST_SHARE * pooled)
    gain = height / reading.far_height
    offset = reading.near_rest - gain * reading.far_rest
    variance = detail.error_variance + _edge_variance(pooled.reshape(trust.shape)).ravel()
    each = gain, offset, height / pooled, np.sqrt(variance) / height
    return Heights(*(values.reshape(trust.shape) for values in each))


def _precision(residuals: np.ndarray) -> np.ndarray:
    """Of each time, to which bright and faint cells contribute alike. No time's noise is taken to be nothing."""
    squares = residuals**2
    variance = np.mean(squares / (squares.mean(axis=1, keepdims=True) + 1e-20), axis=0)
    return 1 / (variance + 0.3 * variance.mean() + 1e-6)


def _read(
    measured: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
    precision: np.ndarray,
    at_rest: np.ndarray,
    black: float | None,
) -> _Reading:
    present = np.isfinite(measured)
    if not present.all():
        measured, near, far = (np.where(present, each, 0) for each in (measured, near, far))
    weights = present * precision
    weights /= weights.sum(axis=1, keepdims=True) + 1e-20

    def level_of(curves: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.vecdot(curves, weights) if black is None else np.full(len(curves), black, np.float32)

    far_level = level_of(far, weights)
    near_level = level_of(near, weights)
    shape = far - far_level[:, None]
    far_height = np.sqrt(np.vecdot(shape * shape, weights)) + np.float32(1e-12)
    shape /= far_height[:, None]
    along = weights * shape
    near_height = np.maximum(np.vecdot(near - near_level[:, None], along), 1e-12)

    residuals = measured - far
    erased = np.vecdot(residuals, along)
    residuals -= erased[:, None] * shape
    if black is None:
        residuals -= np.vecdot(residuals, weights)[:, None]
    controls = _controls(residuals, shape, weights, level_is_free=black is None)
    # A cell that was not seen at rest keeps its mean level instead.
    resting = np.where((present & at_rest).any(axis=1, keepdims=True), present & at_rest, weights)
    resting /= resting.sum(axis=1, keepdims=True) + 1e-20
    far_rest = level_of(far, resting)
    near_rest = level_of(near, resting)
    return _Reading(far_height, near_height, far_rest, near_rest, np.column_stack([erased, *controls]))


def _controls(residuals: np.ndarray, shape: np.ndarray, weights: np.ndarray, level_is_free: bool) -> list[np.ndarray]:
    """Heights that are read with a sign that changes slowly in time: the tissue cancels, and the noise does not."""
    along = weights * shape
    share = along * shape  # of each time in the height
    phase = np.float32(np.pi) * (np.cumsum(share, axis=1) - share / 2)
    controls = []
    for half_waves in _HALF_WAVES:
        sign = np.cos(half_waves * phase)
        # The share of the noise that such a reading sees, once the height and the level have been taken out.
        seen = np.vecdot(sign * sign, share) - np.vecdot(sign, share) ** 2
        if level_is_free:
            seen -= np.vecdot(sign, along) ** 2
        controls.append(np.vecdot(sign * along, residuals) / np.sqrt(np.maximum(seen, 0.05)))
    return controls


def _edge_variance(height: np.ndarray) -> np.ndarray:
    slopes = [np.gradient(height, axis=axis) for axis, cells in enumerate(height.shape) if cells > 1]
    squared = np.sum(np.square(slopes), axis=0)
    return np.where(squared > (_EDGE_SLOPE * height) ** 2, _EDGE_CELLS**2 * squared, 0)
