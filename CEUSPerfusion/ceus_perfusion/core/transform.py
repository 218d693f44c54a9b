"""Where the reference frame's tissue lies in another frame."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .region import Region
from .voxels import resample_volume


class Transform(ABC):
    @abstractmethod
    def apply(self, points: np.ndarray) -> np.ndarray:
        """From pixel indices of the reference frame, one point to a row, to those of this frame."""

    @abstractmethod
    def resample(self, image: np.ndarray, region: Region, outside: float = 0.0, origin: ArrayLike = 0) -> np.ndarray:
        """This frame's image, laid on a region of the reference frame by linear interpolation.

        ``origin`` is where the image's first pixel lies in the frame, if it is only a part of it.
        """

    @abstractmethod
    def reach(self, region: Region) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest indices of this frame that the region's tissue may lie at."""


@dataclass(frozen=True, eq=False)
class Affine(Transform):
    matrix: np.ndarray  # homogeneous: 3 x 3 in a plane, 4 x 4 in a volume

    @classmethod
    def identity(cls, ndim: int) -> "Affine":
        return cls(np.eye(ndim + 1))

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix[:-1, :-1].T + self.matrix[:-1, -1]

    def reach(self, region: Region) -> tuple[np.ndarray, np.ndarray]:
        half_sides = np.divide(region.shape, 2)
        centre = self.apply(region.start + half_sides)
        extent = np.abs(self.matrix[:-1, :-1]) @ half_sides
        return centre - extent, centre + extent

    def resample(self, image: np.ndarray, region: Region, outside: float = 0.0, origin: ArrayLike = 0) -> np.ndarray:
        if image.ndim != 2:
            return resample_volume(image, region, lambda part: self._positions(part, origin), outside)
        linear = self.matrix[:-1, :-1]
        offset = self.apply(np.array(region.start)) - np.asarray(origin)
        by_x_and_y = np.column_stack([linear[::-1, ::-1], offset[::-1]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, by_x_and_y, region.shape[::-1], flags=flags, borderValue=outside)

    def _positions(self, region: Region, origin: ArrayLike) -> np.ndarray:
        """Where a volume's voxels come from: one image of indices for each axis."""
        slices, rows, columns = np.ix_(*(np.arange(side, dtype=np.float32) for side in region.shape))
        linear = self.matrix[:-1, :-1].T.astype(np.float32).reshape(3, 3, 1, 1, 1)
        offset = (self.apply(np.array(region.start)) - np.asarray(origin)).astype(np.float32).reshape(3, 1, 1, 1)
        return offset + linear[0] * slices + linear[1] * rows + linear[2] * columns
