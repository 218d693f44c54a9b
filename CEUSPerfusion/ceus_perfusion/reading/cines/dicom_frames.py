"""DICOM pixel data, read from the file one frame at a time."""

import copy
import io
import struct
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, as_pixel_options, convert_color_space, get_decoder

from ...errors import InputError
from ..cine import Frames
from ..limits import cut_short, parsing
from .frames import as_rgb, digest_files, luminance, to_uint8
from .video import VideoFrames

type Span = tuple[int, int]  # offset and length in bytes

_ITEM, _END_OF_ITEMS = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP")  # JPEG and JPEG-LS; JPEG 2000, bare and boxed
_ADOBE_RGB = b"\xff\xd8\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0\0"  # starts a JPEG whose components are R, G and B
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)


@dataclass(frozen=True)
class PixelData:
    path: Path
    inflated: bytes | None
    offset: int
    length: int
    vr: str
    syntax: uid.UID

    def open(self) -> BinaryIO:
        return io.BytesIO(self.inflated) if self.inflated else self.path.open("rb", buffering=0)

    def fragments(self) -> Iterator[tuple[Span, bool]]:
        """Each with whether it starts a frame. The offset table is skipped: it is often empty or wrong."""
        with self.open() as file:
            size, position = file.seek(0, io.SEEK_END), self.offset
            while position < size:
                file.seek(position)
                head = file.read(16)
                if head.startswith(_END_OF_ITEMS):
                    return
                length = int.from_bytes(head[4:8], "little")
                if not head.startswith(_ITEM) or position + 8 + length > size:
                    raise cut_short(self.path, "it ends in the middle of a frame")
                if position > self.offset:
                    if not length:
                        raise cut_short(self.path, "one of its frames is empty")
                    yield (position + 8, length), head[8:].startswith(_FRAME_STARTS)
                position += 8 + length


class DicomFrames(Frames):
    def __init__(self, header: Dataset, pixels: PixelData, count: int, shape: tuple[int, int]) -> None:
        self.count, self.shape, self._header, self._pixels = count, shape, header, pixels
        self._colours = str(header.PhotometricInterpretation).strip()
        self._bits, self._samples = int(header.BitsAllocated), int(header.get("SamplesPerPixel") or 1)
        stored = int(header.get("BitsStored") or self._bits)
        self._white = 2 ** (min(stored, self._bits) - (header.get("PixelRepresentation") == 1)) - 1
        if self._bits not in (8, 16) or self._samples not in (1, 3):
            raise InputError(f"{pixels.path} holds no 8 or 16-bit grey or colour image. Give the ultrasound clip.")
        self._options: dict[str, Any] = {"pixel_representation": 0, "planar_configuration": 0} | as_pixel_options(
            header
        )
        self._options |= {"bits_stored": stored, "pixel_keyword": "PixelData", "pixel_vr": pixels.vr}
        self._options.pop("extended_offsets", None)
        self._palette = _palette(header, self._bits) if self._colours == "PALETTE COLOR" else None
        self._spans = self._locate_frames()

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return self._decoded(indices, grey=True)

    def colour(self, index: int) -> np.ndarray:
        return next(self._decoded([index], grey=False))

    def digest(self) -> str:
        return digest_files([self._pixels.path])

    def header(self) -> Dataset:
        return self._header

    def palette(self) -> np.ndarray | None:
        return self._palette

    def _locate_frames(self) -> list[list[Span]]:
        pixels, frames = self._pixels, list[list[Span]]()
        if pixels.syntax.is_private or not pixels.syntax.is_transfer_syntax:
            raise InputError(f"{pixels.path} is in a private or unknown DICOM encoding. Export it as standard DICOM.")
        if pixels.syntax.is_encapsulated:
            for span, starts_frame in pixels.fragments():
                if starts_frame or not frames or pixels.syntax == uid.RLELossless:
                    frames.append([])
                frames[-1].append(span)
            held = len(frames)
        else:
            samples = 2 if self._colours == "YBR_FULL_422" else self._samples
            with pixels.open() as file:
                length = min(pixels.length, file.seek(0, io.SEEK_END) - pixels.offset)
            frame_bytes = self.shape[0] * self.shape[1] * self._bits // 8
            if samples == 2 and length >= self.count * frame_bytes * 3:  # decompressed, and the label left as it was
                samples, self._options["photometric_interpretation"] = 3, "YBR_FULL"
            held = length // (frame_bytes * samples)
        if held < self.count:
            raise cut_short(pixels.path, f"its header claims {self.count:,} frames, and it holds {held:,}")
        return frames

    def _decoded(self, indices: Iterable[int], grey: bool) -> Iterator[np.ndarray]:
        with parsing(self._pixels.path, "DICOM"):
            file = self._pixels.open()
        with file:
            for index in indices:
                index = range(self.count)[index]
                with parsing(self._pixels.path, f"{self._pixels.syntax.name} at frame {index}"):
                    frame = self._displayed(*self._stored(file, index, grey), grey)
                if frame.shape[:2] != self.shape:
                    raise cut_short(self._pixels.path, f"frame {index} is not the size that the header claims")
                yield frame

    def _stored(self, file: BinaryIO, index: int, grey: bool) -> tuple[np.ndarray, bool]:
        """A frame's samples, and whether they are still Y, Cb and Cr."""
        syntax, is_ybr = self._pixels.syntax, self._colours.startswith(("YBR_FULL", "YBR_PARTIAL"))
        if not self._spans:
            file.seek(self._pixels.offset)
            return get_decoder(syntax).as_array(file, index=index, raw=True, **self._options)[0], is_ybr
        data = b"".join(file.read(length) for offset, length in self._spans[index] if file.seek(offset))
        if syntax == uid.RLELossless:
            return self._unpacked(data), is_ybr
        if syntax in uid.JPEGTransferSyntaxes and self._bits == 8:
            return self._jpeg(data, grey), is_ybr and syntax not in _LOSSY_JPEG
        if syntax in uid.JPEGTransferSyntaxes:
            return self._deep_jpeg(data), is_ybr
        options: dict[str, Any] = self._options | {"number_of_frames": 1}
        return get_decoder(syntax).as_array(encapsulate([data]), index=0, raw=True, **options)[0], is_ybr

    def _jpeg(self, data: bytes, grey: bool) -> np.ndarray:
        """The JPEG's own header decides its colours; DICOM's label counts only where that is silent."""
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
        if image.size[::-1] != self.shape or data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
            raise ValueError("another size, or no end")  # OpenCV would fill in the rest with grey
        if self._pixels.syntax not in _LOSSY_JPEG:
            return np.asarray(image)
        is_silent = not {"jfif", "adobe"} & image.info.keys() and len({layer[1:3] for layer in image.layer}) == 1  # type: ignore[attr-defined]
        if self._colours == "RGB" and is_silent:
            data = _ADOBE_RGB + data[2:]
        mode = cv2.IMREAD_GRAYSCALE if grey or self._samples == 1 else cv2.IMREAD_COLOR_RGB
        return cv2.imdecode(np.frombuffer(data, np.uint8), mode | cv2.IMREAD_IGNORE_ORIENTATION)

    def _deep_jpeg(self, data: bytes) -> np.ndarray:
        """Only SimpleITK decodes over 8 bits, and only from a file: it is given one of this frame alone."""
        import SimpleITK

        single = copy.deepcopy(self._header[0x00280002:0x00280104])  # how the pixels are laid out
        single.NumberOfFrames, single.PhotometricInterpretation = 1, "RGB" if self._samples == 3 else "MONOCHROME2"
        single.SOPClassUID, single.SOPInstanceUID = uid.UltrasoundImageStorage, uid.generate_uid()
        single.file_meta = FileMetaDataset()
        single.file_meta.TransferSyntaxUID = self._pixels.syntax
        single.add_new("PixelData", "OB", encapsulate([data]))
        with tempfile.TemporaryDirectory() as folder:
            single.save_as(Path(folder, "frame.dcm"), enforce_file_format=True)
            return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(Path(folder, "frame.dcm")))[0]

    def _unpacked(self, data: bytes) -> np.ndarray:
        """DICOM's RLE is PackBits by byte plane, which Pillow decodes in C and pydicom in Python."""
        count, *starts = struct.unpack_from("<16L", data)
        if count != self._samples * self._bits // 8:
            raise ValueError("another number of planes")
        line = (self.shape[0] * self.shape[1], 1)  # as one line, since runs may cross rows
        planes = [np.asarray(Image.frombytes("L", line, data[start:], "packbits", "L")) for start in starts[:count]]
        return np.dstack(planes).view(f">u{self._bits // 8}").reshape(*self.shape, -1).squeeze()

    def _displayed(self, stored: np.ndarray, is_ybr: bool, grey: bool) -> np.ndarray:
        if self._palette is not None:
            return (luminance(self._palette[np.newaxis])[0] if grey else self._palette).take(stored, axis=0)
        image = to_uint8(stored, self._white)
        if self._colours == "MONOCHROME1":
            image = 255 - image
        if is_ybr and image.ndim == 3:
            return image[..., 0].copy() if grey else convert_color_space(image, "YBR_FULL", "RGB")
        return luminance(image) if grey else as_rgb(image)


class MpegFrames(VideoFrames):
    """The fragments are one video stream, which OpenCV can only open as a file."""

    def __init__(self, header: Dataset, pixels: PixelData, count: int, shape: tuple[int, int]) -> None:
        self._header, folder = header, tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        weakref.finalize(self, folder.cleanup)
        path = Path(folder.name, "stream")
        with pixels.open() as source, path.open("wb") as target:
            for (offset, length), _ in pixels.fragments():
                source.seek(offset)
                target.writelines(source.read(min(2**20, length - done)) for done in range(0, length, 2**20))
        super().__init__(path, pixels.path, expected=count)
        self.count, self._source = count, pixels.path
        if self.shape != shape:
            raise cut_short(pixels.path, "its video is not the size that the header claims")

    def digest(self) -> str:
        return digest_files([self._source])

    def header(self) -> Dataset:
        return self._header


def _palette(header: Dataset, bits: int) -> np.ndarray:
    colours = apply_color_lut(np.arange(2**bits, dtype=f"u{bits // 8}"), header)[:, :3]
    if colours.dtype == np.uint8:
        return np.ascontiguousarray(colours)
    if not header.original_encoding[1] and "RedPaletteColorLookupTableData" in header:
        colours = colours.byteswap()  # pydicom reads a plain table as little endian whatever the file is
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
