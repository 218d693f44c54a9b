"""Frames stored as one picture each, or as the pages of one TIFF."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import InputError
from ..cine import Frames
from ..limits import check_size, parsing
from .frames import Clip, as_rgb, digest_files, luminance, to_uint8, white_level

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm")
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")


def open_picture(path: Path) -> Image.Image:
    """Nothing is decoded yet."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"{path} claims far more pixels than the limit. Export it at the scanner's size.") from None
    try:
        check_size(path, 1, image.size[::-1])
    except InputError:
        image.close()
        raise
    return image


class PictureFrames(Frames):
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        with parsing(paths[0], "a picture"), open_picture(paths[0]) as first:
            self.shape = first.size[::-1]
            self.count = len(paths) if len(paths) > 1 else getattr(first, "n_frames", 1)
        check_size(paths[0].parent, self.count, self.shape)

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (luminance(self._frame(index, grey=True)) for index in indices)

    def colour(self, index: int) -> np.ndarray:
        return as_rgb(self._frame(index, grey=False))

    def digest(self) -> str:
        return digest_files(self._paths)

    def _frame(self, index: int, grey: bool) -> np.ndarray:
        stored = self._stored(index, grey)
        return stored if stored.dtype == np.uint8 else to_uint8(stored, self._white)

    @cached_property
    def _white(self) -> float:
        """One scale for all frames, or a dark frame would be stretched by itself."""
        frames = (self._stored(index, True) for index in range(self.count))
        lows, highs, types = zip(*((frame.min(), frame.max(), frame.dtype) for frame in frames), strict=True)
        return white_level(self._paths[0], np.min(lows), np.max(highs), np.result_type(*set(types)))

    def _stored(self, index: int, grey: bool) -> np.ndarray:
        path, page = (self._paths[index], 0) if len(self._paths) > 1 else (self._paths[0], range(self.count)[index])
        with parsing(path, "a picture"), open_picture(path) as image:
            if page:
                image.seek(page)
            if image.size[::-1] != self.shape:
                raise InputError(
                    f"{path} is {image.width} x {image.height} pixels, and the first frame {self.shape[1]} x "
                    f"{self.shape[0]}. Keep only the frames of one cine together."
                )
            if grey:
                image.draft("L", None)  # a JPEG then decodes its luminance alone
            return np.asarray(image if image.mode[0] in "IF" or image.mode in ("L", "RGB") else image.convert("RGB"))


def natural_order(path: Path) -> list[tuple[float, str]]:
    """frame2 before frame10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d*)(\D*)", str(path).casefold())]


def read_frames(paths: Sequence[Path], are_timed: bool) -> Clip:
    """The numbered pictures among ``paths``: a mask or a screenshot saved beside them is not a frame."""
    series: dict[str, list[Path]] = {}
    for path in sorted(paths, key=natural_order):
        series.setdefault(re.sub(r"\d+", "#", path.name.casefold()), []).append(path)
    frames, *others = sorted(series.values(), key=len, reverse=True)
    if others and len(others[0]) > max(1, len(frames) // 4) - (len(frames) == 1):
        raise InputError(
            f"{paths[0].parent} holds more than one series of pictures, such as {frames[0].name} and "
            f"{others[0][0].name}. Keep one cine's numbered frames in a folder of their own."
        )
    notes = [f"{len(paths) - len(frames)} pictures are not named like the frames, and were left out."] * bool(others)
    numbers = [int(digits[-1]) for path in frames if (digits := re.findall(r"\d+", path.stem))]
    is_uneven = len(set(np.diff(numbers).tolist())) > 1 and not are_timed
    uneven = ["The frames' numbers are unevenly spaced. If frames are missing, give --times FILE."] * is_uneven
    name = str(frames[0].parent if len(frames) > 1 else frames[0])
    return Clip(PictureFrames(frames), name, warnings=(*notes, *uneven))
