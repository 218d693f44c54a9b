"""Contrast-ultrasound dispersion imaging: how alike a pixel's curve is to the curves on a ring around it."""

from functools import reduce

import cv2
import numpy as np

from ..sampling.series import Series

RING_MM = (1.0, 2.5)
_CELL_MM = 0.4  # curves are pooled to about the size of a speckle grain, which also keeps the ring small


def dispersion(series: Series, spacing_mm: tuple[float, ...]) -> np.ndarray:
    """The mean correlation with the ring's curves, the size of the series' box."""
    cell_px = np.maximum(np.rint(_CELL_MM / np.array(spacing_mm)), 1).astype(int)
    size = np.maximum(series.region.shape // cell_px, 1)
    cell_mm = np.multiply(spacing_mm, series.region.shape) / size
    distance_mm = np.hypot(
        *np.ix_(*(step * np.arange(-(RING_MM[1] // step), RING_MM[1] // step + 1) for step in cell_mm))
    )
    ring = ((distance_mm >= RING_MM[0]) & (distance_mm <= RING_MM[1])).astype(np.float32)

    def around(image: np.ndarray) -> np.ndarray:
        return cv2.filter2D(image, -1, ring, borderType=cv2.BORDER_CONSTANT)

    # A long series is first averaged in time, which bounds the memory.
    groups = np.array_split(np.arange(len(series.times_s)), min(len(series.times_s), 120))
    curves = np.zeros((len(groups), *size), np.float32)
    for curve, group in zip(curves, groups, strict=True):
        total = reduce(np.add, map(series.picture, group))
        curve[:] = cv2.resize(total, size[::-1], interpolation=cv2.INTER_AREA) / len(group)
    with np.errstate(all="ignore"):
        present = np.isfinite(curves)
        curves[~present] = 0
        curves = (curves - curves.sum(axis=0) / present.sum(axis=0, dtype=np.float32)) * present
        norm = np.sqrt(np.einsum("tyx,tyx->yx", curves, curves))
        varies = (norm > 1e-3) & (present.mean(axis=0) > 0.5)
        curves = np.where(varies, curves / norm, 0)
        neighbours = around(varies.astype(np.float32))
        alike = sum(curve * around(curve) for curve in curves) / neighbours
    alike = np.where(varies & (neighbours > 0.25 * ring.sum()), np.clip(alike, -1, 1), np.nan)
    return cv2.resize(alike.astype(np.float32), series.region.shape[::-1], interpolation=cv2.INTER_LINEAR)
