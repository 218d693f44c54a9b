"""Which reader a mask needs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...formats import (
    IMAGEJ_ROI_SUFFIXES,
    LABELME_SUFFIXES,
    MASK_SUFFIXES,
    STACK_SUFFIXES,
    format_name,
    has_suffix,
    is_tiff,
    not_read,
)
from ..cines.pictures import open_picture, picture_values
from ..limits import check_file, parsing
from ..stacks import Stack, read_stack
from .drawings import Drawing, stated_frame
from .labelme import read_labelme
from .painted import from_inverted, from_jpeg, from_palette, from_values
from .segmentation import drawn_on_several, read_segmentation

_GIVE_A_MASK = "Give a PNG, TIFF, NRRD or NIfTI mask, or Slicer's, ImageJ's or LabelMe's own file."


def read_drawing(path: Path, frame_shape: tuple[int, ...]) -> Drawing:
    """``frame_shape`` is for outlines that do not state their image's size."""
    check_file(path)
    if has_suffix(path, IMAGEJ_ROI_SUFFIXES):
        with parsing(path, "ImageJ ROIs"):
            from .imagej import read_imagej

            return read_imagej(path, frame_shape)
    if has_suffix(path, LABELME_SUFFIXES):
        with parsing(path, "LabelMe's JSON"):
            return read_labelme(path, frame_shape)
    with parsing(path, "a mask"):
        is_stack = has_suffix(path, STACK_SUFFIXES) or is_tiff(path)
    if is_stack:
        stack = read_stack(path)
        with parsing(path, "a mask"):
            return read_segmentation(path, stack) if "Segment0_ID" in stack.fields else _label_map(path, stack)
    if format_name(path) and not has_suffix(path, MASK_SUFFIXES):
        raise not_read(path, "mask", _GIVE_A_MASK)
    with parsing(path, "a picture"):
        return _picture(path)


def array_drawing(name: str, mask: ArrayLike, frame_count: int) -> Drawing:
    values = np.asarray(mask)
    is_series = values.ndim == 3 and values.shape[2] > 4 and len(values) in (1, frame_count)
    if values.dtype.kind not in "buif" or not values.size or values.ndim not in (2, 3):
        raise InputError(f"{name} has shape {values.shape} and type {values.dtype}. Give a 2D array of labels.")
    if not is_series:
        return from_values(name, values)
    stack = Stack(len(values), 1, values.shape[1:], lambda item, _: values[item, ..., np.newaxis])
    return _label_map(name, stack)


def _picture(path: Path) -> Drawing:
    with open_picture(path) as image:
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise drawn_on_several(path, getattr(image, "n_frames", 2))
        if image.format in ("JPEG", "MPO") or _is_lossy_webp(path):
            drawing = from_jpeg(path, picture_values(path, image))
        elif image.mode == "P":
            every_index = image.crop((0, 0, 256, 1))
            every_index.putdata(range(256))
            drawing = from_palette(path, np.asarray(image), np.asarray(every_index.convert("RGBA"))[0])
        elif image.has_transparency_data and image.mode[0] not in "IF":
            drawing = from_values(path, np.asarray(image.convert("RGBA")))
        else:
            drawing = from_values(path, picture_values(path, image))
        return replace(drawing, frame=stated_frame(image.info))


def _is_lossy_webp(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16).endswith(b"WEBPVP8 ")


def _label_map(name: object, stack: Stack) -> Drawing:
    """A mask drawn on a whole series says its frame by the one image that is not empty."""
    if stack.lists_channels:
        raise InputError(f"{name} has {stack.count} channels. Give one label for each pixel.")
    places = list(np.ndindex(stack.count, stack.slices))
    drawn = [place for place in places if stack.image(*place).any()] or places[:1]
    if len(drawn) > 1:
        raise drawn_on_several(name, len(drawn))
    values = stack.image(*drawn[0])
    if stack.palette is not None:
        drawing = from_palette(name, values[..., 0], np.insert(stack.palette, 3, 255, axis=1))
    elif stack.is_inverted:
        drawing = from_inverted(name, values[..., 0])
    else:
        drawing = from_values(name, values)
    frame = stated_frame(stack.fields)
    if frame is None and len(places) > 1:
        frame = places.index(drawn[0])
    return replace(drawing, frame=frame, slices=len(places), warnings=stack.warnings)
