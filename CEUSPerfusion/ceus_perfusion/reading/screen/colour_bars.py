"""Finds the colour bars on a screen."""

from collections.abc import Iterator

import cv2
import numpy as np

from ...core.runs import runs
from ..cine import Box
from ..levels import luminance
from .morphology import pieces, sideways_steps

_SHORTEST_BAR_PX = 32
LEAST_SPAN = 120  # of luminance along a bar
RIPPLE = 4  # grey levels, from compression
_END_STEP = 24  # grey levels from one row to the next: more is no longer the bar
_STEEPEST_FALL = 90  # over 8 rows
_MOST_CANDIDATES = 40


def find_bars(screen: np.ndarray, whole: bool = True) -> Iterator[tuple[np.ndarray, Box]]:
    """Each bar's colours from dark to bright, whichever way it runs."""
    for is_level in (False, True):
        upright = screen.transpose(1, 0, 2) if is_level else screen
        for is_inverted in (False, True):
            turned = np.ascontiguousarray(upright[::-1] if is_inverted else upright)
            for box in _upright_bars(luminance(turned), whole):
                ramp = along(box.crop(turned))[::-1]
                x = box.x
                y = len(turned) - box.y - box.height if is_inverted else box.y
                yield ramp, Box(y, x, box.height, box.width) if is_level else Box(x, y, box.width, box.height)


def along(strip: np.ndarray) -> np.ndarray:
    margin = strip.shape[1] // 4  # compression bleeds colour across the bar's sides
    return strip[:, margin : strip.shape[1] - margin].mean(axis=1)


def _upright_bars(grey: np.ndarray, whole: bool) -> Iterator[Box]:
    """Strips, alike from side to side, that darken steadily from a sharp top."""
    smooth = cv2.blur(grey, (3, 3)).astype(np.int16)
    fall = np.zeros(grey.shape, np.int16)
    fall[:-8] = smooth[:-8] - smooth[8:]
    is_even = sideways_steps(grey) <= 4 * RIPPLE
    darkens = (fall > 0) & (fall < _STEEPEST_FALL) & is_even
    cores = cv2.erode(darkens.view(np.uint8), np.ones((_SHORTEST_BAR_PX // 2, 1), np.uint8))
    boxes = pieces(cores)[1][1:].tolist()
    seen = set()
    for x, y, width, height in sorted(boxes, key=lambda box: -box[3])[:_MOST_CANDIDATES]:
        for start, end in _stripes(grey[y : y + height, x : x + width]):
            shades = along(grey[:, x + start : x + end])
            top, bottom = _ends(shades, y + height // 2)
            is_long = bottom - top >= max(_SHORTEST_BAR_PX, 2 * (end - start))
            is_bar = is_long and np.ptp(shades[top:bottom]) > LEAST_SPAN
            if is_bar and not (whole and _is_cut(shades, top, bottom)) and (x + start, top) not in seen:
                seen.add((x + start, top))
                yield Box(x + start, top, end - start, bottom - top)


def _stripes(strip: np.ndarray) -> list[list[int]]:
    """Two bars may touch."""
    are_alike = abs(np.diff(np.median(strip, axis=0))) <= RIPPLE
    return [[start, end + 1] for start, end in runs(are_alike).tolist()]


def _ends(shades: np.ndarray, inside: int) -> tuple[int, int]:
    """Up to the step at the bright end; down to where the bar stops darkening."""
    top = bottom = inside
    while top > 0 and shades[top : inside + 1].max() - RIPPLE <= shades[top - 1] < shades[top] + _END_STEP:
        top -= 1
    for following in shades[inside + 1 :]:
        if not shades[bottom] - _END_STEP < following <= shades[inside : bottom + 1].min() + RIPPLE:
            break
        bottom += 1
    lower_part = shades[inside : bottom + 1]
    darkest = np.median(lower_part[lower_part <= lower_part.min() + 2])
    return top, inside + int(np.argmax(lower_part <= darkest + 0.6)) + 1


def _is_cut(shades: np.ndarray, top: int, bottom: int) -> bool:
    """Whether the bar runs out of the frame short of white or black, or has no sharp bright end."""
    if bottom == len(shades) and shades[-1] > RIPPLE:
        return True
    if top == 0:
        return bool(shades[0] < 250)
    return bool(abs(shades[top] - shades[max(top - 3, 0)]) < _END_STEP)
