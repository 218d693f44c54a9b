"""What every source of frames shares, and frames that come as arrays."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path

import cv2
import numpy as np

from ...core import Grid
from ...errors import InputError
from ..cine import Frames, Pane, Spacing
from ..levels import White, find_white, luminance, to_uint8
from ..limits import check_size


@dataclass(frozen=True)
class Stamp:
    """When a DICOM clip was made, and what it belongs to."""

    started: datetime | None = None  # its first frame
    content: datetime | None = None  # ContentTime: its first frame in the standard, its last on many scanners
    content_is_end: bool = False  # known to be
    injected: time | None = None
    number: int = 0  # in its series
    series: str = ""
    study: str = ""
    mechanical_index: float = 0.0  # 0 where it is not stated
    instance: str = ""
    position: tuple[float, ...] = ()  # of its plane
    patient: str = ""  # only ever compared with another clip's


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames, and what their file says about them."""

    frames: Frames
    name: str
    times_s: np.ndarray | None = None
    times_source: str = "the file"
    regions: tuple[Pane, ...] = ()
    spacing_mm: Spacing | None = None  # of the whole frame, where no region gives one
    pixel_aspect: float = 1.0  # a pixel's width over its height, where the file gives no more than that
    grid: Grid | None = None  # where the frames are volumes
    frame_numbers: np.ndarray | None = None  # where the file counts its frames, so that missing ones show
    delay_s: float = 0.0  # from the zero of time to the first frame, to be added to ``times_s`` or to a given rate's
    stamp: Stamp = Stamp()
    why_untimed: str = ""  # where a rate alone would not help
    warnings: tuple[str, ...] = ()
    times_warnings: tuple[str, ...] = ()  # moot once the user gives a rate or the times


def spacing_of(sides_mm: Iterable[float]) -> Spacing | None:
    """None unless they are two sides that a pixel might have."""
    sides = [abs(float(side)) for side in sides_mm]
    if len(sides) == 2 and all(1e-4 <= side <= 100 for side in sides):
        return sides[0], sides[1]
    return None


def aspect_of(width: float, height: float) -> float:
    """Files that do not know give zeros."""
    is_known = width > 0 and height > 0 and 0.1 < width / height < 10
    return float(width / height) if is_known else 1.0


def as_rgb(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def digest_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


class ArrayFrames(Frames):
    """Grey (rows, columns) or RGB(A) (rows, columns, channels) arrays, which are not copied.

    ``files`` identify the frames in place of their pixels.
    """

    def __init__(
        self, arrays: Sequence[np.ndarray] | np.ndarray, name: str = "The cine", files: Sequence[Path] = ()
    ) -> None:
        self._arrays = arrays
        self._name = name
        self._files = files
        self.count = len(arrays)
        first = arrays[0] if self.count else np.empty(0)
        if first.ndim < 2 or first.shape[2:] not in ((), (1,), (3,), (4,)) or first.dtype.kind not in "buif":
            raise InputError(f"{name} is not a series of 2D images of one size. Give grey or RGB frames.")
        self.shape = first.shape[:2]
        check_size(name, self.count, self.shape)
        self._white = White()
        if first.dtype != np.uint8:
            self._white = find_white(name, map(self._stored, range(self.count)))
        self.warnings = self._white.warnings

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (luminance(self._frame(index)) for index in indices)

    def colour(self, index: int) -> np.ndarray:
        return as_rgb(self._frame(index))

    def digest(self) -> str:
        if self._files:
            return digest_files(self._files)
        digest = hashlib.sha256(repr(self.shape).encode())
        for index in range(self.count):
            digest.update(self._frame(index).data)
        return digest.hexdigest()

    def _frame(self, index: int) -> np.ndarray:
        return to_uint8(self._stored(index), self._white.value)

    def _stored(self, index: int) -> np.ndarray:
        array = np.atleast_3d(self._arrays[index])
        if array.shape[:2] != self.shape:
            raise InputError(f"{self._name} is not a series of 2D images of one size. Give grey or RGB frames.")
        return array[..., 0] if array.shape[2] == 1 else array[..., :3]
