"""A series in outline, small enough to hold: cells in place of pixels, and a limited number of bins of time."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from ..threads import in_threads, threads_for
from .cells import Cells
from .components import Components, components_of
from .echoes import trust_in
from .series import Series

_MOST_BINS = 96
_BAND_CELLS = 8
_LEAST_BANDS = 5
_LEAST_CELLS = 36


class Outline(NamedTuple):
    cells: Cells
    valid: np.ndarray  # which cells have a curve
    curves: np.ndarray  # cells by bins; NaN where a value is missing
    components: Components
    mottle: float


def outline_of(
    series: Series, cells: Cells, power: float, shows_rest: bool, most_cells: float = math.inf
) -> Outline | None:
    """None if too few cells have a curve, or there is no noise. The components are of the values to that ``power``.

    Unless the clip ``shows_rest``, nothing tells a tissue echo from a vessel. With ``most_cells``, only evenly spread
    bands of the picture are read, which are enough to judge its noise.
    """
    bins = np.array_split(np.arange(len(series.rows)), min(len(series.rows), _MOST_BINS))

    bands = np.arange(cells.pixels[0]) // (_BAND_CELLS * cells.sides[0])
    stride = max(min(math.prod(cells.shape) // most_cells, len(np.unique(bands)) // _LEAST_BANDS), 1)
    rows = np.flatnonzero(bands % stride == stride // 2)
    if len(rows) < len(bands):
        cells = Cells((len(rows), *cells.pixels[1:]), cells.sides)

    def cell_means(sample: int) -> np.ndarray:
        picture = series.picture(sample)
        return cells.average(picture[rows] if len(rows) < len(bands) else picture)

    def binned(samples: np.ndarray) -> np.ndarray:
        pictures = np.array([cell_means(sample) for sample in samples])
        if len(pictures) == 1:
            return pictures[0]
        with np.errstate(invalid="ignore"):
            return np.nansum(pictures, axis=0) / np.isfinite(pictures).sum(axis=0, dtype=np.float32)

    measured = np.array(in_threads(binned, bins, threads_for(series.region.size)))
    valid = np.isfinite(measured).mean(axis=0) > 0.25
    if valid.sum() < _LEAST_CELLS or max(valid.shape) < 4:
        return None
    by_time = measured**power
    # A missing value is taken from the time before, or else from the time after.
    for order in (by_time, by_time[::-1]):
        for before, picture in itertools.pairwise(order):
            np.copyto(picture, before, where=np.isnan(picture))
    by_time[:, ~valid] = 0
    trust = trust_in(by_time, valid) if shows_rest else np.ones(valid.shape, np.float32)
    found = components_of(_by_cell(by_time).reshape(*valid.shape, -1), valid, trust)
    return None if found is None else Outline(cells, valid, _by_cell(measured), *found)


def _by_cell(by_time: np.ndarray) -> np.ndarray:
    return cv2.transpose(by_time.reshape(len(by_time), -1))
