"""A hundred frames of a cine, aligned: enough to outline a lesion, and quick however long the cine is."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..core import Region
from ..lesion.enhancement import AlignedFrames
from ..progress import Progress
from ..reading import ArrayFrames
from ..settings import Settings
from .analysis import Analysis

_MOST_FRAMES = 100
_FEWEST_FRAMES = 3
_NEAR_S = 8.0  # this far from the reference frame, which is near the peak, frames are taken half as densely

# Each cine's last choice of frames and their analysis, so that redrawing a scribble reads and follows nothing again.
_thinned: WeakKeyDictionary[Analysis, tuple[list[int], Analysis]] = WeakKeyDictionary()


def sparse_frames(
    analysis: Analysis, drawn: np.ndarray, settings: Settings, progress: Progress
) -> AlignedFrames | None:
    """The contrast pane's luminance, following the tissue around what is drawn. None if there are too few frames."""
    cine = analysis.cine
    if cine.is_still or cine.times_s is None:
        return None
    chosen = _choose(cine.times_s, cine.reference_frame, settings)
    if len(chosen) < _FEWEST_FRAMES:
        return None
    if analysis not in _thinned or _thinned[analysis][0] != chosen:
        frames = ArrayFrames(list(cine.frames.stream(chosen)))
        reference = chosen.index(cine.reference_frame)
        few = replace(cine, frames=frames, times_s=cine.times_s[chosen], reference_frame=reference)
        _thinned[analysis] = chosen, Analysis(few)
    _, thinned = _thinned[analysis]

    # One lesion moves nearly as a whole, and rigid motion is the quicker to find.
    motion = "rigid" if settings.motion in (None, "auto") else settings.motion
    # The other settings are left out, since they name frames by their numbers in the whole cine.
    aligned = thinned.aligned([drawn], Settings(motion=motion).for_lesion(), progress)
    used = np.flatnonzero(aligned.used)
    pane = Region.whole(drawn.shape)
    not_tissue = np.where(analysis.usable, np.float32(0), np.float32(np.nan))

    def picture(index: int) -> np.ndarray:
        frame = int(used[index])
        levels = aligned.contrast(frame) + not_tissue  # shadows stay: cut out, they would leave a false, sharp edge
        return aligned.motion.transforms[frame].resample(levels, pane, np.nan)

    return AlignedFrames(aligned.times_s[used], picture)


def _choose(times_s: np.ndarray, reference: int, settings: Settings) -> list[int]:
    frames = np.flatnonzero(settings.within_span(times_s))
    frames = np.setdiff1d(frames, settings.exclude)
    if len(frames) > _MOST_FRAMES:
        density = 1 / (np.abs(times_s[frames] - times_s[reference]) + _NEAR_S)
        cumulative = np.cumsum(density)
        frames = frames[np.searchsorted(cumulative, np.linspace(cumulative[0], cumulative[-1], _MOST_FRAMES))]
    return sorted({*frames.tolist(), reference})
