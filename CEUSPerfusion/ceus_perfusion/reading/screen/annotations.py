"""Words that lie on the tissue, such as those that the examiner typed.

Ultrasound is sharper in depth than across, so its echoes lie flat and fade out. Letters have stems: upright strokes
of one even ink, which stand on one line. Several such stems are a word, and a caliper's one stem is not.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from ..cine import Box
from .lettering import BRIGHT_INK
from .morphology import contours, morphed, sideways_steps

_PARTS = 4  # of the clip: a word that lasts through one of them is found
_THICKEST_STEM_PX = 6
_SHORTEST_STEM_PX = 7
_TALLEST_STEM_PX = 48
_MOST_STEMS = 2000  # more are a pattern, such as a grid
_STANDS_OUT = 50  # grey levels, over the tissue on both sides
_FEWEST_STEMS = 3
_STEMS_APART = 4  # at most, in letters' heights: many letters have none
_LINE_PX = 3  # the feet of a word's stems lie within so many rows
_AROUND_PX = 128
_FALSE_WORDS = 0.001  # that chance may give in a picture
_SAME_INK = 0.15  # of its level: smoothing and compression dim a thin stroke


class Stem(NamedTuple):
    box: Box
    ink: int  # grey level


def find_words(sample: Sequence[np.ndarray], colours: np.ndarray, scanned: np.ndarray) -> np.ndarray:
    """The block of each word, since a hole in the shape of its letters could still be read."""
    length = math.ceil(len(sample) / _PARTS)
    lasting = [reduce(cv2.min, sample[start : start + length]) for start in range(0, len(sample), length)]
    green = cv2.extractChannel(colours, 1)  # in which yellow, green and cyan ink are as bright as white
    found = np.zeros(scanned.shape, bool)
    for image in (*lasting, green):
        for line in _lines(find_stems(image, scanned), scanned.size):
            whole_word(image, line).crop(found)[:] = True
    return found & scanned


def find_stems(image: np.ndarray, within: np.ndarray) -> list[Stem]:
    upright = np.ones((_SHORTEST_STEM_PX, 1), np.uint8)
    across = np.ones((1, _THICKEST_STEM_PX + 1), np.uint8)
    darkest = cv2.erode(image, upright)
    beside = cv2.morphologyEx(cv2.blur(image, (1, _SHORTEST_STEM_PX)), cv2.MORPH_OPEN, across)
    stands_out = cv2.subtract(darkest, beside)
    is_even = cv2.dilate(image, upright) - darkest < stands_out // 3
    middles = (stands_out > _STANDS_OUT) & (darkest > BRIGHT_INK) & is_even & within
    outlines = contours(cv2.dilate(middles.view(np.uint8), upright))
    boxes = [Box(*cv2.boundingRect(outline)) for outline in outlines[:_MOST_STEMS]]
    stems = [Stem(box, int(box.crop(darkest).max())) for box in boxes if box.height <= _TALLEST_STEM_PX]
    return [stem for stem in stems if not _is_cut_off(stem.box, within)]


def _is_cut_off(box: Box, within: np.ndarray) -> bool:
    """The picture's lower edge would line up whatever reaches it."""
    foot = box.y + box.height
    return foot == len(within) or not within[foot, box.x]


def _lines(stems: list[Stem], area_px: int) -> Iterator[list[Stem]]:
    """Each stem with its neighbours of the same ink on the same line, where chance would not line up so many.

    Coarse, bright speckle has stems too, but they are strewn at random.
    """
    lefts = np.array([stem.box.x for stem in stems])
    feet = np.array([stem.box.y + stem.box.height for stem in stems])
    inks = np.array([stem.ink for stem in stems])
    for stem, foot in zip(stems, feet, strict=True):
        reach_px = _STEMS_APART * stem.box.height
        is_alike = abs(inks - stem.ink) <= _SAME_INK * stem.ink
        is_beside = is_alike & (abs(lefts - stem.box.x) <= reach_px)
        on_line = np.flatnonzero(is_beside & (abs(feet - foot) <= _LINE_PX // 2))
        if len(on_line) < _FEWEST_STEMS:
            continue
        off_line = (is_beside & (abs(feet - foot) <= _AROUND_PX // 2)).sum() - len(on_line)
        # How many would be on the line by chance, by those around it or by those anywhere.
        expected = _LINE_PX * max(off_line / _AROUND_PX, is_alike.sum() * 2 * reach_px / area_px)
        neighbours = len(on_line) - 1
        log_chance = neighbours * math.log(expected) - math.lgamma(neighbours + 1)  # bounds Poisson's tail
        if log_chance < math.log(_FALSE_WORDS / len(stems)):
            yield [stems[index] for index in on_line]


def whole_word(image: np.ndarray, stems: Sequence[Stem]) -> Box:
    """It goes on to both sides, over letters that have no stem, until its ink ends."""
    height = max(stem.box.height for stem in stems)
    margin = height // 2  # for capitals beside small letters, and for tails
    top = min(stem.box.y for stem in stems)
    foot = max(stem.box.y + stem.box.height for stem in stems)
    line = image[top:foot]
    is_thin = morphed(line, cv2.MORPH_TOPHAT, _THICKEST_STEM_PX) > _STANDS_OUT
    is_inked = (
        is_thin & (line >= (1 - _SAME_INK) * min(stem.ink for stem in stems)) & (sideways_steps(line) > _STANDS_OUT)
    )
    lefts = [stem.box.x for stem in stems]
    columns = np.union1d(np.flatnonzero(is_inked.any(axis=0)), lefts)
    words = np.split(columns, np.flatnonzero(np.diff(columns) > 1.5 * height) + 1)
    own = np.concatenate([word for word in words if np.isin(lefts, word).any()])
    reach_px = 2 * _STEMS_APART * height  # or on bright speckle it might never end
    own = own.clip(min(lefts) - reach_px, max(lefts) + reach_px)
    x = max(int(own[0]) - margin, 0)
    y = max(top - margin, 0)
    return Box(x, y, int(own[-1]) + 1 + margin - x, foot + margin - y)
