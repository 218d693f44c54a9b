"""Filters for images of any dimension. OpenCV does planes, where it is many times faster than SciPy."""

import math

import cv2
import numpy as np

from ..core.voxels import blur_volume, halve_volume

_SQUARES_IN_A_VOLUME = 10


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    radius_px = round(2.4 * sigma_px) if sigma_px >= 1 else 1
    if image.ndim == 2:
        return cv2.GaussianBlur(image, (2 * radius_px + 1,) * 2, sigma_px)
    return blur_volume(image, [sigma_px] * 3, [radius_px] * 3)


def halvings(shape: tuple[int, ...], longest_px: int) -> int:
    """How often an image must be halved until no side is longer than this.

    A volume is halved until it is no more work than a few such squares.
    """
    if len(shape) == 3:
        return max(0, math.ceil(math.log2(math.prod(shape) / (_SQUARES_IN_A_VOLUME * longest_px**2)) / 3))
    return max(0, math.ceil(math.log2(max(shape) / longest_px)))


def halved(image: np.ndarray, times: int) -> np.ndarray:
    """As float32. Pixel i of the result lies on pixel i * 2**times of the image."""
    for _ in range(times):
        image = cv2.pyrDown(image) if image.ndim == 2 else halve_volume(image)
    return image.astype(np.float32)


def eroded(mask: np.ndarray, radius_px: int) -> np.ndarray:
    """The image's own edge takes nothing away."""
    side = 2 * radius_px + 1
    if mask.ndim == 2:
        return cv2.erode(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0
    from scipy import ndimage

    return ndimage.minimum_filter(mask, side)


def dilated(mask: np.ndarray, radius_px: int) -> np.ndarray:
    return ~eroded(~mask, radius_px)


def as_plane(image: np.ndarray) -> np.ndarray:
    """A volume's slices one under another, for what OpenCV does pixel by pixel."""
    return image.reshape(-1, image.shape[-1])
