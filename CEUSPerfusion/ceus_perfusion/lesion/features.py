"""Everything that is measured of a lesion's outlines."""

import numpy as np

from ..reading.cine import Spacing
from .masks import one_lesion
from .measured import Feature, Measured
from .shape import SHAPE_FEATURES, shape_features
from .texture import TEXTURE_FEATURES, texture_features

PANE_FEATURES = SHAPE_FEATURES + TEXTURE_FEATURES
OVERLAP_FEATURES = (Feature("jaccard", "Jaccard index"), Feature("dice", "Dice coefficient"))


def pane_features(levels: np.ndarray, full_scale: float, mask: np.ndarray, spacing_mm: Spacing | None) -> Measured:
    """The 38 features of one pane. ``full_scale`` is 255 for grey levels, or the dynamic range for decibels."""
    return shape_features(mask, spacing_mm) | texture_features(levels, full_scale, mask, spacing_mm)


def overlap_features(a: np.ndarray, b: np.ndarray) -> Measured:
    """Of two outlines on the same grid."""
    if not (a.any() and b.any()):
        return Measured().without((f.name for f in OVERLAP_FEATURES), "An outline lies outside the other pane.")
    a = one_lesion(a)
    b = one_lesion(b)
    both = int((a & b).sum())
    either = int((a | b).sum())
    return Measured({"jaccard": both / either, "dice": 2 * both / (both + either)})
