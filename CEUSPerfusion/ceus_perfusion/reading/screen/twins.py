"""The same anatomy in the other pane of a screen."""

import cv2
import numpy as np

from ..cine import Pane


def to_pane(mask: np.ndarray, source: Pane, target: Pane) -> np.ndarray:
    """The same anatomy in another pane."""
    return mask if source.is_twin_of(target) else image_to_pane(mask.astype(np.float32), source, target) >= 0.5


def image_to_pane(image: np.ndarray, source: Pane, target: Pane) -> np.ndarray:
    """Panes share their top middle, where the probe is."""
    if source.is_twin_of(target):
        return image
    scale = np.divide(source.shape, target.shape)
    if source.spacing_mm and target.spacing_mm:
        scale = np.divide(target.spacing_mm, source.spacing_mm)
    elif abs(np.subtract(source.shape, target.shape)).max() <= 2:
        scale = np.ones(2)
    shift = (source.width - scale[1] * target.width) / 2
    shift = int(shift) if scale[1] == 1 else shift
    matrix = np.array([[scale[1], 0, shift + (scale[1] - 1) / 2], [0, scale[0], (scale[0] - 1) / 2]])
    return cv2.warpAffine(image, matrix, target.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
