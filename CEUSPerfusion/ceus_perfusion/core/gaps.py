"""Where nothing was recorded, as between the clips of a liver exam."""

import numpy as np
from numpy.typing import ArrayLike

_SHORTEST_GAP = 4  # usual steps between samples; a breath's few dropped frames are no gap


def longest_step_s(times_s: np.ndarray) -> float:
    """Between two samples of one clip. A longer one is a gap."""
    return _SHORTEST_GAP * float(np.median(np.diff(times_s))) if len(times_s) > 1 else np.inf


def follows_gap(times_s: np.ndarray) -> np.ndarray:
    """Whether each sample is the first after a gap."""
    return np.diff(times_s, prepend=times_s[0]) > longest_step_s(times_s)


def broken_at_gaps(times_s: ArrayLike, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """With NaN in each gap, so that no line is drawn across it."""
    times = np.asarray(times_s, float)
    places = np.flatnonzero(follows_gap(times))
    return np.insert(times, places, np.nan), np.insert(np.asarray(values, float), places, np.nan)
