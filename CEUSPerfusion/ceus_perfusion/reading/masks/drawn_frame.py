"""Which frame a picture is, for outlines that keep the picture that they were drawn on."""

import cv2
import numpy as np

from ..cine import Cine

_SAME_PICTURE = 2.0  # grey levels, on average, by which saving a frame as JPEG changes it


def frame_shown(picture: np.ndarray, cine: Cine) -> int | None:
    """None where it is no frame of the cine, or is hardly less like the reference frame."""
    if picture.shape != cine.frames.shape:
        return None
    scanned = cine.scanned.astype(np.uint8)

    def difference(frame: np.ndarray) -> float:
        return cv2.mean(cv2.absdiff(frame, picture), scanned)[0]

    from_reference = difference(cine.grey(cine.reference_frame))
    if from_reference <= _SAME_PICTURE:
        return None
    differences = [difference(frame) for frame in cine.frames.stream(range(cine.frames.count))]
    return int(np.argmin(differences)) if min(differences) < min(_SAME_PICTURE, from_reference / 2) else None
