"""Where the panes lie, and which of them is contrast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...errors import InputError
from ..cine import Box, Pane, Role, Spacing
from .analysis import Screen
from .morphology import bounding, painted
from .splitting import Split, halves, splits

_UNALIGNED = (
    "One pane is black at its edges, so its place was inferred from the other's. Check it on the reference frame; "
    "--contrast-pane X,Y,W,H sets it."
)
_BY_LOOKS = "Neither pane is seen to enhance, so the darker, amber one is taken for contrast; --contrast-pane sets it."
_LEAST_CHANGE = 0.03  # of a pane's level
_FEWEST_STEPS = 8  # between sampled frames: with fewer, any bolus is a jump
_AMBER_WARMTH = 0.3  # red less blue, over green


@dataclass(frozen=True, eq=False)
class Layout:
    """What is known of a screen besides its grey frames."""

    name: str
    regions: tuple[Pane, ...]  # from the header
    spacing_mm: Spacing | None  # where no region gives one
    colours: np.ndarray  # a typical frame


def find_panes(
    screen: Screen, layout: Layout, choice: str | tuple[int, int, int, int] | None
) -> tuple[tuple[Pane, ...], str, tuple[str, ...]]:
    """The panes, left or top first; where they came from; and any warning."""
    rows, columns = layout.colours.shape[:2]
    regions = layout.regions or (Pane(0, 0, columns, rows, "unknown", layout.spacing_mm),)
    regions = tuple(replace(region, spacing_mm=region.spacing_mm or layout.spacing_mm) for region in regions)
    source = "the header's regions" if layout.regions else "the whole frame"
    if choice == "whole":
        whole = bounding(painted((rows, columns), regions))
        return (_pane(whole, "contrast", regions),), "--contrast-pane", ()
    boxes: Sequence[Box] = regions
    notes: tuple[str, ...] = ()
    if len(regions) == 1 and (split := _find_split(screen, regions[0], layout, is_told=bool(choice))):
        boxes = split.boxes
        source = "the pixels"
        notes = () if split.is_aligned else (_UNALIGNED,)
    if isinstance(choice, tuple):
        return _boxed(Box(*choice), boxes, regions, layout), "--contrast-pane", ()
    if choice:
        return _sided(choice, boxes, regions, layout), "--contrast-pane", ()
    if len(boxes) == 1:
        return (_pane(boxes[0], "contrast" if len(screen.sample) > 1 else "b-mode", regions),), source, ()
    if (contrast := _enhancing(screen, boxes)) is not None:
        return _with_roles(boxes, contrast, regions), f"{source}; contrast is the one that enhances", notes
    if (contrast := _amber_and_darker(screen, boxes, layout)) is not None:
        return _with_roles(boxes, contrast, regions), f"{source}; contrast is the amber one", (*notes, _BY_LOOKS)
    return tuple(_pane(box, "unknown", regions) for box in boxes), source, notes


def _find_split(screen: Screen, region: Box, layout: Layout, is_told: bool) -> Split | None:
    """A still shows no enhancement, so unless the user names a pane it must look like contrast beside B-mode."""
    for split in splits(screen, region):
        may_split = len(screen.sample) > 1 or is_told or _amber_and_darker(screen, split.boxes, layout) is not None
        if may_split and _shows_two_panes(screen, split, layout):
            return split
    return None


def _amber_and_darker(screen: Screen, boxes: Sequence[Box], layout: Layout) -> int | None:
    """Of two panes, the one that looks as scanners show contrast beside a grey B-mode pane."""
    if len(boxes) != 2:
        return None
    colours = [_mean_colour(layout, box) for box in boxes]
    warmths = [(red - blue) / green for red, green, blue in colours]
    amber = int(np.argmax(warmths))
    if warmths[amber] < _AMBER_WARMTH or abs(warmths[1 - amber]) > _AMBER_WARMTH / 4:
        return None
    dark_levels = [np.quantile(box.crop(screen.mean)[_shown(screen, box)], 0.25) for box in boxes]
    return amber if dark_levels[amber] < dark_levels[1 - amber] else None


def _mean_colour(layout: Layout, box: Box) -> np.ndarray:
    return np.array(cv2.mean(box.crop(layout.colours))[:3]) + 1  # so that black can be divided by


def _pane(box: Box, role: Role, regions: Sequence[Pane]) -> Pane:
    """With the pixel size of the regions that it lies on, if they agree."""
    shares = [region.overlap(box) for region in regions]
    spacings = {region.spacing_mm for region, share in zip(regions, shares, strict=True) if share > max(shares) / 4}
    return Pane(*box.bounds, role, spacings.pop() if len(spacings) == 1 else None)


def _with_roles(boxes: Sequence[Box], contrast: int, regions: Sequence[Pane]) -> tuple[Pane, ...]:
    other: Role = "b-mode" if len(boxes) == 2 else "unknown"
    return tuple(_pane(box, "contrast" if place == contrast else other, regions) for place, box in enumerate(boxes))


def _boxed(box: Box, found: Sequence[Box], regions: Sequence[Pane], layout: Layout) -> tuple[Pane, ...]:
    rows, columns = layout.colours.shape[:2]
    frame = Box(0, 0, columns, rows)
    if frame.overlap(box) < box.area:
        raise InputError(
            f"{layout.name} is {columns} x {rows} pixels, and --contrast-pane {','.join(map(str, box.bounds))} "
            "reaches outside it. Give a box within the frame."
        )
    twin = _twin(box, found, regions) if len(found) == 2 else None
    if twin is None or frame.overlap(twin) < twin.area or twin.overlap(box) > box.area / 20:
        return (_pane(box, "contrast", regions),)
    boxes = sorted((box, twin), key=lambda each: each.x + each.y)
    return _with_roles(boxes, boxes.index(box), regions)


def _twin(box: Box, found: Sequence[Box], regions: Sequence[Pane]) -> Box | None:
    """The same anatomy in the other pane."""
    own, other = sorted(found, key=box.overlap, reverse=True)
    if len(regions) == 1 and abs(np.subtract(box.shape, other.shape)).max() <= 2:
        return replace(box, x=other.x, y=other.y)
    if own.shape == other.shape and len({region.spacing_mm for region in regions}) == 1:
        return replace(box, x=box.x + other.x - own.x, y=box.y + other.y - own.y)
    return other if own.overlap(box) > 0.95 * max(own.area, box.area) else None


def _sided(side: str, boxes: Sequence[Box], regions: Sequence[Pane], layout: Layout) -> tuple[Pane, ...]:
    stacked = side in ("top", "bottom")
    place = 0 if side in ("left", "top") else -1
    are_stacked = abs(boxes[-1].y - boxes[0].y) > abs(boxes[-1].x - boxes[0].x)
    if len(regions) > 1 and are_stacked != stacked:
        sides = "top or bottom" if are_stacked else "left or right"
        raise InputError(f"{layout.name} has no {side} pane. Give --contrast-pane {sides}.")
    if len(regions) == 1:
        halved = halves(regions[0], stacked)
        if min(halved[0].shape) < 1:
            raise InputError(f"{layout.name} is too small to have a {side} pane. Give --contrast-pane whole.")
        # Halves, unless the pixels show panes that halves would lay on different anatomy.
        slip_px = [(box.x - half.x, box.y - half.y) for box, half in zip(boxes, halved, strict=False)]
        if len(boxes) == 1 or are_stacked != stacked or np.ptp(slip_px, axis=0).max() <= 1:
            boxes = halved
    return _with_roles(boxes, place % len(boxes), regions)


def _shown(screen: Screen, box: Box) -> np.ndarray:
    picture = box.crop(screen.solid) | box.crop(screen.bubbles)
    unmarked = ~box.crop(screen.marks)
    return next((mask for mask in (picture, unmarked) if mask.any()), ~unmarked)


def _course(screen: Screen, box: Box) -> np.ndarray:
    """A pane's mean level in each sampled frame, without single flashes."""
    shown = _shown(screen, box)
    levels = np.array([cv2.mean(box.crop(frame), shown.view(np.uint8))[0] for frame in screen.sample])
    return np.median([levels[:-2], levels[1:-1], levels[2:]], axis=0) if len(levels) > 6 else levels


def _enhancing(screen: Screen, boxes: Sequence[Box]) -> int | None:
    """The pane whose level changes far more than any other's, for its brightness, and not by a turn of the gain."""
    courses = [_course(screen, box) for box in boxes]
    darkest = min(course.min() for course in courses)
    # Before the contrast arrives its pane is the darkest, so only in another is a sudden step taken for the gain.
    courses = [course if course.min() == darkest else _without_steps(course) for course in courses]
    changes = np.array([np.ptp(course) / (course.mean() + 10) for course in courses])
    second, first = np.argsort(changes)[-2:]
    if not _is_trend(courses[first]) or changes[first] <= max(2.5 * changes[second], _LEAST_CHANGE):
        return None
    other_enhances = _is_trend(courses[second]) and changes[second] > _LEAST_CHANGE
    may_be_slow_gain = changes[first] < 0.5 and courses[first].min() > 2 * courses[second].max()
    return None if other_enhances and may_be_slow_gain else int(first)


def _is_trend(course: np.ndarray) -> bool:
    if len(course) <= 4:
        return len(course) > 1
    return bool(np.ptp(course) > 3 * np.median(abs(np.diff(course))))


def _without_steps(course: np.ndarray) -> np.ndarray:
    """A turn of the gain is one jump between two level stretches. A bolus goes on rising, or washes out."""
    steps = np.diff(course)
    if len(steps) < _FEWEST_STEPS:
        return course
    beside = np.pad(abs(steps), 1)
    is_jump = (abs(steps) > np.ptp(course) / 4) & (abs(steps) > 8 * np.maximum(beside[:-2], beside[2:]))
    return course - np.r_[0, np.cumsum(steps * is_jump)]


def _shows_two_panes(screen: Screen, split: Split, layout: Layout) -> bool:
    """A line down the middle is not enough: a single pane may have one, and must never be split."""
    contrast = _enhancing(screen, split.boxes)
    if contrast is not None and _is_anatomy(screen, split.boxes[1 - contrast]):
        rising, steady = (_course(screen, split.boxes[place]) for place in (contrast, 1 - contrast))
        if rising.min() < 0.75 * steady.min() or np.ptp(rising) > 0.4 * rising.mean():
            return True
    if not all(_is_anatomy(screen, box) for box in split.boxes):
        return False
    if split.are_twins:
        return True
    first, second = (_mean_colour(layout, box) for box in split.boxes)
    return bool(abs(first / first.sum() - second / second.sum()).max() > 0.04)


def _is_anatomy(screen: Screen, box: Box) -> bool:
    """Whether a pane shows textured tissue in every frame, as B-mode does."""
    solid = box.crop(screen.solid)
    if solid.mean() < 0.25:
        return False
    typical = np.mean([box.crop(frame)[::2, ::2][solid[::2, ::2]] for frame in screen.sample[::4]], axis=0)
    return bool(_course(screen, box).min() > 15 and typical.std() > 3)
