"""Contrast that is speckle or single bubbles on black, which covers no area solidly and is as sharp as writing."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.runs import runs
from .lettering import NOISE, STROKE_PX
from .morphology import bounding, contours, count_nearby, dilated, filled, morphed, opened, pieces

_WINDOW_PX = 21  # holds a letter or two, or many grains of speckle
_INK_RARITY = 5  # of so many bright pixels in writing, at least one is of the brightest; in speckle, far fewer
_LASTING_SHARE = 0.2  # of the frames: a clock's strokes are on for longer, and a bubble for less
_FEW_GRAINS = 20  # a moving cursor or a trace leaves fewer


class Speckle(NamedTuple):
    grains: np.ndarray
    bubbles: np.ndarray  # the grains that come and go
    ink: np.ndarray


def are_many(grains: np.ndarray) -> bool:
    return len(contours(grains)) > _FEW_GRAINS


def find_speckle(ever: np.ndarray, usually: np.ndarray) -> Speckle:
    """``ever`` and ``usually`` are levels above the background.

    Writing lasts, and all its strokes are of one ink. Grains differ in brightness, or pass.
    """
    brightest = dilated(ever, _WINDOW_PX)
    is_bright = (ever > brightest // 3) & (ever > 4 * NOISE)
    is_brightest = is_bright & (ever >= brightest - brightest // 8)
    lasts = usually > cv2.convertScaleAbs(ever, alpha=_LASTING_SHARE)
    bright, at_ink, lasting = (
        count_nearby(mask, _WINDOW_PX, _WINDOW_PX) for mask in (is_bright, is_brightest, is_brightest & lasts)
    )
    is_ink = is_brightest & (at_ink * _INK_RARITY > bright) & (2 * lasting > at_ink)
    grains = is_bright & ~dilated(is_ink, _WINDOW_PX // 2)
    return Speckle(grains, grains & ~lasts, is_ink)


def speckled_pictures(grains: np.ndarray, lit: np.ndarray, solid: np.ndarray, wide_px: int) -> np.ndarray:
    """The large areas that grains are strewn over, and that ``solid`` lacks."""
    found = np.zeros_like(solid)
    if (grains & ~solid).sum() < solid.sum() / 200:
        return found
    strewn = _closed(grains | solid, wide_px)
    _clear_gaps(strewn, lit, solid)
    _clear_gaps(strewn.T, lit.T, solid.T)
    labels, boxes, areas = pieces(opened(strewn & ~solid, wide_px))
    breadths = boxes[:, 2:].min(axis=1)
    for label in np.flatnonzero((areas > max(solid.sum() / 12, solid.size / 50)) & (breadths > 3 * wide_px)):
        piece = labels == label
        if _is_grainy(grains & piece, wide_px):
            found |= piece
    if not found.any():
        return found
    # Its rim, and bright echoes that were taken for ink, join each area.
    attached = strewn | opened(lit, STROKE_PX)
    labels = pieces(attached & dilated(found, 2 * wide_px))[0]
    found = np.isin(labels, np.unique(labels[found]))
    return filled(found | solid) & ~solid


def _closed(mask: np.ndarray, side_px: int) -> np.ndarray:
    """As if black lay all round, so that nothing is drawn out to the frame's edge."""
    return morphed(np.pad(mask, side_px), cv2.MORPH_CLOSE, side_px)[side_px:-side_px, side_px:-side_px]


def _is_grainy(grains: np.ndarray, wide_px: int) -> bool:
    """Lines of dim writing leave empty rows between them, and grains do not."""
    box = bounding(grains)
    counts = box.crop(grains).sum(axis=1)
    is_dense = box.area > 0 and counts.mean() > wide_px / 2
    return box.area > 0 and not (is_dense and (counts < counts.mean() / 8).mean() > 0.2)


def _clear_gaps(strewn: np.ndarray, lit: np.ndarray, solid: np.ndarray) -> None:
    """Dark columns beside the straight edge of a solid picture part it from its neighbour."""
    rows = solid.any(axis=1)
    if not rows.any():
        return
    is_picture = solid[rows].mean(axis=0) > 0.6
    for start, end in runs(~is_picture & (lit[rows].mean(axis=0) < 0.05)):
        if is_picture[max(start - 3, 0) : end + 3].any():
            strewn[:, start:end] = False
