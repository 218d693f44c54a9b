"""What is said of a region as a whole: its rim and core, its heterogeneity, and how it stands to a reference."""

import cv2
import numpy as np

from ..reading.cine import Spacing
from ..sampling.series import PixelCurves

RIM_DEPTH = 0.3  # of the way from the edge to the deepest point: half of a disc's area
PATTERNS = {1: "above", 2: "above, then below", 3: "below, then above", 4: "below"}
_MINOR_SHARE = 0.15  # of the area between the curves; a phase with less is noise


def rim_and_core(mask: np.ndarray, spacing_mm: Spacing | None) -> tuple[np.ndarray, np.ndarray]:
    row_mm, column_mm = spacing_mm or (1, 1)
    square_size = mask.shape[1], max(1, round(len(mask) * row_mm / column_mm))
    square = np.pad(cv2.resize(mask.astype(np.uint8), square_size, interpolation=cv2.INTER_NEAREST), 1)
    depth = cv2.resize(cv2.distanceTransform(square, cv2.DIST_L2, 5)[1:-1, 1:-1], mask.shape[::-1])
    core = mask & (depth > RIM_DEPTH * depth.max())
    return mask & ~core, core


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


def against_reference(
    times_s: np.ndarray, curves: PixelCurves, baselines: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """Each pixel's key in PATTERNS. ``reference`` is that ROI's curve less its baseline."""
    weights, patterns = time_weights(times_s), np.empty(len(baselines), np.float32)
    for start in range(0, len(patterns), 4096):
        block = slice(start, start + 4096)
        difference = np.nan_to_num(curves[block] - baselines[block, None] - reference)
        difference = cv2.blur(difference, (1 + 2 * max(1, len(times_s) // 30), 1))  # or noise would be both phases
        above, below = np.maximum(difference, 0), np.maximum(-difference, 0)
        area_above, area_below = above @ weights, below @ weights
        above_first = (above @ (weights * times_s)) * area_below < (below @ (weights * times_s)) * area_above
        minor = _MINOR_SHARE * (area_above + area_below)
        patterns[block] = np.select(
            [minor == 0, area_below < minor, area_above < minor, above_first], [np.nan, 1, 4, 2], 3
        )
    return patterns
