"""Frames that do not show the reference frame's tissue at a new moment: other planes, flashes and repeats."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.runs import runs

_UNRELATED = 0.35  # frames of another plane correlate below this
_LONGEST_EXCURSION_S = 8.0
_LONGEST_FLASH_S = 3.0


def out_of_plane(similarity: np.ndarray, times_s: np.ndarray, flash: np.ndarray, has_b_mode: bool) -> np.ndarray:
    if has_b_mode:
        # Real tissue decorrelates by itself, so a frame is judged against the others.
        usual = np.median(similarity)
        scatter = 1.4826 * np.median(np.abs(similarity - usual))
        return similarity < max(usual - max(3.5 * scatter, usual / 4, 0.15), min(_UNRELATED, usual - _UNRELATED))
    # Contrast alone is unlike the reference before it arrives, after it leaves and after a flash.
    # Only a dip between like frames is an excursion.
    others = np.where(similarity < 0.999, similarity, 0)  # the reference frame's likeness to itself tells nothing
    around = _envelope(others, times_s, cv2.MORPH_CLOSE, _LONGEST_EXCURSION_S)
    refilling = times_s - np.maximum.accumulate(np.where(flash, times_s, -np.inf)) < _LONGEST_EXCURSION_S
    between = np.minimum(np.maximum.accumulate(others), np.maximum.accumulate(others[::-1])[::-1])
    return (np.minimum(around, between) > 0.6) & (similarity < around / 3) & ~refilling


def flashes(levels: np.ndarray, times_s: np.ndarray, faintest: float = 8.0) -> np.ndarray:
    """Bursts that start and end within a frame or two and are far brighter than what comes before and after."""
    levels = levels.astype(float)
    burst = levels - _envelope(levels, times_s, cv2.MORPH_OPEN, _LONGEST_FLASH_S)
    jitter, extent = np.median(np.abs(np.diff(levels))), np.ptp(levels)
    found = burst > max(0.15 * extent, 8 * jitter, faintest)
    for start, stop in runs(found):
        # A bolus's peak stands out too, but is left slowly.
        falls = stop < len(levels) and levels[start:stop].max() - levels[stop : stop + 2].min() > 0.3 * extent
        rises = (
            start == 0 or levels[start : start + 2].max() - levels[max(start - 2, 0)] > 0.7 * burst[start:stop].max()
        )
        refills = levels[stop : stop + 1].sum() <= levels[max(start - 2, 0)] + 0.1 * extent
        brief = np.ptp(times_s[start : stop + 1]) <= min(_LONGEST_FLASH_S, np.ptp(times_s) / 3)
        found[start:stop] = falls and rises and refills and brief
    return found


def repeats(changes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """``changes`` is each frame's mean absolute difference from the one before. Lossy copies differ slightly."""
    neighbours = sliding_window_view(np.pad(changes[1:], 5, constant_values=np.inf), 11)
    usual = np.minimum(neighbours[:, :5].max(axis=1), neighbours[:, 6:].max(axis=1))
    frozen = (changes[1:] == 0) & (np.cumsum(changes[1:]) > 0)
    # Black frames are alike without being copies.
    return np.concatenate([[False], (frozen | (changes[1:] < 0.1 * np.nan_to_num(usual, posinf=0))) & (levels[1:] > 1)])


def _envelope(values: np.ndarray, times_s: np.ndarray, operation: int, duration_s: float) -> np.ndarray:
    """Closing fills the dips, and opening cuts the peaks, that are shorter than the duration."""
    steps = min(round(np.ptp(times_s) / np.median(np.diff(np.unique(times_s)))), 20 * len(times_s))
    even_s, step_s = np.linspace(times_s[0], times_s[-1], steps + 1, retstep=True)
    kernel = np.ones((2 * int(np.clip(duration_s / 2 / step_s, 1, steps)) + 1, 1), np.uint8)
    return np.interp(
        times_s, even_s, cv2.morphologyEx(np.interp(even_s, times_s, values)[:, None], operation, kernel)[:, 0]
    )
