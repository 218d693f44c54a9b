"""A kernelized correlation filter with a Gaussian kernel (Henriques et al. 2015), as Ceusia uses it.

It is trained once, on the reference frame's region, so that it cannot drift. Pairs are (x, y), as in OpenCV.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ..core import Region
from .registration import FrameRegistration

_PADDING = 2.0  # the patch's side, in sides of the region
_MAX_SIDE = 128  # a larger patch is reduced
_KERNEL_WIDTH = 0.6
_TARGET_WIDTH = 2.0  # of the peak that the filter is trained to answer with, in the patch's pixels
_RIDGE = 1e-3
_BACKGROUND = (15, 15)  # the box whose mean is taken from each of the patch's pixels
_LEAST_SIMILARITY = 0.25  # with less, the frame stays put
_LEAST_SIMILARITY_OF_CONTRAST = 0.5


class CorrelationFilter:
    def __init__(self, panes: Sequence[np.ndarray], usable: Sequence[np.ndarray], region: Region) -> None:
        self.has_b_mode = len(panes) > 1
        self._usable = usable[0]
        self._centre = (region.start + np.divide(region.shape, 2))[::-1]
        self._step_px = max(1.0, _PADDING * max(region.shape) / _MAX_SIDE)
        sides = [max(8, round(_PADDING * side / self._step_px)) for side in region.shape[::-1]]
        self._size = [cv2.getOptimalDFTSize(side) for side in sides]
        self._hann = cv2.createHanningWindow(self._size, cv2.CV_32F)
        self._template = self._patch(self._prepared(panes[0]), np.zeros(2))
        self._spectrum = np.fft.rfft2(self._template)
        self._x_shifts, self._y_shifts = (np.fft.fftfreq(side, 1 / side) for side in self._size)
        squared_shifts = self._x_shifts**2 + self._y_shifts[:, np.newaxis] ** 2
        target = np.exp(-0.5 * squared_shifts / _TARGET_WIDTH**2)
        self._dual = np.fft.rfft2(target) / (self._kernel(self._template) + _RIDGE)

    def register(self, panes: Sequence[np.ndarray], before: FrameRegistration | None) -> FrameRegistration:
        image = self._prepared(panes[0])
        shift = np.zeros(2) if before is None else before.parameters
        for _ in range(2 if before else 4):  # the window's taper holds each answer back a little
            response = np.fft.irfft2(self._dual * self._kernel(self._patch(image, shift)), self._template.shape)
            row, column = np.unravel_index(response.argmax(), response.shape)
            x = self._x_shifts[column] + _vertex(response[row], column)
            y = self._y_shifts[row] + _vertex(response[:, column], row)
            shift = shift + self._step_px * np.array([x, y])
        similarity = float(np.vdot(self._patch(image, shift), self._template))
        least = _LEAST_SIMILARITY if self.has_b_mode else _LEAST_SIMILARITY_OF_CONTRAST
        return FrameRegistration(shift if similarity > least else np.zeros(2), similarity)

    def conclude(self, frames: Sequence[FrameRegistration], times_s: np.ndarray) -> np.ndarray:
        matrices = np.tile(np.eye(3), (len(frames), 1, 1))
        matrices[:, :2, 2] = [each.parameters for each in frames]
        return matrices

    def _prepared(self, pane: np.ndarray) -> np.ndarray:
        level = np.float32(cv2.mean(pane, self._usable.astype(np.uint8))[0])
        return cv2.GaussianBlur((pane - level) * self._usable, (0, 0), self._step_px / 2)

    def _patch(self, image: np.ndarray, shift: np.ndarray) -> np.ndarray:
        corner = self._centre + shift - self._step_px * np.array(self._size) / 2
        sampling = np.column_stack([self._step_px * np.eye(2), corner])
        patch = cv2.warpAffine(image, sampling, self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        patch = (patch - cv2.blur(patch, _BACKGROUND)) * self._hann
        return patch / (np.linalg.norm(patch) + 1e-6)

    def _kernel(self, patch: np.ndarray) -> np.ndarray:
        correlation = np.fft.irfft2(np.fft.rfft2(patch) * self._spectrum.conj(), patch.shape)
        return np.fft.rfft2(np.exp((correlation - 1) / _KERNEL_WIDTH**2))


def _vertex(values: np.ndarray, peak: np.intp) -> float:
    """How far from the peak a parabola through it and its neighbours has its own."""
    before, at, after = values.take([peak - 1, peak, peak + 1], mode="wrap")
    return float((before - after) / (2 * (before - 2 * at + after) - 1e-12))
