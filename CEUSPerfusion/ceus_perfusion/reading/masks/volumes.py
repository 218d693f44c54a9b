"""Masks of a volume: label maps, Slicer's segmentations and arrays, laid on the series' own voxels."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...core import Affine, Grid, Region
from ...errors import InputError
from ...formats import STACK_SUFFIXES, has_suffix
from ..cine import Cine
from ..limits import MAX_REGIONS, check_file, parsing
from ..stacks import Stack, read_stack
from ..volumes.slices import SliceFrames
from .drawings import Drawing, Segment, stated_frame
from .segmentation import listed_segments, tagged_frame

_LOST_SHARE = 0.05  # of a region's volume; resampling alone changes a small region by less
_NO_GEOMETRY = "The mask does not say where it lies, so its voxels were taken for the series' own, in their order."
_RESAMPLED = "The mask has another grid than the series, and was laid on it by the geometry of both."


def volume_drawing(source: str, mask: ArrayLike | str | os.PathLike[str], cine: Cine) -> Drawing:
    grid = cine.contrast.grid
    if not isinstance(mask, str | os.PathLike):
        labels = np.asarray(mask)
        if labels.shape != grid.shape or labels.dtype.kind not in "buif":
            raise InputError(
                f"{source} has shape {labels.shape} and type {labels.dtype}, and the cine is a series of 3D volumes "
                f"of shape {grid.shape}. Give an array of labels by slice, row and column."
            )
        return Drawing(grid.shape, _labelled(source, labels))
    path = Path(mask)
    check_file(path)
    stack = read_stack(path) if has_suffix(path, STACK_SUFFIXES) else None
    if stack is None or stack.space is None or not stack.space.grid.is_sound:
        raise InputError(
            f"{source} is not a 3D mask, and the cine is a series of 3D volumes of {grid.shape[0]} slices. "
            "Give a NRRD or NIfTI label map, or Slicer's .seg.nrrd."
        )
    with parsing(path, "a mask"):
        return _laid(source, _drawn(path, stack), stack.space.grid, cine)


def is_3d(mask: ArrayLike | str | os.PathLike[str], series: Cine) -> bool:
    """As opposed to a picture of one slice. Slicer crops a segmentation, even to one slice, but says where it lies."""
    if not isinstance(mask, str | os.PathLike):
        return np.shape(mask) == series.contrast.shape
    if not has_suffix(Path(mask), STACK_SUFFIXES):
        return False
    check_file(Path(mask))
    stack = read_stack(Path(mask))
    return stack.space is not None and (min(stack.space.grid.shape) > 1 or "Segment0_ID" in stack.fields)


def slice_drawing(source: str, mask: ArrayLike | str | os.PathLike[str], frames: SliceFrames) -> Drawing:
    drawing = volume_drawing(source, mask, frames.series)
    segments = {}
    for key, segment in drawing.segments.items():
        if (pixels := segment.pixels()[frames.index].copy()).any():
            segments[key] = Segment(pixels.view, segment.name)
    if not segments:
        raise InputError(f"{source} holds nothing on slice {frames.index}. Give a --slice through the lesion.")
    return replace(drawing, shape=drawing.shape[1:], segments=segments)


def _drawn(path: Path, stack: Stack) -> Drawing:
    """On the mask's own grid."""
    assert stack.space is not None
    volume = stack.space.volume
    shape = stack.space.grid.shape
    if "Segment0_ID" in stack.fields:
        segments = {}
        for number, (name, layer, label) in enumerate(listed_segments(path, stack), 1):
            if (voxels := volume(layer) == label).any():
                segments[number] = Segment(voxels.view, name)
        return Drawing(shape, segments, tagged_frame(stack))
    drawn = [item for item in range(stack.count) if volume(item).any()] or [0]
    if len(drawn) > 1:
        raise InputError(f"{path} is drawn on {len(drawn)} volumes. Give one 3D mask, drawn on the reference frame.")
    frame = drawn[0] if stack.count > 1 else stated_frame(stack.fields)
    return Drawing(shape, _labelled(path, volume(drawn[0])), frame)


def _labelled(name: object, labels: np.ndarray) -> dict[int, Segment]:
    values = np.unique(labels[labels > 0]).tolist()
    if len(values) > MAX_REGIONS:
        raise InputError(
            f"{name} looks like an image, not a mask of at most {MAX_REGIONS} regions. "
            "Save only the drawn regions, on a background of 0."
        )
    are_numbers = all(value <= MAX_REGIONS and value == int(value) for value in values)
    keys = map(int, values) if are_numbers else range(1, len(values) + 1)
    return {key: Segment(partial(np.equal, labels, value)) for key, value in zip(keys, values, strict=True)}


def _laid(source: str, drawing: Drawing, own: Grid, cine: Cine) -> Drawing:
    grid = cine.contrast.grid
    if own.is_like(grid):
        return drawing
    is_rescaled = cine.sources.get("spacing") == "--spacing"
    if own.shape == grid.shape and is_rescaled:
        return drawing
    is_placed = own.affine[:3, 3].any() or not np.allclose(np.abs(own.affine), np.abs(np.diag(own.affine.diagonal())))
    if own.shape == grid.shape and not is_placed:
        return replace(drawing, warnings=(_NO_GEOMETRY,))
    to_own = grid.indices_in(own)
    is_cropped = np.allclose(to_own, to_own.round(), atol=0.01)
    if is_rescaled or not (is_cropped or (is_placed and own.unit == grid.unit)):
        sizes = [" x ".join(map(str, each.shape[::-1])) for each in (own, grid)]
        raise InputError(
            f"{source} is {sizes[0]} voxels and the series {sizes[1]}, and their geometry does not say how they lie on "
            "each other. Draw on the volume from info --save-reference."
        )

    to_own = to_own.round() if is_cropped else to_own
    warnings = [] if is_cropped else [_RESAMPLED]
    segments = {}
    for key, segment in drawing.segments.items():
        drawn = segment.pixels()
        voxels = Affine(to_own).resample(drawn.astype(np.uint8) * 255, Region.whole(grid.shape)) > 127
        if not voxels.any():
            raise InputError(f"{source} has a region that lies outside the series. Draw it on this series.")
        lost_share = 1 - voxels.sum() * abs(np.linalg.det(to_own)) / drawn.sum()
        if lost_share > _LOST_SHARE:
            warnings.append(f"{lost_share:.0%} of a region lies outside the series, and was left out.")
        segments[key] = Segment(voxels.view, segment.name)
    return replace(drawing, shape=grid.shape, segments=segments, warnings=tuple(warnings))
