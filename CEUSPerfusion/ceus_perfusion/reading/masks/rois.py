"""ROIs and scribbles, from any mask file or array to the pixels of a pane."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ..cine import Cine, Pane
from ..limits import parsing
from ..screen.morphology import filled, opened
from ..screen.twins import to_pane
from ..volumes.slices import SliceFrames
from .drawings import Drawing, Segment, rim_share
from .drawn_frame import frame_shown
from .sources import array_drawing, read_drawing
from .volumes import is_3d, slice_drawing, volume_drawing

type MaskLike = ArrayLike | str | os.PathLike[str]

_SLIP = 0.02  # the share of a region that may lie over a pane's edge without a word
_MOST_OF_THE_RIM = 0.75
_THICKEST_LINE_PX = 4
_INSIDE = r"inside|inner|foreground|^1$"
_OUTSIDE = r"outside|outer|background|^2$"


@dataclass(frozen=True, eq=False)
class Mask:
    regions: dict[str, np.ndarray]  # pane-sized, and free to overlap
    warnings: tuple[str, ...] = ()  # they name no file

    @property
    def union(self) -> np.ndarray:
        return np.logical_or.reduce(list(self.regions.values()))


def read_mask(mask: MaskLike, cine: Cine, pane: Pane) -> Mask:
    """A file and an array are held to the same rules."""
    source, drawing = _drawing(mask, cine)
    areas = {key: segment for key, segment in drawing.segments.items() if not segment.is_stroke}
    if not areas:
        raise InputError(f"{source} holds only lines or points, which enclose nothing. Draw a closed outline.")
    warnings = list(drawing.warnings)
    if len(areas) < len(drawing.segments):
        warnings.append("The mask's lines and points enclose nothing, and were left out.")
    if (background := _background(areas, drawing)) is not None:
        if drawing.are_shades:
            del areas[background]
            warnings.append("The mask has no black background, so the colour around its regions is taken for that.")
        else:
            warnings.append(
                f"The mask has no 0, so label {background}, which surrounds the others, is a region too. If it is the "
                "background, save it as 0."
            )
    regions: dict[str, np.ndarray] = {}
    for key, segment in areas.items():
        wanted = segment.name or ("roi" if len(areas) == 1 else f"roi_{key}")
        names = [wanted, *(f"{wanted}_{number}" for number in range(2, len(areas) + 2))]
        name = next(name for name in names if name.casefold() not in map(str.casefold, regions))
        regions[name], lost_share = _placed(source, drawing, key, cine, pane)
        if lost_share > _SLIP:
            warnings.append(f"{lost_share:.0%} of {name} lies outside the panes, and was left out.")
        if len(areas) == 1 and is_all_but_a_hole(regions[name]):
            warnings.append(
                f"The mask covers {regions[name].mean():.0%} of the pane, all but a hole. If the hole is what was "
                "drawn, the mask is inverted: save it with 0 for the background."
            )
        if _is_only_a_line(regions[name]):
            warnings.append(f"The mask's {name} is a thin line around an empty area. To measure that area, fill it.")
    return Mask(regions, tuple(warnings))


def _background(areas: dict[int, Segment], drawing: Drawing) -> int | None:
    """The label that lies around the others, in a picture that has no pixel of 0."""
    if len(areas) < 2 or len(drawing.shape) != 2 or any(segment.name for segment in areas.values()):
        return None
    covered = np.zeros(drawing.shape, bool)
    around = None
    for key, segment in areas.items():
        pixels = segment.pixels()
        covered |= pixels
        if rim_share(pixels) > _MOST_OF_THE_RIM:
            around = key
    return around if covered.all() else None


def _is_only_a_line(region: np.ndarray) -> bool:
    if region.ndim != 2 or opened(region, _THICKEST_LINE_PX + 1).sum() > region.sum() / 10:
        return False
    return bool(filled(region).sum() > 3 * region.sum())


def is_all_but_a_hole(region: np.ndarray) -> bool:
    return bool(0.5 < region.mean() < 1 and rim_share(region) > _MOST_OF_THE_RIM)


def read_scribbles(mask: MaskLike, cine: Cine, pane: Pane) -> tuple[np.ndarray, np.ndarray]:
    """Inside and outside: segments of those names, else the labels 1 and 2, else a darker and a lighter grey."""
    source, drawing = _drawing(mask, cine)
    keys = sorted(drawing.segments)
    inside, outside = (
        [key for key in keys if re.search(side, drawing.segments[key].name, re.IGNORECASE)]
        for side in (_INSIDE, _OUTSIDE)
    )
    if len(keys) == 1:
        missing = "inside" if outside or (keys == [2] and not inside) else "outside"
        raise InputError(f"{source} has no {missing} scribble. Draw label 1 inside the lesion and label 2 outside it.")
    if len(keys) == 2 and len(inside + outside) == 1:
        unnamed = [key for key in keys if key not in inside + outside]
        inside = inside or unnamed
        outside = outside or unnamed
    if not inside or not outside or set(inside) & set(outside):
        if len(keys) != 2 or not drawing.is_ordered:
            raise InputError(
                f"{source} has {len(keys)} labels, colours or shapes, which do not tell inside from outside. "
                "Name them inside and outside, or save label 1 inside the lesion and label 2 outside it."
            )
        inside, outside = keys[:1], keys[1:]

    def union(chosen: list[int]) -> np.ndarray:
        return np.logical_or.reduce([_placed(source, drawing, key, cine, pane)[0] for key in chosen])

    return union(inside), union(outside)


def _drawing(mask: MaskLike, cine: Cine) -> tuple[str, Drawing]:
    """What refusals call the mask, and its drawing, which fits the cine."""
    source = os.fspath(mask) if isinstance(mask, str | os.PathLike) else "The mask"
    if cine.is_volume:
        drawing = volume_drawing(source, mask, cine)
    elif isinstance(cine.frames, SliceFrames) and is_3d(mask, cine.frames.series):
        drawing = slice_drawing(source, mask, cine.frames)
    elif isinstance(mask, str | os.PathLike):
        drawing = read_drawing(Path(mask), cine.frames.shape)
    else:
        drawing = array_drawing(source, mask, cine.frames.count)
    if drawing.slices not in (1, cine.frames.count):
        raise InputError(
            f"{source} has {drawing.slices} slices, and the cine {cine.frames.count} frames. "
            "Give a 2D mask, drawn on the reference frame."
        )
    if drawing.frame is None and drawing.picture is not None:
        drawing = replace(drawing, frame=frame_shown(drawing.picture, cine))
    if drawing.frame not in (None, cine.reference_frame):
        raise InputError(
            f"{source} was drawn on frame {drawing.frame}, and the reference frame is {cine.reference_frame}. "
            f"Give --reference-frame {drawing.frame}, or draw it again."
        )
    _check_size(source, drawing.shape, cine)
    if not drawing.segments:
        raise InputError(f"{source} is empty: every pixel is background. Draw the region, with values above 0.")
    return source, drawing


def _check_size(source: str, shape: tuple[int, ...], cine: Cine) -> None:
    fitting = [cine.frames.shape, *(pane.shape for pane in cine.panes)]
    if shape in fitting:
        return
    pane_sizes = " or ".join(dict.fromkeys(f"{pane.width} x {pane.height}" for pane in cine.panes))
    remedy = "Draw on the picture from info --save-reference."
    if shape[::-1] in fitting:
        remedy = "Its rows and columns may be swapped."
    raise InputError(
        f"{source} is {shape[1]} x {shape[0]} pixels, the size of neither a pane ({pane_sizes}) "
        f"nor the frame ({cine.frames.shape[1]} x {cine.frames.shape[0]}). {remedy}"
    )


def _placed(source: str, drawing: Drawing, key: int, cine: Cine, pane: Pane) -> tuple[np.ndarray, float]:
    """A segment on the pane, and the share of it that lay on no pane."""
    with parsing(source, "a mask"):
        pixels = drawing.segments[key].pixels()
    lost_share = 0.0
    drawn_on = next((other for other in (pane, *cine.panes) if other.shape == drawing.shape), None)
    if drawn_on is None:
        lost_share = 1 - sum(other.crop(pixels).sum() for other in cine.panes) / max(pixels.sum(), 1)
        drawn_on = _fullest_pane(pixels, cine, pane)
        pixels = drawn_on.crop(pixels)
    placed = to_pane(pixels, drawn_on, pane)
    if not placed.any():
        raise InputError(f"{source} has a region that lies outside the pane. Draw it on the picture.")
    return placed, lost_share


def _fullest_pane(pixels: np.ndarray, cine: Cine, pane: Pane) -> Pane:
    """The asked pane, unless no more than a slip of the hand lies on it."""
    fullest = max(cine.panes, key=lambda other: other.crop(pixels).sum())
    return pane if pane.crop(pixels).sum() >= fullest.crop(pixels).sum() / 4 else fullest
