"""A pane as registration sees it: reduced, band-passed, and blind to whatever does not move with the tissue."""

import numpy as np

from ..core import Region
from .images import blurred, eroded, halved

_GRAIN_PX = 0.7  # where the pass band starts, in reduced pixels
_BACKGROUND_SHARE = 1 / 11  # where it ends, as a share of the followed region's side
_LEAST_BACKGROUND_PX = 4.0
_LIMIT_SD = 2.0  # unclipped, one bright bubble would match any other
_JPEG_SMEAR_PX = 2  # how far compression spreads an edge that stands still


class BandPass:
    """Halves a pane ``level`` times, and keeps the detail between its grain and its background."""

    def __init__(self, usable: np.ndarray, level: int, background_px: float) -> None:
        self.level = level
        self._background_px = background_px
        self._bit_mask = eroded(usable, _JPEG_SMEAR_PX).astype(np.uint8) * 255
        coverage = halved(self._bit_mask, level) / 255
        self.valid = (coverage > 0.75).astype(np.float32)
        # Dividing by the blurred coverage keeps the blanked pixels from darkening their neighbours.
        self._grain_gain = self.valid / (blurred(coverage, _GRAIN_PX) + 1e-6)
        self._background_gain = self.valid / (blurred(coverage, background_px) + 1e-6)

    def of(self, pane: np.ndarray) -> np.ndarray:
        reduced = halved(pane & self._bit_mask, self.level)
        grain = blurred(reduced, _GRAIN_PX) * self._grain_gain
        return grain - blurred(reduced, self._background_px) * self._background_gain


def taper(shape: tuple[int, ...]) -> np.ndarray:
    """1 in a region's middle and 0 in its corners, whose tissue is far from the ROI and may move otherwise."""
    squared_radius = sum(np.ix_(*(np.linspace(-1, 1, side) ** 2 for side in shape)))
    return np.clip((1.15 - np.sqrt(squared_radius)) / 0.3, 0, 1).astype(np.float32)


class View:
    """The window that a region can move within, and the reference frame's region as a template.

    Its matrices act on (x, y, 1), as OpenCV's do.
    """

    def __init__(self, reference: np.ndarray, usable: np.ndarray, region: Region, reach_px: int, level: int) -> None:
        self.level = level
        self.step_px = 2**level
        self._window = region.padded(reach_px, reference.shape)
        background_px = max(_LEAST_BACKGROUND_PX, _BACKGROUND_SHARE * np.sqrt(region.size) / self.step_px)
        self._band = BandPass(self._window.crop(usable), level, background_px)
        self.valid = self._band.valid

        start = np.subtract(region.start, self._window.start) // self.step_px
        shape = np.maximum(np.array(region.shape) // self.step_px, 1)
        self.box = Region(tuple(start.tolist()), tuple(shape.tolist()))  # in the reduced window
        window_y, window_x = self._window.start
        box_y, box_x = self.box.start
        self.from_pane = np.array([[1, 0, -window_x], [0, 1, -window_y], [0, 0, self.step_px]]) / self.step_px
        self.template_to_pane = np.linalg.inv(self.from_pane) @ [[1, 0, box_x], [0, 1, box_y], [0, 0, 1]]

        unclipped = self.box.crop(self._band.of(self._window.crop(reference)))
        self._limit = _LIMIT_SD * unclipped.std()
        self.template = np.clip(unclipped, -self._limit, self._limit)
        self.weights = self.box.crop(self.valid).copy()
        if region.shape != reference.shape:
            self.weights *= taper(self.box.shape)
        self.energy = float(np.vdot(self.template * self.weights, self.template))
        # Chance correlations are as large as if the template had this few pixels (Bartlett's formula).
        power = np.abs(np.fft.fft2(self.template * self.weights)) ** 2 + 1e-9
        self.independent_pixels = float(self.weights.mean() * power.sum() ** 2 / (power**2).sum())

    def of(self, pane: np.ndarray) -> np.ndarray:
        return np.clip(self._band.of(self._window.crop(pane)), -self._limit, self._limit)
