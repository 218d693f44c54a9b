"""What an ultrasound DICOM header says: regions, pixel size, frame times and when the clip began."""

import io
import math
import warnings
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_file_meta_info, read_partial
from pydicom.valuerep import DA, DT, TM

from ...errors import InputError
from ..cine import Pane, Spacing
from ..limits import MAX_UNPACKED_BYTES, check_size, cut_short, parsing
from .dicom_frames import DicomFrames, MpegFrames, PixelData
from .frames import Clip, spacing_of

# pydicom's complaints quote the values that they are about, which may identify the patient.
warnings.filterwarnings("ignore", module=r"pydicom\.")

_PIXEL_DATA, _FRAME_TIME, _FRAME_TIME_VECTOR = 0x7FE00010, 0x00181063, 0x00181065
_TWO_DIMENSIONAL, _CENTIMETRES = 1, 3
_NOT_PICTURES = (*range(3, 15), 16, 17, 18)  # RegionDataType: spectra, traces, grey and colour bars


class NoImage(InputError):
    """DICOM that holds no pixels, as reports and a DICOMDIR do."""


def is_dicom(path: Path) -> bool:
    with parsing(path, "a file"), path.open("rb") as file:
        head = file.read(132)
    return head[128:] == b"DICM" or (head[:2] in (b"\2\0", b"\x08\0") and head[3:4] == b"\0")


def read_dicom(path: Path) -> Clip:
    with parsing(path, "DICOM"):
        header, pixels = _read_header(path)
        count, shape = int(header.get("NumberOfFrames") or 1), (int(header.Rows), int(header.Columns))
        check_size(path, count, shape)
        is_video = pixels.syntax in uid.MPEGTransferSyntaxes
        frames = (MpegFrames if is_video else DicomFrames)(header, pixels, count, shape)
        times_s, source, notes = _times(header, count)
        regions, spacing_mm, more_notes = _geometry(header, shape)
        # Left as bytes: pydicom logs the value of an element that it finds malformed.
        identities = (getattr(header.get_item(keyword), "value", None) for keyword in ("PatientID", "PatientName"))
        patient = repr(next(filter(None, identities), None))
        started, stored = _moment(header, "Acquisition"), _moment(header, "Content")
        number = int(np.nan_to_num(_number(header, "InstanceNumber")))
        return Clip(
            frames, str(path), times_s, source, regions, spacing_mm, started, stored, number, patient, more_notes, notes
        )


def _read_header(path: Path) -> tuple[Dataset, PixelData]:
    found: list[tuple[str | None, int]] = []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if tag == _PIXEL_DATA:
            found.append((vr, length))
        return tag == _PIXEL_DATA

    inflated = _inflated(path)
    file: BinaryIO
    with io.BytesIO(inflated) if inflated else path.open("rb") as file:
        if inflated:
            header, syntax = read_dataset(file, False, True, stop_when=at_pixels), uid.ExplicitVRLittleEndian
        else:
            header = read_partial(file, at_pixels, force=True)
            plain = uid.ImplicitVRLittleEndian if header.original_encoding[0] else uid.ExplicitVRLittleEndian
            syntax = header.file_meta.get("TransferSyntaxUID") or plain
        if not found:
            if "Rows" in header or "Ultrasound" in getattr(_value(header, "SOPClassUID"), "name", "") or not header:
                raise cut_short(path, "it ends before its pixels")
            raise NoImage(f"{path} is DICOM without an image, or is cut short. Give the ultrasound clip.")
        vr, length = found[-1]
        return header, PixelData(path, inflated, file.tell() + (12 if vr else 8), length, vr or "OW", syntax)


def _inflated(path: Path) -> bytes | None:
    """A deflated dataset, which pydicom would unpack without any bound."""
    with path.open("rb") as file:
        if uid.DeflatedExplicitVRLittleEndian.encode() not in file.read(1024):
            return None
        file.seek(144 + read_file_meta_info(path).FileMetaInformationGroupLength)
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(MAX_UNPACKED_BYTES), MAX_UNPACKED_BYTES // 2)
    if len(data) == MAX_UNPACKED_BYTES // 2:
        raise InputError(f"{path} is deflated DICOM past the limit of {len(data) >> 20} MiB. Save it uncompressed.")
    return data


def _value(dataset: Dataset, keyword: str) -> Any:
    """One odd element must not stop the read."""
    try:
        return dataset.get(keyword)
    except Exception:
        return None


def _numbers(dataset: Dataset, keyword: str) -> np.ndarray:
    try:
        value = _value(dataset, keyword)
        return np.array([] if value is None else value, float).ravel()
    except (TypeError, ValueError):
        return np.array([])


def _number(dataset: Dataset, keyword: str) -> float:
    return float(next(iter(_numbers(dataset, keyword)), math.nan))


def _times(header: Dataset, count: int) -> tuple[np.ndarray | None, str, tuple[str, ...]]:
    if count == 1:
        return None, "", ()
    vector_ms, frame_time_ms = _numbers(header, "FrameTimeVector"), _number(header, "FrameTime")
    pointer = _numbers(header, "FrameIncrementPointer")
    is_even = 0 < frame_time_ms < 1e7
    if vector_ms.size and not (is_even and _FRAME_TIME in pointer and _FRAME_TIME_VECTOR not in pointer):
        steps_ms = vector_ms[1:] if vector_ms.size == count else vector_ms  # some leave out the leading 0
        if steps_ms.size == count - 1 and ((steps_ms >= 0) & (steps_ms < 1e8)).all() and steps_ms.any():
            return np.r_[0, np.cumsum(steps_ms)] / 1000, "the header's FrameTimeVector", ()
        return None, "", (f"The header's FrameTimeVector does not give {count} rising times, so it was not used.",)
    if is_even:
        return np.arange(count) * frame_time_ms / 1000, "the header's FrameTime", ()
    if 0 < (rate := _number(header, "CineRate")) < 1e5:
        note = f"Times come from the header's CineRate ({rate:g} frames a second), which is rounded; --fps replaces it."
        return np.arange(count) / rate, "the header's CineRate", (note,)
    return None, "", ()


def _geometry(header: Dataset, shape: tuple[int, int]) -> tuple[tuple[Pane, ...], Spacing | None, tuple[str, ...]]:
    rows, columns = shape
    panes: list[Pane] = []
    for region in _value(header, "SequenceOfUltrasoundRegions") or ():
        corners = [_number(region, f"RegionLocation{end}") for end in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
        kind = _number(region, "RegionDataType")
        is_picture = kind not in _NOT_PICTURES
        if _number(region, "RegionSpatialFormat") != _TWO_DIMENSIONAL or not is_picture or np.isnan(corners).any():
            continue
        left, top, right, bottom = (max(int(corner), 0) for corner in corners)
        if right > 1.05 * columns + 1 or bottom > 1.05 * rows + 1:
            note = (
                "The header's regions lie outside the image, which was resized or cropped: its pixel size is unknown."
            )
            return (), None, (note,)
        in_cm = all(_number(region, f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
        spacing_mm = spacing_of([10 * _number(region, f"PhysicalDelta{axis}") for axis in "YX"]) if in_cm else None
        pane = Pane(left, top, min(right + 1, columns) - left, min(bottom + 1, rows) - top, "unknown", spacing_mm)
        if min(pane.shape) >= 8:
            panes.append(pane)
    panes = sorted([pane for pane in panes if pane.spacing_mm] or panes, key=lambda pane: -pane.area)
    # A region inside another is a colour box, unless the outer one only frames two panes.
    if len(panes) > 2 and panes[1].overlap(panes[2]) == 0:
        first, second = (panes[0].overlap(pane) / panes[0].area for pane in panes[1:3])
        panes = panes[1:] if second > 0.3 and first + second > 0.7 else panes
    outer = [pane for i, pane in enumerate(panes) if all(pane.overlap(big) < pane.area / 2 for big in panes[:i])]
    outer = [pane for pane in outer if pane.area > outer[0].area / 10]
    return tuple(sorted(outer, key=lambda pane: pane.x + pane.y)), spacing_of(_numbers(header, "PixelSpacing")), ()


def _moment(header: Dataset, kind: str) -> datetime | None:
    try:
        if kind == "Acquisition" and len(stamp := str(_value(header, "AcquisitionDateTime") or "")) >= 14:
            return datetime.combine(DT(stamp).date(), DT(stamp).time())
        date = _value(header, f"{kind}Date") or _value(header, "StudyDate") or "20000101"
        return datetime.combine(DA(date), TM(str(_value(header, f"{kind}Time")).replace(":", "")))
    except (TypeError, ValueError):
        return None
