"""The scanned area of each pane, and the marks that are drawn over it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..cine import Box, Pane
from .analysis import Screen, bounding, morphed, painted, words

_MARGIN_PX = 7  # kept clear around writing, for its soft edges and compression's ripples
_FEW_MARKS_PX = 60  # fewer than a word has


def find_scanned(screen: Screen, panes: Sequence[Pane]) -> np.ndarray:
    scanned = np.zeros(screen.low.shape, bool)
    solids = [pane.crop(screen.solid) for pane in panes]
    are_twins = len(panes) == 2 and panes[0].is_twin_of(panes[1])
    for pane, own in zip(panes, solids, strict=True):
        inside = _filled(_outline(own), pane)
        bright_words = words(pane.crop(screen.marks) & (pane.crop(screen.high) > 120))  # as between two fans
        inside &= own | ~morphed(bright_words, cv2.MORPH_DILATE, 2 * _MARGIN_PX)
        if (pane.crop(screen.bare) & ~inside).sum() <= 0.2 * (~inside).sum() and own.mean() > 0.5:
            pane.crop(scanned)[:] = True  # no screen shows around the picture
            continue
        writing = pane.crop(screen.marks) & ~inside
        # Tissue that never enhances still shows in B-mode.
        extent = _extent(screen, pane, solids[0] | solids[1] if are_twins else own, writing)
        pane.crop(scanned)[:] |= extent & (inside | ~morphed(writing, cv2.MORPH_DILATE, 2 * _MARGIN_PX))
    return scanned


def _outline(solid: np.ndarray) -> np.ndarray:
    contours = cv2.findContours(np.ascontiguousarray(solid).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.concatenate([np.zeros((0, 1, 2), np.int32), *contours[0]])[:, 0]


def _filled(outline: np.ndarray, pane: Box) -> np.ndarray:
    empty = np.zeros(pane.shape, np.uint8)
    return (cv2.fillConvexPoly(empty, cv2.convexHull(outline), 1) if len(outline) else empty).view(bool)


def _extent(screen: Screen, pane: Box, solid: np.ndarray, writing: np.ndarray) -> np.ndarray:
    """A fan; or a rectangle on a screen; or, with no screen around the picture, everything."""
    outline = _outline(solid)
    if len(outline) and (apex := _apex(cv2.convexHull(outline), solid)) is not None:
        face_px = max(int(np.hypot(*(outline - apex).T).min()) - 1, 0)  # a curved probe's face
        return cv2.circle(_filled(outline, pane).view(np.uint8), np.rint(apex).astype(int).tolist(), face_px, 0, -1) > 0
    if len(outline) and (
        writing.sum() > _FEW_MARKS_PX or (screen.background <= 4 and _is_framed(pane, solid, writing))
    ):
        return painted(pane.shape, [_grown(bounding(solid), pane.crop(screen.lit) | solid, writing)])
    return np.ones(pane.shape, bool)


def _is_framed(pane: Box, solid: np.ndarray, writing: np.ndarray) -> bool:
    """Whether the picture is a rectangle on a screen, rather than what happens to be bright in a dark picture."""
    box = bounding(solid)
    return bool(box.crop(solid).mean() > 0.97 and (box.area > pane.area / 2 or writing.any()))


def _apex(hull: np.ndarray, solid: np.ndarray) -> np.ndarray | None:
    """Where a fan's two straight, mirrored flanks meet, above it."""
    corners = cv2.approxPolyDP(hull, max(2.0, len(solid) / 120), True)[:, 0].astype(float)
    height, middle = np.ptp(corners[:, 1]), corners[:, 0].mean()
    left, right = (list[tuple[float, float, np.ndarray]]() for _ in range(2))
    for start, end in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        across, down = end - start
        is_left = start[0] + end[0] < 2 * middle
        is_slanted = 0.08 * abs(down) < abs(across) < 2 * abs(down) and (across * down < 0) == is_left
        if is_slanted and np.hypot(across, down) > max(0.22 * height, 30):
            columns, rows = np.rint(np.linspace(start, end, 50)).astype(int).T
            nearby = solid[rows[:, np.newaxis], (columns[:, np.newaxis] + np.arange(-8, 9)).clip(0, solid.shape[1] - 1)]
            if nearby.any(axis=1).mean() > 0.5:  # an edge of the picture, not a bridge between bright spots
                (left if is_left else right).append((abs(down), across / down, start))
    if not (left and right):
        return None
    (_, slope, point), (_, other_slope, other) = (max(side, key=lambda flank: flank[0]) for side in (left, right))
    if abs(np.arctan(slope) + np.arctan(other_slope)) > 0.15 or solid.sum() < 0.15 * solid.size:
        return None
    row = (other[0] - point[0] + slope * point[1] - other_slope * other[1]) / (slope - other_slope)
    return np.array([point[0] + slope * (row - point[1]), row])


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
        lit, marks = np.rot90(lit), np.rot90(marks)
    return box


def find_overlay(screen: Screen, scanned: np.ndarray) -> np.ndarray:
    """Thin, sharp, bright marks that stay as they are while the tissue around them changes."""
    if len(screen.sample) < 8:  # in fewer, speckle stands still by chance
        return np.zeros_like(scanned)
    change = screen.high - screen.low
    thin = (morphed(screen.low, cv2.MORPH_TOPHAT, 9) > 50) & scanned
    around = cv2.blur(morphed(change, cv2.MORPH_CLOSE, 9), (9, 9))
    is_still = (change < around // 2) & (around > 10) & (change < 50)
    is_sharp = morphed(screen.mean, cv2.MORPH_GRADIENT, 3) > 70
    # Neighbours vote, so that compression's noise in some of a mark's pixels does not count.
    agreeing, voting = (
        cv2.boxFilter(mask.view(np.uint8), -1, (7, 7), normalize=False) for mask in (thin & is_still & is_sharp, thin)
    )
    return morphed(thin & (agreeing > voting // 2) & (agreeing > 2), cv2.MORPH_DILATE, 3) & scanned
