"""LabelMe's JSON file. Its shapes are drawn with Pillow, as LabelMe draws them, to give the same pixels."""

import base64
import io
import json
import math
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ...errors import InputError
from ...formats import not_read
from ..limits import MAX_OUTLINE_BYTES, MAX_REGIONS, check_size
from .drawings import Drawing, Segment, stated_frame

type Shape = dict[str, Any]

_ERASERS = ("_background_", "__ignore__")
_STROKES = ("line", "linestrip", "point", "points")
_AREAS = ("polygon", "rotation", "oriented_rectangle", "rectangle", "circle", "mask")
_LINE_WIDTH_PX = 10
_POINT_RADIUS_PX = 5


def read_labelme(path: Path, frame_shape: tuple[int, ...]) -> Drawing:
    """The shapes of one label are one region."""
    if path.stat().st_size > MAX_OUTLINE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_OUTLINE_BYTES >> 20} MiB. Save it without the image data.")
    try:
        document = json.loads(path.read_bytes())
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or give its labels Latin letters.") from None
    if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
        raise not_read(path, "mask", "Of JSON files, only LabelMe's are.")
    size = int(document.get("imageHeight") or frame_shape[0]), int(document.get("imageWidth") or frame_shape[1])
    check_size(path, 1, size)
    shapes = document["shapes"]
    if unknown := {_kind(shape) for shape in shapes} - {*_STROKES, *_AREAS}:
        raise InputError(f"{path} has a shape of the kind {min(unknown)!r}, which is not read. Draw a polygon.")
    labels = [label for label in dict.fromkeys(shape["label"] for shape in shapes) if label not in _ERASERS]
    if len(labels) > MAX_REGIONS:
        raise InputError(f"{path} has over {MAX_REGIONS} labels. Keep those that are to be measured.")
    segments = {}
    for key, label in enumerate(labels, 1):
        own = [shape for shape in shapes if shape["label"] == label]
        areas = [shape for shape in own if _kind(shape) in _AREAS]  # a caliper drawn beside an outline is no part of it
        drawn = [shape for shape in shapes if shape in (areas or own) or shape["label"] in _ERASERS]
        segments[key] = Segment(partial(_painted, drawn, size), str(label).strip(), is_stroke=not areas)
    frame, picture = _drawn_on(path, document)
    return Drawing(size, segments, frame, is_ordered=False, picture=picture)


def _kind(shape: Shape) -> str:
    return shape.get("shape_type") or "polygon"


def _drawn_on(path: Path, document: dict[str, Any]) -> tuple[int | None, np.ndarray | None]:
    """The frame that the picture records, and its luminance. It lies beside the file, or in it."""
    beside = path.parent / PureWindowsPath(document.get("imagePath") or "").name
    with suppress(OSError, ValueError):  # the shapes need no picture
        source = beside if beside.is_file() else io.BytesIO(base64.b64decode(document.get("imageData") or ""))
        with Image.open(source, formats=["PNG", "JPEG", "BMP", "TIFF"]) as image:
            check_size(path, 1, image.size)
            return stated_frame(image.info), np.asarray(image.convert("L"))
    return None, None


def _painted(shapes: list[Shape], size: tuple[int, ...]) -> np.ndarray:
    canvas = Image.new("1", list(size[::-1]))
    draw = ImageDraw.Draw(canvas)
    for shape in shapes:
        ink = 0 if shape["label"] in _ERASERS else 1
        points = [(float(x), float(y)) for x, y in shape["points"]]
        box = [*np.min(points, axis=0), *np.max(points, axis=0)]
        match _kind(shape):
            case "rectangle":
                draw.rectangle(box, ink, ink)
            case "circle":
                draw.circle(points[0], math.dist(*points), ink, ink)
            case "line" | "linestrip":
                draw.line(points, ink, _LINE_WIDTH_PX)
            case "point" | "points":
                for point in points:
                    draw.circle(point, _POINT_RADIUS_PX, ink, ink)
            case "mask":  # a PNG that fills the box
                patch = Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"])
                check_size("A LabelMe shape", 1, patch.size)
                draw.bitmap((int(box[0]), int(box[1])), Image.fromarray(np.asarray(patch.convert("L")) > 0), ink)
            case _:
                draw.polygon(points, ink, ink)
    return np.array(canvas)
