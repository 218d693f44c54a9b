"""Covers writing by whole words, since a hole in the shape of each letter could still be read."""

import cv2
import numpy as np

_WORD_PX = 13  # marks nearer than this to each other are covered as one block


def blocks(marks: np.ndarray) -> np.ndarray:
    if not marks.any():
        return marks
    rows = marks.reshape(-1, marks.shape[-1]).astype(np.uint8)  # a volume as one tall picture
    words = cv2.morphologyEx(rows, cv2.MORPH_CLOSE, np.ones((_WORD_PX, _WORD_PX), np.uint8))
    return cv2.dilate(words, np.ones((3, 3), np.uint8)).reshape(marks.shape) > 0
