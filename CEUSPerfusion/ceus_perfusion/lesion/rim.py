"""A scribble that lies wholly in a lesion's dead core outlines only the core. The enhancing rim is lesion too."""

import numpy as np

from ..errors import InputError
from ..reading.cine import Spacing
from .masks import distance_to
from .outline import outline

_COLLAR = 0.3  # the width of the band that stands for an outline's surroundings, as a share of its radius
_LEAST_RIM = 0.5  # a rim stands above the tissue by this share of the depth of the core below it


def with_rim(enhancement: np.ndarray, core: np.ndarray, outside: np.ndarray, spacing_mm: Spacing | None) -> np.ndarray:
    """A dark outline, grown to a rim that is brighter than the tissue beyond it. Any other is returned as it is."""
    collar = _collar(core) & (distance_to(outside) > 2)
    if not collar.any() or enhancement[collar].mean() <= enhancement[core].mean():
        return core
    try:
        whole = outline(enhancement, core | collar, outside, spacing_mm)
    except InputError:  # the outside scribble leaves no room for a rim
        return core
    if not _collar(whole).any():
        return core
    dead, rim, tissue = (np.median(enhancement[part]) for part in (core, whole & ~core, _collar(whole)))
    return whole if rim - tissue > _LEAST_RIM * abs(tissue - dead) else core


def _collar(mask: np.ndarray) -> np.ndarray:
    radius_px = np.sqrt(mask.sum() / np.pi)
    return (distance_to(mask) <= max(_COLLAR * radius_px, 2)) & ~mask
