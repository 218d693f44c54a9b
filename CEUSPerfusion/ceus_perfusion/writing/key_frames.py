"""A few corrected frames, so that a reader can hold the maps against what the cine shows."""

import numpy as np

from ..kinetics.liver import NEAR_SET_TIME_S, SET_TIMES_S
from ..workflows.roi_curves import RoiCurves
from .map_pictures import Plane
from .pictures import outline_picture
from .report import Picture, Section

_LEAST_APART = 0.05  # of the recording; a frame nearer to another would show nothing new
_MOST_FRAMES = 6


def key_frames_section(curves: RoiCurves) -> list[Section]:
    """None of a volume, nor where the first ROI has no peak."""
    plane = Plane(curves)
    moments = _moments(curves)
    if plane.is_slice or not moments:
        return []
    pictures = [_picture(curves, plane, words, time_s) for words, time_s in moments]
    return [Section("The contrast over time", "Single frames, with their motion undone.", pictures)]


def _moments(curves: RoiCurves) -> list[tuple[str, float]]:
    """The words for each, and its time from time zero."""
    markers = curves.fitted.markers(next(iter(curves.rois)))
    if not np.isfinite(markers.get("ttp", np.nan)):
        return []
    times_s = curves.aligned.times_s[curves.aligned.used] - curves.fitted.zero_s
    moments = [("Wash-in", markers["tmsp"]), ("Peak", markers["ttp"])]
    late_s = [time_s for time_s in SET_TIMES_S if np.abs(times_s - time_s).min() <= NEAR_SET_TIME_S]
    if times_s[-1] < SET_TIMES_S[1] - NEAR_SET_TIME_S:
        late_s = [times_s[-1]]
    least_later_s = _LEAST_APART * np.ptp(times_s)
    moments += [("Later", time_s) for time_s in late_s if time_s > markers["ttp"] + least_later_s]
    return [(words, float(time_s)) for words, time_s in moments if np.isfinite(time_s)][:_MOST_FRAMES]


def _picture(curves: RoiCurves, plane: Plane, words: str, time_s: float) -> Picture:
    aligned = curves.aligned
    times_s = aligned.times_s - curves.fitted.zero_s
    frame = int(np.where(aligned.used, np.abs(times_s - time_s), np.inf).argmin())
    corrected = plane.region.crop(plane.corrected(frame, aligned.contrast(frame), plane.contrast))
    masks = {name: plane.region.crop(mask) for name, mask in plane.masks.items()}
    return outline_picture(f"{words}, {times_s[frame]:.0f} s", corrected, masks, plane.spacing_mm)
