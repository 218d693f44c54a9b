"""The one pass that decodes every frame: it follows the tissue and keeps the contrast pane for sampling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..core import Acquisition, Affine, Region, StoredSeries, Transform
from ..progress import Progress, silent
from ..reading.cine import Box
from ..settings import MotionSettings
from ..threads import in_threads
from . import rejection
from .kcf import CorrelationFilter
from .registration import Registration, Sighting

_GRID_PX, _MARGIN_PX, _MIN_SIDE_PX = 16, 20, 80
_FRAMES_PER_TASK = 60  # fixed, so that no result depends on the number of threads


@dataclass(frozen=True, eq=False)
class Motion:
    """One entry per frame."""

    acquisition: Acquisition
    region: Region  # whose tissue was followed
    settings: MotionSettings
    transforms: Sequence[Transform]
    similarity: np.ndarray  # the correlation with the reference frame once aligned; NaN without correction
    levels: np.ndarray  # the mean luminance of the contrast pane's box
    out_of_plane: np.ndarray
    flash: np.ndarray
    repeat: np.ndarray
    changes: np.ndarray  # how much the panes differ from the frame before
    contrast: StoredSeries  # as recorded, and 0 where there is no tissue

    def track(self, points: np.ndarray) -> np.ndarray:
        """Where the tissue at points of the reference frame lies: frames by points by axes."""
        return np.stack([transform.apply(points) for transform in self.transforms])

    def rotations_deg(self) -> np.ndarray:
        """Clockwise on the screen."""
        corners = self.track(np.array([[0.0, 0], [1, 0], [0, 1]]))
        (d, b), (c, a) = (corners[:, 1:] - corners[:, :1]).transpose(1, 2, 0)
        aspect = pixel_aspect(self.acquisition)
        return np.degrees(np.arctan2(c * aspect - b / aspect, a + d))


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
    """An ``earlier`` motion of the same cine lends what does not depend on the region."""
    count, kind = acquisition.count, str(settings.motion)
    box = Box(region.start[1], region.start[0], region.shape[1], region.shape[0])
    usable = [mask for mask in (acquisition.b_mode_valid, acquisition.valid) if mask is not None]
    masks = [mask.astype(np.uint8) * 255 for mask in usable]

    def stream(indices: Sequence[int]) -> Iterator[list[np.ndarray]]:
        for frame in acquisition.stream(indices):
            yield [image for image in (frame.b_mode, frame.contrast) if image is not None]

    reference = next(stream([acquisition.reference_frame]))
    tracker: Registration | CorrelationFilter | None = None
    if kind == "kcf":
        tracker = CorrelationFilter(reference, usable, box)
    elif kind != "none" and min(box.shape) >= 8:
        tracker = Registration(kind, reference, usable, box, pixel_aspect(acquisition))
    spool, changes = (
        (earlier.contrast, earlier.changes)
        if earlier
        else (StoredSeries(count, acquisition.grid.shape, np.uint8), np.zeros(count))
    )
    levels = np.zeros(count)

    def survey(start: int) -> list[Sighting]:
        sightings: list[Sighting] = []
        indices, before = range(max(start - 1, 0), min(start + _FRAMES_PER_TASK, count)), reference
        for index, panes in zip(indices, stream(indices), strict=True):
            if earlier is None:
                panes = [cv2.bitwise_and(*pair) for pair in zip(panes, masks, strict=True)]
                if index >= start:
                    spool[index] = panes[-1]
                    changes[index] = sum(cv2.norm(*pair, cv2.NORM_L1) for pair in zip(panes, before, strict=True))
                before = panes
            if index >= start:
                levels[index] = cv2.sumElems(cv2.bitwise_and(box.crop(panes[-1]), box.crop(masks[-1])))[0]
                if tracker:
                    sightings.append(tracker.sight(panes, sightings[-1] if sightings else None))
        return sightings

    tasks = in_threads(survey, range(0, count, _FRAMES_PER_TASK), None, progress, "Following the tissue")
    levels /= max(box.crop(usable[-1]).sum(), 1)
    times_s, sightings = acquisition.times_s, [sighting for task in tasks for sighting in task]
    flash = rejection.flashes(levels, times_s)
    matrices, similarity, astray = np.tile(np.eye(2, 3), (count, 1, 1)), np.full(count, np.nan), np.zeros(count, bool)
    if tracker:
        matrices, similarity = tracker.conclude(sightings, times_s), np.array([each.similarity for each in sightings])
        matrices[acquisition.reference_frame] = np.eye(2, 3)
        astray = rejection.out_of_plane(similarity, times_s, flash, tracker.has_b_mode) & ~flash
    transforms = [Affine(np.vstack([matrix[::-1][:, [1, 0, 2]], [0, 0, 1]])) for matrix in matrices]
    return Motion(
        acquisition,
        region,
        settings,
        transforms,
        similarity,
        levels,
        astray,
        flash,
        rejection.repeats(changes, levels),
        changes,
        spool,
    )


def pixel_aspect(acquisition: Acquisition) -> float:
    row_mm, column_mm = acquisition.grid.steps
    return row_mm / column_mm
