"""Corrections by hand: an ROI was dragged into place on a frame, and the frames around it follow."""

from collections.abc import Sequence

import numpy as np

from ..core import Acquisition, Transform
from ..errors import InputError
from ..settings.motion import Correction
from .transforms import shifted

_SPREAD_S = 2.0  # about half a breath
_LEAST_SPREAD_FRAMES = 2


def check_corrections(corrections: Sequence[Correction], acquisition: Acquisition) -> None:
    shape = acquisition.grid.shape
    for frame, point, shift_px in corrections:
        if frame >= acquisition.count:
            raise InputError(f"--corrections names frame {frame}, and the last is {acquisition.count - 1}.")
        if frame == acquisition.reference_frame:
            raise InputError(f"--corrections names frame {frame}, the reference frame. Move the ROI itself there.")
        if len(point) != len(shape):
            raise InputError(f"--corrections gives frame {frame} a point of {len(point)} axes. Give {len(shape)}.")
        if min(point) < 0 or np.greater_equal(point, shape).any() or (np.abs(shift_px) >= shape).any():
            raise InputError(f"--corrections gives frame {frame} a point or a shift beyond the contrast pane.")


def corrected(
    transforms: Sequence[Transform], corrections: Sequence[Correction], acquisition: Acquisition
) -> list[Transform]:
    """Each correction holds exactly on its frame, and fades out on either side unless it meets the next one."""
    if not corrections:
        return list(transforms)
    errors_px = {acquisition.reference_frame: np.zeros(acquisition.grid.ndim)}
    for frame, point, shift_px in corrections:
        tracked = transforms[frame].apply(np.array([point]))[0]
        errors_px[frame] = np.add(point, shift_px) - tracked

    times_s = acquisition.times_s
    spread_s = max(_SPREAD_S, _LEAST_SPREAD_FRAMES * float(np.median(np.diff(times_s))))
    knots = {times_s[frame]: error_px for frame, error_px in errors_px.items()}
    dragged_s = times_s[[each.frame for each in corrections]]
    for end_s in (*(dragged_s - spread_s), *(dragged_s + spread_s)):
        meets_another = np.abs(dragged_s - end_s).min() < spread_s - 1e-6
        if not meets_another:
            knots.setdefault(end_s, np.zeros(acquisition.grid.ndim))
    knots_s = sorted(knots)
    by_axis = np.transpose([knots[time_s] for time_s in knots_s])
    shifts_px = np.column_stack([np.interp(times_s, knots_s, values) for values in by_axis])
    return [shifted(transform, shift_px) for transform, shift_px in zip(transforms, shifts_px, strict=True)]
