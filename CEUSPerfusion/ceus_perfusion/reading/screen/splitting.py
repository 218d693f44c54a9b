"""Places at which one region, or a frame without regions, might part into two panes of equal size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.runs import runs
from ..cine import Box
from .analysis import Screen
from .lettering import NOISE
from .morphology import bounding, opened
from .speckle import are_many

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
    """The likeliest first."""
    solid = region.crop(screen.solid)
    sample = [region.crop(frame) for frame in screen.sample[::2]]
    bubbles = region.crop(screen.bubbles)
    if screen.sparse.any() or are_many(bubbles & ~solid):
        steady = solid & (abs(region.crop(screen.low).astype(np.int16) - screen.background) > 4 * NOISE)
        yield from _in_frame(_beside_bubbles(steady, bubbles), region, stacked=False)
        yield from _in_frame(_beside_bubbles(steady.T, bubbles.T), region, stacked=True)
    yield from _in_frame(_side_by_side(solid, sample), region, stacked=False)
    yield from _in_frame(_side_by_side(solid.T, [frame.T for frame in sample]), region, stacked=True)


def _in_frame(split: Split | None, region: Box, stacked: bool) -> Iterator[Split]:
    if split:
        boxes = [_transposed(box) if stacked else box for box in split.boxes]
        first, second = (replace(box, x=box.x + region.x, y=box.y + region.y) for box in boxes)
        yield replace(split, boxes=(first, second))


def _beside_bubbles(steady: np.ndarray, bubbles: np.ndarray) -> Split | None:
    """A picture that is always lit, and to one side a cloud of single bubbles, which shows no edges of its own."""
    picture = bounding(opened(steady, 3))
    if min(picture.shape) < _SMALLEST_PANE_PX:
        return None
    left, right = bubbles.copy(), bubbles.copy()
    left[:, picture.x :] = False
    right[:, : picture.x + picture.width] = False
    cloud = max(left, right, key=np.sum)
    cloud[: picture.y] = cloud[picture.y + picture.height :] = False
    if not are_many(cloud) or cloud.sum() < 0.8 * bubbles.sum():
        return None
    if bounding(cloud).width > 1.05 * picture.width:  # a bright layer in a single pane is smaller than the rest
        return None
    first, second = sorted((picture, bounding(cloud)), key=lambda box: box.x)
    boxes = _aligned(first, second, Box(0, 0, *steady.shape[::-1]), has_edges=False)
    return None if boxes is None else Split(boxes, are_twins=False, is_aligned=False)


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
    halved = halves(whole, False)
    offset = boxes[1].x - boxes[0].x
    fills_half = min(np.divide(boxes[0].shape, halved[0].shape)) > 0.95
    if fills_half and abs(offset - halved[1].x) <= 1 and (offset == boxes[0].width or (left | right).mean() < 0.97):
        boxes = halved
    return Split(boxes, bool(are_twins), abs(first.width - second.width) < 0.1 * boxes[0].width)


def _gap(solid: np.ndarray) -> int | None:
    """The middle of the background between two pictures, or of the waist where two fans just touch."""
    heights = solid.sum(axis=0)
    picture = bounding(solid)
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
    cut = int(np.argmax(steps))
    middle = reach - 1
    if steps[cut] < 1.3 * steps[abs(np.arange(len(steps)) - cut) > 6].max() + 1:
        return None
    return start + 1 + (middle if abs(cut - middle) <= 3 else cut)  # a divider a few pixels wide has two edges


def _aligned(first: Box, second: Box, whole: Box, has_edges: bool = True) -> tuple[Box, Box] | None:
    """Two boxes of one size on the same anatomy. The picture may be dark at its edges in one of the panes."""
    if not (first.area and second.area):
        return None
    width = max(first.width, second.width)
    offset = _offset(first, second, whole, has_edges)
    left = min(first.x, second.x - offset)
    top = min(first.y, second.y)
    height = max(first.y + first.height, second.y + second.height) - top
    overlap_px = width - offset
    width = min(width, offset)
    if overlap_px > max(8, width // 16) or left < 0 or left + offset + width > whole.width:
        return None
    return Box(left, top, width, height), Box(left + offset, top, width, height)


def _offset(first: Box, second: Box, whole: Box, has_edges: bool) -> int:
    """From a place in the first pane to the same place in the second: a usual layout's, if the edges allow one."""
    by_left_edges = second.x - first.x
    by_right_edges = by_left_edges + second.width - first.width
    is_first_whole = first.width >= second.width
    width = max(first.width, second.width)
    if has_edges and abs(by_left_edges - by_right_edges) <= 8:  # a dim pane's inner edge is lost in JPEG's ripples
        by_outer, by_inner = (by_right_edges, by_left_edges) if is_first_whole else (by_left_edges, by_right_edges)
        lost_both = by_outer < width < by_inner - 2  # the panes would overlap: there is writing at its outer edge
        return round((by_outer + by_inner + 0.5) / 2) if lost_both else by_outer
    margin = first.x if is_first_whole else whole.width - second.x - width
    least = min(by_left_edges, by_right_edges)
    most = min(max(by_left_edges, by_right_edges), whole.width - width - margin)
    mirrored = whole.width - width - 2 * margin
    halfway = whole.width - whole.width // 2
    touching = width
    fitting = (offset for offset in (mirrored, halfway, touching) if max(least, width - 2) <= offset <= most)
    return next(fitting, (least + most) // 2)
