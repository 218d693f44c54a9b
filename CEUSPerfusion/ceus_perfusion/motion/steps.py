"""Steps in the contrast pane's brightness: the scanner or the probe makes them, and the circulation cannot.

A change of gain adds the same number of grey levels to every pixel, since the display is logarithmic. So it is
measured on the pane's pixels in order of brightness, which no motion changes.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SMALLEST_STEP_GREY = 2.5
_STANDS_OUT = 5.0  # times the changes before and after it, once their trend is taken out
_NEIGHBOURS = 3  # such changes on either side
_LONGEST_FRAME_S = 2.5  # over a longer gap, anything may happen
_TURN_S = (0.5, 1.0, 2.0)  # how long a knob may take
_FITS = ((1.5, 4), (4.0, 8))  # seconds on either side of a step, and frames at least, to carry the trend across it
_MOST_FIT_FRAMES = 24
_LONGEST_GAP_S = 4.0  # that a trend is carried across
_BANDS = 16
_STEADY_BANDS = 8
_FRAMES_AT_ONCE = 500  # bounds the memory
_RIDGE = 0.01  # of the variance in which the bands differ
_LEAST_VARIANCE = 0.02  # in squared grey levels
_CLIPPED_SHARE = 0.1  # of a band's pixels at black or white makes it useless
_ROUNDING_GREY = 0.05
_TOLERANCE_GREY = 0.7  # between the bands: 4% of the echo power at 60 dB
_MOST_ERROR_GREY = 1.5


class Step(NamedTuple):
    before: int  # the last sample before it
    after: int  # the first one after it
    size: float  # in grey levels

    def overlaps(self, other: "Step") -> bool:
        return self.after > other.before and self.before < other.after


class Gain(NamedTuple):
    grey: float
    standard_error: float


def find_steps(levels: np.ndarray, times_s: np.ndarray, may_be_slow: bool) -> list[Step]:
    """In order of time. A step over several frames is found only if no single frame makes one."""
    frame_s = max(float(np.median(np.diff(times_s))), 1e-3)
    steps: list[Step] = []
    for lag in sorted({1, *(max(round(turn_s / frame_s), 1) for turn_s in _TURN_S if may_be_slow)}):
        for step in _steps_over(levels, times_s, lag):
            if not any(step.overlaps(other) for other in steps):
                steps.append(step)
    return sorted(steps)


def _steps_over(levels: np.ndarray, times_s: np.ndarray, lag: int) -> list[Step]:
    """The largest first."""
    if len(levels) <= 4 * lag:
        return []
    durations_s = np.maximum(times_s[lag:] - times_s[:-lag], 1e-3)
    rates = (levels[lag:] - levels[:-lag]) / durations_s
    gaps_s = sliding_window_view(np.diff(times_s), lag).max(axis=1)
    rates[gaps_s > _LONGEST_FRAME_S] = np.nan
    reach = _NEIGHBOURS * lag
    windows = sliding_window_view(np.pad(rates, reach, constant_values=np.nan), 2 * reach + 1)
    neighbours = np.delete(windows[:, ::lag], _NEIGHBOURS, axis=1)
    # Slow changes are common, so they must stand out from both sides.
    fewest = _NEIGHBOURS if lag == 1 else 2 * _NEIGHBOURS - 1
    candidates = np.flatnonzero(np.isfinite(rates) & (np.isfinite(neighbours).sum(axis=1) >= fewest))
    if not len(candidates):
        return []
    trend = _medians(neighbours[candidates])
    sizes = (rates[candidates] - trend) * durations_s[candidates]
    wobble = np.sqrt(np.nanmean((neighbours[candidates] - trend[:, np.newaxis]) ** 2, axis=1))
    # Across a dropped frame, noise grows as in a random walk.
    spans_s = np.sqrt(durations_s[candidates] * np.median(durations_s))
    least = np.maximum(_STANDS_OUT * np.maximum(wobble, np.median(wobble)) * spans_s, SMALLEST_STEP_GREY)
    found = np.flatnonzero(np.abs(sizes) > least)
    found = found[np.argsort(-np.abs(sizes[found]))]
    return [Step(int(candidates[each]), int(candidates[each]) + lag, float(sizes[each])) for each in found]


def _medians(rows: np.ndarray) -> np.ndarray:
    """Of each row's numbers. It is many times quicker than ``nanmedian``."""
    ranked = np.sort(rows, axis=1)  # NaN comes last
    counts = np.isfinite(rows).sum(axis=1, keepdims=True)
    return np.take_along_axis(ranked, np.hstack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1)


def steadiest_levels(picture: np.ndarray, frames: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """A level for each of these frames that follows the gain in full, and the bolus and the breaths hardly at all.

    It is a weighted sum of bands of brightness. The weights add up to 1, and make its changes the least (Capon's
    minimum-variance filter), so they favour what does not enhance. ``picture`` is frames by places in the pane.
    """
    if picture.shape[1] < _STEADY_BANDS:
        return np.zeros(len(frames))
    width = picture.shape[1] // _STEADY_BANDS
    blocks = []
    for block in np.array_split(frames, len(frames) // _FRAMES_AT_ONCE + 1):
        ranked = np.sort(picture[block], axis=1, kind="stable")
        bands = ranked[:, : width * _STEADY_BANDS].reshape(len(block), _STEADY_BANDS, width)
        is_clipped = np.isin(bands[:, :, width // 2], (0, 255))
        blocks.append(np.where(is_clipped, np.nan, bands.sum(axis=2, dtype=np.uint32) / width))
    means = np.concatenate(blocks).T
    means = means[np.isfinite(means).all(axis=1)]
    if not len(means):
        return np.zeros(len(frames))
    changes = np.diff(means, axis=1)[:, np.diff(times_s) <= _LONGEST_FRAME_S]
    covariance = changes @ changes.T / max(changes.shape[1], 1)
    # Without a ridge, a short cine's weights would fit its noise.
    ridge = _RIDGE * (covariance.diagonal().mean() - covariance.mean()) + _LEAST_VARIANCE
    weights = np.linalg.solve(covariance + ridge * np.eye(len(means)), np.ones(len(means)))
    return weights @ means / weights.sum()


def measure_gain(step: Step, times_s: np.ndarray, histogram_of: Callable[[int], np.ndarray]) -> Gain | None:
    """What the step added to dark and bright pixels alike, or None if it did not."""
    frame_s = max(float(np.median(np.diff(times_s))), 1e-3)
    bands_of = cache(lambda sample: _band_means(histogram_of(sample)))
    clips = np.cumsum(np.diff(times_s, prepend=times_s[0]) > _LONGEST_GAP_S)
    fits = []
    # A long fit is the more exact where the curve is smooth, and a short one during the wash-in.
    for span_s, fewest in _FITS:
        count = int(np.clip(round(span_s / frame_s), fewest, _MOST_FIT_FRAMES))
        before = np.arange(max(step.before + 1 - count, 0), step.before + 1)
        after = np.arange(step.after, min(step.after + count, len(times_s)))
        samples = np.concatenate([before, after])
        samples = samples[clips[samples] == clips[step.before]]
        means = np.array([bands_of(sample) for sample in samples])
        means = means[:, np.isfinite(means).all(axis=0)]
        if len(samples) >= 2 * _FITS[0][1] and means.shape[1] >= 2:
            fits.append(_fit_step(means, times_s[samples] - times_s[step.before], samples >= step.after))
    if not fits:
        return None
    sizes, errors = min(fits, key=lambda fit: np.median(fit[1]))
    gain = float(np.average(sizes, weights=errors**-2))
    is_even = (np.abs(sizes - gain) < _TOLERANCE_GREY + 3 * errors).all()
    return Gain(gain, float(errors.min())) if is_even and errors.min() < _MOST_ERROR_GREY else None


def _fit_step(means: np.ndarray, since_s: np.ndarray, is_after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band follows a parabola in time, plus a step. Returns the steps, and their standard errors."""
    design = np.column_stack([is_after, np.vander(since_s, 3)])
    residuals = means - design @ np.linalg.pinv(design) @ means
    # Lingering bubbles make neighbouring frames share their noise. Cochrane and Orcutt's differences take that out.
    shared = np.vdot(residuals[1:], residuals[:-1]) / (np.vdot(residuals, residuals) + 1e-9)
    shared = np.clip(shared + design.shape[1] / len(means), 0, 0.95)  # a fit's residuals understate it by about this
    design = design[1:] - shared * design[:-1]
    means = means[1:] - shared * means[:-1]
    solver = np.linalg.pinv(design)
    fitted = solver @ means
    noise = np.sqrt(((means - design @ fitted) ** 2).sum(axis=0) / (len(means) - design.shape[1]))
    return fitted[0], np.linalg.norm(solver[0]) * noise + _ROUNDING_GREY


def _band_means(counts: np.ndarray) -> np.ndarray:
    """Of equal shares of the pixels, from the darkest to the brightest. NaN where a band is clipped."""
    ranks = np.concatenate([[0], np.cumsum(counts, dtype=float)])
    totals = np.concatenate([[0], np.cumsum(counts * np.arange(256.0))])
    edges = np.linspace(0, ranks[-1], _BANDS + 1)
    size = max(edges[1], 1)
    unclipped_shares = np.diff(np.clip(edges, ranks[1], ranks[-2])) / size
    return np.where(unclipped_shares > 1 - _CLIPPED_SHARE, np.diff(np.interp(edges, ranks, totals)) / size, np.nan)
