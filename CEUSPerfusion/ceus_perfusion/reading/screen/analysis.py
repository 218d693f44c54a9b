"""What a sample of frames shows of the scanner's screen: where there is picture, and where only writing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ..cine import Box
from .lettering import BRIGHT_INK, NOISE, STROKE_PX, find_banners, find_writing
from .morphology import dilated, opened, painted, pieces, sideways_steps
from .speckle import are_many, find_speckle, speckled_pictures

_RIPPLE_PX = 15  # how far JPEG's ripples reach, on both sides of an edge
_STRONGEST_RIPPLE = 14  # grey levels
_WIDE_SHARE = 1 / 24  # of the screen's shorter side: wider than a clock's digits


@dataclass(frozen=True, eq=False)
class Screen:
    sample: Sequence[np.ndarray]
    low: np.ndarray  # each pixel's darkest
    high: np.ndarray  # and brightest
    mean: np.ndarray
    background: int
    lit: np.ndarray  # ever unlike the background
    bare: np.ndarray  # the background itself, and banners
    solid: np.ndarray  # the pictures: wide areas that are lit, or strewn with speckle
    sparse: np.ndarray  # the part of those that is only strewn
    bubbles: np.ndarray  # grains that come and go
    marks: np.ndarray  # writing, bars and banners outside the solid areas


def analyse_screen(sample: Sequence[np.ndarray], regions: Sequence[Box]) -> Screen:
    low = reduce(cv2.min, sample)
    high = reduce(cv2.max, sample)
    total = np.zeros(low.shape, np.float32)
    for frame in sample:
        cv2.accumulate(frame, total)
    mean = cv2.convertScaleAbs(total, alpha=1 / len(sample))
    background = np.full_like(low, _background(low, high))
    ever = cv2.max(cv2.subtract(high, background), cv2.subtract(background, low))
    usually = cv2.absdiff(mean, background)
    # Over many frames, JPEG's ripples light every pixel beside a bright edge. In a still they light only some.
    ripples = np.minimum(dilated(usually, _RIPPLE_PX) // 7, _STRONGEST_RIPPLE if len(sample) > 1 else 0)
    lit = (ever > NOISE) & ((usually >= ripples) | (ever > 4 * ripples))
    banners = find_banners(low, high, lit)
    bare = (ever <= 2 * NOISE) | banners

    allowed = ~banners & painted(low.shape, regions) if regions else ~banners
    side_px = min([*low.shape, *(min(region.shape) for region in regions)])
    wide_px = max(int(side_px * _WIDE_SHARE), STROKE_PX)
    dense = _dense_pictures(lit & allowed, mean, side_px, wide_px)
    grains, bubbles, ink = find_speckle(ever, usually)
    if are_many(bubbles):
        dense = _without_ink(dense, ink, side_px)
    sparse = speckled_pictures(grains & allowed, lit & allowed, dense, wide_px) & allowed & ~dense
    solid = _without_tabs(dense | sparse)
    marks = banners | find_writing(sample, high - low, ever, ~solid & ~dilated(bubbles, STROKE_PX))
    if sparse.any():  # its edge is vague, so whatever may be writing must bound it
        marks |= ink & ~solid & (ever > BRIGHT_INK)
    return Screen(sample, low, high, mean, int(background[0, 0]), lit, bare, solid, sparse, bubbles & allowed, marks)


def _background(low: np.ndarray, high: np.ndarray) -> int:
    """The level of the screen's unchanging rim, or black where the picture reaches the rim."""
    lines = [0, -1, 3, -4] if min(low.shape) > 8 else [0, -1, 0, 0]  # a frame may be drawn round the very edge
    lows, highs = (np.concatenate([image[lines].ravel(), image[:, lines].ravel()]) for image in (low, high))
    counts = np.bincount(highs[highs - lows <= NOISE], minlength=256)
    near = np.convolve(counts, np.ones(3), "same")
    level = int(np.argmax(near + counts))
    shares = near / len(highs)
    return level if shares[level] > 0.45 and shares[0] < 0.15 else 0


def _dense_pictures(lit: np.ndarray, mean: np.ndarray, side_px: int, wide_px: int) -> np.ndarray:
    thick = opened(lit, STROKE_PX)
    labels, boxes, areas = pieces(opened(thick, wide_px))
    corners, sizes = boxes[:, :2], boxes[:, 2:]
    breadths = sizes.min(axis=1)
    is_picture = (areas > areas.max() / 12) & (breadths >= min(breadths[areas.argmax()] / 3, side_px / 6))
    is_inland = ((corners > wide_px) & (corners + sizes < np.subtract(lit.shape[::-1], wide_px))).all(axis=1)
    for label in np.flatnonzero(~is_picture & is_inland & (areas > areas.max() / 50)):
        is_picture[label] = _is_tissue(Box(*boxes[label]).crop(mean))
    cores = is_picture.take(labels)
    near = thick & dilated(cores, 2 * wide_px)  # gives a fan its corners back
    count, labels = cv2.connectedComponents(near.view(np.uint8), connectivity=4)
    is_attached = np.zeros(count, bool)
    is_attached[labels[::3, ::3][cores[::3, ::3]]] = True
    return is_attached.take(labels)


def _without_ink(dense: np.ndarray, ink: np.ndarray, side_px: int) -> np.ndarray:
    """Among single bubbles, a bold clock may be the largest thing that is solidly lit."""
    labels, boxes, areas = pieces(dense)
    inked = np.bincount(labels[ink], minlength=len(areas))
    is_writing = (inked > areas / 4) & (boxes[:, 3] < side_px / 5)
    return dense & ~is_writing.take(labels)


def _is_tissue(piece: np.ndarray) -> bool:
    """It is neither smooth, as a colour bar or a row of buttons is, nor sharp, as text is."""
    is_speckled = all((sideways_steps(image) > NOISE).mean() > 0.7 for image in (piece, piece.T))
    return is_speckled and (sideways_steps(piece) > 80).mean() < 0.02


def _without_tabs(solid: np.ndarray) -> np.ndarray:
    """A colour bar or a marker that lies across a rectangular picture's edge sticks out of it as a tab."""
    labels, boxes, areas = pieces(solid)
    trimmed = solid.copy()
    for label in np.flatnonzero(areas > areas.max() / 4):
        box = Box(*boxes[label])
        piece = box.crop(labels) == label
        is_tab = piece.mean(axis=1) < 0.15
        side_margins = piece.argmax(axis=1) + piece[:, ::-1].argmax(axis=1)
        is_rectangle = is_tab.mean() < 0.1 and (side_margins < 0.1 * box.width).mean() > 0.8
        is_on_a_screen = box.y > 0 and box.y + box.height < len(solid)
        if is_rectangle and is_on_a_screen:
            box.crop(trimmed)[is_tab] &= ~piece[is_tab]
    return trimmed
