"""Interpolation and filters for volumes, made of OpenCV's for planes, which are many times as fast as SciPy's."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from .region import Region

_VOXELS_PER_SLAB = 2**16  # so that all the work on one stays in the processor's cache
_PYRAMID_KERNEL = np.array([1, 4, 6, 4, 1]) / 16
_MOST_ROWS = 2**15 - 2  # that OpenCV's remap takes


def resample_volume(
    volume: np.ndarray, region: Region, positions_of: Callable[[Region], np.ndarray], outside: float = 0.0
) -> np.ndarray:
    """``positions_of`` gives, for a part of the region, one float32 image of the volume's indices for each axis."""
    rimmed = np.pad(volume, ((1, 2), (1, 1), (0, 0)), constant_values=outside)
    result = np.empty(region.shape, volume.dtype)
    slices, rows, columns = region.shape
    per_slab = max(1, min(_VOXELS_PER_SLAB // (rows * columns), _MOST_ROWS // rows))
    for first in range(0, slices, per_slab):
        target = result[first : first + per_slab]
        slab = Region((region.start[0] + first, *region.start[1:]), target.shape)
        positions = positions_of(slab).reshape(3, -1, columns)
        values = _interpolated(rimmed, positions, outside)
        target[:] = (values if volume.dtype.kind == "f" else np.rint(values)).reshape(target.shape)
    return result


def _interpolated(rimmed: np.ndarray, positions: np.ndarray, outside: float) -> np.ndarray:
    """With the slices laid one under another, a point is looked up in the slice before it and in the one after."""
    slices, rows, columns = rimmed.shape
    depth = np.clip(positions[0] + 1, 0, slices - 2)
    before = np.floor(depth)
    share = depth - before
    row = np.clip(positions[1] + 1, 0, rows - 1)
    lowest = int(before.min())
    highest = int(before.max())
    per_picture = _MOST_ROWS // rows
    for first in range(lowest, highest + 1, per_picture):
        stop = min(first + per_picture, highest + 1)
        tall_row = (before - first) * rows + row
        near, far = (
            cv2.remap(part.reshape(-1, columns), positions[2], tall_row, cv2.INTER_LINEAR, borderValue=outside)
            for part in (rimmed[first:stop], rimmed[first + 1 : stop + 1])
        )
        blend = near * (1 - share) + far * share
        if first == lowest:
            values = blend
        else:
            np.copyto(values, blend, where=before >= first)
    return values


def blur_volume(volume: np.ndarray, sigmas_px: Sequence[float], radii_px: Sequence[int]) -> np.ndarray:
    """A Gaussian, mirrored at the edges."""
    across, down, along = (
        cv2.getGaussianKernel(2 * radius + 1, sigma) for radius, sigma in zip(radii_px, sigmas_px, strict=True)
    )
    blurred = _across_slices(volume, across)
    for image in blurred:
        cv2.sepFilter2D(image, -1, along, down, image)
    return blurred


def convolve_volume(volume: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """With a small kernel that is symmetric, and 0 beyond the edges."""
    slices, rows, columns = volume.shape
    reach, gap, _ = np.array(kernel.shape) // 2
    tall = np.pad(volume, ((reach, reach), (0, gap), (0, 0))).reshape(-1, columns)  # the gaps keep the slices apart
    total = np.zeros(volume.shape, np.float32)
    for offset in range(reach + 1):
        filtered = cv2.filter2D(tall, -1, kernel[reach + offset], borderType=cv2.BORDER_CONSTANT)
        filtered = filtered.reshape(-1, rows + gap, columns)[:, :rows]
        for first in {reach - offset, reach + offset}:
            total += filtered[first : first + slices]
    return total


def halve_volume(volume: np.ndarray) -> np.ndarray:
    """As OpenCV's pyrDown does a plane, but as float32."""
    smaller = np.array([cv2.pyrDown(image) for image in volume])
    return np.ascontiguousarray(_across_slices(smaller, _PYRAMID_KERNEL)[::2])


def _across_slices(volume: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    one_row_per_slice = volume.reshape(len(volume), -1)
    return cv2.sepFilter2D(one_row_per_slice, cv2.CV_32F, np.ones(1), kernel).reshape(volume.shape)
