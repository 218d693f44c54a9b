"""Tissue that deforms: a displacement at each node of a coarse lattice, interpolated linearly between them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .region import Region
from .transform import Transform
from .voxels import resample_volume


@dataclass(frozen=True)
class Lattice:
    """Nodes spread evenly over an image, from its first pixel to its last."""

    image_shape: tuple[int, ...]
    shape: tuple[int, ...]  # at least two nodes along each axis

    @cached_property
    def steps_px(self) -> np.ndarray:
        return np.maximum(np.subtract(self.image_shape, 1), 1) / np.subtract(self.shape, 1)

    @cached_property
    def nodes(self) -> np.ndarray:
        """Their pixel indices: the lattice's shape, by axes."""
        return np.moveaxis(np.indices(self.shape), 0, -1) * self.steps_px

    def at_points(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Interpolate a vector per node. Beyond the image, the values at its edge hold."""
        last = np.subtract(self.shape, 1)
        places = np.clip(points / self.steps_px, 0, last)
        below = np.minimum(np.nan_to_num(places).astype(int), last - 1)
        fractions = places - below
        total = np.zeros((*points.shape[:-1], values.shape[-1]))
        for corner in product((0, 1), repeat=len(self.shape)):
            weights = np.where(corner, fractions, 1 - fractions).prod(axis=-1, keepdims=True)
            total += weights * values[tuple(np.moveaxis(below + corner, -1, 0))]
        return total

    def weights(self, region: Region, step_px: int = 1) -> list[np.ndarray]:
        """For each axis, the share of every node in each of the region's pixels, which lie ``step_px`` apart."""
        axes = zip(region.start, region.shape, self.shape, self.steps_px / step_px, strict=True)
        return [_tents(*axis) for axis in axes]


@lru_cache(maxsize=64)
def _tents(start: int, pixels: int, nodes: int, node_step: float) -> np.ndarray:
    places = np.arange(start, start + pixels) / node_step
    below = np.clip(np.floor(places).astype(int), 0, nodes - 2)
    weights = np.zeros((pixels, nodes), np.float32)
    weights[np.arange(pixels), below] = below + 1 - places
    weights[np.arange(pixels), below + 1] = places - below
    return weights


def along_axes(matrices: list[np.ndarray], stack: np.ndarray) -> np.ndarray:
    """Multiply every image of a stack by one matrix along each of its axes."""
    *slices, rows, columns = matrices
    stack = rows @ stack @ columns.T
    for matrix in slices:
        stack = (matrix @ stack.reshape(*stack.shape[:2], -1)).reshape(len(stack), -1, *stack.shape[2:])
    return stack


def sample_at(image: np.ndarray, positions: np.ndarray, outside: float = 0.0) -> np.ndarray:
    """Interpolate linearly. ``positions`` holds one float32 image of indices for each axis."""
    if image.ndim == 2:
        return cv2.remap(image, positions[1], positions[0], cv2.INTER_LINEAR, borderValue=outside)
    whole = Region.whole(positions.shape[1:])
    return resample_volume(image, whole, lambda slab: positions[:, slab.slices[0]], outside)


@dataclass(frozen=True, eq=False)
class Displacement(Transform):
    lattice: Lattice
    shifts_px: np.ndarray  # the lattice's shape, by axes

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points + self.lattice.at_points(self.shifts_px, points)

    def reach(self, region: Region) -> tuple[np.ndarray, np.ndarray]:
        shifts_px = self.shifts_px.reshape(-1, len(region.shape))
        return region.start + shifts_px.min(axis=0), region.stop + shifts_px.max(axis=0)

    def resample(self, image: np.ndarray, region: Region, outside: float = 0.0, origin: ArrayLike = 0) -> np.ndarray:
        moved_nodes = self.lattice.nodes + self.shifts_px - np.asarray(origin)
        by_axis = np.ascontiguousarray(np.moveaxis(moved_nodes, -1, 0), np.float32)
        *across, rows, columns = self.lattice.weights(region)
        in_planes = along_axes([rows, columns], by_axis)
        if not across:
            return sample_at(image, in_planes, outside)

        def positions_of(slab: Region) -> np.ndarray:
            shares = across[0][slab.start[0] - region.start[0] :][: slab.shape[0]]
            return shares @ in_planes.reshape(*in_planes.shape[:2], -1)

        return resample_volume(image, region, positions_of, outside)
