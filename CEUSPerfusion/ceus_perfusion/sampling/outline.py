"""A series in outline, small enough to hold: cells in place of pixels, and a limited number of bins of time."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from ..threads import in_threads, threads_for
from .cells import Cells
from .components import Components, components_of
from .echoes import trust_in
from .series import Series

_MOST_BINS = 96
_LEAST_CELLS = 36


class Outline(NamedTuple):
    cells: Cells
    valid: np.ndarray  # which cells have a curve
    curves: np.ndarray  # cells by bins; NaN where a value is missing
    components: Components
    mottle: float


def outline_of(series: Series, cells: Cells, power: float, shows_rest: bool) -> Outline | None:
    """None if too few cells have a curve, or there is no noise. The components are of the values to that ``power``.

    Unless the clip ``shows_rest``, nothing tells a tissue echo from a vessel.
    """
    bins = np.array_split(np.arange(len(series.rows)), min(len(series.rows), _MOST_BINS))

    def binned(samples: np.ndarray) -> np.ndarray:
        pictures = np.array([cells.average(series.picture(sample)) for sample in samples])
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
