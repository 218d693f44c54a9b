"""Small operations on masks and grey images."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..cine import Box


def painted(shape: tuple[int, ...], boxes: Sequence[Box]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for box in boxes:
        box.crop(mask)[:] = True
    return mask


def morphed(image: np.ndarray, operation: int, side_px: int) -> np.ndarray:
    """One of OpenCV's operations, with a square whose side is made odd."""
    kernel = np.ones((side_px | 1, side_px | 1), np.uint8)
    return cv2.morphologyEx(_as_bytes(image), operation, kernel).view(image.dtype)


def dilated(image: np.ndarray, side_px: int) -> np.ndarray:
    return morphed(image, cv2.MORPH_DILATE, side_px)


def opened(image: np.ndarray, side_px: int) -> np.ndarray:
    return morphed(image, cv2.MORPH_OPEN, side_px)


def count_nearby(mask: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
    window = (width_px, height_px)
    return cv2.boxFilter(_as_bytes(mask), cv2.CV_16U, window, normalize=False, borderType=cv2.BORDER_CONSTANT)


def sideways_steps(image: np.ndarray) -> np.ndarray:
    """The range of each pixel and its left and right neighbours."""
    return cv2.morphologyEx(np.ascontiguousarray(image), cv2.MORPH_GRADIENT, np.ones((1, 3), np.uint8))


def bounding(mask: np.ndarray) -> Box:
    return Box(*cv2.boundingRect(_as_bytes(mask)))


def pieces(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's connected piece; and by piece, its x, y, width and height, and its area. Piece 0 is the rest."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_as_bytes(mask), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    return labels, stats[:, :4], areas


def contours(mask: np.ndarray) -> Sequence[np.ndarray]:
    """The outer edge of each piece."""
    return cv2.findContours(_as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def outline(mask: np.ndarray) -> np.ndarray:
    """The x and y of the pixels on the mask's outer edges."""
    return np.concatenate([np.zeros((0, 1, 2), np.int32), *contours(mask)])[:, 0]


def filled(mask: np.ndarray) -> np.ndarray:
    """Without its holes."""
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours(mask), -1, 1, cv2.FILLED).view(bool)


def convex_hull(mask: np.ndarray) -> np.ndarray:
    hull = np.zeros(mask.shape, np.uint8)
    if len(points := outline(mask)):
        cv2.fillConvexPoly(hull, cv2.convexHull(points), 1)
    return hull.view(bool)


def _as_bytes(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(image).view(np.uint8)
