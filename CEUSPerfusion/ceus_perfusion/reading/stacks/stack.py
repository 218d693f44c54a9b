"""An array in a file, whose axes are told apart by what the file says that they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .space import Space


@dataclass(frozen=True, eq=False)
class Stack:
    """A list of ``count`` volumes of ``slices`` images each, which lie as they do on the scanner's screen."""

    count: int
    slices: int
    shape: tuple[int, int]
    # (place in the list, slice) -> stored values by row, column and channel. Threads may share it.
    image: Callable[[int, int], np.ndarray]
    lists_channels: bool = False  # the list is neither time nor colour
    slices_are_space: bool = False  # they have a thickness. Many programs call the frames of any stack slices
    index: np.ndarray | None = None  # each list item's value
    index_unit: str = ""
    spacing_mm: tuple[float, float] | None = None  # row, column
    pixel_aspect: float = 1.0
    palette: np.ndarray | None = None  # the uint8 RGB that each stored value is shown in
    is_inverted: bool = False  # 0 is shown white
    fields: Mapping[str, Any] = field(default_factory=dict)  # a NRRD's header
    space: Space | None = None  # where the file has three axes of space, and one value in each voxel
    warnings: tuple[str, ...] = ()
