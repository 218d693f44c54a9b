"""The brightest square within a lesion."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError
from ..reading.cine import Spacing
from .masks import box_of, distance_to, one_lesion

_NEARLY_AS_MUCH = 0.9


@dataclass(frozen=True, eq=False)
class HotSpot:
    row: float  # of the centre, in the pane's pixels
    column: float
    mask: np.ndarray  # pane-sized, never beyond the lesion
    fits: bool = True  # False: no whole square lies in the lesion, and the mask is the part of one that does


def find_hot_spot(levels: np.ndarray, mask: np.ndarray, size_mm: float | str, spacing_mm: Spacing | None) -> HotSpot:
    """Where no square fits, the brightest of those that hold nearly as much of the lesion as any can."""
    lesion = one_lesion(mask)
    if size_mm == "whole":
        return _centred(lesion, fits=True)
    if spacing_mm is None:
        raise InputError(f"A hot spot of {size_mm} mm needs the pixel size. Give --spacing MM, or --hot-spot whole.")
    rows, columns = (max(1, round(float(size_mm) / side_mm)) for side_mm in spacing_mm)
    box = box_of(lesion)
    height, width = lesion[box].shape
    tall = min(rows, height)
    wide = min(columns, width)

    def square_sums(image: np.ndarray) -> np.ndarray:
        """Over the square at every position, from a summed-area table."""
        sums = cv2.integral(image.astype(float))
        return sums[tall:, wide:] - sums[:-tall, wide:] - sums[tall:, :-wide] + sums[:-tall, :-wide]

    held = square_sums(lesion[box])
    fits = bool(held.max() == rows * columns)
    brightness = square_sums(np.nan_to_num(levels[box]) * lesion[box]) / np.maximum(held, 1)
    least_held = held.max() if fits else _NEARLY_AS_MUCH * held.max()
    brightness[held < least_held] = -np.inf
    # A saturated lesion has many equally bright squares: take the one in their midst.
    brightest = np.isclose(brightness, brightness.max(), rtol=1e-9)
    depth_px = distance_to(~np.pad(brightest, 1))[1:-1, 1:-1]
    top, left = np.unravel_index(depth_px.argmax(), brightest.shape)
    square = np.zeros_like(lesion)
    square[box][top : top + tall, left : left + wide] = True
    return _centred(square & lesion, fits)


def _centred(mask: np.ndarray, fits: bool) -> HotSpot:
    row, column = np.argwhere(mask).mean(axis=0).tolist()
    return HotSpot(row, column, mask, fits)
