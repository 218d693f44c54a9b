"""Changes of view in a contrast pane without B-mode.

The circulation changes the pane's pattern over seconds. A probe that slips changes it from one frame to the next. So
each moment is compared with the look of the seconds before it, and with that of the seconds after it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .steps import SMALLEST_STEP_GREY

_LINGER_S = 1.5  # a look is taken from frames at least this far away, which share no bubbles with the moment
_LOOK_S = 6.0  # and from this long a stretch of them
_SLIDE_S = (0.5, 1.0, 2.0)  # how long the probe may take
_LONGEST_FRAME_S = 2.5  # over a longer gap, the circulation may do anything
_LOST_SHARE = 0.4  # of the pattern. Two views may share the rest, such as the skin
_STANDS_OUT = 5.5  # standard deviations of the changes around it
_NEIGHBOURS = 16  # such changes on either side
_SUDDEN = 3.5  # times the change just before it
_STEADY_SHARE = 0.1  # of the levels' range
_SD_PER_MAD = 1.4826
_LEAD = 0.2  # a correlation, or a lead of one over another, that chance does not give
_PLAIN = 0.5  # a pattern's correlation with its look
_FOUND_ASIDE = 0.4  # a correlation that chance does not give at any shift
_REACH = 0.2  # of the pane
_QUICKEST_ARRIVAL_S = 0.4
_REFILL_S = 3.0
_REFILLED_SHARE = 0.15  # of what a flash took, within that time
_UNENHANCED_SHARE = 0.15  # of the way from the lowest level to the highest


class Moments(NamedTuple):
    """Frames of a cine, a few to the second, in either order of time."""

    patterns: np.ndarray  # aligned and band-passed: moments by cells
    levels: np.ndarray  # the pane's mean
    times_s: np.ndarray
    shape: tuple[int, ...]  # of a pattern

    def reversed(self) -> "Moments":
        return Moments(self.patterns[::-1], self.levels[::-1], self.times_s[::-1], self.shape)

    def count_in(self, duration_s: float) -> int:
        return round(duration_s / max(np.median(np.abs(np.diff(self.times_s))), 1e-3))


class _Cut(NamedTuple):
    before: int  # the last moment before it
    after: int  # the first one after it
    ends_a_pattern: bool  # otherwise one only begins there

    def overlaps(self, other: "_Cut") -> bool:
        return self.after > other.before and self.before < other.after

    def reversed(self, count: int) -> "_Cut":
        return _Cut(count - 1 - self.after, count - 1 - self.before, not self.ends_a_pattern)


def other_views(moments: Moments, reference: int) -> np.ndarray:
    """Which moments lie beyond a cut from the reference frame's moment, until its view comes back."""
    count = len(moments.times_s)
    endings = _endings(moments)
    beginnings = [cut.reversed(count) for cut in _endings(moments.reversed())]
    beginnings = [cut for cut in beginnings if not _is_the_arrival(cut, moments)]
    flashes = [cut for cut in endings if _is_a_flash(cut, moments, beginnings)]
    endings = [cut for cut in endings if cut not in flashes]
    beginnings = [cut for cut in beginnings if not any(cut.overlaps(flash) for flash in flashes)]

    later = _away_after(reference, moments, _apart([*endings, *beginnings]))
    backwards = _apart([cut.reversed(count) for cut in (*beginnings, *endings)])
    earlier = _away_after(count - 1 - reference, moments.reversed(), backwards)
    return later | earlier[::-1]


# Finding cuts


def _endings(moments: Moments) -> list[_Cut]:
    """Where much of a pattern vanishes at once. The most abrupt come first."""
    count = len(moments.times_s)
    linger = max(min(moments.count_in(_LINGER_S), count // 6), 2)
    lags = sorted({1, *(max(moments.count_in(slide_s), 1) for slide_s in _SLIDE_S)})
    lasts = np.arange(linger, count - 1)  # the moments that may be a pattern's last
    if len(lasts) < 2:
        return []
    length = max(moments.count_in(_LOOK_S), 2)

    def look_before(last: int) -> np.ndarray:
        return _look(moments.patterns[: last + 1 - linger][-length:])

    # Column 1 is such a moment, column 0 the one before it, and the others follow it.
    around = np.minimum(lasts[:, np.newaxis] + np.arange(-1, lags[-1] + 2), count - 1)
    shown = np.array(
        [moments.patterns[near] @ look_before(last) for near, last in zip(around, lasts.tolist(), strict=True)]
    )
    correlations = shown / (np.linalg.norm(moments.patterns, axis=1)[around] + 1e-3)

    cuts = []
    for lag in lags:
        firsts = around[:, 1 + lag]
        falls = shown[:, 1] - shown[:, 1 + lag]
        found = _stands_out(falls, lag) & (np.abs(moments.times_s[firsts] - moments.times_s[lasts]) <= _LONGEST_FRAME_S)
        # A lower gain weakens the pattern and keeps its correlation. A new pattern on top does the reverse.
        found &= _is_lost(shown, lag) & _is_lost(correlations, lag) & (correlations[:, 1] > _LEAD)
        # The wash-in may be as quick as a probe that slides, and may drown a faint pattern at once.
        is_steady = _is_steady(moments.levels, lasts - max(lag, linger), lasts)
        is_steady &= _is_steady(moments.levels, firsts, firsts + max(lag, linger))
        found &= is_steady | ((lag == 1) & (correlations[:, 1] > _PLAIN))
        for row in sorted(np.flatnonzero(found), key=lambda row: -falls[row]):
            # Where a fading pattern is no longer followed, it only jumps aside.
            aside = _best_aside(look_before(lasts[row]), moments.patterns[firsts[row]], moments.shape)
            if aside < max(_FOUND_ASIDE, (1 - _LOST_SHARE) * correlations[row, 1]):
                cuts.append(_Cut(int(lasts[row]), int(firsts[row]), ends_a_pattern=True))
    return cuts


def _stands_out(falls: np.ndarray, lag: int) -> np.ndarray:
    reach = max(_NEIGHBOURS, 4 * lag)
    usual = _running_median(falls, reach)
    scatter = _SD_PER_MAD * _running_median(np.abs(falls - usual), reach)
    # A fast bolus changes the pattern quickly too, but has done so just before.
    just_before = np.abs(np.pad(falls, (lag, 0))[:-lag] - usual)
    return falls - np.maximum(usual, 0) > np.maximum(_STANDS_OUT * scatter, _SUDDEN * just_before)


def _is_lost(amounts: np.ndarray, lag: int) -> np.ndarray:
    """Judged on two moments before the cut and two after it."""
    inside = amounts[:, :2].min(axis=1)
    outside = amounts[:, 1 + lag : 3 + lag].max(axis=1)
    return (inside > 0) & (outside < (1 - _LOST_SHARE) * inside)


def _best_aside(look: np.ndarray, pattern: np.ndarray, shape: tuple[int, ...]) -> float:
    """Their highest correlation at any shift within a breath's reach."""
    spectra = [np.fft.fftn(each.reshape(shape)) for each in (look, pattern)]
    matches = np.fft.ifftn(spectra[0] * spectra[1].conj()).real
    within_reach = np.ix_(*(np.abs(np.fft.fftfreq(side)) <= _REACH for side in shape))
    return float(matches[within_reach].max() / (np.linalg.norm(pattern) + 1e-3))


def _is_steady(levels: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    change = levels.take(stops, mode="clip") - levels.take(starts, mode="clip")
    return np.abs(change) < _STEADY_SHARE * np.ptp(levels)


def _look(patterns: np.ndarray) -> np.ndarray:
    """Their mean, of length 1."""
    total = patterns.sum(axis=0)
    return total / (np.linalg.norm(total) + 1e-3)


def _running_median(values: np.ndarray, reach: int) -> np.ndarray:
    windows = sliding_window_view(np.pad(values, reach, mode="symmetric"), 2 * reach + 1)
    return np.median(windows, axis=1)


def _is_the_arrival(cut: _Cut, moments: Moments) -> bool:
    """Between slow frames, the agent's pattern may appear at once."""
    levels = moments.levels
    is_slow = moments.times_s[cut.after] - moments.times_s[cut.before] > _QUICKEST_ARRIVAL_S
    was_unenhanced = levels[cut.before] < levels.min() + _UNENHANCED_SHARE * np.ptp(levels)
    goes_on_rising = levels[cut.before] < levels[cut.after] < levels[cut.after : cut.after + 3].max()
    return bool(is_slow and was_unenhanced and goes_on_rising)


def _is_a_flash(cut: _Cut, moments: Moments, beginnings: list[_Cut]) -> bool:
    """A flash that the scanner does not show ends the pattern too. But the level falls, and the pattern creeps back."""
    levels = moments.levels
    fall = levels[cut.before] - levels[cut.after]
    if fall < max(SMALLEST_STEP_GREY, _LOST_SHARE * (levels[cut.before] - levels.min())):
        return False
    soon = int(np.searchsorted(moments.times_s, moments.times_s[cut.after] + _REFILL_S, "right")) - 1
    soon = min([soon, *(other.before for other in beginnings if other.before > cut.after)])
    look = _look(moments.patterns[max(cut.before - 1, 0) : cut.before + 1])
    shown = moments.patterns[cut.before : soon + 1] @ look
    lag = cut.after - cut.before
    rises = np.diff(shown[lag:])
    return len(rises) > 0 and bool(np.median(rises) * len(rises) > _REFILLED_SHARE * (shown[0] - shown[lag]))


def _apart(cuts: list[_Cut]) -> list[_Cut]:
    """In order of time. Of those that overlap, the first in the list stays."""
    kept: list[_Cut] = []
    for cut in cuts:
        if not any(cut.overlaps(other) for other in kept):
            kept.append(cut)
    return sorted(kept)


# Telling the views apart


def _away_after(reference: int, moments: Moments, cuts: list[_Cut]) -> np.ndarray:
    patterns = moments.patterns
    away = np.zeros(len(patterns), bool)
    cuts = [cut for cut in cuts if cut.before >= reference]
    length = max(moments.count_in(_LINGER_S), 2)
    back = reference  # where the reference frame's view last came back
    for place, cut in enumerate(cuts):
        if cut.before < back:
            continue
        own = np.flatnonzero(~away[: cut.before + 1])
        known = np.array([_look(patterns[own[-2 * length :]]), _look(patterns[reference : reference + length])])
        if cut.ends_a_pattern or not _leads_to(known[1:], cut, patterns, length):
            back = _return_after(cuts[place:], known, patterns, length)
            away[cut.before + 1 : back] = True
    return away


def _return_after(cuts: list[_Cut], known: np.ndarray, patterns: np.ndarray, length: int) -> int:
    """The first moment that shows the view again that the first cut left. ``known`` are looks of that view."""
    leaving, *others = cuts
    returns = [len(patterns)]
    if leaving.ends_a_pattern:
        shown = np.abs(patterns[leaving.before :] @ known[0])
        lag = leaving.after - leaving.before
        is_back = shown[lag:] > (shown[0] + shown[lag]) / 2
        returns += [leaving.after + index for index, pair in enumerate(pairwise(is_back)) if all(pair)][:1]
    for cut in others:
        # A view without a pattern is known only by the other one's ending.
        if _leads_to(known, cut, patterns, length) or (cut.ends_a_pattern and not leaving.ends_a_pattern):
            returns.append(cut.after)
    return min(returns)


def _leads_to(known: np.ndarray, cut: _Cut, patterns: np.ndarray, length: int) -> bool:
    """Whether what follows the cut is more like a known look. A lesion may have turned from bright to dark since."""
    before = _look(patterns[max(cut.before + 1 - length, 0) : cut.before + 1])
    after = _look(patterns[cut.after : cut.after + length])
    return bool((np.abs(known @ after) > np.abs(known @ before) + _LEAD).any())
