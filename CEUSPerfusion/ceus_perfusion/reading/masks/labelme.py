"""LabelMe's JSON file. Its shapes are drawn with Pillow, as LabelMe draws them, to give the same pixels."""

import base64
import io
import json
import math
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ...errors import InputError
from ...formats import not_read
from ..cines.pictures import open_picture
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
    document = json.loads(path.read_bytes())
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
    return Drawing(size, segments, _frame(path, document), is_ordered=False)


def _kind(shape: Shape) -> str:
    return shape.get("shape_type") or "polygon"


def _frame(path: Path, document: dict[str, Any]) -> int | None:
    """As the picture that was drawn on records it, if that still lies beside the file."""
    picture = path.parent / PureWindowsPath(document.get("imagePath") or "").name
    if picture.suffix.lower() != ".png" or not picture.is_file():
        return None
    with open_picture(picture) as image:
        return stated_frame(image.info)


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
