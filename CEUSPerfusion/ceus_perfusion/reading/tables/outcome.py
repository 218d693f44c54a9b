"""The column that a classifier predicts, and the words of any column that sorts patients into kinds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from .cells import MISSING, read_label
from .table import Table, column_key

BENIGN_MALIGNANT = ("benign", "malignant")
MOST_CLASSES = 20
UNLABELLED = -1
_NO_WORD = MISSING - {"none"}  # which is a class of its own in "none, late, early"


@dataclass(frozen=True)
class Outcome:
    column: str
    classes: list[str]  # of two, the second is the positive one
    label: np.ndarray  # each row's place in classes, or UNLABELLED


def word_key(cell: str) -> str:
    """What two spellings of one word have in common, such as HCC and hcc, or 2 and 2.0. Empty where there is none."""
    key = " ".join(cell.casefold().split())
    return "" if key in _NO_WORD else re.sub(r"^(\d+)[.,]0*$", r"\1", key)


def words_in(cells: Sequence[str]) -> list[str]:
    """The distinct words in order, each as it is most often spelt."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(word_key(cell), cell)
    return [spellings[key] for key in sorted(spellings) if key]


def places_in(words: Sequence[str], cells: Sequence[str]) -> np.ndarray:
    """Each cell's place among the words, or UNLABELLED."""
    places = {word_key(word): place for place, word in enumerate(words)}
    known = {cell: places.get(word_key(cell), UNLABELLED) for cell in set(cells)}
    return np.array([known[cell] for cell in cells])


def counted(classes: Sequence[str], counts: Sequence[int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in zip(classes, counts, strict=True))


def read_outcome(table: Table, column: str, positive: str | None) -> Outcome:
    if column not in table:
        raise InputError(f"{table.path} has no column {column!r}. Add it, or name the classes' column by --outcome.")
    cells = table.text(column)
    is_zero_or_one = {word_key(cell) for cell in set(cells)} <= {"", "0", "1"}
    # Only under label do 0 and 1 mean benign and malignant.
    if _are_diagnoses(cells) and (column_key(column) == "label" or not is_zero_or_one):
        cells = _as_diagnoses(cells)
        positive = _as_diagnoses([positive or "malignant"])[0]
    classes = words_in(cells)
    if not classes:
        raise InputError(f"{table.path} has no labels. Fill its {column} column, such as with benign and malignant.")
    if len(classes) == 1:
        raise InputError(f"{table.path} has only one class, {classes[0]}. Add cases of another.")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"{table.path} has {len(classes):,} different values of {column}, and the limit is {MOST_CLASSES} classes. "
            "Group them."
        )
    if len(classes) == 2:
        classes = _positive_last(table, classes, positive)
    elif positive:
        raise InputError(f"--positive is for two classes, and {table.path} has {', '.join(classes)}. Leave it out.")
    return Outcome(table.find(column) or column, classes, places_in(classes, cells))


def read_known_outcome(table: Table, column: str, classes: list[str]) -> tuple[Outcome, list[str]]:
    """By a model's classes; and the words that are none of them."""
    cells = table.text(column)
    if set(classes) == set(BENIGN_MALIGNANT):
        cells = _as_diagnoses(cells)
    words = words_in(cells)
    strangers = [word for word, place in zip(words, places_in(classes, words), strict=True) if place == UNLABELLED]
    return Outcome(column, classes, places_in(classes, cells)), strangers


def _positive_last(table: Table, classes: list[str], positive: str | None) -> list[str]:
    keys = [word_key(each) for each in classes]
    if word_key(positive or "") not in keys:
        raise InputError(
            f"{table.path} has the classes {classes[0]} and {classes[1]}. Say by --positive which of them the "
            "probability is to be of."
        )
    return classes if word_key(positive or "") == keys[1] else classes[::-1]


def _are_diagnoses(cells: Sequence[str]) -> bool:
    return set(_as_diagnoses(list(set(cells)))) <= {"", *BENIGN_MALIGNANT}


def _as_diagnoses(cells: Sequence[str]) -> list[str]:
    """B, M, 0, 1 and the like spelt out. Other words stay."""
    spelt: dict[str, str] = {}
    for cell in set(cells):
        try:
            spelt[cell] = read_label(cell) or ""
        except InputError:
            spelt[cell] = cell
    return [spelt[cell] for cell in cells]
