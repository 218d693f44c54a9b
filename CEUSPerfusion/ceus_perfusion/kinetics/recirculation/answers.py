"""Markers and their errors from curves on a fine clock, as both fitters of the recirculation model read them."""

import numpy as np

from ..markers import MARKERS, read_markers
from ..reading import Reading
from ..shapes import FineClock, Landmarks, SampledShapes

FALL = "fall"  # from the peak to the end of the span
_LANDMARKS = [f"landmark {name}" for name in Landmarks._fields]


def read_variants(
    clock: FineClock, values: np.ndarray, centroid_s: np.ndarray, span_s: tuple[float, float]
) -> dict[str, np.ndarray]:
    """From curves by variants by fine points: markers, landmarks and the fall, each by curve and variant."""
    count, variants = centroid_s.shape
    repeated = clock.part(np.repeat(np.arange(count), variants))
    shapes = SampledShapes(repeated, values.reshape(count * variants, -1), centroid_s.ravel())
    reading = Reading(shapes, np.ones(count * variants), span_s)
    found = read_markers(reading) | dict(zip(_LANDMARKS, reading.landmarks, strict=True))
    found[FALL] = reading.peak - reading.at_end
    return {name: each.reshape(count, variants) for name, each in found.items()}


def read_with_variances(
    clock: FineClock,
    values: np.ndarray,
    centroid_s: np.ndarray,
    errors: np.ndarray,
    centroid_errors_s: np.ndarray,
    span_s: tuple[float, float],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The effects of independent errors on a marker add in squares."""
    variants = np.concatenate([values[:, None], values[:, None] + errors], axis=1)
    centroids_s = np.column_stack([centroid_s, centroid_s[:, None] + centroid_errors_s])
    found = read_variants(clock, variants, centroids_s, span_s)
    variances = {name: np.nansum((each[:, 1:] - each[:, :1]) ** 2, axis=1) for name, each in found.items()}
    return {name: each[:, 0] for name, each in found.items()}, variances


def markers_in(found: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: values for name, values in found.items() if name in MARKERS}


def landmarks_in(found: dict[str, np.ndarray]) -> Landmarks:
    return Landmarks(*(found[name] for name in _LANDMARKS))


def scales_with_amplitude(name: str) -> bool:
    return name == FALL or (name in MARKERS and MARKERS[name].is_amplitude)
