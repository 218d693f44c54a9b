"""Several clips of one acquisition as one, with the gaps between them kept."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...settings import ReadSettings
from ..cine import Frames
from ..limits import check_size, not_a_plane
from .clock import from_injection, one_clock, starts_of
from .frames import Clip

if TYPE_CHECKING:
    from pydicom import Dataset

_OTHER_MODE = 4  # times the mechanical index: about 0.1 for contrast, and 1 for B-mode


class JoinedFrames(Frames):
    def __init__(self, parts: Sequence[Frames], skipped: Sequence[int]) -> None:
        self._parts = parts
        self._places = [
            (part, index) for part, first in zip(parts, skipped, strict=True) for index in range(first, part.count)
        ]
        self.count = len(self._places)
        self.shape = parts[0].shape
        for part in parts:
            part.share_levels(parts)
        self.warnings = tuple(dict.fromkeys(warning for part in parts for warning in part.warnings))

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


def join_clips(clips: Sequence[Clip], settings: ReadSettings) -> Clip:
    """With no cine among them, single images are the frames of one."""
    clips, notes = _without_extras(clips)
    are_cines = clips[0].frames.count > 1
    if not are_cines:
        _check_one_series(clips)
        clips = sorted(clips, key=lambda clip: clip.stamp.number)
    starts = starts_of(clips)
    moments: Sequence[datetime] = starts.moments
    if starts.order:
        clips = [clips[place] for place in starts.order]
    joined = clips[0]
    if len(clips) > 1:
        for clip in clips[1:]:
            _check_same_view(clips[0], clip)
        if are_cines and not moments and settings.fps:
            raise InputError(f"{clips[0].name} and {clips[1].name}: {starts.remark}")
        if are_cines and len({clip.stamp.study for clip in clips}) > 1:
            notes.append("The clips belong to different DICOM studies, and were joined as one injection's.")
        if starts.remark and not settings.times:
            notes.append(starts.remark)
        is_timed_by_user = settings.times or (settings.fps and not are_cines)
        joined = _joined(clips, () if is_timed_by_user else moments, settings.fps)
        if not moments:
            joined = replace(joined, why_untimed=starts.remark)
    if not settings.times and joined.frames.count > 1:
        joined = from_injection(joined, clips, moments[0] if moments else None)
    return replace(joined, warnings=(*joined.warnings, *notes))


def _joined(clips: Sequence[Clip], starts: Sequence[datetime], fps: float | None) -> Clip:
    first = clips[0]
    check_size(first.name, sum(clip.frames.count for clip in clips), first.frames.shape)
    times_s, skipped = one_clock(clips, starts, fps)
    warnings = [warning for clip in clips for warning in clip.warnings]
    if any(skipped):
        warnings.append("Frames that two clips share are used once.")
    rate_source = "--fps" if fps else first.times_source or "the headers"
    return replace(
        first,
        frames=JoinedFrames([clip.frames for clip in clips], skipped),
        times_s=times_s,
        times_source=f"{rate_source}, and each clip's start",
        frame_numbers=None if first.frames.count > 1 else np.array([clip.stamp.number for clip in clips]),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _without_extras(clips: Sequence[Clip]) -> tuple[Sequence[Clip], list[str]]:
    notes = []
    cines = [clip for clip in clips if clip.frames.count > 1]
    if cines and len(cines) < len(clips):
        notes.append(f"Still images among the clips were left out: {len(clips) - len(cines)}.")
    kept = cines or clips
    if len(kept) > 1:
        distinct = list({_fingerprint(clip): clip for clip in kept}.values())
        if len(distinct) < len(kept):
            notes.append("A clip that was given twice is used once.")
        kept = distinct
    return kept, notes


def _fingerprint(clip: Clip) -> tuple[object, ...]:
    frames = clip.frames
    stamp = clip.stamp
    if frames.count == 1 and (stamp.number or not stamp.instance):
        # Two frames may well be alike, as before the contrast arrives.
        return (stamp,) if stamp.instance else (clip.name,)
    some = frames.stream(sorted({0, frames.count // 2, frames.count - 1}))
    moment = stamp.started if frames.count > 1 else stamp
    return moment, frames.count, *(hashlib.sha256(frame.tobytes()).digest() for frame in some)


def _check_one_series(images: Sequence[Clip]) -> None:
    series = list(dict.fromkeys(image.stamp.series for image in images))
    is_anonymised = len(series) == len(images) > 2  # some anonymisers give each file a series of its own
    if len(series) > 1 and not is_anonymised:
        other = next(image for image in images if image.stamp.series == series[1])
        raise InputError(
            f"{images[0].name} and {other.name} are of different series (SeriesInstanceUID {series[0]} and "
            f"{series[1]}), of which there are {len(series)}. Keep one series' frames in a folder of their own."
        )
    slices = len({image.stamp.position for image in images})
    if slices > 1:
        raise not_a_plane(f"The series of {images[0].name}", slices, len(images) // slices)


def _are_of_two_modes(first: Clip, clip: Clip) -> bool:
    """Of single frames, some may be a flash's."""
    low, high = sorted(each.stamp.mechanical_index for each in (first, clip))
    return first.frames.count > 1 and 0 < _OTHER_MODE * low < high


def _check_same_view(first: Clip, clip: Clip) -> None:
    def scales(each: Clip) -> list[float]:
        spacings = [region.spacing_mm for region in each.regions] or [each.spacing_mm]
        return [side for spacing in spacings for side in spacing or (0, 0)]

    if clip.stamp.patient != first.stamp.patient:
        difference = "is of another patient than"
    elif clip.frames.shape != first.frames.shape:
        difference = "has another frame size than"
    elif clip.grid and first.grid and not clip.grid.is_like(first.grid):
        difference = "has other voxels, or lies elsewhere, than"
    elif [region.bounds for region in clip.regions] != [region.bounds for region in first.regions]:
        difference = "has another layout or zoom than"
    elif not np.allclose(scales(clip), scales(first), rtol=1e-3, atol=0):
        difference = "has another zoom (pixel size) than"
    elif _are_of_two_modes(first, clip):
        difference = "has a far different mechanical index, as B-mode has beside contrast, than"
    else:
        return
    raise InputError(f"{clip.name} {difference} {first.name}. Give only the clips of one acquisition.")
