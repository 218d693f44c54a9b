"""Where nothing was recorded, as between the clips of a liver exam."""

import numpy as np
from numpy.typing import ArrayLike

_SHORTEST_GAP = 4  # usual steps between samples; a breath's few dropped frames are no gap


def follows_gap(times_s: np.ndarray) -> np.ndarray:
    """Whether each sample is the first after a gap."""
    steps_s = np.diff(times_s, prepend=times_s[0])
    if len(times_s) < 2:
        return np.zeros(len(times_s), bool)
    return steps_s > _SHORTEST_GAP * np.median(steps_s[1:])


def broken_at_gaps(times_s: ArrayLike, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """With NaN in each gap, so that no line is drawn across it."""
    times = np.asarray(times_s, float)
    places = np.flatnonzero(follows_gap(times))
    return np.insert(times, places, np.nan), np.insert(np.asarray(values, float), places, np.nan)
