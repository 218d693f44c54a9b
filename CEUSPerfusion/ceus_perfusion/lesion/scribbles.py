"""What two scribbles settle about a lesion, before the picture is looked at."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError
from .masks import as_bytes, distance_to, filled, hull


@dataclass(frozen=True, eq=False)
class Scribbles:
    inside: np.ndarray  # surely lesion: the inside scribble and what it encloses
    outside: np.ndarray  # surely not: the outside scribble and what it cuts off
    to_inside_px: np.ndarray
    to_outside_px: np.ndarray
    reach_px: float  # how far from the inside scribble the outside one runs


def interpret_scribbles(inside: np.ndarray, outside: np.ndarray) -> Scribbles:
    for side, scribble, label in ("inside", inside, 1), ("outside", outside, 2):
        if not scribble.any():
            raise InputError(
                f"The {side} scribble (label {label}) is missing. Draw a ring or stroke {side} the lesion."
            )
    # In a label image the later stroke paints over the earlier, so scribbles that cross only touch.
    if cv2.dilate(as_bytes(inside), np.ones((3, 3), np.uint8))[outside].any():
        raise InputError("The inside and outside scribbles cross or touch. Redraw them with a gap between them.")
    core = filled(inside)
    if hull(inside)[outside].all():
        raise InputError(
            "The scribbles look swapped: the inside one surrounds the outside one. "
            "Draw label 1 inside the lesion and label 2 outside it."
        )
    # The outside scribble fences the pane into fields, and the lesion lies in one of them.
    _, fields = cv2.connectedComponents(as_bytes(~outside), connectivity=4)
    field = fields[inside][0]
    if core[outside].any() or (fields[inside] != field).any():
        raise InputError(
            "The scribbles cross: one of them lies on both sides of the other. Erase the stray part, "
            "and outline one lesion at a time."
        )
    beyond = fields != field
    to_inside_px = distance_to(core)
    reach_px = float(np.percentile(to_inside_px[outside], 80))  # not the farthest point, which may be a slip
    return Scribbles(core, beyond, to_inside_px, distance_to(beyond), reach_px)
