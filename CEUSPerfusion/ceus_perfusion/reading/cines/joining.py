"""Several clips of one acquisition on one clock, with the gaps between them kept."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...settings import Settings
from ..cine import Frames
from ..limits import check_size
from .frames import Clip

if TYPE_CHECKING:
    from pydicom import Dataset

_CLOCK_STEP_S = 1.0  # headers often give a clip's start to the second
_LONGEST_STUDY_S = 3600.0


class JoinedFrames(Frames):
    def __init__(self, parts: Sequence[Frames], skipped: Sequence[int]) -> None:
        self._parts = parts
        self._places = [(part, index) for part, first in zip(parts, skipped, strict=True)
                        for index in range(first, part.count)]  # fmt: skip
        self.count, self.shape = len(self._places), parts[0].shape

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        for part, places in groupby((self._places[index] for index in indices), key=lambda place: place[0]):
            yield from part.stream(index for _, index in places)

    def colour(self, index: int) -> np.ndarray:
        part, index = self._places[index]
        return part.colour(index)

    def digest(self) -> str:
        return hashlib.sha256("".join(part.digest() for part in self._parts).encode()).hexdigest()

    def header(self) -> "Dataset | None":
        return self._parts[0].header()

    def palette(self) -> np.ndarray | None:
        return self._parts[0].palette()


def join_clips(clips: Sequence[Clip], settings: Settings) -> Clip:
    """With no cine among them, single images are the frames of one."""
    clips, notes = _without_extras(clips)
    if len(clips) == 1:
        return replace(clips[0], warnings=(*clips[0].warnings, *notes))
    are_cines = clips[0].frames.count > 1
    if not _are_dated(clips) and _are_dated(by_content := [replace(clip, started=clip.stored) for clip in clips]):
        clips = by_content
        notes += ["The clips are placed by their ContentTime, which may be when each was saved."] * are_cines
    is_dated = _are_dated(clips)
    if is_dated or not are_cines:
        clips = sorted(clips, key=lambda clip: ((is_dated and clip.started) or datetime.min, clip.number))
    for clip in clips[1:]:
        _check_same_view(clips[0], clip)
    check_size(clips[0].name, sum(clip.frames.count for clip in clips), clips[0].frames.shape)
    times_s, skipped = None, [0] * len(clips)
    if is_dated and not settings.times and (are_cines or not settings.fps):
        times_s, skipped = _one_clock(clips, settings.fps)
    elif are_cines and settings.fps:
        raise InputError(
            f"{clips[0].name} and {clips[1].name} do not say when each clip began, so the gaps between them are "
            "unknown. Give --times FILE with every frame's time, or one clip."
        )
    elif are_cines and not settings.times:
        notes.append("The clips do not say when each began, so their times must come from --times FILE.")
    notes += ["Frames that two clips share are used once."] * any(skipped)
    return replace(
        clips[0],
        frames=JoinedFrames([clip.frames for clip in clips], skipped),
        times_s=times_s,
        times_source=f"{'--fps' if settings.fps else clips[0].times_source or 'the headers'}, and each clip's start",
        warnings=tuple(dict.fromkeys([note for clip in clips for note in clip.warnings] + notes)),
    )


def _without_extras(clips: Sequence[Clip]) -> tuple[Sequence[Clip], list[str]]:
    cines, notes = [clip for clip in clips if clip.frames.count > 1], []
    if cines and len(cines) < len(clips):
        notes.append(f"Still images among the clips were left out: {len(clips) - len(cines)}.")
    if len(cines) > 1:
        given, cines = len(cines), list({_fingerprint(clip): clip for clip in cines}.values())
        notes += ["A clip that was given twice is used once."] * (len(cines) < given)
    return cines or clips, notes


def _are_dated(clips: Sequence[Clip]) -> bool:
    return len({clip.started for clip in clips} - {None}) == len(clips)


def _fingerprint(clip: Clip) -> tuple[object, ...]:
    frames = clip.frames
    some = frames.stream([0, frames.count // 2, frames.count - 1])
    return clip.started, frames.count, *(hashlib.sha256(frame.tobytes()).digest() for frame in some)


def _check_same_view(first: Clip, clip: Clip) -> None:
    def scales(each: Clip) -> list[float]:
        spacings = [region.spacing_mm for region in each.regions] or [each.spacing_mm]
        return [side for spacing in spacings for side in spacing or (0, 0)]

    if clip.patient != first.patient:
        difference = "is of another patient than"
    elif clip.frames.shape != first.frames.shape:
        difference = "has another frame size than"
    elif [region.bounds for region in clip.regions] != [region.bounds for region in first.regions]:
        difference = "has another layout or zoom than"
    elif not np.allclose(scales(clip), scales(first), rtol=1e-3, atol=0):
        difference = "has another zoom (pixel size) than"
    else:
        return
    raise InputError(f"{clip.name} {difference} {first.name}. Give only the clips of one acquisition.")


def _one_clock(clips: Sequence[Clip], fps: float | None) -> tuple[np.ndarray | None, list[int]]:
    """The frames' times, and how many of each clip's first frames the clip before already holds."""
    pieces, skipped = list[np.ndarray](), []
    for previous, clip in zip([clips[0], *clips], clips, strict=False):
        own_s = np.arange(clip.frames.count) / (fps or 1) if fps or clip.frames.count == 1 else clip.times_s
        if own_s is None or clip.started is None or clips[0].started is None:
            return None, [0] * len(clips)
        times_s, shared = own_s + (clip.started - clips[0].started).total_seconds(), 0
        if times_s[0] > _LONGEST_STUDY_S:
            raise InputError(f"{clip.name} began over an hour after {clips[0].name}. Give the clips of one injection.")
        if pieces and len(own_s) > 1 and times_s[0] <= (end_s := pieces[-1][-1]) + _CLOCK_STEP_S:
            shared = _shared_frames(previous.frames, clip.frames, times_s - end_s)
            if shared:
                times_s += end_s - times_s[shared - 1]
            elif times_s[0] < end_s - _CLOCK_STEP_S:
                shared = int(np.searchsorted(times_s, end_s + 1e-6))
                if not _lies_within(previous.frames, clip.frames):
                    raise InputError(
                        f"{clip.name} begins {end_s - times_s[0]:.1f} s before {previous.name} ends, yet shows other "
                        "frames. Give one of them, or --times FILE with every frame's time."
                    )
            elif times_s[0] <= end_s:
                times_s += end_s + own_s[1] - times_s[0]
        skipped.append(shared)
        pieces += [times_s[shared:]] * (shared < len(times_s))
    return np.concatenate(pieces), skipped


def _shared_frames(earlier: Frames, later: Frames, after_end_s: np.ndarray) -> int:
    last = next(earlier.stream([earlier.count - 1]))
    near = sorted(np.flatnonzero(abs(after_end_s) <= _CLOCK_STEP_S).tolist(), key=lambda index: abs(after_end_s[index]))
    return next((i + 1 for i, frame in zip(near, later.stream(near), strict=True) if (frame == last).all()), 0)


def _lies_within(earlier: Frames, later: Frames) -> bool:
    first = next(later.stream([0]))
    return any((frame == first).all() for frame in earlier.stream(range(earlier.count)))
