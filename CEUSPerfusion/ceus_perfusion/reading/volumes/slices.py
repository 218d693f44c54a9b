"""One slice of a series of volumes, as the cine that a 2D probe would have recorded there."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..cine import Cine, Frames, Pane


class SliceFrames(Frames):
    def __init__(self, series: Cine, index: int) -> None:
        self.series = series
        self.index = index
        self.count = series.frames.count
        self.shape = series.frames.shape[1:]

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (volume[self.index].copy() for volume in self.series.frames.stream(indices))


def slice_of(series: Cine, index: int) -> Cine:
    slices = series.contrast.shape[0]
    if index >= slices:
        raise InputError(f"{series.name} has slices 0 to {slices - 1}, and no slice {index}. Give another --slice.")
    panes = tuple(Pane(*pane.bounds, pane.role, pane.spacing_mm and pane.spacing_mm[1:]) for pane in series.panes)
    frames = SliceFrames(series, index)
    return replace(series, frames=frames, panes=panes, scanned=series.scanned[index], overlay=series.overlay[index])
