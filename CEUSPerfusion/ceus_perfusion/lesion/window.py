"""The part of a pane that the outline network looks at, stretched to the network's square."""

from dataclasses import dataclass

import cv2
import numpy as np

from .masks import as_bytes, resized
from .scribbles import Scribbles

SIDE = 96  # of the picture that the network sees; the scribbles are given at half that


@dataclass(frozen=True)
class Window:
    """Pixel bounds, the far ones excluded. They may lie off the pane."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: np.ndarray, margin: float | np.ndarray) -> "Window":
        """The mask's box, grown by a share of its size: one share, or one for each bound."""
        x, y, width, height = cv2.boundingRect(as_bytes(mask))
        bounds = np.array([x, y, x + width, y + height])
        size = np.array([width, height, width, height])
        size = 0.75 * size + 0.25 * size.max()  # a thin lesion needs some room across it too
        outwards = np.array([-1, -1, 1, 1])
        return cls(*(bounds + outwards * np.ceil(margin * size).astype(int)).tolist())

    @classmethod
    def between(cls, scribbles: Scribbles) -> "Window":
        """Where the scribbles alone suggest that the lesion lies."""
        return cls.around((scribbles.to_inside_px <= 1.15 * scribbles.reach_px) & ~scribbles.outside, 0.06)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def on_pane(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), self.bottom), slice(max(self.left, 0), self.right)

    def cut(self, image: np.ndarray, side: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        height, width = image.shape
        part = image[self.on_pane].astype(np.float32)
        overhang = (max(0, n) for n in (-self.top, self.bottom - height, -self.left, self.right - width))
        return resized(cv2.copyMakeBorder(part, *overhang, border), (side, side))

    def paste(self, square: np.ndarray, shape: tuple[int, ...], elsewhere: float) -> np.ndarray:
        """The inverse of ``cut``."""
        part = resized(square, self.shape)[max(-self.top, 0) :, max(-self.left, 0) :]
        pane = np.full(shape, elsewhere, np.float32)
        target = pane[self.on_pane]
        target[:] = part[: target.shape[0], : target.shape[1]]
        return pane

    def view(self, image: np.ndarray, scribbles: Scribbles) -> tuple[np.ndarray, np.ndarray]:
        """The network's inputs: the picture, free of gain, and five channels that describe the scribbles."""
        half = SIDE // 2
        picture = self.cut(image, SIDE)
        size_px = float(np.sqrt(np.prod(self.shape)))
        to_inside = self.cut(scribbles.to_inside_px, half) / size_px
        to_outside = np.minimum(self.cut(scribbles.to_outside_px, half, cv2.BORDER_CONSTANT) / size_px, 2)
        # Distances on a broad scale, their ratio, and the scribbles themselves. The weights were trained on these.
        guides = [
            np.tanh(4 * to_inside),
            np.tanh(4 * to_outside),
            to_inside / (to_inside + to_outside + 1e-6),
            np.exp(-60 * to_inside),
            np.exp(-60 * to_outside),
        ]
        level = float(image[scribbles.inside].mean())
        return (picture - level) / (picture.std() + 1), 2 * np.stack(guides, axis=-1) - 1
