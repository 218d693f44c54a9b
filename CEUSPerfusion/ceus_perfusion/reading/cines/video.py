"""AVI, MP4 and their like, with the time stamps that they hold."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from ..cine import Frames
from ..limits import check_size, cut_short, parsing
from .frames import Clip, digest_files

VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
_WORTH_SEEKING = 64  # frames

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # or FFmpeg prints its own complaints beside our message


class VideoFrames(Frames):
    def __init__(self, path: Path, name: object, expected: int | None = None) -> None:
        self._path, self._name = path, name
        with path.open("rb") as file:
            head = file.read(8)
        # A bare MPEG stream has no index, and its stamps come out differently after a seek.
        self._is_indexed = head.startswith((b"RIFF", b"\x1a\x45\xdf\xa3")) or head.endswith(b"ftyp")
        capture = self._open()
        self.shape = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        claimed, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        check_size(name, expected or max(int(claimed), 1), self.shape)
        stamps_ms = []
        while capture.grab():  # the container's count is an estimate, and its rate a mean
            stamps_ms.append(capture.get(cv2.CAP_PROP_POS_MSEC))
            check_size(name, len(stamps_ms), self.shape)
        self.count, self._stamps_ms, self.times_s = len(stamps_ms), np.array(stamps_ms), _times_s(stamps_ms)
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
            raise cut_short(self._name, "it cannot be read as a video")
        return capture

    def _decoded(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        capture, at = self._open(), -1
        for index in indices:
            index = range(self.count)[index]
            if index < at or (index > at + _WORTH_SEEKING and self._is_indexed):
                capture, at = self._seek(capture, index)
            is_read = all(capture.grab() for _ in range(index - at))
            frame, at = capture.retrieve()[1] if is_read else None, index
            if frame is None or frame.shape[:2] != self.shape:
                raise cut_short(self._name, f"frame {index} cannot be decoded")
            yield frame

    def _seek(self, capture: cv2.VideoCapture, index: int) -> tuple[cv2.VideoCapture, int]:
        """OpenCV seeks as if the rate were even, so where it landed is read from the time stamp."""
        if self._is_indexed and self.times_s is not None and index > _WORTH_SEEKING:
            capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * self.times_s[index - 16])
            landed = np.flatnonzero(
                self._stamps_ms == (capture.get(cv2.CAP_PROP_POS_MSEC) if capture.grab() else np.nan)
            )
            if landed.size == 1 and 0 < landed[0] <= index:
                return capture, int(landed[0])
        return self._open(), -1


def _times_s(stamps_ms: list[float]) -> np.ndarray | None:
    """In some containers the last few frames, which the decoder held back, come without a stamp."""
    stamped = np.trim_zeros(np.array(stamps_ms), "b")
    steps_ms = np.diff(stamped)
    if not steps_ms.size or len(stamps_ms) - len(stamped) > 16 or (steps_ms <= 0).any():
        return None
    return np.r_[0, np.cumsum(np.r_[steps_ms, [steps_ms[-1]] * (len(stamps_ms) - len(stamped))])] / 1000


def _is_whole(path: Path) -> bool:
    """AVI and MP4 state the length of each part. Frame counts cannot tell: a trimmed MP4 keeps its old one."""
    size, position = path.stat().st_size, 0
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
    notes = ("The video has fewer frames than its header says: it was trimmed, or is damaged.",) * frames.ends_early
    if frames.times_s is None:
        return Clip(frames, str(path), warnings=notes)
    rate = f"{(frames.count - 1) / frames.times_s[-1]:.4g} frames a second"
    doubt = f"The video's time stamps give {rate}, which may be its playback speed: --fps replaces them."
    source = f"the video's time stamps ({rate})"
    return Clip(frames, str(path), frames.times_s, source, warnings=notes, times_warnings=(doubt,))
