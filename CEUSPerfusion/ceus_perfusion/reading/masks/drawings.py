"""What a mask holds: its segments, whatever was used to draw and save them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

FRAME_KEY = "ceus_reference_frame"


@dataclass(frozen=True, eq=False)
class Segment:
    pixels: Callable[[], np.ndarray]  # the drawing's size. Made when asked for, since 64 frames of them are large
    name: str = ""
    is_stroke: bool = False  # a line or point, which marks a place and encloses nothing


@dataclass(frozen=True, eq=False)
class Drawing:
    shape: tuple[int, ...]
    segments: dict[int, Segment]  # by label; none is empty
    frame: int | None = None  # that it says it was drawn on
    slices: int = 1
    is_ordered: bool = True  # whether the labels' order means anything, which that of colours or shapes does not
    warnings: tuple[str, ...] = ()
    are_shades: bool = False  # its labels are greys or colours, and not numbers that someone chose
    picture: np.ndarray | None = None  # the luminance of what it was drawn on


def stated_frame(fields: Mapping[Any, Any]) -> int | None:
    return int(fields[FRAME_KEY]) if FRAME_KEY in fields else None


def rim_share(pixels: np.ndarray) -> float:
    """How much of an image's outermost rows and columns the pixels cover."""
    return float(np.concatenate([pixels[[0, -1]].ravel(), pixels[:, [0, -1]].ravel()]).mean())
