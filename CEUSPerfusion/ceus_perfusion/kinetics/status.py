"""Whether a fit can be believed, and which of its markers the recording supports."""

import numpy as np

from .curves import Solution
from .problem import Answer, Problem
from .status_codes import Needs, Status

# Twice the log likelihood ratio against a flat line. Noise exceeds it, with more than a spike, in about 1% of curves.
_MIN_EVIDENCE = 14.5
_FIRST_SAMPLES = 3
_CLEAR_RATIO = 4.0  # 6 dB in echo power
_BEYOND_NOISE = 0.4  # noise leaves more of its variance than this unexplained, however long its memory
_MAX_MISFIT = 0.2  # the share of the variance that is neither fitted nor noise
_MAX_CLIFF = 0.3  # of the peak
_LEAST_FALL = 0.1  # of the peak; with less, no wash-out was recorded
_LEAST_SHARE_OF_SAMPLES = 0.25
_SAMPLES_IN_A_BOLUS = 1.2  # at half its height


def evidence(solution: Solution, parameters: int) -> np.ndarray:
    """Twice the log likelihood ratio of the fit against a flat line, if the samples are independent."""
    unexplained = np.maximum(solution.error / solution.variance, 1e-12)
    return -(solution.samples - parameters / 2) * np.log(unexplained)


def enhances(
    solution: Solution, parameters: int, inflation: np.ndarray | float = 1.0, surcharge: np.ndarray | float = 0.0
) -> np.ndarray:
    """``inflation`` is how many samples are worth one independent sample. ``surcharge`` asks for more evidence."""
    needed = (_MIN_EVIDENCE + surcharge) * np.where(solution.error < _BEYOND_NOISE * solution.variance, 1, inflation)
    varies = solution.variance > 1e-10 * solution.baseline**2
    return (evidence(solution, parameters) > needed) & (solution.amplitude > 0) & varies


def rises_for_good(curves: np.ndarray) -> np.ndarray:
    """Whether most of each curve lies far above its start. Echo power may be too jagged for any fit to show that."""
    start = curves[:, :_FIRST_SAMPLES]
    later = np.median(curves[:, curves.shape[1] // 2 :], axis=1)
    return later > _CLEAR_RATIO * np.abs(start).max(axis=1)


def judge(
    problem: Problem, answer: Answer, curves: np.ndarray, saturated: np.ndarray, parameters: int, washes_out: bool
) -> tuple[np.ndarray, dict[Needs, np.ndarray]]:
    """Each curve's status, and which curves lack each thing that a marker may need."""
    times_s = problem.times_s
    start_s, end_s = problem.span_s
    marks = answer.landmarks
    peak = answer.markers["peak"]
    too_few = (answer.samples < parameters + 2) | (answer.samples < _LEAST_SHARE_OF_SAMPLES * len(times_s))
    flat = ~answer.enhances
    step_s = np.diff(times_s).take(np.searchsorted(times_s, answer.markers["ttp"]) - 1, mode="clip")
    spike = answer.markers["fwhm"] < np.maximum(problem.narrowest_s, _SAMPLES_IN_A_BOLUS * step_s)
    peaks_first = marks.peak <= max(start_s, times_s[0])
    peaks_last = marks.peak >= min(end_s, times_s[-1])
    no_baseline = ~answer.shows_baseline | (answer.markers["arrival"] < times_s[0])
    unfinished = ~(marks.half_fall <= end_s)
    # Level and bright above a baseline that was given: it may have filled before the clip began.
    is_given = isinstance(problem.baseline, float)
    plateau = flat & is_given & (peak > 3 * np.sqrt(answer.error)) & (answer.state[0] > 0)

    always = np.ones_like(flat)
    lacking = {
        Needs.ANY_SAMPLES: too_few,
        Needs.BOLUS: flat | spike,
        Needs.PEAK: always & (not washes_out),
        Needs.RISE: peaks_first,
        Needs.ARRIVAL: peaks_first | ~answer.shows_baseline | (not washes_out),
        Needs.FALL: peaks_last,
        Needs.HALF_FALL: unfinished,
        Needs.TAIL: (unfinished | (marks.centroid > end_s + (end_s - start_s) / 2)) & washes_out,
    }
    if not problem.as_published:
        lacking[Needs.RISE] = peaks_first | ((marks.steepest_rise <= times_s[0]) & washes_out)
        lacking[Needs.FALL] = peaks_last | (answer.fall < _LEAST_FALL * peak)
    if not washes_out:  # its edge is a plateau that was not reached, and all its curves start at the flash
        peaks_last = marks.half_rise * 2 > end_s
        no_baseline = peaks_first
    reasons = {
        Status.TOO_FEW_SAMPLES: too_few,
        Status.SATURATED: saturated,
        Status.NO_ENHANCEMENT: flat & ~plateau,
        Status.SPIKE: spike & ~flat,
        Status.POOR_FIT: _is_poor(curves, answer, times_s) & ~flat,
        Status.PEAK_AT_EDGE: (peaks_first | peaks_last) & ~flat,
        Status.NO_BASELINE: no_baseline | plateau,
        Status.UNFINISHED_WASH_OUT: unfinished & washes_out,
    }
    return np.select(list(reasons.values()), list(reasons)).astype(np.uint8), lacking


def _is_poor(curves: np.ndarray, answer: Answer, times_s: np.ndarray) -> np.ndarray:
    """Whether what the fit leaves is more than noise."""
    poor = answer.error > _MAX_MISFIT / 2 * answer.variance
    suspects = np.flatnonzero(poor)
    lag = 1 + len(times_s) // 100  # frames close in time share their noise
    by_time = np.array(curves[suspects].T, np.float32, order="C")
    falls = by_time[:-lag] - by_time[lag:]
    bends = np.abs(falls[lag:] - falls[:-lag])
    # The mean absolute second difference of white noise is sqrt(12 / pi) sigma. Outliers barely raise it.
    noise = (np.fmax(bends, 0).sum(axis=0) / (bends >= 0).sum(axis=0)) ** 2 * (np.pi / 12)
    error = answer.error[suspects]
    misfits = (error - noise > _MAX_MISFIT * answer.variance[suspects]) & (error > 3 * noise)
    # No bolus falls off a cliff; a flash, a change of gain or an outlier does.
    gap_s = max(np.diff(times_s).max(), np.ptp(times_s) / 50)
    explained = _MAX_CLIFF * answer.markers["peak"][suspects] - answer.markers["wash_out"][suspects] * gap_s
    has_cliff = np.fmax.reduce(falls, axis=0) > np.maximum(explained, 10 * np.sqrt(noise))
    poor[suspects] = misfits | has_cliff
    return poor
