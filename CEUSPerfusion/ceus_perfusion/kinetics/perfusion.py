"""Which tissue is perfused. A bubble's echo spills beyond its vessel, so dead tissue flickers faintly near its edge."""

import cv2
import numpy as np

# A hole is dead where it enhances less than this share of the tissue around it. Compression magnifies what spills.
_SPILL_OF_POWER = 0.05
_SPILL_OF_LEVEL = 0.15
_WIDEST_HOLE = 21  # cells; nothing spills into the middle of a wider one
_EDGE = 2  # cells over which an edge is blurred


def unperfused(peak: np.ndarray, is_flat: np.ndarray, is_linear: bool) -> np.ndarray:
    """From each cell's peak, NaN where it has none, and whether its curve is flat within its noise."""
    known = np.isfinite(peak)
    level = np.where(known, peak, 0).astype(np.float32)
    surroundings = -_largest_within(-_largest_within(level, _WIDEST_HOLE), _WIDEST_HOLE)
    share = _SPILL_OF_POWER if is_linear else _SPILL_OF_LEVEL
    dead = known & (level < share * surroundings)
    # Its edge lies where the enhancement has reached half of that beside it.
    under_half = known & (level < _largest_within(level, 2 * _EDGE + 1) / 2)
    dead |= is_flat & under_half
    for _ in range(_EDGE):
        dead |= under_half & (_largest_within(dead.astype(np.float32), 3) > 0)
    return dead | is_flat


def _largest_within(values: np.ndarray, side: int) -> np.ndarray:
    if values.ndim == 2:
        return cv2.dilate(values, np.ones((side, side), np.uint8))
    from scipy import ndimage

    return ndimage.maximum_filter(values, side, mode="nearest")
