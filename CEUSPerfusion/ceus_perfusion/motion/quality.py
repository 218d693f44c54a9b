"""Which frames do not show the reference frame's tissue at a new moment."""

from dataclasses import dataclass

import numpy as np

from . import rejection
from .survey import Survey
from .tracking import Tracking


@dataclass(frozen=True, eq=False)
class FrameQuality:
    """One flag for each frame."""

    flash: np.ndarray
    repeat: np.ndarray
    out_of_plane: np.ndarray


def judge_frames(survey: Survey, tracking: Tracking, levels: np.ndarray) -> FrameQuality:
    times_s = survey.acquisition.times_s
    flash = rejection.flashes(levels, times_s)
    astray = np.zeros(len(times_s), bool)
    if tracking.method != "none":
        astray = rejection.out_of_plane(tracking.similarity, times_s, flash, tracking.by_b_mode) & ~flash
    return FrameQuality(flash, rejection.repeats(survey.changes, levels), astray)
