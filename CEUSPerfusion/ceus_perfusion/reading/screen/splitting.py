"""Places at which one region, or a frame without regions, might part into two panes of equal size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.runs import runs
from ..cine import Box
from .analysis import Screen, bounding

_SMALLEST_PANE_PX = 16


@dataclass(frozen=True)
class Split:
    boxes: tuple[Box, Box]
    are_twins: bool  # two large pictures of the same outline, with background between them
    is_aligned: bool  # both pictures show their edges, so their offset is measured


def halves(box: Box, stacked: bool) -> tuple[Box, Box]:
    if stacked:
        first, second = halves(_transposed(box), False)
        return _transposed(first), _transposed(second)
    width = box.width // 2
    return Box(box.x, box.y, width, box.height), Box(box.x + box.width - width, box.y, width, box.height)


def splits(screen: Screen, region: Box) -> Iterator[Split]:
    solid, sample = region.crop(screen.solid), [region.crop(frame) for frame in screen.sample[::2]]
    for stacked in (False, True):
        split = _side_by_side(solid.T, [frame.T for frame in sample]) if stacked else _side_by_side(solid, sample)
        if split:
            boxes = [_transposed(box) if stacked else box for box in split.boxes]
            first, second = (replace(box, x=box.x + region.x, y=box.y + region.y) for box in boxes)
            yield replace(split, boxes=(first, second))


def _transposed(box: Box) -> Box:
    return Box(box.y, box.x, box.height, box.width)


def _side_by_side(solid: np.ndarray, sample: Sequence[np.ndarray]) -> Split | None:
    whole = Box(0, 0, *solid.shape[::-1])
    if whole.width < 2 * _SMALLEST_PANE_PX or not solid.any():
        return None
    gap = _gap(solid)
    cut = gap or _seam(solid, sample)
    if cut is None:
        return None
    first, second = bounding(solid[:, :cut]), bounding(solid[:, cut:])
    boxes = _aligned(first, replace(second, x=second.x + cut), whole)
    if boxes is None or min(boxes[0].shape) < _SMALLEST_PANE_PX:
        return None
    left, right = (box.crop(solid) for box in boxes)
    are_twins = gap is not None and (left & right).sum() > max(0.9 * (left | right).sum(), 0.15 * whole.area)
    halved, offset = halves(whole, False), boxes[1].x - boxes[0].x
    fills_half = min(np.divide(boxes[0].shape, halved[0].shape)) > 0.95
    if fills_half and abs(offset - halved[1].x) <= 1 and (offset == boxes[0].width or (left | right).mean() < 0.97):
        boxes = halved
    return Split(boxes, bool(are_twins), abs(first.width - second.width) < 0.1 * boxes[0].width)


def _gap(solid: np.ndarray) -> int | None:
    """The middle of the background between two pictures, or of the waist where two fans just touch."""
    heights, picture = solid.sum(axis=0), bounding(solid)
    between = [(start + end) // 2 for start, end in runs(heights < 0.1 * heights.max()) if start and end < len(heights)]
    between = [cut for cut in between if min(heights[:cut].sum(), heights[cut:].sum()) > heights.sum() / 50]
    return min(map(int, between), key=lambda cut: abs(cut - picture.x - picture.width / 2), default=None)


def _seam(solid: np.ndarray, sample: Sequence[np.ndarray]) -> int | None:
    """A straight line near the middle across which neighbouring pixels differ far more than anywhere beside it."""
    picture = bounding(solid)
    reach = max(picture.width // 16, 10)
    start = picture.x + picture.width // 2 - reach
    columns = slice(start, start + 2 * reach + 1)
    if picture.width < 2 * _SMALLEST_PANE_PX or not (rows := solid[:, columns].mean(axis=1) > 0.4).any():
        return None
    strip = np.array([frame[:, columns][rows][::2] for frame in sample], np.int16)
    steps = np.quantile(abs(np.diff(strip, axis=2)).mean(axis=0), 0.35, axis=0)  # along most of the line
    cut, middle = int(np.argmax(steps)), reach - 1
    if steps[cut] < 1.3 * steps[abs(np.arange(len(steps)) - cut) > 6].max() + 1:
        return None
    return start + 1 + (middle if abs(cut - middle) <= 3 else cut)  # a divider a few pixels wide has two edges


def _aligned(first: Box, second: Box, whole: Box) -> tuple[Box, Box] | None:
    """Two boxes of one size on the same anatomy. The picture may be dark at its edges in one of the panes."""
    if not (first.area and second.area):
        return None
    by_left, by_right = second.x - first.x, second.x + second.width - first.x - first.width
    width, is_first_whole = max(first.width, second.width), first.width >= second.width
    margin = first.x if is_first_whole else whole.width - second.x - width
    mirrored, halfway, touching = whole.width - width - 2 * margin, whole.width - whole.width // 2, width
    least, most = min(by_left, by_right), min(max(by_left, by_right), whole.width - width - margin)
    fitting = [offset for offset in (mirrored, halfway, touching) if max(least, width - 2) <= offset <= most]
    if abs(by_left - by_right) <= 8:  # a dim pane's inner edge is lost in its neighbour's ripples
        fitting = [by_right if is_first_whole else by_left]
    offset = fitting[0] if fitting else (least + most) // 2
    left, top = min(first.x, second.x - offset), min(first.y, second.y)
    height = max(first.y + first.height, second.y + second.height) - top
    overlap_px, width = width - offset, min(width, offset)
    if overlap_px > max(8, width // 16) or left < 0 or left + offset + width > whole.width:
        return None
    return Box(left, top, width, height), Box(left + offset, top, width, height)
