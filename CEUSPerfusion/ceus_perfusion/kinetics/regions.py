"""What is said of a region as a whole: its rim and core, its heterogeneity, and its curves' statistics."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..core import Region

RIM_DEPTH = 0.3  # of the way from the edge to the deepest point: half of a disc's area


def rim_and_core(mask: np.ndarray, steps: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """``steps`` are a pixel's sides."""
    depth = _depth_in_plane(mask, steps) if mask.ndim == 2 else _depth_in_volume(mask, steps)
    core = mask & (depth > RIM_DEPTH * depth.max())
    return mask & ~core, core


def _depth_in_plane(mask: np.ndarray, steps: Sequence[float]) -> np.ndarray:
    """OpenCV is quick, but wants square pixels."""
    square_size = mask.shape[1], max(1, round(len(mask) * steps[0] / steps[1]))
    square = np.pad(cv2.resize(mask.astype(np.uint8), square_size, interpolation=cv2.INTER_NEAREST), 1)
    return cv2.resize(cv2.distanceTransform(square, cv2.DIST_L2, 5)[1:-1, 1:-1], mask.shape[::-1])


def _depth_in_volume(mask: np.ndarray, steps: Sequence[float]) -> np.ndarray:
    from scipy import ndimage

    bounds = Region.bounding(mask)
    depth = np.zeros(mask.shape, np.float32)
    bounds.crop(depth)[:] = ndimage.distance_transform_edt(np.pad(bounds.crop(mask), 1), steps)[1:-1, 1:-1, 1:-1]
    return depth


def heterogeneity(values: np.ndarray) -> dict[str, float]:
    values = np.sort(values[np.isfinite(values)])
    if not values.size:
        return {"pixels": 0}
    low, median, high = values[np.rint(np.array([0.25, 0.5, 0.75]) * (values.size - 1)).astype(int)]
    mean, sd = values.mean(dtype=float), values.std(dtype=float)
    cv = sd / abs(mean) if mean else np.nan
    return {"pixels": values.size, "median": median, "iqr": high - low, "mean": mean, "sd": sd, "cv": cv}


def time_weights(times_s: np.ndarray) -> np.ndarray:
    """The time that each sample stands for: half the way to each neighbour."""
    return np.convolve(np.diff(times_s), [0.5, 0.5])


def curve_statistics(times_s: np.ndarray, curves: np.ndarray) -> dict[str, np.ndarray]:
    """Of the measured curves, weighted by time."""
    present = np.isfinite(curves)
    weights, values = time_weights(times_s) * present, np.where(present, curves, 0)
    with np.errstate(invalid="ignore"):
        weights /= weights.sum(axis=1, keepdims=True)
    mean, order = np.vecdot(values, weights), np.argsort(curves, axis=1)
    middle = (np.take_along_axis(weights, order, axis=1).cumsum(axis=1) >= 0.5).argmax(axis=1)
    return {
        "mean": mean.astype(np.float32),
        "median": np.take_along_axis(curves, order, axis=1)[np.arange(len(curves)), middle],
        "max": np.fmax.reduce(curves, axis=1),
        "sd": np.sqrt(np.vecdot((values - mean[:, None]) ** 2, weights)).astype(np.float32),
    }
