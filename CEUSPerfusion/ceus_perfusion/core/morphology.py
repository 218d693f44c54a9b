"""Grey-scale morphology, and a plain blur, with a square, or in a volume a cube, ``side`` pixels wide."""

import cv2
import numpy as np


def dilated(values: np.ndarray, side: int) -> np.ndarray:
    if values.ndim == 2:
        return cv2.dilate(values, np.ones((side, side), np.uint8))
    from scipy import ndimage

    return ndimage.maximum_filter(values, side, mode="nearest")


def closed(values: np.ndarray, side: int) -> np.ndarray:
    """With the dips that are narrower filled."""
    return -dilated(-dilated(values, side), side)


def opened(values: np.ndarray, side: int) -> np.ndarray:
    """With the ridges that are narrower cut off."""
    return -closed(-values, side)


def blurred(values: np.ndarray, side: int) -> np.ndarray:
    """The mean around each pixel."""
    if values.ndim == 2:
        return cv2.blur(values, (side, side))
    from scipy import ndimage

    return ndimage.uniform_filter(values, side, mode="mirror")
