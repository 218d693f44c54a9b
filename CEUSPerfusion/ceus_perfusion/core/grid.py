"""Where an image's pixels lie."""

import math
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

    @property
    def voxel_ml(self) -> float:
        """NaN in a plane, and where the size is unknown."""
        is_known = self.ndim == 3 and self.unit == "mm"
        return abs(float(np.linalg.det(self.affine))) / 1000 if is_known else math.nan

    @property
    def is_sound(self) -> bool:
        """Whether its axes span space."""
        return bool(np.isfinite(self.affine).all() and np.linalg.matrix_rank(self.affine[:3, :3]) == 3)

    def with_spacing(self, spacing_mm: Sequence[float]) -> "Grid":
        """The same origin and directions."""
        affine = self.affine.copy()
        affine[:3, : self.ndim] *= np.divide(spacing_mm, self.steps)[::-1]
        return Grid(self.shape, affine, "mm")

    def indices_in(self, other: "Grid") -> np.ndarray:
        """The 4 x 4 matrix from a voxel's slice, row and column to those of the same place in another volume."""
        array_order = [2, 1, 0, 3]
        return np.linalg.solve(other.affine, self.affine)[np.ix_(array_order, array_order)]

    def is_like(self, other: "Grid") -> bool:
        """Whether no pixel lies more than a twentieth of its side from its namesake. Files round their geometry."""
        far_corner = [*[1] * (3 - self.ndim), *self.shape, 1]
        apart = np.abs(self.indices_in(other) - np.eye(4)) @ far_corner
        return self.shape == other.shape and bool(apart.max() < 0.05)
