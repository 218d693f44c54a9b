"""A DICOM file's frames, as the scanner displayed them."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, convert_color_space

from ..cine import Frames
from ..levels import White, find_white, luminance, to_uint8
from ..limits import cut_short, parsing
from .dicom_pixels import Decoder, PixelData
from .frames import as_rgb, digest_files
from .video import VideoFrames

_FRAMES_FOR_WHITE = 16
_BLOCK_BYTES = 2**20


class DicomFrames(Frames):
    def __init__(self, header: Dataset, pixels: PixelData, count: int, shape: tuple[int, int]) -> None:
        self.count = count
        self.shape = shape
        self._header = header
        self._pixels = pixels
        self._decoder = decoder = Decoder(header, pixels, count, shape)
        self.held = decoder.held
        self._palette = _palette(header, decoder.bits) if decoder.colours == "PALETTE COLOR" else None
        self._white = self._find_white()
        self.warnings = decoder.warnings + self._white.warnings

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (self._displayed(stored, grey=True) for stored in self._stored(indices, grey=True))

    def colour(self, index: int) -> np.ndarray:
        return self._displayed(next(self._stored([index], grey=False)), grey=False)

    def digest(self) -> str:
        return digest_files([self._pixels.path])

    def header(self) -> Dataset:
        return self._header

    def palette(self) -> np.ndarray | None:
        return self._palette

    def share_levels(self, parts: Sequence[Frames]) -> None:
        if self._decoder.bits > 8:
            alike = [part for part in parts if isinstance(part, DicomFrames)]
            whites = (part._white for part in alike if part._decoder.bits_stored == self._decoder.bits_stored)
            self._white = max(whites, key=lambda white: white.value)
            self.warnings = self._decoder.warnings + self._white.warnings

    def _find_white(self) -> White:
        """As the header says, unless the pixels use too few of its bits for that to be true."""
        decoder = self._decoder
        sign_bits = 1 if self._header.get("PixelRepresentation") == 1 else 0
        spare_bits = decoder.bits_used - decoder.bits_stored
        claimed = White((2 ** (decoder.bits_stored - sign_bits) - 1) * 2**spare_bits)
        if decoder.bits_used <= 8 or self._palette is not None:
            return claimed
        indices = np.unique(np.linspace(0, self.count - 1, _FRAMES_FOR_WHITE).astype(int)).tolist()
        some = (frame if frame.min() < 0 else frame.astype(np.uint16) for frame in self._stored(indices, grey=False))
        found = find_white(self._pixels.path, some)
        if found.value == 255:
            return White(255, (f"The header claims {decoder.bits_stored} bits, but the pixels use 8: white is 255.",))
        is_only_the_word = decoder.bits_stored == decoder.bits  # what writers put when they are not told
        return found if is_only_the_word and found.value < claimed.value else claimed

    def _stored(self, indices: Iterable[int], grey: bool) -> Iterator[np.ndarray]:
        path = self._pixels.path
        with parsing(path, "DICOM"):
            file = self._pixels.open()
        with file:
            for index in indices:
                index = range(self.count)[index]
                with parsing(path, f"{self._pixels.syntax.name} at frame {index}"):
                    stored = self._decoder.frame(file, index, grey)
                if stored is None or stored.shape[:2] != self.shape:
                    raise cut_short(path, f"frame {index} is not the size that the header claims")
                yield stored

    def _displayed(self, stored: np.ndarray, grey: bool) -> np.ndarray:
        if self._palette is not None:
            table = luminance(self._palette[np.newaxis])[0] if grey else self._palette
            return table.take(stored if stored.ndim == 2 else stored[..., 0], axis=0, mode="clip")
        image = to_uint8(stored, self._white.value)
        if self._decoder.colours == "MONOCHROME1":
            image = 255 - image
        if self._decoder.gives_ybr and image.ndim == 3:
            return image[..., 0].copy() if grey else convert_color_space(image, "YBR_FULL", "RGB")
        return luminance(image) if grey else as_rgb(image)


class MpegFrames(VideoFrames):
    """The fragments are one video stream, which OpenCV can only open as a file."""

    def __init__(self, header: Dataset, pixels: PixelData, count: int, shape: tuple[int, int]) -> None:
        self._header = header
        self._source = pixels.path
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        weakref.finalize(self, folder.cleanup)
        path = Path(folder.name, "stream")
        with pixels.open() as source, path.open("wb") as target:
            for (offset, length), _ in pixels.fragments():
                source.seek(offset)
                for done in range(0, length, _BLOCK_BYTES):
                    target.write(source.read(min(_BLOCK_BYTES, length - done)))
        super().__init__(path, pixels.path, expected=count)
        self.held = self.count
        self.count = count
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
