"""From frames to a cine: one sample of frames gives the scanned area, the panes and the reference frame."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...progress import Progress, silent
from ...settings import DEFAULTS, ReadSettings, Settings
from ..cine import Cine, Frames, Pane, Spacing
from ..levels import holds_ybr
from ..screen.analysis import analyse_screen
from ..screen.panes import Layout, find_panes
from ..screen.scanned import find_overlay, find_scanned
from .frames import ArrayFrames, Clip, spacing_of
from .reference import brightest, brightest_but_flashes, contrast_pixels

_SAMPLE_FRAMES = 32
_SAMPLE_BYTES = 2**28
_SQUARE_WITHIN = 0.005  # files round a pixel's two sides apart


def cine_from_array(
    frames: ArrayLike, times_s: ArrayLike | None = None, spacing_mm: float | Spacing | None = None, **settings: Any
) -> Cine:
    """Make a cine of frames that are in memory. Its panes and reference frame are found as a file's are.

    Parameters
    ----------
    frames : array_like
        Displayed levels, 0 to 255, of shape (frames, rows, columns) or (frames, rows, columns, 3) for RGB. Floats from
        0 to 1 and 16-bit levels are scaled. The array is not copied.
    times_s : array_like, optional
        Each frame's time in seconds. For an even rate, give ``fps`` instead.
    spacing_mm : float or (float, float), optional
        A pixel's side, or its height and width.
    **settings
        ``fps``, ``contrast_pane`` and ``reference_frame``, as for `read_cine`.

    Returns
    -------
    Cine

    Examples
    --------
    >>> cine = cine_from_array(np.zeros((20, 64, 96), np.uint8), np.arange(20) / 10, spacing_mm=0.2)
    >>> cine.contrast.shape
    (64, 96)
    """
    arrays = [np.asarray(frame) for frame in frames] if isinstance(frames, Sequence) else np.asarray(frames)
    if isinstance(arrays, np.ndarray) and arrays.ndim == 3 and arrays.shape[2] in (3, 4):
        raise InputError(f"The array has shape {arrays.shape}, as one colour picture has. Put the frames' axis first.")
    if spacing_mm is not None:
        settings = {"spacing": spacing_mm} | settings
    return describe_cine(
        ArrayFrames(arrays, "The array"), DEFAULTS.updated(**settings), times_s=times_s, name="The array"
    )


def describe_cine(
    frames: Frames,
    settings: Settings = DEFAULTS,
    progress: Progress = silent,
    *,
    times_s: ArrayLike | None = None,
    spacing_mm: Spacing | None = None,
    name: str = "The cine",
) -> Cine:
    """Treat frames from elsewhere, such as a Slicer sequence, as ``read_cine`` treats a file's."""
    known_s = None if times_s is None else np.asarray(times_s, float)
    clip = Clip(frames, name, known_s, "the series", spacing_mm=spacing_of(spacing_mm or ()))
    return describe_clip(clip, settings, progress)


def describe_clip(clip: Clip, settings: Settings, progress: Progress) -> Cine:
    frames = clip.frames
    if settings.reference_frame is not None and settings.reference_frame >= frames.count:
        raise InputError(
            f"{clip.name} has frames 0 to {frames.count - 1}, and no frame {settings.reference_frame}. "
            "Give another --reference-frame."
        )
    sources: dict[str, str] = {}
    times_s, sources["times"], times_warnings = _times(clip, settings)
    if times_s is None and clip.why_untimed:
        sources["no_times"] = clip.why_untimed
    indices = _evenly_spaced(frames, times_s)
    sample = []
    for frame in frames.stream(indices):
        sample.append(frame)
        progress("Reading", 0.8 * len(sample) / len(indices))
    colours = frames.colour(indices[len(indices) // 2])

    screen = analyse_screen(sample, clip.regions)
    layout = Layout(clip.name, clip.regions, clip.spacing_mm, colours)
    panes, sources["panes"], pane_warnings = find_panes(screen, layout, settings.contrast_pane)
    scanned = find_scanned(screen, panes)
    panes, sources["spacing"], spacing_warnings = _with_spacing(panes, clip, settings.spacing)

    shown = contrast_pixels(panes, scanned)
    if settings.reference_frame is not None:
        reference = settings.reference_frame
        sources["reference_frame"] = "--reference-frame"
    elif settings.as_published:
        reference = brightest(frames, shown, progress)
        sources["reference_frame"] = "the brightest of all frames"
    else:
        reference = brightest_but_flashes(frames, indices, sample, shown)
        sources["reference_frame"] = f"the brightest of {len(indices)} evenly spaced frames, flashes aside"

    warnings = [*clip.warnings, *frames.warnings, *pane_warnings, *spacing_warnings, *times_warnings]
    if holds_ybr(colours, is_labelled_ybr=False):
        warnings.append(
            "The picture's black is blue-green, as when YCbCr is saved as RGB. Its levels are then wrong: "
            "read the DICOM file that it was made from."
        )
    overlay = find_overlay(screen, scanned)
    progress("Reading", 1.0)
    read_with = settings.of(ReadSettings)
    return Cine(frames, times_s, panes, reference, scanned, overlay, sources, tuple(warnings), clip.name, read_with)


def _times(clip: Clip, settings: Settings) -> tuple[np.ndarray | None, str, tuple[str, ...]]:
    """The frames' times, where they came from, and any warning."""
    count = clip.frames.count
    if settings.times:
        from ..tables.times import read_timed_table

        table = read_timed_table(settings.times)
        return _checked(table.times_s, count, settings.times), "--times", tuple(table.warnings)
    has_given_rate = clip.times_source.startswith("--fps")  # joined clips, which keep their gaps
    if clip.times_s is not None and (has_given_rate or not settings.fps):
        warnings = () if has_given_rate else clip.times_warnings
        return _checked(clip.times_s, count, clip.name) + clip.delay_s, clip.times_source, warnings
    if not settings.fps:
        return None, "unknown", clip.times_warnings
    ticks, warnings = _ticks(clip.frame_numbers, count)
    return ticks / settings.fps + clip.delay_s, "--fps", warnings


def _ticks(numbers: np.ndarray | None, count: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each frame's place at an even rate, in which frames that the numbering skips leave their gap."""
    steps = np.diff([] if numbers is None else numbers)
    if not steps.size or steps.min() <= 0 or steps.min() == steps.max():
        return np.arange(count), ()
    if (steps % steps.min()).any():
        return np.arange(count), ("The frames' numbers are unevenly spaced. If frames are missing, give --times FILE.",)
    ticks = np.r_[0, np.cumsum(steps / steps.min())]
    warning = (
        f"The frames' numbers skip {ticks[-1] + 1 - count:.0f} frames, whose time is kept as gaps. "
        "If none are missing, number the frames evenly or give --times FILE."
    )
    return ticks, (warning,)


def _checked(times_s: np.ndarray, count: int, name: object) -> np.ndarray:
    if times_s.shape != (count,):
        raise InputError(f"{name} gives {times_s.size} times for {count} frames. Give one time for each frame.")
    stands_still = count > 1 and times_s[0] == times_s[-1]
    if not np.isfinite(times_s).all() or (np.diff(times_s) < 0).any() or stands_still:
        raise InputError(f"{name}: the frames' times do not rise. Give --fps N, or --times FILE with rising times.")
    return times_s


def _with_spacing(
    panes: tuple[Pane, ...], clip: Clip, given: float | tuple[float, ...] | None
) -> tuple[tuple[Pane, ...], str, tuple[str, ...]]:
    """The panes with their pixel size, where that came from, and any warning."""
    stated = next((pane.spacing_mm for pane in panes if pane.spacing_mm), None)
    aspect = stated[1] / stated[0] if stated else clip.pixel_aspect
    is_square = math.isclose(aspect, 1, rel_tol=_SQUARE_WITHIN)
    not_square = f"The file's pixels are not square: they are {aspect:.3g} times as wide as high."
    if given is None:
        if stated:
            return panes, "the header", ()
        return panes, "unknown", () if is_square else (f"{not_square} Shapes are distorted until --spacing is given.",)
    warnings: tuple[str, ...] = ()
    if isinstance(given, tuple):
        if len(given) != 2:
            raise InputError(f"{clip.name} is 2D, and --spacing has {len(given)} numbers. Give HEIGHT,WIDTH in mm.")
        spacing_mm = given[0], given[1]
    elif is_square:
        spacing_mm = given, given
    else:
        spacing_mm = given, given * aspect
        warnings = (f"{not_square} --spacing is taken as their height; --spacing HEIGHT,WIDTH sets both.",)
    return tuple(replace(pane, spacing_mm=spacing_mm) for pane in panes), "--spacing", warnings


def _evenly_spaced(frames: Frames, times_s: np.ndarray | None) -> list[int]:
    wanted = min(_SAMPLE_FRAMES, _SAMPLE_BYTES // (frames.shape[0] * frames.shape[1]))
    if frames.count <= wanted:
        return list(range(frames.count))
    clock = np.arange(frames.count) if times_s is None else times_s
    places = np.interp(np.linspace(clock[0], clock[-1], wanted), clock, np.arange(frames.count))
    return sorted({int(place + 0.5001) for place in places})  # a tie must not hang on the rate's rounding
