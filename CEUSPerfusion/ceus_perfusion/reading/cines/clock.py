"""When each clip began, and the one clock that all their frames lie on."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..cine import Frames
from .frames import Clip

_CLOCK_STEP_S = 1.0  # headers often give a clip's start to the second
_LONGEST_STUDY_S = 3600.0
_LONGEST_BASELINE_S = 600.0  # from the first frame to the injection
_DAY_S = 86_400
_GIVE_TIMES = "so the gaps between them are unknown. Give --times FILE with every frame's time, or one clip."


class Starts(NamedTuple):
    order: Sequence[int] = ()  # of the clips in time, if that is known
    moments: Sequence[datetime] = ()  # of their first frames, in that order, if those are known
    remark: str = ""


def starts_of(clips: Sequence[Clip]) -> Starts:
    if started := _distinct([clip.stamp.started for clip in clips]):
        return _in_order(started)
    stamps = _distinct([clip.stamp.content for clip in clips])
    if clips[0].frames.count == 1:
        return _in_order(stamps)
    if not stamps:
        return Starts(remark=f"The clips do not say when each began, {_GIVE_TIMES}")
    return _starts_by_content_time(clips, stamps)


def _distinct(moments: Sequence[datetime | None]) -> list[datetime]:
    known = [moment for moment in moments if moment]
    return known if len(set(known)) == len(moments) else []


def _in_order(moments: Sequence[datetime], remark: str = "") -> Starts:
    return Starts(sorted(range(len(moments)), key=moments.__getitem__), sorted(moments), remark)


def _starts_by_content_time(clips: Sequence[Clip], stamps: Sequence[datetime]) -> Starts:
    """ContentTime is a clip's start in the standard, and its end in Philips' and Toshiba's files."""
    remark = "The clips are placed by their ContentTime, taken as the {} of each."
    durations = [timedelta(seconds=0 if clip.times_s is None else clip.times_s[-1]) for clip in clips]
    if_ends = [stamp - duration for stamp, duration in zip(stamps, durations, strict=True)]
    could_be_starts = _follow_one_another(stamps, durations)
    could_be_ends = _follow_one_another(if_ends, durations)
    if clips[0].stamp.content_is_end or (could_be_ends and not could_be_starts):
        return _in_order(if_ends, remark.format("end") if len(clips) > 1 else "")
    if len(clips) == 1:
        return _in_order(stamps)
    if any(clip.times_s is None for clip in clips):
        is_decided = len({clip.frames.count for clip in clips}) == 1
    else:
        is_decided = not could_be_ends or (max(durations) - min(durations)).total_seconds() <= _CLOCK_STEP_S
    if is_decided:
        return _in_order(stamps, remark.format("start"))
    doubt = f"The clips differ in length and give only a ContentTime, which may be their start or end, {_GIVE_TIMES}"
    return Starts(_in_order(stamps).order, remark=doubt)


def _follow_one_another(starts: Sequence[datetime], durations: Sequence[timedelta]) -> bool:
    spans = sorted((start, start + duration) for start, duration in zip(starts, durations, strict=True))
    return all((end - start).total_seconds() <= _CLOCK_STEP_S for (_, end), (start, _) in pairwise(spans))


def from_injection(joined: Clip, clips: Sequence[Clip], start: datetime | None) -> Clip:
    """Time counts from ContrastBolusStartTime, where the header gives one."""
    injections = {clip.stamp.injected for clip in clips} - {None}
    if len(injections) > 1:
        raise InputError(
            f"{clips[0].name} and the clips given with it have {len(injections)} different ContrastBolusStartTimes. "
            "Give the clips of one injection."
        )
    injected = next(iter(injections), None)
    if injected is None:
        if not joined.delay_s:
            return joined
        note = f"The first frame is at {joined.delay_s:g} s, which is the header's FrameDelay."
        return replace(joined, warnings=(*joined.warnings, note))
    note = "The header's ContrastBolusStartTime cannot be placed against the frames, so time does not count from it."
    if start is not None:
        delay_s = (start - datetime.combine(start.date(), injected)).total_seconds()
        delay_s -= _DAY_S * round(delay_s / _DAY_S)  # it has no date, and midnight may lie between
        if -_LONGEST_BASELINE_S <= delay_s <= _LONGEST_STUDY_S:
            joined = replace(joined, delay_s=delay_s)
            note = f"Time counts from the header's ContrastBolusStartTime: the first frame is at {delay_s:g} s."
    return replace(joined, warnings=(*joined.warnings, note))


def one_clock(
    clips: Sequence[Clip], starts: Sequence[datetime], fps: float | None
) -> tuple[np.ndarray | None, list[int]]:
    """The frames' times from the first, and how many of each clip's first frames the clip before already holds."""
    own_times = [times_s for clip in clips if (times_s := _own_times_s(clip, fps)) is not None]
    if not starts or len(own_times) < len(clips):
        return None, [0] * len(clips)
    pieces = [own_times[0]]
    skipped = [0]
    for (previous, clip), own_s, start in zip(pairwise(clips), own_times[1:], starts[1:], strict=True):
        times_s = own_s + (start - starts[0]).total_seconds()
        if times_s[0] > _LONGEST_STUDY_S:
            raise InputError(f"{clip.name} began over an hour after {clips[0].name}. Give the clips of one injection.")
        shared = 0
        end_s = pieces[-1][-1]
        if len(times_s) > 1 and times_s[0] <= end_s + _CLOCK_STEP_S:
            times_s, shared = _continued(previous, clip, times_s, end_s)
        skipped.append(shared)
        if shared < len(times_s):
            pieces.append(times_s[shared:])
    return np.concatenate(pieces), skipped


def _own_times_s(clip: Clip, fps: float | None) -> np.ndarray | None:
    if clip.frames.count == 1:
        return np.zeros(1)
    return np.arange(clip.frames.count) / fps if fps else clip.times_s


def _continued(previous: Clip, clip: Clip, times_s: np.ndarray, end_s: float) -> tuple[np.ndarray, int]:
    """The times of a clip that begins about when the one before ends, or earlier; and how many frames they share."""
    if shared := _shared_frames(previous.frames, clip.frames, times_s - end_s):
        return times_s + (end_s - times_s[shared - 1]), shared
    if times_s[0] < end_s - _CLOCK_STEP_S:
        if not _begins_within(previous.frames, clip.frames):
            raise InputError(
                f"{clip.name} begins {end_s - times_s[0]:.1f} s before {previous.name} ends, yet shows other "
                "frames. Give one of them, or --times FILE with every frame's time."
            )
        return times_s, int(np.searchsorted(times_s, end_s + 1e-6))
    if times_s[0] <= end_s:  # only by the clock's rounding
        frame_time_s = times_s[1] - times_s[0]
        return times_s - times_s[0] + end_s + frame_time_s, 0
    return times_s, 0


def _shared_frames(earlier: Frames, later: Frames, after_end_s: np.ndarray) -> int:
    last = earlier[earlier.count - 1]
    near = sorted(np.flatnonzero(abs(after_end_s) <= _CLOCK_STEP_S).tolist(), key=lambda index: abs(after_end_s[index]))
    return next((i + 1 for i, frame in zip(near, later.stream(near), strict=True) if (frame == last).all()), 0)


def _begins_within(earlier: Frames, later: Frames) -> bool:
    first = later[0]
    return any((frame == first).all() for frame in earlier.stream(range(earlier.count)))
