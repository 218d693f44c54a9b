"""Images of one shape, one after another, which are never all in memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from ..spool import Spool


class ImageSeries(ABC):
    """Every method may be called from several threads at once."""

    count: int
    shape: tuple[int, ...]

    @abstractmethod
    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        """The images, fastest in ascending order."""

    def __getitem__(self, index: int) -> np.ndarray:
        return next(self.stream([index]))


class StoredSeries(ImageSeries):
    """Images that were decoded or computed once, and are read back in any order."""

    def __init__(self, count: int, shape: tuple[int, ...], dtype: type) -> None:
        self.count = count
        self.shape = shape
        self._spool = Spool(math.prod(shape), dtype)

    def __setitem__(self, index: int, image: np.ndarray) -> None:
        self._spool.write(index, image)

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (self._spool.read(index).reshape(self.shape) for index in indices)

    def pixels(self, index: int, start: int, stop: int) -> np.ndarray:
        """A stretch of one flattened image."""
        return self._spool.read(index, start, stop)
