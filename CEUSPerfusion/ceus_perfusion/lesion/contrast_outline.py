"""A lesion's outline in the contrast pane of a cine."""

import cv2
import numpy as np

from ..errors import InputError
from ..reading.cine import Spacing
from .enhancement import AlignedFrames, outline_picture
from .masks import distance_to, filled, pieces_under
from .outline import outline
from .scribbles import interpret_scribbles

_SCRIBBLE_MARGIN = 0.15  # a scribble's curve is taken over this share of the way to the other scribble
_COLLAR = 0.3  # the width of the band that stands for a region's surroundings, as a share of its radius
_LEAST_RIM = 0.2  # a rim stands above the tissue by this share of the core's depth below the rim
_SPECKLE_PX = 1.5


def contrast_outline(
    frames: AlignedFrames, inside: np.ndarray, outside: np.ndarray, spacing_mm: Spacing | None
) -> np.ndarray:
    """A scribble that lies wholly in a dead core gives the enhancing rim around it too."""
    scribbles = interpret_scribbles(inside, outside)
    margin_px = _SCRIBBLE_MARGIN * scribbles.reach_px
    tissue = distance_to(outside) <= margin_px
    picture = outline_picture(frames, scribbles.to_inside_px <= margin_px, tissue)

    core = _dark_patch(picture, scribbles.inside, tissue)
    if core.any() and not core[tissue].any():
        rimmed = _with_rim(frames, core, tissue, outside, spacing_mm)
        if rimmed is not None:
            return rimmed
    return outline(picture, inside, outside, spacing_mm)


def _dark_patch(picture: np.ndarray, inside: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """What is nearer in level to the inside scribble than to the tissue. Empty unless that scribble is the darker."""
    smooth = cv2.GaussianBlur(picture, (0, 0), _SPECKLE_PX)
    inner, outer = np.median(smooth[inside]), np.median(smooth[tissue])
    if inner >= outer:
        return np.zeros_like(inside)
    return filled(pieces_under((smooth < (inner + outer) / 2) | inside, inside))


def _with_rim(
    frames: AlignedFrames, core: np.ndarray, tissue: np.ndarray, outside: np.ndarray, spacing_mm: Spacing | None
) -> np.ndarray | None:
    """None if the core has no rim that is brighter than the tissue beyond it: the dark patch is then the lesion."""
    seed = core | _collar(core)
    picture = outline_picture(frames, _collar(core), tissue)
    try:
        whole = outline(picture, seed, outside, spacing_mm)
    except InputError:  # the outside scribble leaves no room for a rim
        return None
    # Where there is no further edge, an outline stays close to its seed.
    if whole.sum() <= (seed | _collar(seed)).sum() or not _collar(whole).any():
        return None
    dead, rim, beyond = (np.median(picture[part]) for part in (core, whole & ~core, _collar(whole)))
    return whole if rim - beyond > _LEAST_RIM * abs(rim - dead) else None


def _collar(mask: np.ndarray) -> np.ndarray:
    radius_px = np.sqrt(mask.sum() / np.pi)
    return (distance_to(mask) <= max(_COLLAR * radius_px, 2)) & ~mask
