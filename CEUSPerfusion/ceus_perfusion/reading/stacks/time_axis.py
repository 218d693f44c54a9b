"""Whether a stack's slices are frames in time, where its header does not say."""

import numpy as np

from .stack import Stack

_BLOCK = 48  # pixels a side: as many along each axis, so that the averages are equally quiet
_SMALLEST_BLOCK = 16
_CLEARLY_MORE = 1.5  # noise alone gives every axis the same
_FAINTEST_TEXTURE = 0.01  # of the range of the levels


def time_runs_across_the_images(stack: Stack) -> bool:
    """A script that saves a NumPy array of (frames, rows, columns) as it is puts time where x belongs.

    Anatomy stays from frame to frame, so its texture survives an average over time, and none along another axis.
    """
    side = min(_BLOCK, stack.slices, *stack.shape)
    if side < _SMALLEST_BLOCK:
        return False
    slices, rows, columns = (np.linspace(0, size - 1, side).astype(int) for size in (stack.slices, *stack.shape))
    block = np.array([stack.image(0, index)[np.ix_(rows, columns)][..., 0] for index in slices], np.float32)
    over_slices, *over_others = (_texture(block.mean(axis=axis)) for axis in range(3))
    return max(over_others) > max(_CLEARLY_MORE * over_slices, _FAINTEST_TEXTURE * float(np.ptp(block)))


def _texture(image: np.ndarray) -> float:
    """Detail in both directions at once, which stripes and a smooth bolus lack."""
    return float(abs(np.diff(np.diff(image, axis=0), axis=1)).mean())
