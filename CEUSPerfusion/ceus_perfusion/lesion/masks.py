"""Small operations on boolean masks."""

import cv2
import numpy as np

from ..errors import InputError


def as_bytes(mask: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(mask, dtype=bool).view(np.uint8)


def borders(mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """The outer border of each piece, as OpenCV's (n, 1, 2) columns and rows."""
    return cv2.findContours(as_bytes(mask), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def box_of(mask: np.ndarray) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(as_bytes(mask))
    return slice(y, y + height), slice(x, x + width)


def filled(mask: np.ndarray) -> np.ndarray:
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), borders(mask), -1, 1, cv2.FILLED) > 0


def hull(mask: np.ndarray) -> np.ndarray:
    corners = cv2.convexHull(np.concatenate(borders(mask)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, 1) > 0


def distance_to(mask: np.ndarray) -> np.ndarray:
    """In pixels; 0 on the mask."""
    return cv2.distanceTransform(as_bytes(~mask), cv2.DIST_L2, 5)


def pieces_under(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The pieces of a mask that hold a seed."""
    count, labels = cv2.connectedComponents(as_bytes(mask))
    kept = np.zeros(count, bool)
    kept[labels[seeds & mask]] = True
    return kept[labels]


def count_pieces(mask: np.ndarray) -> int:
    return cv2.connectedComponents(as_bytes(mask))[0] - 1  # less the background


def one_lesion(mask: np.ndarray) -> np.ndarray:
    """What is measured of an outline: its largest piece, with any holes filled."""
    if not mask.any():
        raise InputError("The lesion's outline is empty. Draw it, or scribble inside and outside the lesion.")
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(as_bytes(filled(mask)))
    return labels == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()


def resized(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Averaged along an axis that shrinks, interpolated along one that grows."""
    shrunk = cv2.resize(image, np.minimum(image.shape[:2], shape)[::-1].tolist(), interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, shape[::-1], interpolation=cv2.INTER_LINEAR)
