"""A series of volumes from NRRD or NIfTI: one 4D file, or one 3D file for each moment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..cines.frames import Clip
from ..cines.numbering import frame_numbers, one_series
from ..limits import check_file, not_a_plane
from ..stacks import Stack, read_stack
from ..stacks.space import Space
from .frames import VolumeFrames


def space_of(path: Path, stack: Stack) -> Space:
    if stack.space is None:
        if stack.image(0, 0).shape[2] > 1:
            raise InputError(f"{path} holds volumes in colour. Save one grey level for each voxel.")
        raise not_a_plane(path, stack.slices, stack.count)
    if not stack.space.grid.is_sound:
        raise InputError(f"{path} gives its axes no three directions in space. Save it again with its geometry.")
    return stack.space


def read_volume_files(paths: Sequence[Path], are_timed: bool) -> Clip:
    """The numbered volumes among ``paths``: a mask saved beside them is not a frame. Each is read when it is needed."""
    chosen = one_series(paths, "volumes")
    grid = _one_volume(chosen[0]).grid

    def volume(index: int) -> np.ndarray:
        space = _one_volume(chosen[index])
        if not space.grid.is_like(grid):
            raise InputError(
                f"{chosen[index]} has another size or geometry than {chosen[0].name}. "
                "Keep one acquisition's volumes in a folder of their own."
            )
        return space.volume(0)

    name = str(chosen[0].parent)
    left_out = len(paths) - len(chosen)
    return Clip(
        VolumeFrames(len(chosen), volume, name, chosen),
        name,
        grid=grid,
        frame_numbers=frame_numbers(chosen, are_timed, "volumes"),
        warnings=(f"{left_out} files are not named like the volumes, and were left out.",) if left_out else (),
    )


def _one_volume(path: Path) -> Space:
    check_file(path)
    stack = read_stack(path)
    if stack.count > 1 or stack.slices == 1:
        raise InputError(
            f"{path} is not one 3D volume. NRRD and NIfTI files are read together only if each is: give one file."
        )
    return space_of(path, stack)
