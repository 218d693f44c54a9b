"""NIfTI-1 and NIfTI-2: three axes of space, then time, then channels."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ..limits import MAX_FRAMES
from .axes import Axis, arrange, find_places, map_pixels
from .stack import Stack

_RAS_TO_LPS = np.diag([-1, -1, 1, 1])
_MILLIMETRES_PER = {"meter": 1000.0, "micron": 1e-3}

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # or it prints what it mends beside our message


def read_nifti(path: Path) -> Stack:
    nifti: Any = nibabel.load(path)
    header = nifti.header
    stored = nifti.dataobj
    space_unit, time_unit = header.get_xyzt_units()
    affine = _affine(nifti)
    axes = [Axis(size, step=tuple(affine[:3, place])) for place, size in enumerate(stored.shape[:3])]
    for size in stored.shape[3:4]:
        step = float(header["pixdim"][4])
        index = np.arange(size) * step if step > 0 and size <= MAX_FRAMES else None
        is_spectrum = time_unit in ("hz", "ppm", "rads")
        axes.append(Axis(size, "channels" if is_spectrum else "list", index=index, index_unit=time_unit))
    axes += [Axis(size, "colour" if size in (3, 4) else "channels") for size in stored.shape[4:]]
    dtype = stored.dtype
    if dtype.names:  # RGB or RGBA, pixel by pixel
        axes.insert(0, Axis(len(dtype.names), "colour"))
        dtype = np.dtype(np.uint8)
    places = find_places(path, axes, dtype)
    pixels = map_pixels(path, axes, dtype, stored.offset, 0 if path.suffix.lower() == ".gz" else None)
    stack = arrange(pixels, axes, places, affine[:3, 3], _MILLIMETRES_PER.get(space_unit, 1.0))
    slope, intercept = float(stored.slope), float(stored.inter)
    if (slope, intercept) == (1, 0):
        return stack

    def rescaled(read: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        # A writer that packs 0 to 255 into integers leaves them a rounding error outside that range.
        return lambda *place: np.round(read(*place) * slope + intercept, 4)

    space = stack.space and replace(stack.space, volume=rescaled(stack.space.volume))
    return replace(stack, image=rescaled(stack.image), space=space)


def _affine(nifti: Any) -> np.ndarray:
    if nifti.header["sform_code"] or nifti.header["qform_code"]:
        return _RAS_TO_LPS @ nifti.affine
    return np.diag([*nifti.header["pixdim"][1:4], 1.0])  # nibabel would mirror a file with no orientation
