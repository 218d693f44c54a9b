"""Named images that wait on disk: the fifty maps of a large volume would take over a gigabyte of memory."""

from collections.abc import Iterator, MutableMapping

import numpy as np

from .series import StoredSeries


class StoredImages(MutableMapping[str, np.ndarray]):
    """They are float32. What is taken out is a copy, so a change must be put back."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._series = StoredSeries(0, shape, np.float32)
        self._places: dict[str, int] = {}

    def __setitem__(self, name: str, image: np.ndarray) -> None:
        if name not in self._places:
            self._places[name] = self._series.count
            self._series.count += 1
        self._series[self._places[name]] = image

    def __getitem__(self, name: str) -> np.ndarray:
        return self._series[self._places[name]]

    def __delitem__(self, name: str) -> None:
        del self._places[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
