"""Whether two frames show the same tissue at different sizes, as after a change of zoom or depth."""

import cv2
import numpy as np

from .images import blurred, halved, halvings

_SIDE_PX = 160
_BACKGROUND_PX = 6.0
_SCALES = 1.04 ** np.arange(2, 21)  # 1.08 to 2.2
_CONVINCING = 0.55  # a correlation
_LEAD = 0.15  # over the correlation at the same size


def is_zoomed(before: np.ndarray, after: np.ndarray) -> bool:
    if before.ndim != 2:
        return False
    first, second = (_detail(image) for image in (before, after))
    unscaled = _best_match(first, second, 1.0)
    scaled = max(_best_match(*pair, scale) for pair in ((first, second), (second, first)) for scale in _SCALES)
    return scaled > max(_CONVINCING, unscaled + _LEAD)


def _detail(image: np.ndarray) -> np.ndarray:
    reduced = halved(image, halvings(image.shape, _SIDE_PX))
    return blurred(reduced, 1.0) - blurred(reduced, _BACKGROUND_PX)


def _best_match(wide: np.ndarray, close: np.ndarray, scale: float) -> float:
    """Of the close-up's middle, shrunk, anywhere in the wide view."""
    top, left = np.array(close.shape) // 6
    middle = close[top : len(close) - top, left : close.shape[1] - left]
    size = np.maximum(np.divide(middle.shape[::-1], scale).round().astype(int), 1)
    shrunk = cv2.resize(middle, size.tolist(), interpolation=cv2.INTER_AREA)
    return float(cv2.matchTemplate(wide, shrunk, cv2.TM_CCOEFF_NORMED).max())
