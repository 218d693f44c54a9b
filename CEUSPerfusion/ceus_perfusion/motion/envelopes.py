"""Curves with their brief peaks or dips taken out, by morphological opening and closing in time."""

import cv2
import numpy as np

_MOST_STEPS_PER_SAMPLE = 20  # bounds the work where long gaps part the clips


def upper_envelope(values: np.ndarray, times_s: np.ndarray, duration_s: float) -> np.ndarray:
    """With every dip filled that is shorter than the duration."""
    usual_step_s = np.median(np.diff(np.unique(times_s)))
    steps = min(round(np.ptp(times_s) / usual_step_s), _MOST_STEPS_PER_SAMPLE * len(times_s))
    even_s, step_s = np.linspace(times_s[0], times_s[-1], steps + 1, retstep=True)
    reach = int(np.clip(duration_s / 2 / step_s, 1, steps))
    column = np.interp(even_s, times_s, values)[:, np.newaxis]
    closed = cv2.morphologyEx(column, cv2.MORPH_CLOSE, np.ones((2 * reach + 1, 1), np.uint8))
    return np.interp(times_s, even_s, closed[:, 0])


def lower_envelope(values: np.ndarray, times_s: np.ndarray, duration_s: float) -> np.ndarray:
    """With every peak cut that is shorter than the duration."""
    return -upper_envelope(-values, times_s, duration_s)
