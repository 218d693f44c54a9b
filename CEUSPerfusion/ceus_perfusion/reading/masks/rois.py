"""ROIs and scribbles, from any mask file to the pixels of a pane."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..cine import Cine, Pane
from ..screen.twins import to_pane
from .drawings import Drawing, read_drawing


@dataclass(frozen=True, eq=False)
class Mask:
    regions: dict[str, np.ndarray]  # pane-sized, and free to overlap

    @property
    def union(self) -> np.ndarray:
        return np.logical_or.reduce(list(self.regions.values()))


def read_mask(path: Path | str, cine: Cine, pane: Pane) -> Mask:
    drawing = _checked(Path(path), cine)
    placed = _placed(drawing, cine, pane)
    segments = {key: segment for key, segment in drawing.segments.items() if key in placed}
    regions: dict[str, np.ndarray] = {}
    for key, segment in segments.items():
        wanted = segment.name or ("roi" if len(segments) == 1 else f"roi_{key}")
        names = [wanted, *(f"{wanted}_{number}" for number in range(2, len(segments) + 2))]
        regions[next(name for name in names if name.casefold() not in map(str.casefold, regions))] = placed[key]
    return Mask(regions)


def read_scribbles(path: Path | str, cine: Cine, pane: Pane) -> tuple[np.ndarray, np.ndarray]:
    """Inside and outside: segments of those names, else the labels 1 and 2, else a darker and a lighter grey."""
    drawing = _checked(Path(path), cine)
    placed = _placed(drawing, cine, pane)
    named = [
        [key for key in placed if re.search(side, drawing.segments[key].name, re.IGNORECASE)]
        for side in (r"inside|inner|foreground", r"outside|outer|background")
    ]
    keys = named[0] + named[1]
    if len(keys) == 1 and len(placed) == 2:
        keys.insert(len(named[0]), next(key for key in placed if key not in keys))
    elif len(placed) == 1:
        missing = "inside" if named[1] or (2 in placed and not named[0]) else "outside"
        raise InputError(f"{path} has no {missing} scribble. Draw label 1 inside the lesion and label 2 outside it.")
    elif len(named[0]) != 1 or len(named[1]) != 1 or keys[0] == keys[1]:
        if len(placed) != 2 or drawing.is_coloured:
            raise InputError(
                f"{path} has {len(placed)} {'colours' if drawing.is_coloured else 'labels'}, which do not tell inside "
                "from outside. Save it with label 1 inside the lesion and label 2 outside it."
            )
        keys = sorted(placed)
    return placed[keys[0]], placed[keys[1]]


def recorded_frame(path: Path | str) -> int | None:
    """The frame that one of our own masks, or a picture saved by ``info``, says that it lies on."""
    return read_drawing(Path(path)).frame


def _checked(path: Path, cine: Cine) -> Drawing:
    drawing = read_drawing(path)
    if drawing.slices not in (1, cine.frames.count):
        raise InputError(f"{path} has {drawing.slices} slices. Give a 2D mask, drawn on the reference frame.")
    if drawing.frame not in (None, cine.reference_frame):
        raise InputError(
            f"{path} was drawn on frame {drawing.frame}, and the reference frame is {cine.reference_frame}. "
            f"Give --reference-frame {drawing.frame}, or draw it again."
        )
    return drawing


def _placed(drawing: Drawing, cine: Cine, pane: Pane) -> Mapping[int, np.ndarray]:
    twins = [other for other in (pane, *cine.panes) if other.shape == drawing.shape]
    if not twins and drawing.shape != cine.frames.shape:
        sizes = " or ".join(dict.fromkeys(f"{each.width} x {each.height}" for each in cine.panes))
        is_transposed = drawing.shape[::-1] in (cine.frames.shape, pane.shape)
        raise InputError(
            f"{drawing.path} is {drawing.shape[1]} x {drawing.shape[0]} pixels, the size of neither a pane ({sizes}) "
            f"nor the frame ({cine.frames.shape[1]} x {cine.frames.shape[0]}). "
            + (
                "Its rows and columns may be swapped."
                if is_transposed
                else "Draw on the picture from info --save-reference."
            )
        )
    if not drawing.segments:
        raise InputError(f"{drawing.path} is empty: every pixel is background. Draw the region, with values above 0.")
    placed = {}
    for key, segment in drawing.segments.items():
        pixels = segment.pixels(drawing.shape)
        source = twins[0] if twins else _drawn_on(pixels, cine, pane)
        placed[key] = to_pane(pixels if twins else source.crop(pixels), source, pane)
        if not placed[key].any():
            raise InputError(f"{drawing.path} has a region that lies outside the pane. Draw it on the picture.")
    return placed


def _drawn_on(pixels: np.ndarray, cine: Cine, pane: Pane) -> Pane:
    """The asked pane, unless no more than a slip of the hand lies on it."""
    fullest = max(cine.panes, key=lambda other: other.crop(pixels).sum())
    return pane if pane.crop(pixels).sum() >= fullest.crop(pixels).sum() / 4 else fullest
