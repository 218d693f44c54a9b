"""Volumes as a cine's frames."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ..cine import Frames
from ..cines.frames import digest_files
from ..levels import White, find_white, to_uint8
from ..limits import check_size

if TYPE_CHECKING:
    from pydicom import Dataset


class VolumeFrames(Frames):
    """``volume`` gives one moment's stored values. ``files`` identify the frames in place of their voxels."""

    def __init__(self, count: int, volume: Callable[[int], np.ndarray], name: str, files: Sequence[Path] = ()) -> None:
        self.count = count
        self._volume = volume
        self._name = name
        self._files = files
        first = volume(0)
        self.shape = first.shape
        if first.ndim != 3 or first.dtype.kind not in "buif":
            raise InputError(f"{name} is not a series of grey volumes. Save one grey level for each voxel.")
        check_size(name, count, self.shape)
        self._white = White()
        if first.dtype != np.uint8:
            self._white = find_white(name, map(self._stored, range(count)))
        self.warnings = self._white.warnings

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (to_uint8(self._stored(index), self._white.value) for index in indices)

    def digest(self) -> str:
        if self._files:
            return digest_files(self._files)
        digest = hashlib.sha256(repr(self.shape).encode())
        for volume in self.stream(range(self.count)):
            digest.update(volume.data)
        return digest.hexdigest()

    def _stored(self, index: int) -> np.ndarray:
        values = self._volume(range(self.count)[index])
        if values.shape != self.shape:
            raise InputError(f"{self._name} holds volumes of several sizes. Give those of one acquisition.")
        # Some programs put NaN outside the scanned pyramid.
        return np.nan_to_num(values) if values.dtype.kind == "f" else values


class StackedFrames(Frames):
    """A file's 2D images, put together. ``places`` holds the number of the image for each volume and slice."""

    def __init__(self, images: Frames, places: np.ndarray) -> None:
        self._images = images
        self._places = places
        self.count, slices = places.shape
        self.shape = (slices, *images.shape)
        self.warnings = images.warnings

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (np.stack(list(self._images.stream(self._places[index].tolist()))) for index in indices)

    def digest(self) -> str:
        return self._images.digest()

    def header(self) -> "Dataset | None":
        return self._images.header()

    def share_levels(self, parts: Sequence[Frames]) -> None:
        self._images.share_levels([part._images for part in parts if isinstance(part, StackedFrames)])
