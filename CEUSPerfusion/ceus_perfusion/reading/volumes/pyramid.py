"""Which voxels a probe scanned. A scanner puts its pyramid in a box, and 0 around it."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

_BUBBLE_GAP = np.ones((5, 5), np.uint8)  # black between single bubbles is tissue


def find_pyramid(sample: Sequence[np.ndarray]) -> np.ndarray:
    """All that is ever above 0 in a sample of the volumes, and what that encloses in a slice, such as a dead core."""
    lit = (reduce(np.maximum, sample) > 0).astype(np.uint8)
    margin = len(_BUBBLE_GAP)  # or closing would fill the wedges between the pyramid and the box's sides
    scanned = np.zeros(lit.shape, np.uint8)
    for image, filled in zip(lit, scanned, strict=True):
        closed = cv2.morphologyEx(np.pad(image, margin), cv2.MORPH_CLOSE, _BUBBLE_GAP)
        outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(-margin, -margin))
        cv2.drawContours(filled, outlines, -1, 1, cv2.FILLED)
    return scanned.astype(bool)
