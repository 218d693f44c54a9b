"""What a sample of frames shows of the scanner's screen: where there is picture, and where only writing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ...core.runs import runs
from ..cine import Box

_NOISE = 2  # grey levels by which compression disturbs a flat background
_STROKE_PX = 5  # writing is thinner than this


@dataclass(frozen=True, eq=False)
class Screen:
    sample: Sequence[np.ndarray]
    low: np.ndarray  # each pixel's darkest
    high: np.ndarray  # and brightest
    mean: np.ndarray
    background: int
    lit: np.ndarray  # ever unlike the background
    bare: np.ndarray  # the background itself, and banners
    solid: np.ndarray  # lit over a wide area, as only pictures are
    marks: np.ndarray  # writing, bars and banners outside the solid areas


def analyse_screen(sample: Sequence[np.ndarray], regions: Sequence[Box]) -> Screen:
    low, high = reduce(cv2.min, sample), reduce(cv2.max, sample)
    total = np.zeros(low.shape, np.float32)
    for frame in sample:
        cv2.accumulate(frame, total)
    mean = cv2.convertScaleAbs(total, alpha=1 / len(sample))
    background = np.full_like(low, _background(low, high))
    ever = cv2.max(cv2.subtract(high, background), cv2.subtract(background, low))
    usually = cv2.absdiff(mean, background)
    # Over many frames, JPEG's ripples light every pixel beside a bright edge. In a still they light only some.
    ripples = np.minimum(morphed(usually, cv2.MORPH_DILATE, 15) // 7, 14 if len(sample) > 1 else 0)
    lit = (ever > _NOISE) & ((usually >= ripples) | (ever > 4 * ripples))
    banners = _banners(low, high, lit, False) | _banners(low, high, lit, True)
    side_px = min([*low.shape, *(min(region.shape) for region in regions)])
    solid = _solid(lit & ~banners & (painted(low.shape, regions) if regions else True), mean, side_px)
    marks = banners | _writing(sample, high - low, ever, ~solid)
    return Screen(sample, low, high, mean, int(background[0, 0]), lit, (ever <= 2 * _NOISE) | banners, solid, marks)


def painted(shape: tuple[int, ...], boxes: Sequence[Box]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for box in boxes:
        box.crop(mask)[:] = True
    return mask


def morphed(image: np.ndarray, operation: int, side_px: int) -> np.ndarray:
    kernel = np.ones((side_px | 1, side_px | 1), np.uint8)
    return cv2.morphologyEx(np.ascontiguousarray(image).view(np.uint8), operation, kernel).view(image.dtype)


def bounding(mask: np.ndarray) -> Box:
    return Box(*cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8)))


def _background(low: np.ndarray, high: np.ndarray) -> int:
    """The level of the screen's unchanging rim, or black where the picture reaches the rim."""
    lines = [0, -1, *(np.array([3, -4]) * (min(low.shape) > 8))]
    lows, highs = (np.concatenate([image[lines].ravel(), image[:, lines].ravel()]) for image in (low, high))
    counts = np.bincount(highs[highs - lows <= _NOISE], minlength=256)
    near = np.convolve(counts, np.ones(3), "same")
    level = int(np.argmax(near + counts))
    return level if near[level] > 0.45 * len(highs) and near[0] < 0.15 * len(highs) else 0


def _banners(low: np.ndarray, high: np.ndarray, lit: np.ndarray, are_upright: bool) -> np.ndarray:
    """Shaded bands along two sides of the screen that hold writing and nothing else."""
    if are_upright:
        low, high, lit = low.T, high.T, lit.T
    rows, step = len(low), max(low.shape[1] // 128, 1)
    lows, highs = low[:, ::step], high[:, ::step].astype(np.int16)
    is_steady = lit[:, ::step] & (highs - lows <= _NOISE)
    is_flat = is_steady & (_sideways_steps(highs) <= 1)
    shades = (highs * is_flat).sum(axis=1) / np.maximum(is_flat.sum(axis=1), 1)
    banners = np.zeros(low.shape, bool)
    for start, end in runs((is_flat.mean(axis=1) > 0.35) & (abs(np.diff(shades, prepend=shades[0])) < 10)):
        if 0.3 * rows < end and start < 0.7 * rows:
            continue
        is_shaded = is_steady & (abs(highs - np.median(shades[start:end])) <= 2 * _NOISE)
        shows = is_shaded.mean(axis=1) > 0.15  # even between letters
        shows[start:end] = True
        first, last = next(run for run in runs(shows) if run[0] <= start < run[1])
        steps = _sideways_steps(high[first:last])
        written = morphed(steps > 60, cv2.MORPH_DILATE, 17)
        is_busy = (steps > 2 * _NOISE) | (high[first:last] - low[first:last] > 2 * _NOISE)
        for top, bottom in first + runs((is_busy & ~written).mean(axis=1) < 0.1):
            is_band = bottom - top > _STROKE_PX and top < end and bottom > start
            if is_band and (bottom < 0.3 * rows or top > 0.7 * rows):
                banners[top:bottom] |= _has_letters(high[top:bottom].T if are_upright else high[top:bottom])
    for start, end in runs(lit.mean(axis=1) > 0.9):  # compression smears a band's edge over one block
        if 0 < (~banners[start:end, 0]).sum() <= 8 < end - start:
            banners[start:end] = True
    return banners.T if are_upright else banners


def _has_letters(band: np.ndarray) -> bool:
    return bool(words(_sideways_steps(band) > 60).any())


def words(strokes: np.ndarray) -> np.ndarray:
    """A word crosses a short line many times, where the edge of a shape crosses it twice."""
    crossings = np.diff(strokes, axis=1, prepend=False).view(np.uint8)
    return strokes & (cv2.boxFilter(crossings, -1, (61, 1), normalize=False, borderType=cv2.BORDER_CONSTANT) >= 8)


def _sideways_steps(image: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(np.ascontiguousarray(image), cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))


def _solid(lit: np.ndarray, mean: np.ndarray, side_px: int) -> np.ndarray:
    wide_px = max(side_px // 24, _STROKE_PX)
    thick = morphed(lit, cv2.MORPH_OPEN, _STROKE_PX)
    cores = morphed(thick, cv2.MORPH_OPEN, wide_px)  # a clock's changing digits are narrower
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(len(stats)) > 0)
    breadths = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].min(axis=1)
    is_picture = (areas > areas.max() / 12) & (breadths >= min(breadths[areas.argmax()] / 3, side_px / 6))
    is_inland = ((stats[:, :2] > wide_px) & (stats[:, :2] + stats[:, 2:4] < np.subtract(lit.shape[::-1], wide_px))).all(
        1
    )
    for label in np.flatnonzero(~is_picture & is_inland & (areas > areas.max() / 50)):
        piece = Box(*stats[label, :4]).crop(mean)  # a colour bar or a row of buttons is smooth, and tissue is not
        is_speckled = min((_sideways_steps(image) > _NOISE).mean() for image in (piece, piece.T)) > 0.7
        is_picture[label] = is_speckled and (_sideways_steps(piece) > 80).mean() < 0.02  # nor is it sharp, as text is
    cores = is_picture.take(labels)
    near = thick & morphed(cores, cv2.MORPH_DILATE, 2 * wide_px)  # gives a fan its corners back
    count, labels = cv2.connectedComponents(near.view(np.uint8), connectivity=4)
    attached = np.zeros(count, bool)
    attached[labels[::3, ::3][cores[::3, ::3]]] = True
    return attached.take(labels)


def _writing(sample: Sequence[np.ndarray], change: np.ndarray, level: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Strokes are sharp from side to side, where speckle is smeared. They stay or, as a clock's, switch on and off."""
    sharp = outside & (level > 24) & (_sideways_steps(level) > level - level // 3)
    writing = sharp & (change < level // 2)
    changing = np.flatnonzero(sharp & ~writing & (level > 80))
    courses = np.array([frame.ravel()[changing] for frame in sample], np.int16)
    shares = (courses - courses.min(axis=0)) / change.ravel()[changing]
    switches = (abs(np.diff(shares, axis=0)) > 0.6).sum(axis=0)
    writing.ravel()[changing] = (switches > 0) & ((abs(shares - 0.5) < 0.25).mean(axis=0) < 0.1)
    if len(sample) > 2 and writing.any():  # on a screen, so is any shape that stands still, such as a logo
        writing |= outside & (level > 40) & (change < level // 8)
    return writing
