"""Where an image's pixels lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: np.ndarray  # 4 x 4, from (column, row, slice, 1) to the left-posterior-superior world of ITK
    unit: Literal["mm", "px"]  # px where the pixel size is unknown

    @classmethod
    def upright(cls, shape: Sequence[int], spacing_mm: Sequence[float] | None = None) -> "Grid":
        """Along the world's axes, with its first pixel at the origin."""
        sides = np.ones(4)
        if spacing_mm is not None:
            sides[: len(shape)] = spacing_mm[::-1]
        return cls(tuple(shape), np.diag(sides), "px" if spacing_mm is None else "mm")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def steps(self) -> tuple[float, ...]:
        """A pixel's side along each of the array's axes, in ``unit``."""
        sides = np.linalg.norm(self.affine[:3, : self.ndim], axis=0)
        return tuple(sides[::-1].tolist())

    @property
    def spacing_mm(self) -> tuple[float, ...] | None:
        return self.steps if self.unit == "mm" else None
