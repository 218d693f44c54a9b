"""Whether a fit can be believed, and which of its markers the recording supports."""

from enum import IntEnum

import numpy as np

from .curves import Solution
from .markers import MARKERS, NEED_RISE, NEED_WASH_OUT
from .model import Model

SPIKE_WIDTH_S = 3.0
# Twice the log likelihood ratio against a flat line. Noise exceeds it, with more than a spike, in about 1% of curves.
_MIN_EVIDENCE = 14.5
_MAX_MISFIT = 0.2  # the share of the variance that is neither fitted nor noise
_MAX_CLIFF = 0.3  # of the peak


class Status(IntEnum):
    """Where several apply, the lowest is given."""

    GOOD = 0
    TOO_FEW_SAMPLES = 1
    SATURATED = 2
    NO_ENHANCEMENT = 3
    SPIKE = 4
    POOR_FIT = 5
    PEAK_AT_EDGE = 6
    NO_BASELINE = 7
    UNFINISHED_WASH_OUT = 8
    SHADOW = 9
    DISTURBED = 10  # by an event in the cine that could not be undone

    @property
    def is_usable(self) -> bool:
        """Whether the markers that are not empty may be used."""
        return self in (
            Status.GOOD,
            Status.NO_ENHANCEMENT,
            Status.PEAK_AT_EDGE,
            Status.NO_BASELINE,
            Status.UNFINISHED_WASH_OUT,
        )

    @property
    def is_believable_reference(self) -> bool:
        """Whether other curves may be divided by this one."""
        return self in (Status.GOOD, Status.UNFINISHED_WASH_OUT)

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ").replace("wash out", "wash-out")


def judge(
    model: Model,
    curves: np.ndarray,
    solution: Solution,
    markers: dict[str, np.ndarray],
    parameters: int,
    times_s: np.ndarray,
    span_s: tuple[float, float],
    saturated: np.ndarray,
    held: bool,
) -> np.ndarray:
    """Each curve's status. Empties, in place, the markers that would be numbers from noise or from extrapolation."""
    error, variance, samples = solution.error, solution.variance, solution.samples
    marks, (start_s, end_s) = model.landmarks(solution.theta), span_s
    too_few = (samples < parameters + 2) | (samples < len(times_s) / 4)
    evidence = (samples - parameters / 2) * np.log(variance / np.maximum(error, 1e-12 * variance))
    flat = ~(evidence > _MIN_EVIDENCE) | ~(solution.amplitude > 0) | (variance < 1e-10 * solution.baseline**2)
    poor = _is_poor(curves, solution, markers, times_s)

    peak_s = np.clip(marks.peak, start_s, end_s)
    gap_s = np.diff(times_s).take(np.searchsorted(times_s, peak_s) - 1, mode="clip")
    spike = markers["fwhm"] < np.maximum(min(SPIKE_WIDTH_S, (end_s - start_s) / 10), 1.2 * gap_s)
    peak_first, peak_last = marks.peak <= max(start_s, times_s[0]), marks.peak >= min(end_s, times_s[-1])
    no_baseline = markers["arrival"] < times_s[0]
    unfinished = ~(marks.half_fall <= end_s)
    if not model.washes_out:  # its edge is a plateau that was not reached, and all its curves start at the flash
        peak_last, no_baseline = marks.half_rise * 2 > end_s, peak_first

    # Level and bright above a held baseline: it may have filled before the clip began.
    plateau = flat & held & (markers["peak"] > 3 * np.sqrt(error)) & (solution.amplitude > 0)

    def empty(where: np.ndarray, *names: str) -> None:
        which = np.flatnonzero(where)
        for name in markers.keys() & names:
            markers[name][which] = np.nan

    empty(peak_first, "wash_in", "tmsp", *NEED_RISE)
    if model.washes_out:
        empty(peak_last, "wash_out")
        empty(unfinished, *NEED_WASH_OUT)
        empty(marks.centroid > end_s + (end_s - start_s) / 2, "mtt", "model_mtt")
    else:
        empty(unfinished, "ttp", "tmsp", "wash_out", "msi", *NEED_RISE, *set(NEED_WASH_OUT) - {"model_mtt"})
    empty(flat | spike, *(name for name in markers if not MARKERS[name].is_amplitude and name != "adj_r2"))
    empty(too_few, *markers)
    reasons = [too_few, saturated, flat & ~plateau, spike & ~flat, poor & ~flat, (peak_first | peak_last) & ~flat]
    reasons += [no_baseline | plateau, unfinished & model.washes_out]
    return np.select(reasons, list(Status)[1:9]).astype(np.uint8)


def _is_poor(curves: np.ndarray, solution: Solution, markers: dict[str, np.ndarray], times_s: np.ndarray) -> np.ndarray:
    """Whether what the fit leaves is more than noise."""
    poor = solution.error > _MAX_MISFIT / 2 * solution.variance
    suspects, lag = np.flatnonzero(poor), 1 + len(times_s) // 100  # frames close in time share their noise
    by_time = np.array(curves[suspects].T, np.float32, order="C")
    falls = by_time[:-lag] - by_time[lag:]
    bends = np.abs(falls[lag:] - falls[:-lag])
    # The mean absolute second difference of white noise is sqrt(12 / pi) sigma. Outliers barely raise it.
    noise = (np.fmax(bends, 0).sum(axis=0) / (bends >= 0).sum(axis=0)) ** 2 * (np.pi / 12)
    error, variance = solution.error[suspects], solution.variance[suspects]
    # No bolus falls off a cliff; a flash, a change of gain or an outlier does.
    gap_s = max(np.diff(times_s).max(), np.ptp(times_s) / 50)
    explained = _MAX_CLIFF * markers["peak"][suspects] - markers["wash_out"][suspects] * gap_s
    has_cliff = np.fmax.reduce(falls, axis=0) > np.maximum(explained, 10 * np.sqrt(noise))
    poor[suspects] = has_cliff | ((error - noise > _MAX_MISFIT * variance) & (error > 3 * noise))
    return poor
