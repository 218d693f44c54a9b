"""Which tissue is perfused. A bubble's echo spills beyond its vessel, and pooling spreads a little of that spill."""

from typing import NamedTuple

import numpy as np

from ..core.morphology import closed, dilated


class _Shares(NamedTuple):
    """Of the enhancement around. Compression magnifies what spills, so grey levels and decibels have larger ones."""

    hole: float  # under it, a hole in enhancing tissue is dead
    edge: float  # dead tissue reaches to where the enhancement has risen this far


_OF_POWER = _Shares(hole=0.05, edge=0.6)
_OF_LEVEL = _Shares(hole=0.15, edge=0.8)
_WIDEST_HOLE = 21  # cells
_POOLED_ACROSS = 81  # cells
_SPREAD_SPILL = 0.03  # of the brightest tissue that pooling reaches
_FAINT_POWER = 2.0  # of the baseline; echo power spans so many decades that a small share alone says nothing


def unperfused(peak: np.ndarray, baseline: np.ndarray, is_flat: np.ndarray, is_linear: bool) -> np.ndarray:
    """From pictures of each cell's peak, NaN where it has none, its baseline, and whether its curve is flat."""
    shares = _OF_POWER if is_linear else _OF_LEVEL
    edge_cells = 2 if np.squeeze(peak).ndim < 3 else 1  # over which an edge is blurred; a volume's cells are coarser
    known = np.isfinite(peak)
    level = np.where(known, peak, 0).astype(np.float32)
    beside = dilated(level, 2 * edge_cells + 3)

    is_faint = level < _SPREAD_SPILL * dilated(level, _POOLED_ACROSS)
    if is_linear:
        is_faint &= level < _FAINT_POWER * baseline
    is_hole = level < shares.hole * np.maximum(beside * (is_flat | is_faint), closed(level, _WIDEST_HOLE))
    dead = known & is_hole
    within_edge = known & (level < shares.edge * beside)
    for _ in range(edge_cells):
        dead |= within_edge & (dilated(dead.astype(np.float32), 3) > 0)
    return dead | is_flat | (known & is_faint)
