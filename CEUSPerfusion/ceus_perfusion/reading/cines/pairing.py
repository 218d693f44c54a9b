"""A contrast series and its B-mode series, side by side as a scanner's screen shows them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from typing import TYPE_CHECKING

import numpy as np

from ...core import Affine, Region
from ...errors import InputError
from ...settings import Settings
from ..cine import Cine, Frames, Pane

if TYPE_CHECKING:
    from pydicom import Dataset

AS_B_MODE = Settings(contrast_pane="whole", reference_frame=0)  # only its pixels and its geometry are used


class _PairedFrames(Frames):
    """Contrast on the left, and B-mode on the right, laid on the same grid."""

    def __init__(self, contrast: Frames, b_mode: Frames, to_b_mode: Affine | None) -> None:
        self._contrast = contrast
        self._b_mode = b_mode
        self._to_b_mode = to_b_mode
        self.count = contrast.count
        self.is_simulated = contrast.is_simulated
        self.shape = (*contrast.shape[:-1], 2 * contrast.shape[-1])

    def laid(self, b_mode: np.ndarray) -> np.ndarray:
        if self._to_b_mode is None:
            return b_mode
        return self._to_b_mode.resample(b_mode, Region.whole(self._contrast.shape))

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (np.concatenate(pair, axis=-1) for pair in self._pairs(indices))

    def stream_panes(self, indices: Iterable[int], panes: Sequence[Pane]) -> Iterator[list[np.ndarray]]:
        if any(pane.shape != self._contrast.shape for pane in panes):
            return super().stream_panes(indices, panes)
        return ([b_mode if pane.x else contrast for pane in panes] for contrast, b_mode in self._pairs(indices))

    def _pairs(self, indices: Iterable[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        own, others = tee(indices)
        return zip(self._contrast.stream(own), map(self.laid, self._b_mode.stream(others)), strict=True)

    def colour(self, index: int) -> np.ndarray:
        return np.hstack([self._contrast.colour(index), self._b_mode.colour(index)])

    def digest(self) -> str:
        return hashlib.sha256((self._contrast.digest() + self._b_mode.digest()).encode()).hexdigest()

    def header(self) -> "Dataset | None":
        return self._contrast.header()

    def palette(self) -> np.ndarray | None:
        return self._contrast.palette()


def with_b_mode(cine: Cine, b_mode: Cine) -> Cine:
    """Each was read as one pane. Frames of the same number show the same moment."""
    if b_mode.frames.count != cine.frames.count:
        raise InputError(
            f"{b_mode.name} has {b_mode.frames.count} frames, and {cine.name} has {cine.frames.count}. "
            "Give --b-mode a series with one frame for each contrast frame."
        )
    frames = _PairedFrames(cine.frames, b_mode.frames, _to_b_mode(cine, b_mode))
    contrast = replace(cine.contrast, x=0, y=0, height=cine.frames.shape[-2], width=cine.frames.shape[-1])

    def beside(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.concatenate([own, frames.laid(other.astype(np.uint8) * 255) == 255], axis=-1)

    scanned = beside(cine.scanned, b_mode.scanned)
    panes = (contrast, replace(contrast, x=contrast.width, role="b-mode"))
    if not panes[1].crop(scanned).any():
        raise InputError(f"{b_mode.name} shows nothing where {cine.name} lies. Give the B-mode of that acquisition.")
    return replace(
        cine,
        frames=frames,
        panes=panes,
        scanned=scanned,
        overlay=beside(cine.overlay, b_mode.overlay),
        sources={**cine.sources, "panes": "--b-mode"},
    )


def _to_b_mode(cine: Cine, b_mode: Cine) -> Affine | None:
    """From the contrast's voxels to the B-mode's. None where they are the same."""
    grid = cine.contrast.grid
    other = b_mode.contrast.grid
    are_placed = cine.is_volume and b_mode.is_volume and grid.unit == other.unit == "mm"
    if are_placed and cine.settings.spacing is None and not grid.is_like(other):
        return Affine(grid.indices_in(other))
    if cine.frames.shape != b_mode.frames.shape:
        raise InputError(
            f"{b_mode.name} has another size than {cine.name}, and nothing says how the two lie on each other. "
            "Give --b-mode a series of the same size."
        )
    return None
