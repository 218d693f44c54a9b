"""Follows a region's tissue through a cine, and judges every frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core import Acquisition, Region, StoredSeries, Transform
from ..progress import Progress, silent
from ..settings import MotionSettings
from . import rejection
from .corrections import check_corrections, corrected
from .quality import FrameQuality, judge_frames
from .shadows import Shadows, find_shadows
from .survey import Survey, survey_of
from .tracking import Tracking, track
from .transforms import apply_each, inverse
from .volumes import track_volume

_GRID_PX = 16
_MARGIN_PX = 20
_MIN_SIDE_PX = 80


@dataclass(frozen=True, eq=False)
class Motion:
    survey: Survey
    shadows: Shadows
    region: Region  # whose tissue was followed most closely
    settings: MotionSettings
    tracking: Tracking
    quality: FrameQuality
    levels: np.ndarray  # the region's mean contrast level in each frame, as recorded
    transforms: Sequence[Transform]  # one for each frame, with the corrections by hand

    @property
    def acquisition(self) -> Acquisition:
        return self.survey.acquisition

    @property
    def contrast(self) -> StoredSeries:
        """As recorded, and 0 where there is no tissue."""
        return self.survey.panes[-1]

    @property
    def similarity(self) -> np.ndarray:
        return self.tracking.similarity

    @property
    def flash(self) -> np.ndarray:
        return self.quality.flash

    def track(self, points: np.ndarray) -> np.ndarray:
        """Where the tissue at points of the reference frame lies: frames by points by axes."""
        return apply_each(self.transforms, points)

    def mask_on_frame(self, mask: np.ndarray, frame: int) -> np.ndarray:
        """A mask of the reference frame, carried along with its tissue."""
        return _resampled_mask(mask, inverse(self.transforms[frame]))

    def mask_on_reference(self, mask: np.ndarray, frame: int) -> np.ndarray:
        """A mask that was drawn on any frame, carried back to the reference frame."""
        return _resampled_mask(mask, self.transforms[frame])


def _resampled_mask(mask: np.ndarray, transform: Transform) -> np.ndarray:
    return transform.resample(mask.astype(np.float32), Region.whole(mask.shape)) > 0.5


def region_around(masks: Sequence[np.ndarray]) -> Region:
    """Padded, and snapped to a grid so that most edits of a mask leave it as it is."""
    tight = Region.bounding(np.logical_or.reduce(masks))
    margin = np.maximum(_MARGIN_PX, (_MIN_SIDE_PX - np.array(tight.shape)) / 2)
    corners = np.array([tight.start - margin, tight.stop + margin])
    start, stop = np.rint(corners / _GRID_PX) * _GRID_PX
    return Region.between(start, stop, masks[0].shape)


def follow(
    acquisition: Acquisition,
    region: Region,
    settings: MotionSettings,
    progress: Progress = silent,
    earlier: Motion | None = None,
) -> Motion:
    """An ``earlier`` motion of the same cine lends all that is still true of it."""
    corrections = settings.hand_corrections()
    check_corrections(corrections, acquisition)
    if earlier and earlier.region == region and replace(earlier.settings, corrections=settings.corrections) == settings:
        transforms = corrected(earlier.tracking.transforms, corrections, acquisition)
        return replace(earlier, settings=settings, transforms=transforms)

    survey = earlier.survey if earlier else survey_of(acquisition, progress)
    if settings.as_published:
        shadows = Shadows.none(survey)
    elif earlier and not earlier.settings.as_published:
        shadows = earlier.shadows
    else:
        shadows = find_shadows(survey)
    # A shadow that comes and goes would make the levels jump, like a flash.
    levels = survey.levels(region, None if shadows.is_empty else shadows.enlarged(shadows.ever))
    flash = rejection.flashes(levels, acquisition.times_s)
    repeat = rejection.repeats(survey.changes, levels)
    follow_tissue = track_volume if acquisition.grid.ndim == 3 else track
    tracking = follow_tissue(survey, shadows, region, settings.motion or "auto", ~(flash | repeat), progress)
    quality = judge_frames(tracking, survey, shadows, flash, repeat)
    transforms = corrected(tracking.transforms, corrections, acquisition)
    return Motion(survey, shadows, region, settings, tracking, quality, levels, transforms)
