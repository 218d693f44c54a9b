"""Slicer's .seg.nrrd, which puts overlapping segments in layers and may be cropped to their extent."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..limits import MAX_REGIONS, check_size
from ..stacks import Stack
from .drawings import FRAME_KEY, Drawing, Segment, stated_frame


def _drawn_slice(path: Path, stack: Stack) -> int:
    """A mask drawn on a whole series says its frame by the one slice that is not empty."""
    drawn = [
        index for index in range(stack.slices) if any(stack.image(layer, index).any() for layer in range(stack.count))
    ]
    if len(drawn) > 1:
        raise drawn_on_several(path, len(drawn))
    return drawn[0] if drawn else 0


def drawn_on_several(name: object, slices: int) -> InputError:
    return InputError(f"{name} is drawn on {slices} slices. Give a 2D mask, drawn on the reference frame.")


def listed_segments(path: Path, stack: Stack) -> list[tuple[str, int, int]]:
    """Each one's name, layer and label."""
    fields = stack.fields
    count = sum(bool(re.fullmatch(r"Segment\d+_ID", key)) for key in fields)
    if max(count, stack.count) > MAX_REGIONS:
        raise InputError(f"{path} has over {MAX_REGIONS} segments. Keep those that are to be measured.")
    listed = []
    for index in range(count):
        unstated_layer = 0 if "Segment0_Layer" in fields else min(index, stack.count - 1)  # old files have one each
        layer = int(fields.get(f"Segment{index}_Layer", unstated_layer))
        label = int(fields.get(f"Segment{index}_LabelValue", 1))
        listed.append((fields.get(f"Segment{index}_Name", "").strip(), layer, label))
    return listed


def read_segmentation(path: Path, stack: Stack) -> Drawing:
    fields = stack.fields
    listed = listed_segments(path, stack)
    # Both are by column, row and slice of the image that was drawn on.
    corner = np.array(fields.get("Segmentation_ReferenceImageExtentOffset", "0 0 0").split(), int)
    size = np.array([*stack.shape[::-1], stack.slices])
    if geometry := re.search(r"Reference image geometry\|([^|]+)", fields.get("Segmentation_ConversionParameters", "")):
        first, last = np.array(geometry[1].split(";")[16:22], int).reshape(3, 2).T  # after a 4 x 4 matrix
        corner -= first
        size = last - first + 1
    columns, rows, slices = size.tolist()
    check_size(path, 1, (rows, columns))
    own_slice = _drawn_slice(path, stack)
    segments = {}
    empty = 0
    for number, (name, layer, label) in enumerate(listed, 1):
        cropped = stack.image(layer, own_slice)[..., 0] == label
        if cropped.any():
            pixels = partial(_uncropped, cropped, corner[1::-1], (rows, columns))
            segments[number] = Segment(pixels, name)
        else:
            empty += 1
    frame = int(corner[2]) + own_slice if slices > 1 else tagged_frame(stack)
    warnings = (f"{empty} of the mask's segments are empty, and were left out.",) if empty else ()
    return Drawing((rows, columns), segments, frame, slices, warnings=warnings)


def tagged_frame(stack: Stack) -> int | None:
    """Slicer saves a segment's tags, but no field of ours."""
    tag = re.search(rf"(?:^|\|){FRAME_KEY}:(\d+)", stack.fields.get("Segment0_Tags", ""))
    return int(tag[1]) if tag else stated_frame(stack.fields)


def _uncropped(cropped: np.ndarray, corner: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    places = np.argwhere(cropped) + corner
    is_inside = ((places >= 0) & (places < shape)).all(axis=1)
    pixels = np.zeros(shape, bool)
    pixels[tuple(places[is_inside].T)] = True
    return pixels
