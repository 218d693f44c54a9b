"""Where the table lies among a file's titles, units, remarks and totals."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

from ...errors import InputError
from .cells import CLOCK, MISSING, is_number
from .sheets import Row, readings

_HEAD_ROWS = 300  # the header is looked for among these
_MOST_EMPTY_ROWS = 2**20  # a spreadsheet's all
_RULE = re.compile(r"[-=_*]{4,}")
_TOTAL = re.compile(r"(totals?|sum|mean|average|median):?", re.IGNORECASE)


def find_table(
    path: Path, is_key: Callable[[str], bool], numeric_key: bool, units: bool
) -> tuple[list[str], Iterator[Row]]:
    """The columns' names, and rows of as many cells."""
    rows = _from_header(path, is_key, numeric_key)
    header = [cell.strip() for cell in next(rows)[1]]
    names = [re.sub(r"\s*[\r\n]\s*", " ", name) for name in header]
    names[0] = re.sub(r"^#\s*(?=\w)", "", names[0])  # as numpy writes a header
    first = list(islice(rows, 3))
    if len(first) > 1 and _are_units(first[0][1], first[1][1]):
        for place, unit in enumerate(first.pop(0)[1][: len(names)]):
            if units and unit.strip(" ()[]").lower() not in MISSING:
                names[place] += f" ({unit.strip(' ()[]')})"
    if first and all(
        len(row) == len(names) + 1 and row[-1] and row[0] == str(i) for i, (_, row) in enumerate(first, 1)
    ):
        names.insert(0, "")  # R writes no name above its row names
    return names, _body(path, chain(first, rows), header, len(names))


def _from_header(path: Path, is_key: Callable[[str], bool], numeric_key: bool) -> Iterator[Row]:
    found, refusals = [], []
    for reading in readings(path):
        try:
            if head := list(islice(_filled(path, reading()), _HEAD_ROWS)):
                found.append((*_header(head, is_key, numeric_key), reading))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals and not any(score[0] for score, _, _ in found):
        raise refusals[0]
    if not found or not max(score for score, _, _ in found)[1]:
        raise InputError(f"{path} has no header row. Name the columns in a row above the values.")
    _, number, reading = max(found, key=lambda candidate: candidate[0])
    return dropwhile(lambda row: row[0] < number, _filled(path, reading()))


def _filled(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    last = 0
    for row in rows:
        if any(map(str.strip, row[1])):
            last = row[0]
            yield row
        elif row[0] > last + _MOST_EMPTY_ROWS:
            raise InputError(
                f"{path} has more empty rows in a row than the limit of {_MOST_EMPTY_ROWS:,}. Delete them."
            )


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(CLOCK.fullmatch(cell))


def _header(head: Sequence[Row], is_key: Callable[[str], bool], numeric_key: bool) -> tuple[tuple[int, ...], int]:
    """The row most like a header: how much so, and its number."""
    rows = [[cell.strip() for cell in cells] for _, cells in head]
    widths = [max(place for place, cell in enumerate(cells) if cell) + 1 for cells in rows]
    best: tuple[tuple[int, ...], int] = (0, 0), 0
    for place, cells in enumerate(rows):
        keys = [
            column
            for column, cell in enumerate(cells)
            if cell[:1] > "9" or cell[:1] in "#(["
            if is_key(cell.removeprefix("#"))
        ]
        below = rows[place + 1 : place + 4]
        if numeric_key:
            keys *= any(_is_value(row[key]) for row in below for key in keys if key < len(row))
        if best[0][0] and not keys:
            continue
        words = sum(bool(cell) and not _is_value(cell) for cell in cells[:50])
        fits = bool(below) and max(widths[place + 1 : place + 4]) <= len(cells) + 1
        score = (bool(keys), bool(words), fits and min(widths[place + 1], 2) <= widths[place], len(keys), words)
        if score > best[0]:
            best = score, head[place][0]
    return best


def _are_units(cells: list[str], below: list[str]) -> bool:
    """Short words above numbers, and nothing else."""
    return all(
        cell.strip().lower() in MISSING
        or (_is_value(value.strip()) and len(cell) < 16 and not re.match(r"\W*\d[^/]*$", cell))
        for cell, value in zip(cells, chain(below, [""] * len(cells)), strict=False)
    )


def _body(path: Path, rows: Iterator[Row], header: list[str], width: int) -> Iterator[Row]:
    """Without comments, repeats of the header, what follows a ruled line, and notes or totals below the table."""
    trailer, last = list[Row](), 0
    for number, cells in rows:
        start = cells[0].strip()
        if _RULE.fullmatch(start) and all(_RULE.fullmatch(cell.strip()) for cell in cells if cell.strip()):
            if last:
                return
            continue
        is_lone = width > 1 and not any(map(str.strip, cells[1:]))
        is_comment = start[:1] == "#" and (is_lone or (start[:2] == "# " and len(cells) != width))
        if is_comment or (start == header[0] and [cell.strip() for cell in cells] == header):
            continue
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, row {number} has {len(cells)} cells under a header of {width}. Name every column, and "
                    "put in quotes any value that holds the separator, such as a decimal comma."
                )
            cells = (cells + [""] * width)[:width]
        is_note = is_lone and (trailer or number > last + 1 or " " in start or not any(map(str.isalnum, start)))
        if last and len(trailer) < _HEAD_ROWS and (is_note or _TOTAL.fullmatch(start)):
            trailer.append((number, cells))
            continue
        yield from trailer
        yield number, cells
        trailer, last = [], number
