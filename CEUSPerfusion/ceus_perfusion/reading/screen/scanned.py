"""The scanned area of each pane, and the marks that are drawn over it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..cine import Box, Pane
from .analysis import Screen
from .annotations import find_stems
from .lettering import BRIGHT_INK, STROKE_PX, find_strokes_on_tissue, words
from .morphology import (
    bounding,
    contours,
    convex_hull,
    count_nearby,
    dilated,
    filled,
    morphed,
    outline,
    painted,
    pieces,
)
from .speckle import are_many

_MARGIN_PX = 7  # kept clear around writing, for its soft edges and compression's ripples
_FEW_MARKS_PX = 60  # fewer than a word has
_EDGE_BAND_PX = 20  # a line of writing
_FEWEST_FOR_OVERLAY = 8  # sampled frames: in fewer, speckle stands still by chance


def find_scanned(screen: Screen, panes: Sequence[Pane]) -> np.ndarray:
    scanned = np.zeros(screen.low.shape, bool)
    are_twins = len(panes) == 2 and panes[0].is_twin_of(panes[1])
    for pane in panes:
        # Tissue that never enhances still shows in B-mode.
        pane.crop(scanned)[:] |= _scanned_in(screen, pane, panes if are_twins else [pane])
    return scanned & ~_writing_across_the_edge(screen, scanned)


def _scanned_in(screen: Screen, pane: Pane, twins: Sequence[Pane]) -> np.ndarray:
    def in_any_twin(mask: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce([twin.crop(mask) for twin in twins])

    own = pane.crop(screen.solid)
    marks = pane.crop(screen.marks)
    bright_words = words(marks & (pane.crop(screen.high) > BRIGHT_INK))  # as between two fans
    inside = convex_hull(own) & (own | ~dilated(bright_words, 2 * _MARGIN_PX))
    shows_no_screen = (pane.crop(screen.bare) & ~inside).sum() <= 0.2 * (~inside).sum()
    if shows_no_screen and own.mean() > 0.5:
        return np.ones(pane.shape, bool)
    solid = in_any_twin(screen.solid)
    # Where the twin shows tissue, only words on the bare screen are writing.
    on_bare_screen = count_nearby(pane.crop(screen.bare), _EDGE_BAND_PX, _EDGE_BAND_PX) > _EDGE_BAND_PX**2 / 3
    inside |= solid & ~dilated(bright_words & on_bare_screen, 2 * _MARGIN_PX)
    writing = marks & ~inside
    is_covered = pane.crop(screen.lit) | in_any_twin(screen.solid & ~screen.sparse)
    extent = _extent(screen, solid, is_covered, writing)
    bubbles = pane.crop(screen.bubbles)
    strays = bubbles & ~dilated(extent, _MARGIN_PX)
    if strays.sum() > bubbles.sum() / 100 and are_many(bubbles):
        extent |= convex_hull(extent | dilated(strays, _MARGIN_PX))
    return extent & (inside | ~dilated(writing, 2 * _MARGIN_PX))


def _extent(screen: Screen, solid: np.ndarray, is_covered: np.ndarray, writing: np.ndarray) -> np.ndarray:
    """A fan; or a rectangle on a screen; or, with no screen around the picture, everything."""
    if not solid.any():
        return np.ones(solid.shape, bool)
    edge = outline(solid)
    if (apex := _apex(cv2.convexHull(edge), solid)) is not None:
        face_px = max(int(np.hypot(*(edge - apex).T).min()) - 1, 0)  # a curved probe's face
        fan = convex_hull(solid).view(np.uint8)
        return cv2.circle(fan, np.rint(apex).astype(int).tolist(), face_px, 0, cv2.FILLED) > 0
    if writing.sum() > _FEW_MARKS_PX or (screen.background <= 4 and _is_framed(solid, writing)):
        return painted(solid.shape, [_grown(bounding(solid), is_covered, writing)])
    return np.ones(solid.shape, bool)


def _is_framed(solid: np.ndarray, writing: np.ndarray) -> bool:
    """Whether the picture is a rectangle on a screen, rather than what happens to be bright in a dark picture."""
    box = bounding(solid)
    return bool(box.crop(solid).mean() > 0.97 and (box.area > solid.size / 2 or writing.any()))


class _Flank(NamedTuple):
    height: float
    slope: float  # columns for each row
    x: float  # of a point on it
    y: float


def _apex(hull: np.ndarray, solid: np.ndarray) -> np.ndarray | None:
    """Where a fan's two straight, mirrored flanks meet, above it."""
    corners = cv2.approxPolyDP(hull, max(2.0, len(solid) / 120), True)[:, 0].astype(float)
    shortest_px = max(0.22 * np.ptp(corners[:, 1]), 30)
    middle = corners[:, 0].mean()
    lefts: list[_Flank] = []
    rights: list[_Flank] = []
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        across, down = end - start
        is_left = start[0] + end[0] < 2 * middle
        spreads_downwards = (across * down < 0) == is_left
        is_slanted = 0.08 * abs(down) < abs(across) < 2 * abs(down)
        if is_slanted and spreads_downwards and np.hypot(across, down) > shortest_px and _is_edge(solid, start, end):
            (lefts if is_left else rights).append(_Flank(abs(down), across / down, *start))
    if not (lefts and rights) or solid.mean() < 0.15:
        return None
    left, right = (max(flanks, key=lambda flank: flank.height) for flanks in (lefts, rights))
    if abs(np.arctan(left.slope) + np.arctan(right.slope)) > 0.15:  # radians
        return None
    y = (right.x - left.x + left.slope * left.y - right.slope * right.y) / (left.slope - right.slope)
    return np.array([left.x + left.slope * (y - left.y), y])


def _is_edge(solid: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether a side of the hull runs along the picture, and is no bridge between bright spots."""
    columns, rows = np.rint(np.linspace(start, end, 50)).astype(int).T
    beside = (columns[:, np.newaxis] + np.arange(-8, 9)).clip(0, solid.shape[1] - 1)
    return bool(solid[rows[:, np.newaxis], beside].any(axis=1).mean() > 0.5)


def _grown(box: Box, lit: np.ndarray, marks: np.ndarray) -> Box:
    """Where the picture fades out instead of ending in a line, dark tissue goes on up to the nearest writing."""
    for _ in range(4):  # the bottom, then each other side turned to the bottom
        end = box.y + box.height
        columns = slice(box.x, box.x + box.width)
        if lit[max(end - 2, 0), columns].mean() < 0.6:
            written = np.flatnonzero(marks[end:, columns].any(axis=1))
            more = max(written[0] - _MARGIN_PX, 0) if written.size else len(lit) - end
            box = replace(box, height=box.height + int(more))
        box = Box(box.y, lit.shape[1] - box.x - box.width, box.height, box.width)
        lit = np.rot90(lit)
        marks = np.rot90(marks)
    return box


def _writing_across_the_edge(screen: Screen, scanned: np.ndarray) -> np.ndarray:
    """A label, such as the depth, may lie partly on the tissue."""
    is_written = _bright_writing(screen, scanned)
    touches = is_written & dilated(scanned, STROKE_PX)
    if is_written.sum() < _FEW_MARKS_PX or not touches.any():
        return np.zeros_like(scanned)
    strokes = _strokes_near_the_edge(screen, scanned, is_written)
    labels = pieces(dilated(strokes, 2 * STROKE_PX))[0]  # as blocks, or the blank would spell it
    return np.isin(labels, np.unique(labels[touches & strokes]))


def find_edge_letters(screen: Screen, scanned: np.ndarray) -> np.ndarray:
    """Scanners put single letters just inside the picture's edge, such as the one that shows the probe's side."""
    found = np.zeros_like(scanned)
    is_written = _bright_writing(screen, scanned)
    if is_written.sum() < _FEW_MARKS_PX:
        return found
    strokes = _strokes_near_the_edge(screen, scanned, is_written) & scanned
    shapes = [Box(*cv2.boundingRect(contour)) for contour in contours(strokes)]
    letters = [box for box in shapes if box.width >= STROKE_PX]  # no line, nor a ruler's tick
    # A letter in another ink is known by its stem. The edge itself would pass for one.
    band = _near_the_edge(scanned) & ~dilated(~scanned, STROKE_PX)
    stems = find_stems(screen.low, band) + find_stems(screen.high, band)
    letters += [replace(stem.box, width=stem.box.height) for stem in stems]
    for box in letters:
        if STROKE_PX < box.height <= _EDGE_BAND_PX and box.width <= _EDGE_BAND_PX:
            box.crop(found)[:] = True
    return dilated(found, _MARGIN_PX)


def _bright_writing(screen: Screen, scanned: np.ndarray) -> np.ndarray:
    return screen.marks & ~scanned & (screen.low > BRIGHT_INK)


def _near_the_edge(scanned: np.ndarray) -> np.ndarray:
    outside = np.pad(~filled(scanned), 1, constant_values=True)  # the frame's own edge is one too
    return dilated(outside, 2 * _EDGE_BAND_PX)[1:-1, 1:-1]


def _strokes_near_the_edge(screen: Screen, scanned: np.ndarray, is_written: np.ndarray) -> np.ndarray:
    ink = int(np.quantile(screen.low[is_written], 0.9))
    always, ever = (find_strokes_on_tissue(image, ink) for image in (screen.low, screen.high))
    return (always | ever) & _near_the_edge(scanned)


def find_overlay(screen: Screen, scanned: np.ndarray) -> np.ndarray:
    """Thin, sharp, bright marks that stay as they are while the tissue around them changes."""
    if len(screen.sample) < _FEWEST_FOR_OVERLAY:
        return np.zeros_like(scanned)
    change = screen.high - screen.low
    is_thin = (morphed(screen.low, cv2.MORPH_TOPHAT, 9) > 50) & scanned
    change_around = cv2.blur(morphed(change, cv2.MORPH_CLOSE, 9), (9, 9))
    is_still = (change < change_around // 2) & (change_around > 10) & (change < 50)
    is_sharp = morphed(screen.mean, cv2.MORPH_GRADIENT, 3) > 70
    is_sharp |= dilated(is_sharp, 3) & (screen.low > BRIGHT_INK)  # the inside of a bold stroke
    # Neighbours vote, so that compression's noise in some of a mark's pixels does not count.
    agreeing, voting = (
        cv2.boxFilter(mask.view(np.uint8), -1, (7, 7), normalize=False)
        for mask in (is_thin & is_still & is_sharp, is_thin)
    )
    return dilated(is_thin & (agreeing > voting // 2) & (agreeing > 2), 3) & scanned
