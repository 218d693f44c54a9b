"""NRRD and NIfTI files as stacks of images that lie as they do on the scanner's screen."""

import gzip
import io
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...errors import InputError
from ..cine import Spacing
from ..limits import MAX_SERIES_BYTES, MAX_UNPACKED_BYTES, check_size, cut_short, parsing
from .frames import ArrayFrames, Clip, spacing_of

VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz")
_SECONDS = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "min": 60.0}
_MILLIMETRES = {"mm": 1.0, "": 1.0, "cm": 10.0, "m": 1000.0, "um": 1e-3}
_NIFTI_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 128: "u1", 256: "i1", 512: "u2", 768: "u4", 1024: "i8",
                1280: "u8", 2304: "u1"}  # fmt: skip
_NIFTI_CHANNELS = {128: 3, 2304: 4}
_NIFTI_TIME_UNITS = {8: "s", 16: "ms", 24: "us"}


@dataclass(frozen=True, eq=False)
class Volume:
    images: Sequence[np.ndarray]  # each row, column and channel
    spacing_mm: Spacing | None
    times_s: np.ndarray | None
    fields: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _Axis:
    size: int
    kind: str = "space"  # or colour, or list
    step: tuple[float, ...] = ()  # in LPS millimetres
    times_s: np.ndarray | None = None


class _Images(Sequence[np.ndarray]):
    """Each is mapped, copied and let go, so that a long series is never resident."""

    def __init__(self, whole: Callable[[], np.ndarray], scale: tuple[float, float]) -> None:
        self._whole, self._scale, self._lock = whole, scale, threading.Lock()
        self._count = len(whole())

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            image = np.array(self._whole()[index])
        return image if self._scale == (1, 0) else image * self._scale[0] + self._scale[1]


def read_series(path: Path) -> Clip:
    volume = read_volume(path)
    frames = ArrayFrames(volume.images, str(path))
    return Clip(frames, str(path), volume.times_s, "the header", spacing_mm=volume.spacing_mm)


def read_volume(path: Path) -> Volume:
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    with parsing(path, "NRRD" if is_nrrd else "NIfTI"):
        return _read_nrrd(path) if is_nrrd else _read_nifti(path)


def _read_nrrd(path: Path) -> Volume:
    import nrrd

    with path.open("rb") as file:
        # Given bytes, pynrrd drops every letter that is not ASCII from a segment's name.
        header = nrrd.read_header(line.decode(errors="replace") for line in iter(partial(file.readline, 2**22), b""))
        axes = [_nrrd_axis(header, place) for place in range(header["dimension"])]
        dtype, offset = nrrd.reader._determine_datatype(header), file.tell()
        order = _order(path, axes, dtype)
        is_plain = not any(key.replace(" ", "") in ("datafile", "lineskip", "byteskip") for key in header)
        if is_plain and header["encoding"] in ("raw", "gzip", "gz"):
            stored = _mapped(path, axes, dtype, offset, None if header["encoding"] == "raw" else 0)
        elif math.prod(axis.size for axis in axes) * dtype.itemsize > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} is past the limit for its encoding. Save it as one raw or gzip .nrrd file.")
        else:
            stored = nrrd.read_data(header, file, str(path)).view
    sign = _nrrd_signs(header)
    origin = np.nan_to_num(header.get("space origin", np.zeros(2))[:2]) * sign
    units = header.get("space units") or header.get("units") or [""]
    unit_mm = _MILLIMETRES.get(units[0 if "space units" in header else min(order[2], len(units) - 1)], math.nan)
    return _volume(stored, axes, order, origin, unit_mm, header)


def _nrrd_signs(header: Mapping[str, Any]) -> np.ndarray:
    space = header.get("space", "LPS").lower()
    return np.array([-1 if space[0] == "r" else 1, -1 if "anterior" in space or space[1] == "a" else 1])


def _nrrd_axis(header: Mapping[str, Any], place: int) -> _Axis:
    def field(name: str, default: Any) -> Any:
        return header[name][place] if place < len(header.get(name, ())) else default

    size, kind, step = int(header["sizes"][place]), field("kinds", "").lower(), field("space directions", None)
    is_spatial = step is not None and np.isfinite(step).all()
    # Slicer says "axis 3" even where a colour axis has moved the list to 4.
    index_key = next((key.removesuffix(" values") for key in header if key.endswith(" index values")), "")
    unit_s, listed = _SECONDS.get(field("units", "")), header.get(f"{index_key} values", "").split()
    times_s = None
    if unit_s and len(listed) == size and header.get(f"{index_key} type", "numeric") == "numeric":
        times_s = np.array(listed, float) * unit_s
    elif unit_s and field("spacings", math.nan) > 0 and size < 2**20:
        times_s = np.arange(size) * field("spacings", 0) * unit_s
    is_bare = not kind and not is_spatial and place == 0 and header["dimension"] > 2
    if "color" in kind or ((kind == "vector" or is_bare) and size in (3, 4) and "Segment0_ID" not in header):
        return _Axis(size, "colour")
    if kind not in ("", "domain", "space", "???", "none") or unit_s or (step is not None and not is_spatial):
        return _Axis(size, "list", times_s=times_s)
    if is_spatial:
        return _Axis(size, step=(*(step[:2] * _nrrd_signs(header)), *step[2:]))
    return _Axis(size, step=(0, 0, field("spacings", 1.0)))


def _read_nifti(path: Path) -> Volume:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("NiftiImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    code, count = int(header["datatype"]), reader.GetDimension()
    steps = np.reshape(reader.GetDirection(), (count, count)).T * np.array(reader.GetSpacing())[:, np.newaxis]
    axes = [_Axis(size, step=tuple(step)) for size, step in zip(reader.GetSize()[:3], steps, strict=False)]
    step_s = float(header["pixdim[4]"]) * _SECONDS.get(_NIFTI_TIME_UNITS.get(int(header["xyzt_units"]) & 56, ""), 0)
    for size in reader.GetSize()[3:]:  # a step of exactly 1 s is what writers put when they are given none
        axes.append(_Axis(size, "list", times_s=np.arange(size) * step_s if 0 < step_s != 1 else None))
    if code in _NIFTI_CHANNELS:
        axes.insert(0, _Axis(_NIFTI_CHANNELS[code], "colour"))
    elif reader.GetNumberOfComponents() > 1:
        axes.append(_Axis(reader.GetNumberOfComponents(), "colour"))
    is_packed, offset = path.suffix.lower() == ".gz", int(float(header["vox_offset"]))
    with gzip.open(path) if is_packed else path.open("rb") as file:
        dtype = np.dtype((">" if file.read(1) == b"\0" else "<") + _NIFTI_TYPES[code])
    order = _order(path, axes, dtype)
    stored = _mapped(path, axes, dtype, 0 if is_packed else offset, offset if is_packed else None)
    scale = (slope, float(header["scl_inter"])) if abs(slope := float(header["scl_slope"])) > 0 else (1.0, 0.0)
    return _volume(stored, axes, order, np.array(reader.GetOrigin()[:2]), 1.0, {}, scale)


def _order(path: Path, axes: list[_Axis], dtype: np.dtype) -> tuple[int | None, int, int, int | None]:
    """Which axes count images, rows, columns and channels."""
    spatial = [place for place, axis in enumerate(axes) if axis.kind == "space"]
    column, row = ([place for place in spatial if axes[place].size > 1] if len(spatial) > 2 else spatial)[:2]
    if axes[row].step and abs(axes[row].step[0]) > abs(axes[row].step[1]) and abs(axes[column].step[1]) > 0:
        column, row = row, column
    colour = next((place for place, axis in enumerate(axes) if axis.kind == "colour"), None)
    others = [place for place, axis in enumerate(axes) if axis.size != 1 and place not in (row, column, colour)]
    if len(others) > 1:
        raise InputError(f"{path} is a series of 3D volumes. Give a series of 2D images.")
    check_size(path, axes[others[0]].size if others else 1, (axes[row].size, axes[column].size))
    if math.prod(axis.size for axis in axes) * dtype.itemsize > MAX_SERIES_BYTES:
        raise InputError(f"{path} claims more than the limit of {MAX_SERIES_BYTES >> 30} GiB. Export a shorter clip.")
    return others[0] if others else None, row, column, colour


def _mapped(
    path: Path, axes: list[_Axis], dtype: np.dtype, offset: int, packed_offset: int | None
) -> Callable[[], np.ndarray]:
    """Data at ``offset``; or a gzip stream there, with data at ``packed_offset``, which is unpacked to disk."""
    shape = tuple(axis.size for axis in axes)
    needed, held = math.prod(shape) * dtype.itemsize, path.stat().st_size - offset
    source: Path | IO[bytes] = path
    if packed_offset is not None and needed < 1100 * held:  # deflate packs no tighter
        source = tempfile.TemporaryFile()  # noqa: SIM115
        with path.open("rb") as file:
            file.seek(offset)
            with gzip.open(file) as packed:
                packed.seek(packed_offset)
                while block := packed.read(min(2**22, needed - source.tell())):
                    source.write(block)
                packed.read(1)  # reaches the checksum
        offset, held = 0, source.seek(0, io.SEEK_END)
    if held < needed:
        raise cut_short(path, "its header claims more pixels than it holds")

    def stored() -> np.ndarray:
        return np.memmap(source, dtype, "r", offset, shape, "F")

    if not isinstance(source, Path):
        weakref.finalize(stored, source.close)
    return stored


def _volume(
    stored: Callable[[], np.ndarray],
    axes: list[_Axis],
    order: tuple[int | None, int, int, int | None],
    origin: np.ndarray,
    unit_mm: float,
    fields: Mapping[str, Any],
    scale: tuple[float, float] = (1.0, 0.0),
) -> Volume:
    series, row, column, _ = order
    # A cine lies along +x and +y from the origin. An axis that runs back towards the origin was turned round; one
    # that runs away from it (as with an identity affine in RAS) comes from a script that gave no geometry.
    turns = []
    for place, along in ((row, 1), (column, 0)):
        step = axes[place].step[along]
        turns.append(-1 if step < 0 and origin[along] >= -step * (axes[place].size - 1.5) else 1)
    used = [place for place in order if place is not None]
    shape = [1 if place is None else axes[place].size for place in order]

    def whole() -> np.ndarray:
        return np.moveaxis(stored(), used, range(len(used))).reshape(shape)[:, :: turns[0], :: turns[1]]

    sides = [float(np.linalg.norm(axes[place].step)) for place in (row, column)]
    spacing_mm = None if sides == [1, 1] else spacing_of([side * unit_mm for side in sides])  # 1 is the default
    return Volume(_Images(whole, scale), spacing_mm, None if series is None else axes[series].times_s, fields)
