"""Frames stored as one picture each, or as an animated picture."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from ...errors import InputError
from ...formats import is_tiff
from ..cine import Frames
from ..levels import White, find_white, luminance, to_uint8
from ..limits import check_size, parsing
from ..stacks import read_stack
from .frames import Clip, as_rgb, aspect_of, digest_files
from .series import displayed, read_series

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")


def open_picture(path: Path) -> Image.Image:
    """Nothing is decoded yet."""
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"{path} claims far more pixels than the limit. Export it at the scanner's size.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} does not begin as a PNG, JPEG, BMP, TIFF, WebP, GIF or PPM picture does. Save it as one of those."
        ) from None
    try:
        check_size(path, 1, image.size[::-1])
    except InputError:
        image.close()
        raise
    return image


def picture_values(path: Path, image: Image.Image) -> np.ndarray:
    """Grey or RGB, in as many bits as the file has."""
    if image.format == "PNG" and image.mode.startswith("RGB") and _is_deep(image):
        # Pillow keeps only the upper byte of 16-bit colour.
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        return cv2.cvtColor(deep, cv2.COLOR_BGR2RGB)
    is_plain = image.mode[0] in "IF" or image.mode in ("L", "RGB")
    return np.asarray(image if is_plain else image.convert("RGB"))


def _is_deep(image: Image.Image) -> bool:
    """Whether it stores over 8 bits for each channel."""
    return image.mode[0] in "IF" or ";16" in str(getattr(image, "tile", ""))


class PictureFrames(Frames):
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        with parsing(paths[0], "a picture"), open_picture(paths[0]) as first:
            self.shape = first.size[::-1]
            self.count = len(paths) if len(paths) > 1 else getattr(first, "n_frames", 1)
            is_deep = _is_deep(first)
            densities = first.info.get("aspect") or first.info.get("jfif_density") or first.info.get("dpi") or (1, 1)
        columns_per_unit, rows_per_unit = map(float, densities)
        self.pixel_aspect = aspect_of(rows_per_unit, columns_per_unit)
        check_size(paths[0].parent, self.count, self.shape)
        self._white = White()
        if is_deep:
            self._white = find_white(paths[0], (self._stored(index, grey=True) for index in range(self.count)))
        self.warnings = self._white.warnings

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (luminance(self._frame(index, grey=True)) for index in indices)

    def colour(self, index: int) -> np.ndarray:
        return as_rgb(self._frame(index, grey=False))

    def digest(self) -> str:
        return digest_files(self._paths)

    def _frame(self, index: int, grey: bool) -> np.ndarray:
        stored = self._stored(index, grey)
        if stored.dtype == np.uint8:
            return stored
        if self._white.value == 255 and stored.max() > 255:
            raise InputError(f"{self._paths[index]} has more bits than the first frame. Export all frames alike.")
        return to_uint8(stored, self._white.value)

    def _stored(self, index: int, grey: bool) -> np.ndarray:
        is_animation = len(self._paths) == 1
        path = self._paths[0 if is_animation else index]
        with parsing(path, "a picture"), open_picture(path) as image:
            if is_animation:
                image.seek(range(self.count)[index])
            elif image.format != "MPO" and getattr(image, "is_animated", False):  # a camera's JPEG has a preview
                raise InputError(f"{path} holds several frames itself. Give that file alone, not its folder.")
            if image.size[::-1] != self.shape:
                raise InputError(
                    f"{path} is {image.width} x {image.height} pixels, and the first frame {self.shape[1]} x "
                    f"{self.shape[0]}. Keep only the frames of one cine together."
                )
            if is_tiff(path):
                page = displayed(read_stack(path), 0, 0)
                return page[..., 0] if page.shape[2] == 1 else np.ascontiguousarray(page[..., :3])
            if grey:
                image.draft("L", None)  # a JPEG then decodes its luminance alone
            return picture_values(path, image)


def natural_order(path: Path) -> list[tuple[float, str]]:
    """frame2 before frame10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d*)(\D*)", str(path).casefold())]


def read_pictures(paths: Sequence[Path], are_timed: bool) -> Clip:
    """The numbered pictures among ``paths``: a mask or a screenshot saved beside them is not a frame."""
    chosen = _one_series(paths)
    with parsing(chosen[0], "a picture"):
        is_stack = len(chosen) == 1 and is_tiff(chosen[0])
    if is_stack:
        return read_series(chosen[0])
    frames = PictureFrames(chosen)
    left_out = len(paths) - len(chosen)
    return Clip(
        frames,
        str(chosen[0].parent if len(chosen) > 1 else chosen[0]),
        pixel_aspect=frames.pixel_aspect,
        frame_numbers=_frame_numbers(chosen, are_timed),
        warnings=(f"{left_out} pictures are not named like the frames, and were left out.",) if left_out else (),
    )


def _one_series(paths: Sequence[Path]) -> list[Path]:
    by_pattern: dict[str, list[Path]] = {}
    for path in sorted(paths, key=natural_order):
        by_pattern.setdefault(re.sub(r"\d+", "#", path.name.casefold()), []).append(path)
    frames, *others = sorted(by_pattern.values(), key=len, reverse=True)
    most_strays = max(1, len(frames) // 4) if len(frames) > 1 else 0
    if others and len(others[0]) > most_strays:
        raise _several_series(frames[0], others[0][0])
    return frames


def _several_series(first: Path, other: Path) -> InputError:
    return InputError(
        f"{first.parent} holds more than one series of pictures, such as {first.name} and {other.name}. "
        "Keep one cine's numbered frames in a folder of their own."
    )


def _frame_numbers(paths: Sequence[Path], are_timed: bool) -> np.ndarray | None:
    """The number in the names that counts the frames. Two that share that job are two axes, as in t03_c2.png."""
    numbers = np.array([re.findall(r"\d+", path.stem) for path in paths], float)
    changing = np.flatnonzero(np.ptp(numbers, axis=0))
    counters = [place for place in changing if (np.diff(numbers[:, place]) > 0).all()]
    if counters:
        return numbers[:, counters[0]]
    if len(changing) > 1:
        between = "".join(re.split(r"\d+", paths[0].stem)[changing[0] + 1 : changing[-1] + 1])
        is_clock = not re.search(r"[^\W_]", between) and (between == "." or len(changing) > 2 or are_timed)
        if not is_clock:
            scarcer = min(changing, key=lambda place: len(set(numbers[:, place])))
            raise _several_series(paths[0], paths[int(np.argmax(numbers[:, scarcer] != numbers[0, scarcer]))])
    return None
