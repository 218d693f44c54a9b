"""Adaptive weights: each cell is averaged with ever farther cells, as long as they differ from it only by noise.

This is propagation and separation (Polzehl and Spokoiny 2006, doi:10.1007/s00440-005-0464-1), in steps of doubling
stride so that it is quick in any dimension. No noise is modelled: the controls go through the same averages as the
signal, and show how much is left at each step.

A curve's height needs far fewer bubbles than its timing does. So the height is pooled nearby, and the shape farther.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core.morphology import blurred
from .components import Components
from .neighbours import Neighbours

# A curve's signal over its noise, beyond which it is not pooled.
_QUIET_HEIGHT = 55.0
_QUIET_POWER = 75.0  # the height's, for echo power, which is noisier than the root that is judged
_QUIET_SHAPE = 70.0
FAINTEST = 0.15  # of the bright tissue's signal; no cell is pooled for the sake of less
# In steps. The short strides at the end smooth the seams that the long ones leave.
_HEIGHT_STRIDES = (1, 1, 2, 4, 8, 13, 3, 1)
_SHAPE_STRIDES = (7, 14, 3, 1)
# However few the bubbles, a lesion must still stand out on a screen, where it is seldom under twice this wide.
_LONGEST_PX = 45
# The chi-square of four components at which a neighbour's weight has fallen to 1 / e. Noise exceeds it in 1%.
_TOLERANCE = 13.0
_GUIDED_TOLERANCE = 7.0  # lower, as the guide has less noise than the cells
_MEDIAN_OF_DRIFT = 1.39  # a chi-square of two degrees of freedom
_ISLAND_CELLS = 5
_RAREST_CHANCE = 40.0  # a chi-square in one cell's noise; a speck that differs more is a vessel
_MOST_LENIENT = 12.0  # times the tolerance
_EVEN_TISSUE = 1.25  # the mottle that noise alone may show
_NEARBY = 51  # cells across
_HEIGHT_STEP = 1.0  # the logarithm of a ratio of heights at which that weight has fallen as far
_MOTTLE_STEP = 2.0  # likewise, for the leniency that mottle is given


class Averages(NamedTuple):
    """Sparse matrices that are applied to the cells one after another: those for the height, then for the shape."""

    height: Sequence[Any] = ()
    shape: Sequence[Any] = ()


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


def adaptive_averages(
    components: Components,
    valid: np.ndarray,
    cell_px: Sequence[int],
    step_px: np.ndarray,
    mottle: float,
    is_linear: bool,
) -> Averages:
    """Strides count in ``step_px``, which the cells' sides were rounded from: no map should depend on that rounding."""
    steps_px = step_px[np.greater(valid.shape, 1)]
    typical_step_px = np.prod(steps_px) ** (1 / len(steps_px))
    longest = max(round(_LONGEST_PX / typical_step_px), 7)
    height_strides = [stride for stride in _HEIGHT_STRIDES if stride <= longest]
    measured = components.by_cell()
    # Mottle is no edge, and its brightest specks lie far beyond its usual size. What it loses is restored afterwards.
    leniency = min(max(mottle / _EVEN_TISSUE, 1.0) ** 4, _MOST_LENIENT)

    @cache
    def around(stride: int) -> Neighbours:
        return Neighbours(valid, np.maximum(np.rint(stride * step_px / cell_px), 1).astype(int))

    def need(cells: Components, stride: int, quiet: float, earlier: dict[int, np.ndarray]) -> np.ndarray:
        """From 0 where a cell is quiet enough, to 1. A short stride after long ones goes where they went."""
        if longer := [each for each in earlier if each > stride]:
            return earlier[min(longer)]
        noisiness = quiet / signal_to_noise(cells, around(2 * stride))
        # About the weight on eight neighbours that divides the noise by that much; a whole step divides it by 3.
        earlier[stride] = np.clip((noisiness[:, None] - 1) / 2, 0, 1) ** 2
        return earlier[stride]

    # A first round finds the tissues. Its early steps are too noisy to see every edge, and leak across some.
    guide = measured
    needs = []
    by_stride: dict[int, np.ndarray] = {}
    for stride in height_strides:
        needs.append(need(guide, stride, _QUIET_POWER if is_linear else _QUIET_HEIGHT, by_stride))
        guide = guide.averaged(_by_curve(around(stride), guide, needs[-1], _TOLERANCE, leniency))

    guide = _without_islands(guide, measured, valid.shape)

    # The second starts again from the cells as they were measured, and knows the edges from its first step.
    cells = measured
    of_height = []
    for stride, needed in zip(height_strides, needs, strict=True):
        if needed.any():
            guided = cells._replace(signal=guide.signal, drift=guide.drift)
            of_height.append(_by_curve(around(stride), guided, needed, _GUIDED_TOLERANCE, leniency))
            cells = cells.averaged(of_height[-1])

    of_shape = []
    by_stride = {}
    for stride in (stride for stride in _SHAPE_STRIDES if stride <= longest):
        needed = need(cells, stride, _QUIET_SHAPE, by_stride)
        if needed.any():
            of_shape.append(_by_shape(around(stride), cells, needed, _TOLERANCE * leniency))
            cells = cells.averaged(of_shape[-1])
    return Averages(of_height, of_shape)


def _without_islands(guide: Components, measured: Components, shape: tuple[int, ...]) -> Components:
    """A few bubbles that happen to meet stand out from the noise, and would never be pooled. A median takes them in."""
    if len(shape) != 2:
        return guide
    around = cv2.medianBlur(guide.signal.reshape(*shape, -1), _ISLAND_CELLS).reshape(guide.signal.shape)
    noise_variance = np.mean(measured.controls**2, axis=1).reshape(shape)
    noise_variance = blurred(noise_variance, _ISLAND_CELLS).ravel()
    could_be_chance = np.sum((guide.signal - around) ** 2, axis=1) < _RAREST_CHANCE * noise_variance
    is_brighter = _height(guide) > _height(guide._replace(signal=around))  # or the corners of dead tissue would go too
    return guide._replace(signal=np.where(could_be_chance[:, None] & is_brighter, around, guide.signal))


def signal_to_noise(cells: Components, neighbours: Neighbours) -> np.ndarray:
    """Of each cell. Noise that a cell shares with its neighbours does not count, since no pooling removes it."""
    energy = np.vecdot(cells.signal, cells.signal)
    energy = np.maximum(energy, FAINTEST**2 * np.percentile(energy, 95))
    noise_variance = neighbours.mean(neighbours.squared_distances(cells.controls)) / (2 * cells.controls.shape[1])
    return np.sqrt((energy + 1e-20) / (noise_variance + 1e-20))


def _by_curve(neighbours: Neighbours, cells: Components, need: np.ndarray, tolerance: float, leniency: float) -> Any:
    trust = cells.trust[neighbours.cells, 0]
    # An echo is no edge: the cell under it takes the curve of the tissue around.
    chi_square = _chi_square(neighbours, cells) * np.minimum(cells.trust, trust)
    if leniency > 1:  # but never at the edge of dead tissue
        height = _height(cells)
        step = np.log(height[neighbours.cells, 0] / height) / _MOTTLE_STEP
        chi_square /= 1 + (leniency - 1) * np.exp(-np.minimum(step**2, 25))
    return neighbours.averaging(need * (trust / cells.trust) * _likeness(chi_square, tolerance))


def _by_shape(neighbours: Neighbours, cells: Components, need: np.ndarray, tolerance: float) -> Any:
    """Curves that differ only a little in height, and by noise in shape, are alike."""
    height = _height(cells)
    chi_square = _chi_square(neighbours, cells.over(height))
    # Where the height changes severalfold, another tissue begins.
    step = np.log(height[neighbours.cells, 0] / height) / _HEIGHT_STEP
    # It falls slowly, so that an odd patch within one tissue does not stay an island.
    likeness = 1 / (1 + np.minimum(chi_square / tolerance, 1e4) ** 2)
    return neighbours.averaging(need * likeness * np.exp(-np.minimum(step**2, 25)))


def _height(cells: Components) -> np.ndarray:
    return np.sqrt(np.einsum("ck,ck->c", cells.signal, cells.signal))[:, None] + np.float32(1e-20)


def _chi_square(neighbours: Neighbours, cells: Components) -> np.ndarray:
    of_pair = neighbours.squared_distances(cells.controls) / cells.controls.shape[1]
    nearby = neighbours.mean(of_pair)
    # The pair's own noise is sharp at an edge, and that of its surroundings is steadier.
    noise_variance = (of_pair + (nearby[:, None] + nearby[neighbours.cells]) / 2) / 2 + 1e-20
    drifting = neighbours.squared_distances(cells.drift) / noise_variance
    counted = neighbours.exists & (of_pair > 0)
    noise_variance *= _slow_noise(neighbours, drifting, counted)[:, None]
    return neighbours.squared_distances(cells.signal) / noise_variance


def _slow_noise(neighbours: Neighbours, drifting: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """How many times more noise each cell has than the controls show: that of echoes, which drift over whole areas.

    It is judged from the median pair's chi-square of drift, and from how many pairs nearby lie under that median.
    """
    everywhere = max(np.median(drifting[counted][::7]) / _MEDIAN_OF_DRIFT, 1) if counted.any() else 1
    under = counted & (drifting < everywhere * _MEDIAN_OF_DRIFT)
    share = neighbours.around(under.sum(axis=1), _NEARBY) / (neighbours.around(counted.sum(axis=1), _NEARBY) + 1e-6)
    # That chi-square is exponential, so a share under the median gives its scale.
    nearby = np.log(0.5) / np.log1p(-np.clip(share, 0.02, 0.5))
    return (everywhere * nearby).astype(np.float32)


def _likeness(chi_square: np.ndarray, tolerance: float) -> np.ndarray:
    return np.exp(-(np.minimum(chi_square / tolerance, 5) ** 2))
