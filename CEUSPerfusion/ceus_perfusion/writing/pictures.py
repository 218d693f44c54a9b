"""Maps and outlines drawn over the anatomy."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..reading.cine import Spacing
from .report import Legend, Picture, colour_of

VIRIDIS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS).reshape(256, 3)[:, ::-1].copy()
CLASS_COLOURS = np.frombuffer(
    bytes.fromhex("009e73 d55e00 f0e442 56b4e9 0072b2 cc79a7 e69f00 882255 bbbbbb 332288 999933"), np.uint8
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


def display_range(values: np.ndarray) -> tuple[float, float]:
    """A range that a few wild pixels do not stretch."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite[:: finite.size // 20_000 + 1], [2, 98]) if finite.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


def map_picture(
    title: str,
    values: np.ndarray,
    unit: str,
    anatomy: np.ndarray | None,
    spacing_mm: Spacing | None,
    value_range: tuple[float, float] | None = None,
) -> Picture:
    low, high = value_range or display_range(values)
    levels = np.clip((values - low) * (255 / (high - low)), 0, 255)
    legend = Legend(low, high, "" if unit == "1" else unit, [_hex(colour) for colour in VIRIDIS[::17]])
    return Picture(title, _over(anatomy, levels, VIRIDIS, spacing_mm), legend)


def class_picture(
    title: str, codes: np.ndarray, names: Mapping[int, str], anatomy: np.ndarray, spacing_mm: Spacing | None
) -> Picture:
    keys = [(name, _hex(CLASS_COLOURS[code])) for code, name in names.items() if (codes == code).any()]
    return Picture(title, _over(anatomy, codes, np.resize(CLASS_COLOURS, (256, 3)), spacing_mm), keys=keys)


def _over(
    anatomy: np.ndarray | None, levels: np.ndarray, colours: np.ndarray, spacing_mm: Spacing | None
) -> np.ndarray:
    known = np.isfinite(levels)
    coloured = cv2.applyColorMap(np.where(known, levels, 0).astype(np.uint8), colours[:, None])
    rgb = cv2.cvtColor(np.zeros(levels.shape, np.uint8) if anatomy is None else anatomy, cv2.COLOR_GRAY2RGB)
    return _with_square_pixels(cv2.copyTo(coloured, known.view(np.uint8), rgb), spacing_mm)


def outline_picture(
    title: str, anatomy: np.ndarray, masks: Mapping[str, np.ndarray], spacing_mm: Spacing | None
) -> Picture:
    rgb = cv2.cvtColor(anatomy, cv2.COLOR_GRAY2RGB)
    keys = []
    for index, (name, mask) in enumerate(masks.items()):
        colour = OUTLINE_COLOURS[colour_of(name, index)]
        contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(rgb, contours, -1, colour, 1 + max(mask.shape) // 400)
        keys.append((name, _hex(colour)))
    return Picture(title, _with_square_pixels(rgb, spacing_mm), keys=keys)


def _with_square_pixels(rgb: np.ndarray, spacing_mm: Spacing | None) -> np.ndarray:
    if spacing_mm is None or spacing_mm[0] == spacing_mm[1]:
        return rgb
    return cv2.resize(rgb, (rgb.shape[1], max(1, round(len(rgb) * spacing_mm[0] / spacing_mm[1]))))


def _hex(colour: tuple[int, int, int] | np.ndarray) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
