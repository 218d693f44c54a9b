"""A clip from a DICOM file."""

import io
import warnings
import zlib
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_file_meta_info, read_partial
from pydicom.tag import Tag

from ...errors import InputError
from ...formats import has_dicom_signature
from ..limits import MAX_UNPACKED_BYTES, check_size, parsing
from ..volumes.dicom import check_not_private, slicing_of
from ..volumes.frames import StackedFrames
from .dicom_elements import numbers_of, value_of
from .dicom_frames import DicomFrames, MpegFrames
from .dicom_pixels import PixelData
from .dicom_regions import geometry_of
from .dicom_times import check_one_kind, check_one_plane, frame_delay_s, frame_times, stamp_of, trim_warnings
from .frames import Clip

# pydicom's complaints quote the values that they are about, which may identify the patient.
warnings.filterwarnings("ignore", module=r"pydicom\.")

_PIXEL_DATA = Tag("PixelData")
_META_START = 144  # the preamble, "DICM", and the element that gives the meta header's length


class NoImage(InputError):
    """DICOM that holds no pixels, as reports and a DICOMDIR do."""


def is_dicom(path: Path) -> bool:
    with parsing(path, "a file"), path.open("rb") as file:
        head = file.read(4)
    begins_with_an_element = head[:2] in (b"\2\0", b"\x08\0") and head[3:4] == b"\0"  # old files have no preamble
    return has_dicom_signature(path) or begins_with_an_element


def read_dicom(path: Path) -> Clip:
    with parsing(path, "DICOM"):
        header, pixels = _read_header(path)
        claimed = int(header.get("NumberOfFrames") or 1)
        shape = int(header.Rows), int(header.Columns)
        check_size(path, claimed, shape)
        check_not_private(path, header)
        check_one_kind(path, header)
        slicing = slicing_of(path, header, claimed)
        if slicing is None:
            check_one_plane(path, header, claimed)
        is_video = pixels.syntax in uid.MPEGTransferSyntaxes
        frames = (MpegFrames if is_video else DicomFrames)(header, pixels, claimed, shape)
        if slicing is not None:
            volumes = StackedFrames(frames, slicing.places)
            source = "the header's time of each frame"
            return Clip(volumes, str(path), slicing.times_s, source, grid=slicing.grid, stamp=stamp_of(header))
        surplus_warnings = _take_surplus(frames, header)
        timing = frame_times(header, frames.count)
        geometry = geometry_of(header, shape)
        return Clip(
            frames,
            str(path),
            timing.times_s,
            timing.source,
            geometry.regions,
            geometry.spacing_mm,
            geometry.pixel_aspect,
            delay_s=frame_delay_s(header),
            stamp=stamp_of(header),
            warnings=(*surplus_warnings, *geometry.warnings, *trim_warnings(header, frames.count)),
            times_warnings=timing.warnings,
        )


def _take_surplus(frames: DicomFrames | MpegFrames, header: Dataset) -> tuple[str, ...]:
    """Frames beyond the header's count are used, unless they are blank padding or the header times only the others."""
    claimed = frames.count
    if frames.held == claimed:
        return ()
    check_size("The file", frames.held, frames.shape)
    frames.count = frames.held
    timed = numbers_of(header, "FrameTimeVector").size
    fact = f"The file holds {frames.held:,} frames, and its header claims {claimed:,}."
    if 0 < timed <= claimed or not frames[frames.held - 1].any():
        frames.count = claimed
        return (f"{fact} The others are blank or have no time, and were left out.",)
    return (f"{fact} All are used.",)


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
            header = read_dataset(file, is_implicit_VR=False, is_little_endian=True, stop_when=at_pixels)
            syntax = uid.ExplicitVRLittleEndian
        else:
            header = read_partial(file, at_pixels, force=True)
            plain = uid.ImplicitVRLittleEndian if header.original_encoding[0] else uid.ExplicitVRLittleEndian
            syntax = header.file_meta.get("TransferSyntaxUID") or plain
        if not found:
            if "FloatPixelData" in header or "DoubleFloatPixelData" in header:
                raise NoImage(f"{path} is a map of measured values, not a cine. Give the ultrasound clip.")
            is_ultrasound = "Ultrasound" in getattr(value_of(header, "SOPClassUID"), "name", "")
            if "Rows" in header or is_ultrasound or not header:
                raise InputError(f"{path} has no pixels: it is cut short, or they were removed. Export it again.")
            raise NoImage(f"{path} is DICOM without an image, or is cut short. Give the ultrasound clip.")
        vr, length = found[-1]
        start = file.tell() + (12 if vr else 8)  # after the tag, the VR if it is explicit, and the length
        return header, PixelData(path, inflated, start, length, vr or "OW", syntax)


def _inflated(path: Path) -> bytes | None:
    """A deflated dataset, which pydicom would unpack without any bound."""
    with path.open("rb") as file:
        if uid.DeflatedExplicitVRLittleEndian.encode() not in file.read(1024):
            return None
        file.seek(_META_START + read_file_meta_info(path).FileMetaInformationGroupLength)
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(MAX_UNPACKED_BYTES), MAX_UNPACKED_BYTES // 2)
    if len(data) == MAX_UNPACKED_BYTES // 2:
        raise InputError(f"{path} is deflated DICOM past the limit of {len(data) >> 20} MiB. Save it uncompressed.")
    return data
