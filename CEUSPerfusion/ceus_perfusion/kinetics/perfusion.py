"""Which tissue is perfused. A bubble's echo spills beyond its vessel, so dead tissue flickers faintly near its edge."""

import numpy as np

from ..core.morphology import closed, dilated

# A hole is dead where it enhances less than this share of the tissue around it. Compression magnifies what spills.
_SPILL_OF_POWER = 0.05
_SPILL_OF_LEVEL = 0.15
# It reaches to where the enhancement is this share of that beside it.
_EDGE_OF_POWER = 0.6
_EDGE_OF_LEVEL = 0.75
_WIDEST_HOLE = 21  # cells; nothing spills into the middle of a wider one
_EDGE = 2  # cells over which an edge is blurred


def unperfused(peak: np.ndarray, is_flat: np.ndarray, is_linear: bool) -> np.ndarray:
    """From each cell's peak, NaN where it has none, and whether its curve is flat within its noise."""
    known = np.isfinite(peak)
    level = np.where(known, peak, 0).astype(np.float32)
    share, edge_share = (_SPILL_OF_POWER, _EDGE_OF_POWER) if is_linear else (_SPILL_OF_LEVEL, _EDGE_OF_LEVEL)
    beside = dilated(level, 2 * _EDGE + 3)
    dead = known & (level < share * np.where(is_flat, beside, closed(level, _WIDEST_HOLE)))
    within_edge = known & (level < edge_share * beside)
    for _ in range(_EDGE):
        dead |= within_edge & (dilated(dead.astype(np.float32), 3) > 0)
    return dead | is_flat
