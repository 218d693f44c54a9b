"""The 22 co-occurrence features, as the Image Biomarker Standardisation Initiative defines them."""

import numpy as np

from ..reading.cine import Spacing
from .masks import box_of, one_lesion, resized
from .measured import NO_PIXEL_SIZE, Feature, Measured

TEXTURE_FEATURES = (
    Feature("autocorrelation", "Autocorrelation", "bin²"),
    Feature("contrast", "Contrast", "bin²"),
    Feature("correlation_1", "Correlation I"),
    Feature("correlation_2", "Correlation II"),
    Feature("cluster_prominence", "Cluster prominence", "bin⁴"),
    Feature("cluster_shade", "Cluster shade", "bin³"),
    Feature("dissimilarity", "Dissimilarity", "bin"),
    Feature("energy", "Energy"),
    Feature("entropy", "Entropy", "bit"),
    Feature("homogeneity_1", "Homogeneity I"),
    Feature("homogeneity_2", "Homogeneity II"),
    Feature("maximum_probability", "Maximum probability"),
    Feature("sum_of_squares", "Sum of squares", "bin²"),
    Feature("sum_average", "Sum average", "bin"),
    Feature("sum_variance", "Sum variance", "bin²"),
    Feature("sum_entropy", "Sum entropy", "bit"),
    Feature("difference_variance", "Difference variance", "bin²"),
    Feature("difference_entropy", "Difference entropy", "bit"),
    Feature("information_correlation_1", "Information correlation 1"),
    Feature("information_correlation_2", "Information correlation 2"),
    Feature("inverse_difference_normalised", "Inverse difference, normalised"),
    Feature("inverse_difference_moment_normalised", "Inverse difference moment, normalised"),
)
NAMES = tuple(feature.name for feature in TEXTURE_FEATURES)

PIXEL_MM = 0.2  # about a breast probe's resolution, and coarser than its pixels at any zoom
DISTANCE = 4  # pixels. Closer ones share a grain of speckle, and would describe the probe rather than the tissue.
GREY_FULL_SCALE = 255
GREY_BINS = 16.0, 16  # width and number
DB_BINS = 4.0, 38  # up to the widest dynamic range, so that an echo has one bin whatever the scanner's setting
FEWEST_PAIRS = 8


def texture_features(levels: np.ndarray, full_scale: float, mask: np.ndarray, spacing_mm: Spacing | None) -> Measured:
    """Levels are grey where ``full_scale`` is 255, and otherwise decibels up to that dynamic range."""
    if spacing_mm is None:
        return Measured().without(NAMES, NO_PIXEL_SIZE)
    lesion = one_lesion(mask)
    box = box_of(lesion)
    height, width = lesion[box].shape
    known = lesion[box] & np.isfinite(levels[box])
    sides_mm = (height * spacing_mm[0], width * spacing_mm[1])
    shape = tuple(max(1, round(side_mm / PIXEL_MM)) for side_mm in sides_mm)
    # Only the lesion's own pixels are averaged, so that its surroundings do not leak in.
    cover = resized(known.astype(float), shape)
    mean = resized(np.where(known, levels[box], 0).astype(float), shape) / np.maximum(cover, 0.5)
    bin_width, bins = GREY_BINS if full_scale == GREY_FULL_SCALE else DB_BINS
    # The small term keeps a level on a bin's edge from being split by rounding errors.
    binned = np.clip(mean / bin_width + 1e-4, 0, bins - 1).astype(int) + 1
    return co_occurrence_features(np.where(cover >= 0.5, binned, 0), bins, DISTANCE)


def co_occurrence_features(binned: np.ndarray, bins: int, distance: int) -> Measured:
    """Of bins 1 to ``bins``, 0 being outside, averaged over the four directions."""
    near = slice(-distance)
    far = slice(distance, None)
    neighbours = (
        (binned[:, near], binned[:, far]),
        (binned[near], binned[far]),
        (binned[near, near], binned[far, far]),
        (binned[near, far], binned[far, near]),
    )
    directions = []
    for first, second in neighbours:
        counts = np.bincount((first * (bins + 1) + second).ravel(), minlength=(bins + 1) ** 2)
        counts = counts.reshape(bins + 1, -1)[1:, 1:]
        if counts.sum() < FEWEST_PAIRS:
            return Measured().without(NAMES, "The outline is too small or too thin to have a texture.")
        directions.append(_of_matrix((counts + counts.T) / (2 * counts.sum())))
    values = {name: float(np.mean([direction[name] for direction in directions])) for name in NAMES}
    undefined = [name for name in NAMES if np.isnan(values[name])]
    return Measured(values).without(undefined, "The lesion is of one level throughout.")


def _of_matrix(p: np.ndarray) -> dict[str, float]:
    bins = len(p)
    i, j = np.meshgrid(np.arange(1, bins + 1), np.arange(1, bins + 1))
    d = abs(i - j)

    def mean(values: np.ndarray) -> float:
        return float((p * values).sum())

    centre = mean(i)
    variance = mean((i - centre) ** 2)
    entropy = _entropy(p)
    marginal_entropy = _entropy(p.sum(axis=0))
    information = max(2 * marginal_entropy - entropy, 0)  # p is symmetric, so HXY1 and HXY2 are both 2 HX
    varies = p.max() < 1
    correlation = mean((i - centre) * (j - centre)) / variance if varies else np.nan
    return {
        "autocorrelation": mean(i * j),
        "contrast": mean(d**2),
        "correlation_1": correlation,
        "correlation_2": correlation,
        "cluster_prominence": mean((i + j - 2 * centre) ** 4),
        "cluster_shade": mean((i + j - 2 * centre) ** 3),
        "dissimilarity": mean(d),
        "energy": mean(p),
        "entropy": entropy,
        "homogeneity_1": mean(1 / (1 + d)),
        "homogeneity_2": mean(1 / (1 + d**2)),
        "maximum_probability": p.max(),
        "sum_of_squares": variance,
        "sum_average": 2 * centre,
        "sum_variance": mean((i + j - 2 * centre) ** 2),
        "sum_entropy": _entropy(np.bincount((i + j).ravel(), p.ravel())),
        "difference_variance": mean((d - mean(d)) ** 2),
        "difference_entropy": _entropy(np.bincount(d.ravel(), p.ravel())),
        "information_correlation_1": -information / marginal_entropy if varies else np.nan,
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
        "inverse_difference_normalised": mean(1 / (1 + d / bins)),
        "inverse_difference_moment_normalised": mean(1 / (1 + (d / bins) ** 2)),
    }


def _entropy(p: np.ndarray) -> float:
    return float(p[p > 0] @ np.log2(1 / p[p > 0]))
