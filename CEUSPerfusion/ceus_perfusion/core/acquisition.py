"""What a scanner measured, apart from the screen or file that it came in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .grid import Grid


class Frame(NamedTuple):
    """One moment, as uint8 levels on the acquisition's grid."""

    contrast: np.ndarray
    b_mode: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Acquisition:
    grid: Grid
    times_s: np.ndarray
    reference_frame: int  # ROIs and maps lie on it
    valid: np.ndarray  # the contrast pixels that show tissue: scanned, and under no overlay
    b_mode_valid: np.ndarray | None  # None without B-mode
    # Contrast and B-mode come together, since a screen that holds both is decoded once. Threads may share it.
    stream: Callable[[Iterable[int]], Iterator[Frame]]

    @property
    def count(self) -> int:
        return len(self.times_s)
