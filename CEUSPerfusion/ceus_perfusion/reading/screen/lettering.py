"""Tells writing, and the banners that it stands on, from tissue."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.runs import runs
from .morphology import count_nearby, dilated, morphed, sideways_steps

NOISE = 2  # grey levels by which compression disturbs a flat background
STROKE_PX = 5  # writing is thinner than this
BRIGHT_INK = 120  # grey level

_LETTER_STEP = 60  # grey levels, at a stroke's edge
_WORD_PX = 61  # about five letters
_WORD_CROSSINGS = 8
_LETTER_PX = 17
_JPEG_BLOCK_PX = 8
_MARGIN_SHARE = 0.3  # of the screen: banners lie this near its edges


def words(strokes: np.ndarray) -> np.ndarray:
    """A word crosses a short line many times, where the edge of a shape crosses it twice."""
    crossings = np.diff(strokes, axis=1, prepend=False)
    return strokes & (count_nearby(crossings, _WORD_PX, 1) >= _WORD_CROSSINGS)


def find_writing(
    sample: Sequence[np.ndarray], change: np.ndarray, level: np.ndarray, outside: np.ndarray
) -> np.ndarray:
    """Strokes are sharp from side to side, where speckle is smeared. They stay or, as a clock's, switch on and off."""
    is_sharp = outside & (level > 24) & (sideways_steps(level) > level - level // 3)
    writing = is_sharp & (change < level // 2)
    changing = np.flatnonzero(is_sharp & ~writing & (level > 80))
    courses = np.array([frame.ravel()[changing] for frame in sample], np.int16)
    shares = (courses - courses.min(axis=0)) / change.ravel()[changing]
    switches = (abs(np.diff(shares, axis=0)) > 0.6).any(axis=0)
    is_seldom_halfway = (abs(shares - 0.5) < 0.25).mean(axis=0) < 0.1
    writing.ravel()[changing] = switches & is_seldom_halfway
    if len(sample) > 2 and writing.any():  # on a screen, so is any shape that stands still, such as a logo
        writing |= outside & (level > 40) & (change < level // 8)
    return writing


def find_strokes_on_tissue(image: np.ndarray, ink: int) -> np.ndarray:
    """Thin, hard-edged strokes as bright as the screen's other writing."""
    is_ink = image >= ink - ink // 8
    strokes = is_ink & (morphed(image, cv2.MORPH_TOPHAT, STROKE_PX) > _LETTER_STEP)
    is_hard = strokes & (sideways_steps(image) > ink // 2)  # an echo that saturates fades out on either side
    near_hard = count_nearby(is_hard, STROKE_PX, _LETTER_PX)
    return strokes & (near_hard >= STROKE_PX) & (3 * near_hard > count_nearby(is_ink, STROKE_PX, _LETTER_PX))


def find_banners(low: np.ndarray, high: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Shaded bands along the sides of the screen that hold writing and nothing else."""
    level = _level_banners(low, high, lit, is_transposed=False)
    upright = _level_banners(low.T, high.T, lit.T, is_transposed=True).T
    return level | upright


def _level_banners(low: np.ndarray, high: np.ndarray, lit: np.ndarray, is_transposed: bool) -> np.ndarray:
    rows, columns = low.shape
    top_margin = _MARGIN_SHARE * rows
    bottom_margin = rows - top_margin
    some = np.s_[:, :: max(columns // 128, 1)]
    highs = high[some].astype(np.int16)
    is_steady = lit[some] & (highs - low[some] <= NOISE)
    is_flat = is_steady & (sideways_steps(highs) <= 1)
    shades = (highs * is_flat).sum(axis=1) / np.maximum(is_flat.sum(axis=1), 1)
    keeps_its_shade = abs(np.diff(shades, prepend=shades[0])) < 10
    banners = np.zeros(low.shape, bool)
    for start, end in runs((is_flat.mean(axis=1) > 0.35) & keeps_its_shade):
        if top_margin < end and start < bottom_margin:
            continue
        is_shaded = is_steady & (abs(highs - np.median(shades[start:end])) <= 2 * NOISE)
        shows_shade = is_shaded.mean(axis=1) > 0.15  # even between letters
        shows_shade[start:end] = True
        first, last = next(run for run in runs(shows_shade) if run[0] <= start < run[1])
        for top, bottom in first + runs(_holds_only_writing(low[first:last], high[first:last])):
            is_band = bottom - top > STROKE_PX and top < end and bottom > start
            if is_band and (bottom < top_margin or top > bottom_margin):
                band = high[top:bottom].T if is_transposed else high[top:bottom]
                banners[top:bottom] |= words(sideways_steps(band) > _LETTER_STEP).any()
    for start, end in runs(lit.mean(axis=1) > 0.9):  # compression smears a band's edge over one block
        if 0 < (~banners[start:end, 0]).sum() <= _JPEG_BLOCK_PX < end - start:
            banners[start:end] = True
    return banners


def _holds_only_writing(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each row."""
    steps = sideways_steps(high)
    is_written = dilated(steps > _LETTER_STEP, _LETTER_PX)
    is_busy = (steps > 2 * NOISE) | (high - low > 2 * NOISE)
    return (is_busy & ~is_written).mean(axis=1) < 0.1
