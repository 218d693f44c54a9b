"""What NRRD and NIfTI share: axes with directions in space, and pixels that follow the header in one block."""

import gzip
import io
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal, NamedTuple

import numpy as np

from ...errors import InputError
from ..limits import MAX_SERIES_BYTES, check_size, cut_short
from .space import Space, grid_of, volume_reader
from .stack import Stack

_TIGHTEST_DEFLATE = 1100  # no gzip stream unpacks to more than this many times its size
_BLOCK_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Axis:
    size: int
    kind: Literal["space", "list", "colour", "channels"] = "space"
    step: tuple[float, ...] = ()  # from one pixel to the next, in left-posterior-superior coordinates
    index: np.ndarray | None = None
    index_unit: str = ""
    has_direction: bool = True  # or its step is only a length

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.step))


class Places(NamedTuple):
    """Which of a file's axes is which."""

    listed: int | None
    slice: int | None
    row: int
    column: int
    colour: int | None


@dataclass(frozen=True, eq=False)
class Pixels:
    array: Callable[[], np.ndarray]  # mapped anew at each call, so that a long series is never resident
    warnings: tuple[str, ...] = ()


def find_places(path: Path, axes: Sequence[Axis], dtype: np.dtype) -> Places:
    """Also refuses a header that claims too much."""
    if any(axis.size < 1 for axis in axes):
        raise cut_short(path, "its header gives an axis no length")
    spatial = [place for place, axis in enumerate(axes) if axis.kind == "space"]
    if len(spatial) > 2:
        spatial = [place for place in spatial if axes[place].size > 1]
    if len(spatial) < 2:
        raise InputError(f"{path} holds no images: it has fewer than two axes in space. Give a 2D image or series.")
    column, row, *deeper = spatial
    row_runs_sideways = abs(axes[row].step[0]) > abs(axes[row].step[1])
    if row_runs_sideways and abs(axes[column].step[1]) > 0:
        column, row = row, column
    colour = next((place for place, axis in enumerate(axes) if axis.kind == "colour"), None)
    lists = [place for place, axis in enumerate(axes) if axis.kind != "space" and axis.size != 1 and place != colour]
    lists += deeper[1:]
    if len(lists) > 1:
        raise InputError(f"{path} has several channels or lists besides its time axis. Save one channel's series.")
    if lists and deeper:
        check_size(path, axes[lists[0]].size, (axes[deeper[0]].size, axes[row].size, axes[column].size))
    else:
        count = math.prod(axes[place].size for place in lists + deeper)
        check_size(path, count, (axes[row].size, axes[column].size))
    if stored_bytes(axes, dtype) > MAX_SERIES_BYTES:
        raise InputError(f"{path} claims more than the limit of {MAX_SERIES_BYTES >> 30} GiB. Export a shorter clip.")
    return Places(next(iter(lists), None), next(iter(deeper), None), row, column, colour)


def stored_bytes(axes: Sequence[Axis], dtype: np.dtype) -> int:
    return math.prod(axis.size for axis in axes) * dtype.itemsize


def map_pixels(path: Path, axes: Sequence[Axis], dtype: np.dtype, offset: int, gzip_offset: int | None) -> Pixels:
    """Pixels at ``offset``: of the file, or of the gzip stream at ``gzip_offset``, which is unpacked to disk."""
    needed = stored_bytes(axes, dtype)
    image_bytes = math.prod(sorted(axis.size for axis in axes if axis.kind == "space")[-2:]) * dtype.itemsize
    source: Path | IO[bytes] = path
    held = path.stat().st_size - offset
    if gzip_offset is not None and needed < _TIGHTEST_DEFLATE * path.stat().st_size:
        source = _unpacked(path, gzip_offset, offset, needed + image_bytes)
        offset = 0
        held = source.seek(0, io.SEEK_END)
    if held < needed:
        raise cut_short(path, "its header claims more pixels than it holds")

    def array() -> np.ndarray:
        return np.memmap(source, dtype, "r", offset, tuple(axis.size for axis in axes), "F")

    if not isinstance(source, Path):
        weakref.finalize(array, source.close)
    if held >= needed + image_bytes:
        return Pixels(array, ("The file holds more frames than its header claims. Those beyond were left out.",))
    return Pixels(array)


def _unpacked(path: Path, gzip_offset: int, offset: int, most_bytes: int) -> IO[bytes]:
    target = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the pixels
    with path.open("rb") as file:
        file.seek(gzip_offset)
        with gzip.open(file) as packed:
            packed.seek(offset)
            while block := packed.read(min(_BLOCK_BYTES, most_bytes - target.tell())):
                target.write(block)
    return target


def arrange(pixels: Pixels, axes: Sequence[Axis], places: Places, origin: np.ndarray, unit_mm: float) -> Stack:
    single = Axis(1, "list")
    listed, slices, rows, columns, channels = (single if place is None else axes[place] for place in places)
    used = [place for place in places if place is not None]
    shape = [axis.size for axis in (listed, slices, rows, columns, channels)]
    row_order = _screen_order(rows.step[1], rows.size, origin[1])
    column_order = _screen_order(columns.step[0], columns.size, origin[0])
    lock = threading.Lock()

    def image(item: int, slice_index: int) -> np.ndarray:
        with lock:
            whole = np.moveaxis(pixels.array(), used, range(len(used))).reshape(shape)
            return np.array(whole[item, slice_index, row_order, column_order])

    # Writers that are given no geometry put steps of 1.
    has_size = not np.allclose([rows.length, columns.length], 1, rtol=1e-6)
    return Stack(
        listed.size,
        slices.size,
        (rows.size, columns.size),
        image,
        lists_channels=listed.kind == "channels",
        slices_are_space=slices.size > 1 and not math.isclose(slices.length, 1, rel_tol=1e-6),
        index=listed.index,
        index_unit=listed.index_unit,
        spacing_mm=(rows.length * unit_mm, columns.length * unit_mm) if has_size else None,
        space=_space(pixels, axes, places, origin, unit_mm),
        warnings=pixels.warnings,
    )


def _space(pixels: Pixels, axes: Sequence[Axis], places: Places, origin: np.ndarray, unit_mm: float) -> Space | None:
    spatial = [place for place, axis in enumerate(axes) if axis.kind == "space" and place != places.listed]
    if len(spatial) < 3 or places.colour is not None or any(axes[place].size > 1 for place in spatial[3:]):
        return None
    shape = tuple(axes[place].size for place in reversed(spatial[:3]))
    affine = np.eye(4)
    for column, place in enumerate(spatial[:3]):
        axis = axes[place]
        affine[:3, column] = axis.step[:3] if axis.has_direction else axis.length * affine[:3, column]
    affine[: len(origin), 3] = origin
    grid = grid_of(shape, affine)
    if math.isnan(unit_mm):
        grid = replace(grid, unit="px")
    else:
        affine[:3] *= unit_mm

    def mapped() -> np.ndarray:
        values = pixels.array().T
        if places.listed is not None:
            values = np.moveaxis(values, len(axes) - 1 - places.listed, 0)
        return values.reshape(-1, *shape)

    return Space(grid, volume_reader(mapped))


def _screen_order(step: float, size: int, start: float) -> slice:
    """A cine lies along +x and +y from the origin.

    An axis that runs back towards the origin was turned round. One that runs away from it, as with an identity affine
    in RAS, comes from a script that gave no geometry.
    """
    was_turned = step < 0 and start >= -step * (size - 1.5)
    return slice(None, None, -1 if was_turned else 1)
