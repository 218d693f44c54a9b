"""Pools neighbouring pixels' curves. In most pixels of most frames there is no bubble, so one pixel says little."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from ..core import StoredSeries
from ..core.voxels import blur_volume
from ..progress import Progress
from ..threads import in_threads, threads_for
from .adaptive import Averages, adaptive_averages, signal_to_noise
from .cells import Cells
from .components import Components, components_of
from .echoes import times_at_rest, trust_in
from .grain import grain_px
from .heights import Heights
from .neighbours import Neighbours
from .series import Samples, Series

_FWHM_PER_SIGMA = 2.355
_MOST_BINS = 96  # of time, from which the weights are found
_LEAST_SAMPLES = 6
_LEAST_CELLS = 36
# A volume that needs pooling has at most one cell for so many voxels, unless it is small. Each cell takes some 2 kB.
_VOXELS_PER_CELL = 3.5
_CELLS_IN_VOLUME = (20_000, 300_000)
_MOST_VOXELS_FITTED = 2**21
_MOST_VALUES = 64_000_000  # cells times samples, which the time of pooling and fitting grows with
_LEAST_CELLS_ACROSS = 12
_TOO_CLEAN_FOR_GRAINS = 20.0  # the bright tissue's signal over its noise; beyond, cells are smaller than a grain
_CLEAN = 40.0  # where nine cells in ten exceed that ratio, nothing is pooled
_CELL_IN_GRAINS = 0.8
_CHUNKS_AT_ONCE = 4
_VALUES_PER_CHUNK = 2_000_000


@dataclass(frozen=True, eq=False)
class Pooled(Samples):
    """The pictures are of cells, over the series' region."""

    cells: Cells
    averages: Averages = Averages()
    height_error: np.ndarray | None = None  # of each cell's curve, over that height, where its shape was pooled farther

    @property
    def is_adaptive(self) -> bool:
        return any(self.averages)


def averaged(values: np.ndarray, averages: Sequence[Any]) -> np.ndarray:
    """Cells by columns, through one matrix after another. NaN is no value, and stays so."""

    def applied(values: np.ndarray) -> np.ndarray:
        for average in averages:
            values = average @ values
        return values

    missing = np.isnan(values)
    if not missing.any():
        return applied(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = applied(np.where(missing, 0, values)) / applied((~missing).astype(np.float32))
    return np.where(missing, np.nan, means)


def unpooled(series: Series) -> Pooled:
    cells = Cells(series.region.shape, (1,) * len(series.region.shape))
    return Pooled(series.times_s, series.counts, series.span_s, series.pictures, series.rows, cells)


def pool_by_gaussian(series: Series, width_px: Sequence[float], progress: Progress) -> Pooled:
    """``width_px`` is the full width at half maximum along each axis."""
    sigmas_px = np.divide(width_px, _FWHM_PER_SIGMA)
    pooled = _blank(series, unpooled(series).cells)

    def blur(sample: int) -> None:
        picture = series.picture(sample)
        present = np.isfinite(picture)
        share = _gaussian(present.astype(np.float32), sigmas_px) + np.float32(1e-30)
        pooled.pictures[sample] = np.where(present, _gaussian(np.nan_to_num(picture), sigmas_px) / share, np.nan)

    in_threads(blur, range(len(series.rows)), threads_for(series.region.size), progress, "Pooling")
    return pooled


def pool_adaptively(series: Series, is_linear: bool, progress: Progress) -> Pooled:
    """As far as each tissue's noise asks for, and never across its edge. A clean series is left as it is."""
    progress("Pooling", 0.0)
    if len(series.rows) < _LEAST_SAMPLES:
        return _as_measured(series, progress)
    # Echo power has a long tail of bright bubbles. Its root, the amplitude, tells tissues apart better.
    power = 0.5 if is_linear else 1.0
    grain = _CELL_IN_GRAINS * grain_px(series, power)
    cells = _cells(series, grain)
    found = _components(series, cells, power)
    if found is None:
        return _as_measured(series, progress)
    components, valid = found
    listed = components.by_cell()
    quality = signal_to_noise(listed, Neighbours(valid, 2))[valid.ravel()]
    energy = np.vecdot(listed.signal, listed.signal)[valid.ravel()]
    bright = np.median(quality[energy >= np.percentile(energy, 80)])
    # Cells that a volume's size made larger than a grain are that much cleaner than its voxels.
    grains_in_cell = max(math.prod(cells.sides) / np.prod(np.clip(np.rint(grain), 1, cells.sides)), 1)
    if np.percentile(quality, 10) > _CLEAN * math.sqrt(grains_in_cell):
        return _as_measured(series, progress)

    step_px = grain * min(_TOO_CLEAN_FOR_GRAINS / bright, 1)
    resized = _cells(series, step_px)
    if resized != cells and (found := _components(series, resized, power)):
        cells = resized
        components, valid = found
    step_px = np.clip(step_px, np.subtract(cells.sides, 0.5), np.add(cells.sides, 0.5))
    return _pooled_by(adaptive_averages(components, valid, cells.sides, step_px), series, cells, progress)


def _as_measured(series: Series, progress: Progress) -> Pooled:
    """Unpooled, unless it is a volume whose voxels' markers would not fit in memory."""
    if len(series.region.shape) != 3 or series.region.size <= _MOST_VOXELS_FITTED:
        return unpooled(series)
    cells = _coarsened(series.region.shape, np.ones(3), _MOST_VOXELS_FITTED)
    pooled = _blank(series, cells)

    def average(sample: int) -> None:
        pooled.pictures[sample] = cells.average(series.picture(sample))

    in_threads(average, range(len(series.rows)), threads_for(series.region.size), progress, "Pooling")
    return pooled


def _pooled_by(averages: Averages, series: Series, cells: Cells, progress: Progress) -> Pooled:
    pooled = replace(_blank(series, cells), averages=averages)
    count = len(pooled.rows)
    chunks = np.array_split(
        pooled.rows, min(count, max(2, math.ceil(count * math.prod(cells.shape) / _VALUES_PER_CHUNK)))
    )
    at_rest = times_at_rest(series.means([np.ones(series.region.stop, bool)])[0])

    def pool(samples: np.ndarray) -> Heights:
        measured = np.stack([cells.average(series.picture(sample)).ravel() for sample in samples], axis=1)
        near = averaged(measured, averages.height)
        far = averaged(near, averages.shape)
        for sample, picture in zip(samples, cv2.transpose(far), strict=True):
            pooled.pictures[sample] = picture
        return Heights.of(near, far, at_rest[samples])

    # A few chunks at a time, as each one's sums take as much memory as twenty pictures.
    sums: list[Heights] = []
    for first in range(0, len(chunks), _CHUNKS_AT_ONCE):
        progress("Pooling", first / len(chunks))
        sums += in_threads(pool, chunks[first : first + _CHUNKS_AT_ONCE], threads_for(series.region.size))
        sums = [Heights(*(functools.reduce(np.add, each) for each in zip(*sums, strict=True)))]
    (heights,) = sums
    if not averages.shape:
        return pooled
    gain, offset, error = (each.reshape(cells.shape) for each in heights.fit())
    for sample in range(count):
        pooled.pictures[sample] = gain * pooled.picture(sample) + offset
    return replace(pooled, height_error=error)


def _blank(series: Series, cells: Cells) -> Pooled:
    count = len(series.rows)
    pictures = StoredSeries(count, cells.shape, np.float32)
    return Pooled(series.times_s, series.counts, series.span_s, pictures, np.arange(count), cells)


def _cells(series: Series, sides_px: np.ndarray) -> Cells:
    shape = series.region.shape
    sides = np.maximum(np.minimum(np.rint(sides_px), np.array(shape) // _LEAST_CELLS_ACROSS), 1)
    sides = np.where(np.isinf(sides_px), shape, sides)
    most_cells = np.clip(series.region.size / _VOXELS_PER_CELL, *_CELLS_IN_VOLUME) if len(shape) == 3 else np.inf
    return _coarsened(shape, sides, min(most_cells, max(_MOST_VALUES / len(series.rows), _CELLS_IN_VOLUME[0])))


def _coarsened(shape: tuple[int, ...], sides: np.ndarray, most_cells: float) -> Cells:
    """The shortest side grows until there are few enough."""
    while np.prod(counts := np.ceil(shape / sides)) > most_cells:
        sides[np.argmax(np.where(sides == sides.min(), counts, 0))] += 1
    return Cells(shape, tuple(sides.astype(int).tolist()))


def _components(series: Series, cells: Cells, power: float) -> tuple[Components, np.ndarray] | None:
    """And which cells have a curve. None if too few have."""
    bins = np.array_split(np.arange(len(series.rows)), min(len(series.rows), _MOST_BINS))

    def binned(samples: np.ndarray) -> np.ndarray:
        pictures = np.array([cells.average(series.picture(sample)) for sample in samples])
        with np.errstate(invalid="ignore"):
            return np.nansum(pictures, axis=0) / np.isfinite(pictures).sum(axis=0, dtype=np.float32)

    by_time = np.array(in_threads(binned, bins, threads_for(series.region.size))) ** power
    valid = np.isfinite(by_time).mean(axis=0) > 0.25
    if valid.sum() < _LEAST_CELLS or max(valid.shape) < 4:
        return None
    # A missing value is taken from the time before, or else from the time after.
    for order in (by_time, by_time[::-1]):
        for before, picture in itertools.pairwise(order):
            np.copyto(picture, before, where=np.isnan(picture))
    by_time[:, ~valid] = 0
    trust = trust_in(by_time, valid)
    curves = cv2.transpose(by_time.reshape(len(bins), -1)).reshape(*valid.shape, -1)
    components = components_of(curves, valid, trust)
    return None if components is None else (components, valid)


def _gaussian(picture: np.ndarray, sigmas_px: np.ndarray) -> np.ndarray:
    if picture.ndim == 2:
        return cv2.GaussianBlur(picture, (0, 0), sigmas_px[1], sigmaY=sigmas_px[0])
    return blur_volume(picture, sigmas_px.tolist(), np.ceil(4 * sigmas_px).astype(int).tolist())  # as far as OpenCV's
