"""The one pass that decodes every frame. It keeps the panes, so that no later step decodes them again."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core import Acquisition, Region, StoredSeries
from ..progress import Progress
from ..threads import in_threads
from .images import as_plane

_FRAMES_PER_TASK = 60  # fixed, so that no result depends on the number of threads


@dataclass(frozen=True, eq=False)
class Survey:
    """Lists hold the B-mode pane, if there is one, and then the contrast pane."""

    acquisition: Acquisition
    panes: list[StoredSeries]  # as recorded, and 0 where there is no tissue
    valid: list[np.ndarray]
    changes: np.ndarray  # how much each frame differs from the one before

    @property
    def has_b_mode(self) -> bool:
        return len(self.panes) > 1

    def frame(self, index: int) -> list[np.ndarray]:
        return [pane[index] for pane in self.panes]

    def levels(self, region: Region) -> np.ndarray:
        """The region's mean contrast level in every frame."""
        frames = self.panes[-1].stream(range(self.acquisition.count))
        sums = np.array([cv2.sumElems(as_plane(region.crop(image)))[0] for image in frames])
        return sums / max(region.crop(self.valid[-1]).sum(), 1)


def stretches(count: int) -> list[range]:
    """The frames, as tasks for threads."""
    return [range(start, min(start + _FRAMES_PER_TASK, count)) for start in range(0, count, _FRAMES_PER_TASK)]


def survey_of(acquisition: Acquisition, progress: Progress) -> Survey:
    count, shape = acquisition.count, acquisition.grid.shape
    valid = [mask for mask in (acquisition.b_mode_valid, acquisition.valid) if mask is not None]
    bit_masks = [mask.astype(np.uint8) * 255 for mask in valid]
    stored = [StoredSeries(count, shape, np.uint8) for _ in valid]
    changes = np.zeros(count)

    def store(frames: range) -> None:
        # The frame before the first is decoded too, to be compared with it.
        indices = range(max(frames.start - 1, 0), frames.stop)
        before: list[np.ndarray] = []
        for index, frame in zip(indices, acquisition.stream(indices), strict=True):
            recorded = [image for image in (frame.b_mode, frame.contrast) if image is not None]
            panes = [as_plane(image & mask) for image, mask in zip(recorded, bit_masks, strict=True)]
            if index in frames:
                for series, pane in zip(stored, panes, strict=True):
                    series[index] = pane
                changes[index] = sum(cv2.norm(*pair, cv2.NORM_L1) for pair in zip(panes, before or panes, strict=True))
            before = panes

    in_threads(store, stretches(count), None, progress, "Reading the frames")
    return Survey(acquisition, stored, valid, changes)
