"""From frames to a cine: one sample of frames gives the scanned area, the panes and the reference frame."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...core.runs import runs
from ...errors import InputError
from ...progress import Progress, silent
from ...settings import DEFAULTS, Settings
from ..cine import Cine, Frames, Pane, Spacing
from ..screen.analysis import look_at
from ..screen.panes import find_panes
from ..screen.scanned import find_overlay, find_scanned
from .frames import Clip

_SAMPLE_FRAMES = 32
_SAMPLE_BYTES = 2**28


def describe_cine(
    frames: Frames,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    *,
    times_s: Sequence[float] | np.ndarray | None = None,
    spacing_mm: Spacing | None = None,
    name: str = "The cine",
) -> Cine:
    """Treat frames from elsewhere, such as a Slicer sequence, as ``read_cine`` treats a file's."""
    known_s = None if times_s is None else np.asarray(times_s, float)
    return describe_clip(Clip(frames, name, known_s, "the series", spacing_mm=spacing_mm), settings, progress)


def describe_clip(clip: Clip, settings: Settings, progress: Progress) -> Cine:
    frames, sources = clip.frames, {}
    if settings.reference_frame is not None and settings.reference_frame >= frames.count:
        raise InputError(
            f"{clip.name} has frames 0 to {frames.count - 1}, and no frame {settings.reference_frame}. "
            "Give another --reference-frame."
        )
    times_s, sources["times"] = _times(clip, settings)
    indices = _evenly_spaced(frames, times_s)
    sample = []
    for frame in frames.stream(indices):
        sample.append(frame)
        progress("Reading", 0.8 * len(sample) / len(indices))
    screen = look_at(sample, clip.regions)
    panes, sources["panes"], notes = find_panes(screen, clip, settings.contrast_pane, indices[len(indices) // 2])
    scanned = find_scanned(screen, panes)
    if settings.spacing:
        panes = tuple(replace(pane, spacing_mm=(settings.spacing, settings.spacing)) for pane in panes)
    is_scaled = any(pane.spacing_mm for pane in panes)
    sources["spacing"] = "--spacing" if settings.spacing else "the header" if is_scaled else "unknown"
    reference, sources["reference_frame"] = settings.reference_frame, "--reference-frame"
    if reference is None:
        shown = _contrast_pixels(panes, scanned)
        if settings.as_published:
            reference, sources["reference_frame"] = _brightest(frames, shown, progress), "the brightest of all frames"
        else:
            levels = np.array([cv2.mean(frame, shown)[0] for frame in sample])
            reference = _brightest_but_flashes(frames, indices, levels, shown)
            sources["reference_frame"] = f"the brightest of {len(indices)} evenly spaced frames, flashes aside"
    notes += clip.times_warnings * (not sources["times"].startswith("--"))
    progress("Reading", 1.0)
    overlay = find_overlay(screen, scanned)
    return Cine(frames, times_s, panes, reference, scanned, overlay, sources, clip.warnings + notes, clip.name)


def _times(clip: Clip, settings: Settings) -> tuple[np.ndarray | None, str]:
    count, times_s, source, name = clip.frames.count, clip.times_s, clip.times_source, clip.name
    if settings.fps:
        return np.arange(count) / settings.fps, "--fps"
    if settings.times:
        from ..tables.curves import read_times

        times_s, source, name = read_times(settings.times), "--times", str(settings.times)
    if times_s is None:
        return None, "unknown"
    if times_s.shape != (count,):
        raise InputError(f"{name} gives {times_s.size} times for {count} frames. Give one time for each frame.")
    if not np.isfinite(times_s).all() or (np.diff(times_s) < 0).any() or (count > 1 and times_s[0] == times_s[-1]):
        raise InputError(f"{name}: the frames' times do not rise. Give --fps N, or --times FILE with rising times.")
    return times_s, source


def _evenly_spaced(frames: Frames, times_s: np.ndarray | None) -> list[int]:
    wanted = min(_SAMPLE_FRAMES, _SAMPLE_BYTES // (frames.shape[0] * frames.shape[1]))
    if frames.count <= wanted:
        return list(range(frames.count))
    clock = np.arange(frames.count) if times_s is None else times_s
    places = np.interp(np.linspace(clock[0], clock[-1], wanted), clock, np.arange(frames.count))
    return sorted({int(place + 0.5001) for place in places})  # a tie must not hang on the rate's rounding


def _contrast_pixels(panes: Sequence[Pane], scanned: np.ndarray) -> np.ndarray:
    shown = np.zeros(scanned.shape, np.uint8)
    for pane in [pane for pane in panes if pane.role == "contrast"] or panes:
        pane.crop(shown)[:] = pane.crop(scanned)
    return shown


def _brightest(frames: Frames, shown: np.ndarray, progress: Progress) -> int:
    levels = []
    for frame in frames.stream(range(frames.count)):
        levels.append(cv2.mean(frame, shown)[0])
        progress("Reading", 0.8 + 0.2 * len(levels) / frames.count)
    return int(np.argmax(levels))


def _brightest_but_flashes(frames: Frames, indices: list[int], levels: np.ndarray, shown: np.ndarray) -> int:
    """A flash starts at once and leaves no more than was there before. No time is used, so --fps moves nothing."""

    def level_at(index: int) -> float:
        return cv2.mean(next(frames.stream([index])), shown)[0]

    def is_flash(place: int) -> bool:
        level = levels[place]
        start, end = next(run for run in runs(levels >= 0.9 * level) if run[0] <= place < run[1])
        if end - start > len(levels) / 4 or len(levels) < 8:
            return False
        if start == 0:
            return bool(levels[end] < 0.5 * level)
        before = levels[start - 1]
        if levels[end : end + 2].min(initial=level) > before + 0.25 * (level - before) and end < len(levels):
            return False
        if end + 1 < len(levels) and levels[end] > max(0.6 * level, 1.1 * before):
            return False  # fades as a short bolus does
        span = range(indices[start - 1], indices[start])
        edge = span[0] + bisect_left(span, (level + before) / 2, 1, key=level_at)
        return level_at(min(edge + 1, indices[start])) - level_at(edge - 1) > max((level - before) / 2, 0.15 * level)

    return indices[next((place for place in np.argsort(-levels, kind="stable") if not is_flash(place)), 0)]
