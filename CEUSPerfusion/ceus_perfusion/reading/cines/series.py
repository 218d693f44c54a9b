"""A cine from a NRRD, NIfTI or TIFF stack. Neither slices nor channels are taken for time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ... import SIMULATOR
from ...errors import InputError
from ...formats import TIFF_SUFFIXES, has_suffix
from ..cine import Frames
from ..limits import not_a_plane
from ..stacks import Stack, read_stack
from ..stacks.time_axis import time_runs_across_the_images
from ..units import index_times_s
from ..volumes.files import space_of
from ..volumes.frames import VolumeFrames
from .frames import ArrayFrames, Clip, aspect_of, spacing_of

_SLICES_AS_FRAMES = "The file calls its images slices and gives them no thickness, so they are taken as frames in time."
_INDEX_COUNTS = "The series' index counts 0, 1, 2..., as it does when no times were set, so it is not taken for time."


class _Images(Sequence[np.ndarray]):
    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def __len__(self) -> int:
        return self._stack.count * self._stack.slices

    def __getitem__(self, index: Any) -> Any:
        return displayed(self._stack, *divmod(range(len(self))[index], self._stack.slices))


def displayed(stack: Stack, item: int, slice_index: int) -> np.ndarray:
    """A stack's image through its look-up table."""
    image = stack.image(item, slice_index)
    if stack.palette is not None:
        return stack.palette[image[..., 0]]
    if image.shape[2] == 2:  # grey, and its opacity
        image = image[..., :1]
    return ~image if stack.is_inverted and image.dtype.kind in "bu" else image


def read_series(path: Path) -> Clip:
    stack = read_stack(path)
    if stack.lists_channels:
        raise InputError(f"{path} holds {stack.count} channels, not frames in time. Save one channel's series.")
    frames: Frames
    grid = None
    if stack.slices > 1 and stack.count > 1:
        space = space_of(path, stack)
        grid = space.grid
        # A detached header says nothing of the voxels, so it does not identify them.
        frames = VolumeFrames(stack.count, space.volume, str(path), [] if path.suffix == ".nhdr" else [path])
        frames.is_simulated = stack.fields.get("Manufacturer") == SIMULATOR
    elif stack.slices > 1 and stack.slices_are_space:
        raise not_a_plane(path, stack.slices, 1)
    else:
        frames = ArrayFrames(_Images(stack), str(path), [path] if has_suffix(path, TIFF_SUFFIXES) else [])
    times_s = None if stack.index is None else index_times_s(stack.index, stack.index_unit)
    counts_frames = times_s is None and stack.index is not None and frames.count > 1
    warnings = stack.warnings
    if stack.slices > 1 and grid is None and times_s is None:
        if time_runs_across_the_images(stack):
            raise InputError(
                f"{path} seems to have time along its x or y axis, as a NumPy array of (frames, rows, columns) has "
                "when it is saved as it is. Transpose it, so that the axes are x, y and time."
            )
        warnings += (_SLICES_AS_FRAMES,)
    return Clip(
        frames,
        str(path),
        times_s,
        "the header",
        spacing_mm=spacing_of(stack.spacing_mm or ()),
        pixel_aspect=aspect_of(stack.pixel_aspect, 1),
        grid=grid,
        frame_numbers=stack.index if counts_frames else None,
        warnings=warnings,
        times_warnings=(_INDEX_COUNTS,) if counts_frames and stack.index_unit in ("s", "sec") else (),
    )
