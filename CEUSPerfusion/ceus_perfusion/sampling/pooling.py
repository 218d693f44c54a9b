"""Pools neighbouring pixels' curves. In most pixels of most frames there is no bubble, so one pixel says little."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..core import StoredSeries
from ..core.voxels import blur_volume
from ..progress import Progress
from ..threads import in_threads, threads_for
from .adaptive import Averages, adaptive_averages, averaged, signal_to_noise
from .cells import Cells
from .grain import grain_px
from .heights import Heights, heights_of
from .neighbours import Neighbours
from .outline import Outline, outline_of
from .series import Samples, Series

_FWHM_PER_SIGMA = 2.355
_LEAST_SAMPLES = 6
# A volume that needs pooling has at most one cell for so many voxels, unless it is small. Each cell takes some 2 kB.
_VOXELS_PER_CELL = 3.5
_CELLS_IN_VOLUME = (20_000, 300_000)
_MOST_VOXELS_FITTED = 2**21
_MOST_VALUES = 64_000_000  # cells times samples, which the time of pooling and fitting grows with
_CELLS_ALWAYS_ALLOWED = 20_000  # however many the samples
_LEAST_CELLS_ACROSS = 12
_TOO_CLEAN_FOR_GRAINS = 20.0  # the bright tissue's signal over its noise; beyond, cells are smaller than a grain
_CLEAN = 40.0  # where nine cells in ten exceed that ratio, nothing is pooled
_BRIGHTEST_SPECK = 3.0  # times the usual power around it, that a cell counts with
_CELLS_FOR_NOISE = 10_000
_CELL_IN_GRAINS = 0.8
_VALUES_PER_CHUNK = 1_500_000


@dataclass(frozen=True, eq=False)
class Pooled(Samples):
    """The pictures are of cells, over the series' region."""

    cells: Cells
    averages: Averages = Averages()
    heights: Heights | None = None  # where they were pooled

    @property
    def is_adaptive(self) -> bool:
        return any(self.averages)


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


def pool_adaptively(series: Series, is_linear: bool, progress: Progress, black: float | None = None) -> Pooled:
    """As far as each tissue's noise asks for, and never across its edge. A clean series is left as it is.

    ``black`` is the level without contrast, in a clip that starts after the arrival.
    """
    progress("Pooling", 0.0)
    if len(series.rows) < _LEAST_SAMPLES:
        return _as_measured(series, progress)
    # Echo power has a long tail of bright bubbles. Its root, the amplitude, tells tissues apart better.
    power = 0.5 if is_linear else 1.0
    grain = _CELL_IN_GRAINS * grain_px(series, power)
    outline = outline_of(series, _cells(series, grain), power, black is None, _CELLS_FOR_NOISE)
    if outline is None:
        return _as_measured(series, progress)
    listed = outline.components.by_cell()
    valid = outline.valid.ravel()
    quality = signal_to_noise(listed, Neighbours(outline.valid, 2))[valid]
    energy = np.vecdot(listed.signal, listed.signal)[valid]
    bright = np.median(quality[energy >= np.percentile(energy, 80)])
    # Cells that a volume's size made larger than a grain are that much cleaner than its voxels.
    sides = outline.cells.sides
    grains_in_cell = max(math.prod(sides) / np.prod(np.clip(np.rint(grain), 1, sides)), 1)
    # Echo power is twice as noisy as its root.
    if power * np.percentile(quality, 10) > _CLEAN * math.sqrt(grains_in_cell):
        return _as_measured(series, progress)

    step_px = grain * min(_TOO_CLEAN_FOR_GRAINS / bright, 1)
    if (cells := _cells(series, step_px)) != outline.cells:
        outline = outline_of(series, cells, power, black is None)
    if outline is None:
        return _as_measured(series, progress)
    sides = outline.cells.sides
    step_px = np.clip(step_px, np.subtract(sides, 0.5), np.add(sides, 0.5))
    averages = adaptive_averages(outline.components, outline.valid, sides, step_px, outline.mottle, is_linear)
    return _pooled_by(averages, series, outline, is_linear, black, progress)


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


def _pooled_by(
    averages: Averages, series: Series, outline: Outline, is_linear: bool, black: float | None, progress: Progress
) -> Pooled:
    """The heights are found in the outline, and given to every sample."""
    cells = outline.cells
    steps = [*averages.height, *averages.shape]
    damping = _damping(outline.curves, averages) if is_linear else np.float32(1)
    near, far = np.empty((2, *outline.curves.shape), np.float32)

    def pool_outline(bins: np.ndarray) -> None:
        times = slice(bins[0], bins[-1] + 1)
        measured = np.ascontiguousarray(outline.curves[:, times])
        near[:, times] = pooled_near = averaged(measured, averages.height)
        far[:, times] = averaged(damping * measured, steps) if is_linear else averaged(pooled_near, averages.shape)

    in_threads(pool_outline, _chunks(*near.shape), threads_for(series.region.size))
    heights = heights_of(outline.curves, near, far, averages, outline.components.trust[..., 0], black)
    pooled = replace(_blank(series, cells), averages=averages, heights=heights)

    def store(samples: np.ndarray, curves: np.ndarray) -> None:
        for sample, picture in zip(samples, cv2.transpose(curves), strict=True):
            pooled.pictures[sample] = heights.gain * picture.reshape(cells.shape) + heights.offset

    def pool(samples: np.ndarray) -> None:
        measured = np.stack([cells.average(series.picture(sample)).ravel() for sample in samples], axis=1)
        store(samples, averaged(damping * measured, steps))

    count = len(pooled.rows)
    if far.shape[1] == count:  # each bin of time is one sample
        store(pooled.rows, far)
    else:
        in_threads(pool, _chunks(len(far), count), threads_for(series.region.size), progress, "Pooling")
    return pooled


def _chunks(cells: int, times: int) -> list[np.ndarray]:
    """Of the times, few enough for the processor's cache."""
    return np.array_split(np.arange(times), np.clip(cells * times // _VALUES_PER_CHUNK, 2, times))


def _damping(powers: np.ndarray, averages: Averages) -> np.ndarray:
    """A factor for each cell's curve. Echo power spans decades, and one bright speck would set the shape all around."""
    level = np.nansum(powers, axis=1) / np.maximum(np.isfinite(powers).sum(axis=1, dtype=np.float32), 1)
    level = np.maximum(level, 1e-6)
    usual = np.exp(averaged(np.log(level), averages.height))
    return np.minimum(_BRIGHTEST_SPECK * usual / level, 1)[:, None]


def _blank(series: Series, cells: Cells) -> Pooled:
    count = len(series.rows)
    pictures = StoredSeries(count, cells.shape, np.float32)
    return Pooled(series.times_s, series.counts, series.span_s, pictures, np.arange(count), cells)


def _cells(series: Series, sides_px: np.ndarray) -> Cells:
    shape = series.region.shape
    sides = np.maximum(np.minimum(np.rint(sides_px), np.array(shape) // _LEAST_CELLS_ACROSS), 1)
    sides = np.where(np.isinf(sides_px), shape, sides)
    most_cells = np.clip(series.region.size / _VOXELS_PER_CELL, *_CELLS_IN_VOLUME) if len(shape) == 3 else np.inf
    return _coarsened(shape, sides, min(most_cells, max(_MOST_VALUES / len(series.rows), _CELLS_ALWAYS_ALLOWED)))


def _coarsened(shape: tuple[int, ...], sides: np.ndarray, most_cells: float) -> Cells:
    """The shortest side grows until there are few enough."""
    while np.prod(counts := np.ceil(shape / sides)) > most_cells:
        sides[np.argmax(np.where(sides == sides.min(), counts, 0))] += 1
    return Cells(shape, tuple(sides.astype(int).tolist()))


def _gaussian(picture: np.ndarray, sigmas_px: np.ndarray) -> np.ndarray:
    if picture.ndim == 2:
        return cv2.GaussianBlur(picture, (0, 0), sigmas_px[1], sigmaY=sigmas_px[0])
    return blur_volume(picture, sigmas_px.tolist(), np.ceil(4 * sigmas_px).astype(int).tolist())  # as far as OpenCV's
