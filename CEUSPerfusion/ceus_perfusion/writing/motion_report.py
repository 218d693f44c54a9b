"""A report's section on motion: what was followed, which frames were used, and a time line of the exam."""

import numpy as np

from ..core.gaps import broken_at_gaps, follows_gap
from ..core.runs import runs
from ..motion import Alignment
from .report import Chart, Section, Table, Trace

MOTION_UNITS = {"time_s": "s", "dx_px": "px", "dy_px": "px", "rotation_deg": "degree", "similarity": "1"}
_CLOCK = "Time on the cine's clock (s)"
_BLUE, _RED, _GREEN = range(3)  # places in report.COLOURS
_HALF_BAR = 0.3  # of a row of the time line


def motion_section(aligned: Alignment, mask: np.ndarray) -> Section:
    """The shift that is charted is that of the mask's centre."""
    items: list[Chart | Table] = []
    if aligned.events or not aligned.used.all():
        items.append(time_line(aligned))
    if np.isfinite(aligned.motion.similarity).any():
        items += _tracking_charts(aligned, mask)
    if aligned.events:
        columns = {
            "Time (s)": [event.time_s for event in aligned.events],
            "What happened": [event.words for event in aligned.events],
            "What was done": [event.consequence for event in aligned.events],
        }
        items.append(Table("Events", columns))
    return Section("Motion", aligned.frames_used(), items)


def time_line(aligned: Alignment) -> Chart:
    """A row for the frames that were used, one for each reason to leave frames out, and one for each event."""
    gaps = np.flatnonzero(follows_gap(aligned.times_s))
    times_s = np.insert(aligned.times_s, gaps, np.nan)
    reasons_and_gaps = np.insert(aligned.reasons.astype(object), gaps, "gap")  # no bar crosses a gap
    reasons = sorted(set(aligned.reasons.tolist()), reverse=True)
    traces = []
    for row, event in enumerate(reversed(aligned.events)):
        traces.append(Trace("", [event.time_s], [row], "points", _RED))
        top = len(aligned.events) + len(reasons) - 1 + _HALF_BAR
        traces.append(Trace("", [event.time_s] * 2, [row, top], "dashed", _RED))
    for row, reason in enumerate(reasons, start=len(aligned.events)):
        for start, stop in runs(reasons_and_gaps == reason):
            corners_s = times_s[[start, stop - 1, stop - 1, start, start]]
            heights = row + _HALF_BAR * np.array([-1, -1, 1, 1, -1])
            traces.append(Trace("", corners_s, heights, "area", _RED if reason else _BLUE))
    names = [event.words for event in reversed(aligned.events)] + [reason or "used" for reason in reasons]
    return Chart("Time line", _CLOCK, "", traces, y_names=names, height=70 + 26 * len(names))


def _tracking_charts(aligned: Alignment, mask: np.ndarray) -> list[Chart]:
    table = aligned.table(mask)
    times_s = aligned.times_s
    left_out = ~aligned.used
    # Where a frame shows other tissue, its shift means nothing.
    right_px, down_px = (np.where(left_out, np.nan, table[axis]) for axis in ("dx_px", "dy_px"))
    shifts = [
        Trace("right", *broken_at_gaps(times_s, right_px)),
        Trace("down", *broken_at_gaps(times_s, down_px), colour=_GREEN),
    ]
    likeness = [Trace("", *broken_at_gaps(times_s, table["similarity"]))]
    if left_out.any():
        likeness.append(Trace("not used", times_s[left_out], table["similarity"][left_out], "points", _RED))
    return [
        Chart("Shift from the reference frame", _CLOCK, "Shift (px)", shifts, height=220),
        Chart("Similarity to the tissue that is followed", _CLOCK, "Correlation", likeness, height=220),
    ]
