"""A box of pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Region:
    start: tuple[int, ...]
    shape: tuple[int, ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "Region":
        return cls((0,) * len(shape), tuple(shape))

    @classmethod
    def between(cls, start: ArrayLike, stop: ArrayLike, within: Sequence[int]) -> "Region":
        """From one corner up to another, less what lies outside an image of shape ``within``."""
        low = np.clip(np.floor(start), 0, within).astype(int)
        high = np.clip(np.ceil(stop), low, within).astype(int)
        return cls(tuple(low.tolist()), tuple((high - low).tolist()))

    @classmethod
    def bounding(cls, mask: np.ndarray) -> "Region":
        """The smallest that holds the mask, which is not empty."""
        axes = range(mask.ndim)
        reached = [np.flatnonzero(mask.any(axis=tuple(set(axes) - {axis}))) for axis in axes]
        return cls.between([each[0] for each in reached], [each[-1] + 1 for each in reached], mask.shape)

    @property
    def stop(self) -> tuple[int, ...]:
        return tuple(start + side for start, side in zip(self.start, self.shape, strict=True))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def crop(self, image: np.ndarray) -> np.ndarray:
        """A view, not a copy."""
        return image[self.slices]

    def padded(self, margin_px: ArrayLike, within: Sequence[int]) -> "Region":
        return Region.between(np.subtract(self.start, margin_px), np.add(self.stop, margin_px), within)
