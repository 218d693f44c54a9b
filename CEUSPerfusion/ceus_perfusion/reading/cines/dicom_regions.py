"""The panes and the pixel size that a DICOM header gives (PS3.3 C.8.5.5, US Region Calibration)."""

from typing import NamedTuple

import numpy as np
from pydicom import Dataset

from ..cine import Pane, Spacing
from .dicom_elements import functional_groups, number_of, numbers_of, value_of
from .frames import aspect_of, spacing_of

_TWO_DIMENSIONAL = 1  # RegionSpatialFormat
_CENTIMETRES = 3  # PhysicalUnits
_NOT_PICTURES = (*range(3, 15), 16, 17, 18)  # RegionDataType: spectra, traces, grey and colour bars
_SMALLEST_SIDE_PX = 8
_OVERHANG = 1.05  # sound files have regions that reach a little past the image
_RESIZED = "The header's regions lie outside the image, which was resized or cropped: its pixel size is unknown."
_ONE_MILLIMETRE = "The header's pixels are exactly 1 mm, as converters write when given none; --spacing replaces that."


class Geometry(NamedTuple):
    regions: tuple[Pane, ...] = ()
    spacing_mm: Spacing | None = None
    pixel_aspect: float = 1.0
    warnings: tuple[str, ...] = ()


def geometry_of(header: Dataset, shape: tuple[int, int]) -> Geometry:
    rows, columns = shape
    sides = numbers_of(header, "PixelAspectRatio")  # height, then width
    aspect = aspect_of(sides[1], sides[0]) if sides.size == 2 else 1.0
    panes: list[Pane] = []
    for region in filter(_is_picture, value_of(header, "SequenceOfUltrasoundRegions") or ()):
        corners = [number_of(region, f"RegionLocation{end}") for end in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
        if np.isnan(corners).any():
            continue
        left, top, right, bottom = (max(int(corner), 0) for corner in corners)
        if right > _OVERHANG * columns + 1 or bottom > _OVERHANG * rows + 1:
            return Geometry(pixel_aspect=aspect, warnings=(_RESIZED,))
        width = min(right + 1, columns) - left
        height = min(bottom + 1, rows) - top
        if min(width, height) >= _SMALLEST_SIDE_PX:
            panes.append(Pane(left, top, width, height, "unknown", _region_spacing(region)))
    measures = next(iter(functional_groups(header, "PixelMeasuresSequence")), header)
    spacing_mm = spacing_of(numbers_of(measures, "PixelSpacing"))
    is_doubtful = spacing_mm == (1, 1) and not any(pane.spacing_mm for pane in panes)
    return Geometry(_outermost(panes), spacing_mm, aspect, (_ONE_MILLIMETRE,) if is_doubtful else ())


def _is_picture(region: Dataset) -> bool:
    is_plane = number_of(region, "RegionSpatialFormat") == _TWO_DIMENSIONAL
    return is_plane and number_of(region, "RegionDataType") not in _NOT_PICTURES


def _region_spacing(region: Dataset) -> Spacing | None:
    if all(number_of(region, f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY"):
        return spacing_of([10 * number_of(region, f"PhysicalDelta{axis}") for axis in "YX"])
    return None


def _outermost(panes: list[Pane]) -> tuple[Pane, ...]:
    """A region inside another is a colour box, unless the outer one only frames two panes."""
    scaled = [pane for pane in panes if pane.spacing_mm]
    panes = sorted(scaled or panes, key=lambda pane: -pane.area)
    if len(panes) > 2 and panes[1].overlap(panes[2]) == 0:
        larger_share, smaller_share = (panes[0].overlap(pane) / panes[0].area for pane in panes[1:3])
        if smaller_share > 0.3 and larger_share + smaller_share > 0.7:
            panes = panes[1:]
    outer = [pane for i, pane in enumerate(panes) if all(pane.overlap(big) < pane.area / 2 for big in panes[:i])]
    large = [pane for pane in outer if pane.area > outer[0].area / 10]
    return tuple(sorted(large, key=lambda pane: pane.x + pane.y))
