"""What every source of frames shares, and frames that are already in memory."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from ...errors import InputError
from ..cine import Frames, Pane, Spacing
from ..limits import check_size


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames, and what their file says about them."""

    frames: Frames
    name: str
    times_s: np.ndarray | None = None
    times_source: str = "the file"
    regions: tuple[Pane, ...] = ()
    spacing_mm: Spacing | None = None  # of the whole frame, where no region gives one
    started: datetime | None = None
    stored: datetime | None = None  # stands in where every clip claims the same start
    number: int = 0  # in its series
    patient: str = ""  # only ever compared with another clip's
    warnings: tuple[str, ...] = ()
    times_warnings: tuple[str, ...] = ()  # moot once the user gives the times


def spacing_of(sides_mm: Iterable[float]) -> Spacing | None:
    sides = [abs(float(side)) for side in sides_mm]
    return (sides[0], sides[1]) if len(sides) == 2 and all(1e-4 <= side <= 100 for side in sides) else None


def luminance(image: np.ndarray) -> np.ndarray:
    """BT.601, which is also the Y that JPEG stores."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def as_rgb(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image


def digest_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def white_level(name: object, low: float, high: float, dtype: np.dtype) -> float:
    """The stored value that stands for grey level 255, where the file does not say."""
    if low >= 0 and high <= 255:
        return 1 if dtype.kind in "fb" and high <= 1 else 255
    if dtype.kind == "u" and dtype.itemsize == 2:
        return 65535
    raise InputError(
        f"{name} holds values from {low:g} to {high:g}, which are not displayed grey levels. Save it with 0 to 255."
    )


def to_uint8(image: np.ndarray, white: float) -> np.ndarray:
    if image.dtype == np.uint8 and white == 255:
        return np.ascontiguousarray(image)
    return np.rint(image.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)


class ArrayFrames(Frames):
    """Grey (rows, columns) or RGB(A) (rows, columns, channels) arrays, which are not copied."""

    def __init__(self, arrays: Sequence[np.ndarray] | np.ndarray, name: str = "The cine") -> None:
        shapes = {array.shape for array in arrays}
        shape = next(iter(shapes), ())
        if len(shapes) != 1 or len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"{name} is not a series of 2D images of one size. Give grey or RGB frames.")
        self._arrays, self.count, self.shape, self._white = arrays, len(arrays), shape[:2], 255.0
        check_size(name, self.count, self.shape)
        if arrays[0].dtype != np.uint8:
            ends = np.array([(array.min(), array.max()) for array in arrays], float)
            self._white = white_level(name, ends.min(), ends.max(), arrays[0].dtype)

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (luminance(self._frame(index)) for index in indices)

    def colour(self, index: int) -> np.ndarray:
        return as_rgb(self._frame(index))

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.shape).encode())
        for index in range(self.count):
            digest.update(self._frame(index).data)
        return digest.hexdigest()

    def _frame(self, index: int) -> np.ndarray:
        array = np.atleast_3d(self._arrays[index])
        return to_uint8(array[..., 0] if array.shape[2] == 1 else array[..., :3], self._white)
