"""Unbroken stretches of frames or pixels."""

import numpy as np


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and end of each stretch of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
