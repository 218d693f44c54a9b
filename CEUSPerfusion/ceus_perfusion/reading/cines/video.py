"""AVI, MP4 and their like, with the time stamps that they hold."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ...errors import InputError
from ..cine import Frames
from ..limits import check_size, cut_short, parsing
from .frames import Clip, aspect_of, digest_files

_WORTH_SEEKING = 64  # frames
_HELD_BACK = 16  # the most frames that a decoder keeps before it shows one
_HEADER_BYTES = 2**20
# What starts the description of a video stream in AVI, in MP4 and in Matroska.
_VIDEO_STREAM = re.compile(rb"strh.{4}vids|hdlr\0{4}(?:mhlr|\0{4})vide|\x86[\x84-\xa0]V_[A-Z]{2}", re.DOTALL)

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or FFmpeg prints its own complaints beside our message


class VideoFrames(Frames):
    def __init__(self, path: Path, name: object, expected: int | None = None) -> None:
        self._path = path
        self._name = name
        with path.open("rb") as file:
            head = file.read(8)
        # A bare MPEG stream has no index, and its stamps come out differently after a seek.
        self._is_indexed = head.startswith((b"RIFF", b"\x1a\x45\xdf\xa3")) or head.endswith(b"ftyp")
        capture = self._open()
        self.shape = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        self.pixel_aspect = aspect_of(capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN))
        if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180:  # the frames come turned
            self.pixel_aspect = 1 / self.pixel_aspect
        claimed = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        rate = capture.get(cv2.CAP_PROP_FPS)
        check_size(name, expected or max(int(claimed), 1), self.shape)
        stamps_ms = []
        while capture.grab():  # the container's count is an estimate, and its rate a mean
            stamps_ms.append(capture.get(cv2.CAP_PROP_POS_MSEC))
            check_size(name, len(stamps_ms), self.shape)
        if not stamps_ms:
            raise _undecodable(name)
        self.count = len(stamps_ms)
        self.times_s = _times_s(stamps_ms)
        self._stamps_ms = np.array(stamps_ms)
        if self.count < (expected or 1):
            raise cut_short(name, f"it claims {expected or claimed:,.0f} frames, and {self.count:,} can be decoded")
        # A dropped frame is counted and not stored.
        self.ends_early = max(self.count, max(stamps_ms) * rate / 1000 + 1) < 0.97 * claimed - 2

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in self._decoded(indices))

    def colour(self, index: int) -> np.ndarray:
        return cv2.cvtColor(next(self._decoded([index])), cv2.COLOR_BGR2RGB)

    def digest(self) -> str:
        return digest_files([self._path])

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self._path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise _undecodable(self._name)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # as a player shows it, which OpenCV 4.11 leaves off
        return capture

    def _decoded(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        capture = self._open()
        at = -1  # the frame last grabbed
        for index in indices:
            index = range(self.count)[index]
            if index < at or (index > at + _WORTH_SEEKING and self._is_indexed):
                capture, at = self._seek(capture, index)
            is_read = all(capture.grab() for _ in range(index - at))
            frame = capture.retrieve()[1] if is_read else None
            at = index
            if frame is None or frame.shape[:2] != self.shape:
                raise cut_short(self._name, f"frame {index} cannot be decoded")
            yield frame

    def _seek(self, capture: cv2.VideoCapture, index: int) -> tuple[cv2.VideoCapture, int]:
        """OpenCV seeks as if the rate were even, so where it landed is read from the time stamp."""
        if self._is_indexed and self.times_s is not None and index > _WORTH_SEEKING:
            capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * self.times_s[index - _HELD_BACK])
            landed = np.flatnonzero(
                self._stamps_ms == (capture.get(cv2.CAP_PROP_POS_MSEC) if capture.grab() else np.nan)
            )
            if landed.size == 1 and 0 < landed[0] <= index:
                return capture, int(landed[0])
        return self._open(), -1


def _undecodable(name: object) -> InputError:
    if not cv2.videoio_registry.hasBackend(cv2.CAP_FFMPEG):
        return InputError(
            f"{name} is a video, and this build of OpenCV ({cv2.__version__}) has no FFmpeg to decode one. "
            "Install opencv-python-headless 4.11.0.86, or save the frames as pictures."
        )
    return InputError(
        f"{name} gives no frames: it is no video, or its codec is one that OpenCV does not decode. "
        "Save it as H.264 or Motion JPEG."
    )


def _times_s(stamps_ms: list[float]) -> np.ndarray | None:
    """In some containers the last few frames, which the decoder held back, come without a stamp."""
    stamped = np.trim_zeros(np.array(stamps_ms), "b")
    steps_ms = np.diff(stamped)
    unstamped = len(stamps_ms) - len(stamped)
    if not steps_ms.size or unstamped > _HELD_BACK or (steps_ms <= 0).any():
        return None
    steps_ms = np.pad(steps_ms, (0, unstamped), "edge")
    return np.r_[0, np.cumsum(steps_ms)] / 1000


def _is_whole(path: Path) -> bool:
    """AVI and MP4 state the length of each part. Frame counts cannot tell: a trimmed MP4 keeps its old one."""
    size = path.stat().st_size
    position = 0
    with path.open("rb") as file:
        while position + 8 <= size:
            file.seek(position)
            head = file.read(16)
            if head.startswith(b"RIFF"):
                length = 8 + int.from_bytes(head[4:8], "little")
            elif head[4:8] in (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"moof"):
                length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
            else:
                break
            position += length if length >= 8 else size - position
    return position <= size


def read_video(path: Path) -> Clip:
    with parsing(path, "a video"):
        if not _is_whole(path):
            raise cut_short(path, "it is shorter than its header says")
        frames = VideoFrames(path, path)
    clip = Clip(frames, str(path), pixel_aspect=frames.pixel_aspect)
    if frames.ends_early:
        clip = replace(clip, warnings=("The video has fewer frames than its header says: it was trimmed, or cut.",))
    if (streams := _count_streams(path)) > 1:
        clip = replace(clip, warnings=(*clip.warnings, f"The file holds {streams} videos, and only the first is read."))
    if frames.times_s is None:
        return clip
    rate = f"{(frames.count - 1) / frames.times_s[-1]:.4g} frames a second"
    doubt = f"The video's time stamps give {rate}, which may be its playback speed: --fps replaces them."
    return replace(
        clip,
        times_s=frames.times_s,
        times_source=f"the video's time stamps ({rate})",
        frame_numbers=_frame_numbers(frames.times_s),
        times_warnings=(doubt,),
    )


def _count_streams(path: Path) -> int:
    """OpenCV does not tell of any but the first. They are described at the file's start or, in MP4, its end."""
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
        file.seek(max(path.stat().st_size - _HEADER_BYTES, len(start)))
        return len(_VIDEO_STREAM.findall(start + file.read()))


def _frame_numbers(times_s: np.ndarray) -> np.ndarray | None:
    """Where a recorder at an even rate dropped frames, their gaps outlast a change of that rate."""
    steps = np.diff(times_s) / np.median(np.diff(times_s))
    whole_steps = np.rint(steps)
    is_even = whole_steps.min() == 1 and abs(steps - whole_steps).max() < 0.25
    return np.r_[0, np.cumsum(whole_steps)] if is_even else None
