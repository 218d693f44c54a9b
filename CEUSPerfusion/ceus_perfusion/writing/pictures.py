"""A map or outlines as a picture of a report."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..reading.cine import Spacing
from .canvas import Canvas, Colour
from .colour_scales import ColourScale
from .report import Key, Legend, Picture, colour_of

REPORT_PX = 360  # a picture's longer side; three stand side by side on a page
UNPOOLED_BLUR_PX = 0.4  # next to none, but it carries values to a map's smoothed border
CLASS_COLOURS = np.frombuffer(
    bytes.fromhex("009e73 d55e00 f0e442 56b4e9 0072b2 cc79a7 e69f00 882255 aadd66 332288 999933"), np.uint8
).reshape(-1, 3)
# Lighter shades of the curves' colours, in their order; the last, for the reference ROI, is white.
OUTLINE_COLOURS = (
    (86, 200, 255),
    (255, 120, 70),
    (90, 230, 160),
    (255, 150, 210),
    (255, 214, 64),
    (170, 225, 255),
    (255, 255, 255),
)


def map_picture(title: str, values: np.ndarray, scale: ColourScale, spacing_mm: Spacing | None) -> Picture:
    """On black, for a map whose anatomy is not at hand."""
    canvas = Canvas(values.shape, spacing_mm, REPORT_PX)
    rgb = canvas.grey(np.zeros(values.shape, np.uint8))
    coloured = canvas.coloured(values, scale.low, scale.high, scale.colours, UNPOOLED_BLUR_PX)
    cv2.copyTo(coloured, canvas.area(np.isfinite(values)), rgb)
    return Picture(title, rgb, Legend(scale.low, scale.high, scale.unit, scale.colours), scale_bar=canvas.scale_bar)


def outline_picture(
    title: str,
    anatomy: np.ndarray,
    masks: Mapping[str, np.ndarray],
    spacing_mm: Spacing | None,
    side_px: int = REPORT_PX,
) -> Picture:
    canvas = Canvas(anatomy.shape, spacing_mm, side_px)
    rgb = canvas.grey(anatomy)
    keys = []
    for name, colour in outline_colours(masks).items():
        if masks[name].any() and not masks[name].all():
            canvas.outline(rgb, canvas.contours(masks[name]), colour)
            keys.append(Key(name, colour))
    return Picture(title, rgb, keys=keys, scale_bar=canvas.scale_bar)


def outline_colours(masks: Mapping[str, np.ndarray]) -> dict[str, Colour]:
    return {name: OUTLINE_COLOURS[colour_of(name, index)] for index, name in enumerate(masks)}
