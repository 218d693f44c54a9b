"""Enhanced US Volume DICOM (PS3.3 A.59), whose frames are slices, each with its own position and time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset, dcmread

from ...core import Grid
from ...errors import InputError
from ..cines.dicom_elements import functional_groups, number_of, numbers_of, value_of
from ..cines.dicom_times import enhanced_times_s
from ..cines.frames import spacing_of
from ..limits import check_size

# The sequence and the element of a slice's position, then those of its orientation. The patient's axes come first.
_GEOMETRIES = (
    ("PlanePositionSequence", "ImagePositionPatient", "PlaneOrientationSequence", "ImageOrientationPatient"),
    ("PlanePositionVolumeSequence", "ImagePositionVolume", "PlaneOrientationVolumeSequence", "ImageOrientationVolume"),
)
_UPRIGHT = np.array([1.0, 0, 0, 0, 1, 0])
_EVEN_WITHIN = 0.05  # of the step between slices; headers round positions
_PHILIPS_VOLUME_CLASS = "1.2.840.113543.6.6.1.3.10002"
_PHILIPS_SLICES = (0x3001, 0x1001)
_KRETZ_CREATOR = (0x7FE1, 0x0011)


class Slicing(NamedTuple):
    places: np.ndarray  # the number of the file's frame, by volume and slice
    grid: Grid
    times_s: np.ndarray | None  # from the first volume


def check_not_private(path: Path, header: Dataset) -> None:
    """Such a file's ordinary pixels are a screenshot, or slices that nothing tells from frames."""
    maker = str(value_of(header, "Manufacturer")).lower()
    if value_of(header, "SOPClassUID") == _PHILIPS_VOLUME_CLASS or ("philips" in maker and _PHILIPS_SLICES in header):
        raise _private(path, "Philips")
    is_one_picture = not number_of(header, "NumberOfFrames") > 1
    if is_one_picture and maker.startswith(("ge", "kretz")):
        after_pixels = dcmread(path, specific_tags=[_KRETZ_CREATOR], force=True)
        if _KRETZ_CREATOR in after_pixels and "KRETZ" in str(after_pixels[_KRETZ_CREATOR].value):
            raise _private(path, "GE Kretz")


def _private(path: Path, vendor: str) -> InputError:
    return InputError(
        f"{path} is a {vendor} private volume, a format that is not read. "
        "Export Enhanced US Volume DICOM, or convert it to NRRD or NIfTI."
    )


def slicing_of(path: Path, header: Dataset, count: int) -> Slicing | None:
    """None if the frames do not give several positions."""
    for position_group, position, orientation_group, orientation in _GEOMETRIES:
        positions = [numbers_of(item, position) for item in functional_groups(header, position_group)]
        if len({tuple(each.round(3)) for each in positions}) > 1:
            if len(positions) != count or any(each.shape != (3,) for each in positions):
                raise InputError(f"{path} does not give a position for each of its {count} frames. Export it again.")
            orientations = [numbers_of(item, orientation) for item in functional_groups(header, orientation_group)]
            return _slicing(path, header, np.array(positions), np.array(orientations or [_UPRIGHT]))
    return None


def _slicing(path: Path, header: Dataset, positions: np.ndarray, orientations: np.ndarray) -> Slicing:
    if np.ptp(orientations, axis=0).max() > 1e-3:
        raise InputError(f"{path} holds slices that are not parallel. Export the volumes on a Cartesian grid.")
    along_row, along_column = orientations[0].reshape(2, 3)
    depths = (positions @ np.cross(along_row, along_column)).round(3)
    _, slice_of_frame, frames_per_slice = np.unique(depths, return_inverse=True, return_counts=True)
    if len(frames_per_slice) < 2 or np.ptp(frames_per_slice):
        raise InputError(f"{path} does not hold the same slices at every moment. Export whole volumes on one grid.")

    times_s = enhanced_times_s(header)
    if times_s is not None and len(times_s) == len(positions):
        order = times_s
    else:
        times_s = None
        contents = functional_groups(header, "FrameContentSequence")
        order = np.resize([number_of(item, "TemporalPositionIndex") for item in contents], len(positions))
    places = np.lexsort((np.nan_to_num(order), slice_of_frame)).reshape(len(frames_per_slice), -1).T
    shape = (places.shape[1], int(header.Rows), int(header.Columns))
    check_size(path, len(places), shape)

    origin = positions[places[0, 0]]
    step = (positions[places[0, -1]] - origin) / (shape[0] - 1)
    if np.abs(positions[places] - origin - np.outer(range(shape[0]), step)).max() > _EVEN_WITHIN * np.linalg.norm(step):
        raise InputError(f"{path} holds slices that are unevenly spaced. Export the volumes on a Cartesian grid.")
    measures = functional_groups(header, "PixelMeasuresSequence") or [header]
    spacing_mm = spacing_of(numbers_of(measures[0], "PixelSpacing"))
    row_mm, column_mm = spacing_mm or (1, 1)
    affine = np.eye(4)
    affine[:3] = np.column_stack([along_row * column_mm, along_column * row_mm, step, origin])
    if times_s is not None:
        times_s = times_s[places].mean(axis=1)  # a probe that sweeps takes each slice at another time
        times_s = times_s - times_s[0] if np.ptp(times_s) else None
    return Slicing(places, Grid(shape, affine, "mm" if spacing_mm else "px"), times_s)
