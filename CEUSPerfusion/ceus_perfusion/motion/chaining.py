"""Joins two kinds of evidence: where each frame lies by itself, and how far it has moved since the frame before.

The first is noisy but never drifts. The second is exact while bubbles last, but its errors add up. Their least-squares
compromise is a block-tridiagonal system, solved by one sweep forwards and one back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Evidence(NamedTuple):
    value: np.ndarray
    precision: np.ndarray  # the inverse of its covariance


def chained(places: Sequence[Evidence], steps: Sequence[Evidence | None]) -> np.ndarray:
    """Each frame's likeliest place. A frame's step leads to it from the frame before, so the first has none."""
    so_far = [places[0]]  # by each frame and the frames before it
    for own, step in zip(places[1:], steps[1:], strict=True):
        if step is None:
            so_far.append(own)
            continue
        before = so_far[-1]
        precision = before.precision @ np.linalg.solve(before.precision + step.precision, step.precision)
        so_far.append(_joined(own, Evidence(before.value + step.value, precision)))

    values = np.array([each.value for each in so_far])
    for frame in reversed(range(1, len(values))):
        if (step := steps[frame]) is not None:
            values[frame - 1] = _joined(so_far[frame - 1], Evidence(values[frame] - step.value, step.precision)).value
    return values


def _joined(first: Evidence, second: Evidence) -> Evidence:
    precision = first.precision + second.precision
    weighted = first.precision @ first.value + second.precision @ second.value
    return Evidence(np.linalg.solve(precision, weighted), precision)
