"""A stack's volumes as they lie in space, which needs none of the turning that a screen's pictures do."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...core import Grid, StoredSeries


@dataclass(frozen=True, eq=False)
class Space:
    grid: Grid
    volume: Callable[[int], np.ndarray]  # place in the list -> stored values by slice, row and column


def grid_of(shape: tuple[int, ...], affine: np.ndarray) -> Grid:
    """Writers that are given no geometry put steps of 1, which are no millimetres."""
    has_size = not np.allclose(np.linalg.norm(affine[:3, :3], axis=0), 1, rtol=1e-6)
    return Grid(shape, affine, "mm" if has_size else "px")


def volume_reader(mapped: Callable[[], np.ndarray]) -> Callable[[int], np.ndarray]:
    """``mapped`` gives the file's values by place in the list, slice, row and column. Threads may share the reader."""
    lock = threading.Lock()

    @cache
    def sorted_out() -> StoredSeries:
        count, slices, *shape = mapped().shape
        images = StoredSeries(count * slices, tuple(shape), mapped().dtype.newbyteorder("=").type)
        for slice_index in range(slices):
            for item, image in enumerate(np.ascontiguousarray(mapped()[:, slice_index])):
                images[item * slices + slice_index] = image
        return images

    def volume(item: int) -> np.ndarray:
        with lock:
            values = mapped()
            count, slices = values.shape[:2]
            is_interleaved = count > 1 and values.strides[0] < max(values.strides)
            if not is_interleaved:
                return np.array(values[item], values.dtype.newbyteorder("="), order="C")
            # Each voxel's whole curve lies together, so one volume would take a pass through all of the file.
            return np.stack(list(sorted_out().stream(range(item * slices, (item + 1) * slices))))

    return volume
