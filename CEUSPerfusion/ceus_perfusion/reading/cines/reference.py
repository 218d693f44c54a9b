"""The default reference frame. Users' masks were drawn on it, so the rule must not change."""

from bisect import bisect_left
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.runs import runs
from ...progress import Progress
from ..cine import Frames, Pane

_FEWEST_FOR_A_FLASH = 8  # sampled frames


def contrast_pixels(panes: Sequence[Pane], scanned: np.ndarray) -> np.ndarray:
    shown = np.zeros(scanned.shape, np.uint8)
    for pane in [pane for pane in panes if pane.role == "contrast"] or panes:
        pane.crop(shown)[:] = pane.crop(scanned)
    return shown


def _level(frame: np.ndarray, shown: np.ndarray) -> float:
    columns = frame.shape[-1]  # OpenCV takes a volume as one tall picture
    return cv2.mean(frame.reshape(-1, columns), shown.reshape(-1, columns))[0]


def brightest(frames: Frames, shown: np.ndarray, progress: Progress) -> int:
    levels = []
    for frame in frames.stream(range(frames.count)):
        levels.append(_level(frame, shown))
        progress("Reading", 0.8 + 0.2 * len(levels) / frames.count)
    return int(np.argmax(levels))


def brightest_but_flashes(frames: Frames, indices: list[int], sample: Sequence[np.ndarray], shown: np.ndarray) -> int:
    """A flash starts at once and leaves no more than was there before. No time is used, so --fps moves nothing."""
    levels = np.array([_level(frame, shown) for frame in sample])

    def level_at(index: int) -> float:
        return _level(frames[index], shown)

    def is_flash(place: int) -> bool:
        level = levels[place]
        start, end = next(run for run in runs(levels >= 0.9 * level) if run[0] <= place < run[1])
        if end - start > len(levels) / 4 or len(levels) < _FEWEST_FOR_A_FLASH:
            return False
        if start == 0:
            return bool(levels[end] < 0.5 * level)
        before = levels[start - 1]
        after = levels[end : end + 2]
        rise = level - before
        stays_up = after.size > 0 and after.min() > before + 0.25 * rise
        fades_as_a_short_bolus = after.size > 1 and after[0] > max(0.6 * level, 1.1 * before)
        if stays_up or fades_as_a_short_bolus:
            return False
        span = range(indices[start - 1], indices[start])
        halfway_up = span[0] + bisect_left(span, (level + before) / 2, 1, key=level_at)
        jump = level_at(min(halfway_up + 1, indices[start])) - level_at(halfway_up - 1)
        return jump > max(rise / 2, 0.15 * level)

    brightest_first = np.argsort(-levels, kind="stable")
    return indices[next((place for place in brightest_first if not is_flash(place)), 0)]
