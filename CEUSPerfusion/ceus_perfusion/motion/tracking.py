"""Chooses how the tissue is followed, and gives every frame its transform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core import Affine, Region, Transform
from ..progress import Progress
from ..threads import in_threads
from .kcf import CorrelationFilter
from .registration import FrameRegistration, Registration
from .survey import Survey, stretches

_SMALLEST_SIDE_PX = 8
_SWAP_X_AND_Y = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Tracking:
    method: str  # what was in fact done: never "auto"
    transforms: Sequence[Transform]
    similarity: np.ndarray  # each frame's correlation with the tissue's look, once aligned; NaN without correction
    by_b_mode: bool  # whether that is the B-mode pane's


def track(survey: Survey, region: Region, kind: str, progress: Progress) -> Tracking:
    acquisition = survey.acquisition
    if kind == "none" or min(region.shape) < _SMALLEST_SIDE_PX:
        still = [Affine.identity(acquisition.grid.ndim)] * acquisition.count
        return Tracking("none", still, np.full(acquisition.count, np.nan), by_b_mode=False)
    if kind in ("auto", "deformable"):
        kind = "rigid"
    return _by_matrices(survey, _tracker(survey, region, kind), kind, progress)


def _tracker(survey: Survey, region: Region, kind: str) -> Registration | CorrelationFilter:
    reference = survey.frame(survey.acquisition.reference_frame)
    if kind == "kcf":
        return CorrelationFilter(reference, survey.valid, region)
    row_step, column_step = survey.acquisition.grid.steps
    return Registration(kind, reference, survey.valid, region, row_step / column_step)


def _by_matrices(survey: Survey, tracker: Registration | CorrelationFilter, kind: str, progress: Progress) -> Tracking:
    def register(frames: range) -> list[FrameRegistration]:
        found: list[FrameRegistration] = []
        for frame in frames:
            found.append(tracker.register(survey.frame(frame), found[-1] if found else None))
        return found

    acquisition = survey.acquisition
    tasks = in_threads(register, stretches(acquisition.count), None, progress, "Following the tissue")
    frames = [each for task in tasks for each in task]
    matrices = tracker.conclude(frames, acquisition.times_s)
    matrices[acquisition.reference_frame] = np.eye(3)
    transforms = [Affine(matrix) for matrix in _SWAP_X_AND_Y @ matrices @ _SWAP_X_AND_Y]
    return Tracking(kind, transforms, np.array([each.similarity for each in frames]), tracker.has_b_mode)
