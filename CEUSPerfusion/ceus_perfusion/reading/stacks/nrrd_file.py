"""NRRD, as teem.sourceforge.net/nrrd/format.html defines it, with the fields that Slicer adds to a sequence."""

import io
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ...errors import InputError
from ..limits import MAX_FRAMES, MAX_UNPACKED_BYTES
from ..units import MILLIMETRES_PER, SECONDS_PER
from .axes import Axis, Pixels, arrange, find_places, map_pixels, stored_bytes
from .stack import Stack

type Header = Mapping[str, Any]

_LONGEST_LINE_BYTES = 2**22
_SPATIAL_KINDS = ("", "domain", "space", "???", "none")
_MULTIVOLUME_CLOCKS = ("AcquisitionTime", "ContentTime", "SeriesTime", "TriggerTime", "Time")
_MOST_CHANNELS = 4  # a longer "vector" is a series that was saved as one


def read_nrrd(path: Path) -> Stack:
    with path.open("rb") as file:
        # Given bytes, pynrrd drops every letter that is not ASCII from a segment's name.
        lines = iter(partial(file.readline, _LONGEST_LINE_BYTES), b"")
        header = nrrd.read_header(line.decode(errors="replace") for line in lines)
        axes = [_axis(header, place) for place in range(header["dimension"])]
        dtype = _dtype(header)
        places = find_places(path, axes, dtype)
        is_attached = not any(key.replace(" ", "") in ("datafile", "lineskip", "byteskip") for key in header)
        if is_attached and header["encoding"] == "raw":
            pixels = map_pixels(path, axes, dtype, file.tell(), None)
        elif is_attached and header["encoding"] in ("gzip", "gz"):
            pixels = map_pixels(path, axes, dtype, 0, file.tell())
        elif stored_bytes(axes, dtype) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} is past the limit for its encoding. Save it as one raw or gzip .nrrd file.")
        else:
            _check_data_file(path, header)
            pixels = Pixels(nrrd.read_data(header, file, str(path)).view)
    origin = np.nan_to_num(header.get("space origin", np.zeros(3))[:3])
    origin[:2] *= _signs_to_lps(header)
    unit = header["space units"][0] if header.get("space units") else _of_axis(header, "units", places.column, "")
    unit_mm = MILLIMETRES_PER.get(unit or "mm", math.nan)
    return replace(arrange(pixels, axes, places, origin, unit_mm), fields=header)


def _dtype(header: Header) -> np.dtype:
    """pynrrd names a header's type only by reading data, so it is given one pixel."""
    one_pixel = {key: header[key] for key in ("type", "endian") if key in header}
    one_pixel |= {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    return nrrd.read_data(one_pixel, io.BytesIO(bytes(8))).dtype


def _check_data_file(path: Path, header: Header) -> None:
    name = header.get("data file") or header.get("datafile")
    if name and not (path.parent / name).is_file():
        raise InputError(f"{path} is only a header, and its data file {name} is missing. Copy both.")


def _signs_to_lps(header: Header) -> np.ndarray:
    space = header.get("space", "LPS").lower()
    points_right = space.startswith("r")
    points_anterior = "anterior" in space or space[1] == "a"
    return np.array([-1 if points_right else 1, -1 if points_anterior else 1])


def _of_axis(header: Header, name: str, place: int, default: Any) -> Any:
    return header[name][place] if place < len(header.get(name, ())) else default


def _axis(header: Header, place: int) -> Axis:
    size = int(header["sizes"][place])
    kind = _of_axis(header, "kinds", place, "").lower()
    unit = _of_axis(header, "units", place, "")
    step = _of_axis(header, "space directions", place, None)
    has_direction = step is not None and np.isfinite(step).all()
    is_bare_first = not kind and not has_direction and place == 0 and header["dimension"] > 2
    may_be_colour = kind in ("vector", "3-vector", "4-vector") or is_bare_first
    if "color" in kind or (may_be_colour and size in (3, 4) and "Segment0_ID" not in header):
        return Axis(size, "colour")
    if kind not in (*_SPATIAL_KINDS, "list", "time") and size <= _MOST_CHANNELS:
        return Axis(size, "channels")
    if kind not in _SPATIAL_KINDS or unit in SECONDS_PER or (step is not None and not has_direction):
        unit = unit or header.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")
        return Axis(size, "list", index=_index(header, place), index_unit=unit)
    if has_direction:
        return Axis(size, step=(*(step[:2] * _signs_to_lps(header)), *step[2:]))
    return Axis(
        size, step=(0, 0, np.nan_to_num(_of_axis(header, "spacings", place, 1.0), nan=1.0)), has_direction=False
    )


def _multivolume_times(header: Header) -> list[float]:
    """Slicer's older MultiVolume files. Their labels count from midnight, or may be another tag than a time."""
    labels = header.get("MultiVolume.FrameLabels")
    tag = header.get("MultiVolume.FrameIdentifyingDICOMTagName", "")
    if not labels or tag not in _MULTIVOLUME_CLOCKS:
        return []
    values = np.array(labels.split(","), float)
    return (values - values[0]).tolist()


def _index(header: Header, place: int) -> np.ndarray | None:
    size = header["sizes"][place]
    # Slicer says "axis 3" even where a colour axis has moved the list to 4.
    name = next((key.removesuffix(" values") for key in header if key.endswith(" index values")), "")
    listed = header.get(f"{name} values", "").split() or _multivolume_times(header)
    if len(listed) == size and header.get(f"{name} type", "numeric") == "numeric":
        return np.array(listed, float)
    step = _of_axis(header, "spacings", place, math.nan)
    return np.arange(size) * step if step > 0 and size <= MAX_FRAMES else None
