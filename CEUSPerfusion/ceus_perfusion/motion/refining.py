"""Sub-pixel registration: inverse compositional steps on the correlation, from gradients computed once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..core import Region
from .view import View

_IDENTITY = np.eye(3)
_MAX_STEPS = 8
_LONGEST_STEP = 1.5  # reduced pixels: a slope says nothing of what lies farther
_SETTLED = 0.15  # reduced pixels: the error left after a step this short is far smaller
_SCHARR_GAIN = 32  # what the Scharr filter gives for a slope of 1
_LEAST_OVERLAP = 0.2  # of the template's energy
_LEAST_VARIANCE = 0.01  # in squared grey levels; with less, the frame is blank


class Pose:
    """Turns parameters into matrices on (x, y, 1).

    The first two are the shift of the region's centre. The others turn or stretch it, and are scaled so that 1 moves
    a typical pixel of the region by one pixel.
    """

    def __init__(self, kind: str, region: Region, aspect: float) -> None:
        if kind == "rigid":
            linear_parts = np.array([[[0, -aspect], [1 / aspect, 0]]])  # in millimetres, as pixels may not be square
        elif kind == "affine":
            linear_parts = np.eye(4).reshape(4, 2, 2)
        else:
            linear_parts = np.zeros((0, 2, 2))
        centre = (region.start + np.divide(region.shape, 2))[::-1]
        radius_px = math.hypot(*region.shape) / 4
        self.generators = np.zeros((2 + len(linear_parts), 3, 3))
        self.generators[0, 0, 2] = 1
        self.generators[1, 1, 2] = 1
        for generator, part in zip(self.generators[2:], linear_parts / radius_px, strict=True):
            generator[:2, :2] = part
            generator[:2, 2] = -part @ centre
        # The second term of a rotation's series, without which it would also enlarge.
        self._squared_turn = self.generators[-1] @ self.generators[-1] / 2 if kind == "rigid" else np.zeros((3, 3))

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        """Or a stack of them, for a stack of parameters."""
        linear = (parameters @ self.generators.reshape(-1, 9)).reshape(*parameters.shape[:-1], 3, 3)
        return _IDENTITY + linear + parameters[..., -1:, np.newaxis] ** 2 * self._squared_turn


class Refined(NamedTuple):
    parameters: np.ndarray
    correlations: list[float]  # of each pane
    variances: np.ndarray


class Comparison(NamedTuple):
    """A pane's correlation, and the normal equations of a step, weighted by how well the pane matches."""

    correlation: float
    curvature: np.ndarray
    gradient: np.ndarray


class Refiner:
    def __init__(self, view: View, pose: Pose) -> None:
        self.view = view
        rows, columns = np.indices(view.template.shape)
        points = view.template_to_pane @ np.stack([columns.ravel(), rows.ravel(), np.ones(rows.size)])
        slopes = np.stack([cv2.Scharr(view.template, -1, *axis).ravel() for axis in ((1, 0), (0, 1))])
        # How the template changes with each parameter.
        changes = ((pose.generators @ points)[:, :2] * slopes).sum(axis=1) / (_SCHARR_GAIN * view.step_px)
        self._weights = cv2.erode(view.weights, np.ones((3, 3)), borderValue=0).ravel()  # a mask's edge is no slope
        self._template = view.template.ravel()
        self._template_and_changes = (np.vstack([self._template, changes]) * self._weights).astype(np.float32)
        self._curvature = self._template_and_changes[1:] @ changes.T

    def compare(self, image: np.ndarray, matrix: np.ndarray) -> Comparison:
        view = self.view
        sampling = (view.from_pane @ matrix @ view.template_to_pane)[:2]
        size = view.template.shape[::-1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        moved = cv2.warpAffine(image, sampling, size, flags=flags).ravel()
        present = cv2.warpAffine(view.valid, sampling, size, flags=flags).ravel()
        seen = self._template_and_changes @ moved
        expected = self._template_and_changes @ (present * self._template)  # of a perfect match
        energy = float(np.dot(moved * self._weights, moved))
        if seen[0] <= 0 or expected[0] <= _LEAST_OVERLAP * view.energy or energy <= _LEAST_VARIANCE * moved.size:
            return Comparison(0.0, np.zeros_like(self._curvature), np.zeros_like(seen[1:]))
        correlation = min(float(seen[0] / np.sqrt(energy * float(expected[0]))), 1.0)
        signal_to_noise = correlation**2 / (1.001 - correlation**2)
        weight = signal_to_noise * view.independent_pixels / view.energy
        # Noise in the template steepens its slopes, which would make every step too short.
        curvature = weight * max(correlation, 0.5) * self._curvature
        gradient = weight * (seen[1:] * (expected[0] / seen[0]) - expected[1:])
        return Comparison(correlation, curvature, gradient)


def refine(refiners: Sequence[Refiner], images: Sequence[np.ndarray], pose: Pose, parameters: np.ndarray) -> Refined:
    ridge = 1e-3 * np.eye(len(parameters))
    for _ in range(_MAX_STEPS):
        matrix = pose.matrix(parameters)
        panes = [refiner.compare(image, matrix) for refiner, image in zip(refiners, images, strict=True)]
        covariance = np.linalg.inv(sum((pane.curvature for pane in panes), ridge))
        step = covariance @ sum(pane.gradient for pane in panes)
        length = np.abs(step).max() / refiners[0].view.step_px
        parameters = parameters - step / max(length / _LONGEST_STEP, 1)
        if length < _SETTLED:
            break
    return Refined(parameters, [pane.correlation for pane in panes], covariance.diagonal())
