"""Which row names the columns, among a file's titles and remarks; and so which sheet or separator is meant."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from .cells import is_value
from .sheets import PastLimitError, Row, Sheet
from .text import SEPARATORS

_HEAD_ROWS = 300  # the header is looked for among so many filled rows,
_HEAD_CHARACTERS = 2**18  # or fewer where they are long
_ROWS_BELOW = 3  # a row of units or a remark may come before the values
_NAMES_JUDGED = 50


@dataclass(frozen=True)
class Key:
    """How to know a name that the header must hold."""

    matches: Callable[[str], int]  # 0 for another name; more, the surer it is
    heads_values: bool = False  # numbers or times stand below it


class _Likeness(NamedTuple):
    """How much a row is like a header, the weightiest sign first."""

    surest_key: int
    has_words: bool
    spans_rows_below: bool
    is_fully_split: bool
    keys: int
    words: int


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    row: Row
    below: list[Row]  # the first few
    likeness: _Likeness


def find_header(path: Path, sheets: list[Sheet], key: Key) -> Header:
    candidates: list[Header] = []
    refusals = []
    for sheet in sheets:
        try:
            candidates += _candidates(sheet, key)
        except InputError as refusal:  # under the wrong separator, a good file may look bad
            refusals.append(refusal)
    best = max(candidates, key=lambda header: header.likeness, default=None)
    is_explained = best is not None and best.sheet.separator and best.likeness.surest_key
    if refusals and not is_explained:
        raise max(refusals, key=lambda refusal: isinstance(refusal, PastLimitError))
    if best is None or not best.likeness.has_words:
        raise InputError(f"{path} has no header row. Name the columns in a row above the values.")
    _check_one_sheet(path, best, candidates)
    return best


def filled_width(cells: list[str]) -> int:
    """Without the empty cells at its end."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _check_one_sheet(path: Path, best: Header, candidates: list[Header]) -> None:
    for other in candidates:
        is_as_likely = (
            0 < best.likeness.surest_key == other.likeness.surest_key and other.likeness.keys >= best.likeness.keys
        )
        if is_as_likely and other.sheet.title != best.sheet.title:
            raise InputError(
                f"{path} has such a table on more than one sheet: {best.sheet.title!r} and {other.sheet.title!r}. "
                "Hide the sheets that are not meant, or save the right one on its own."
            )


def _head(sheet: Sheet) -> list[Row]:
    head = []
    characters = 0
    for number, cells in sheet.rows():
        characters += sum(map(len, cells)) + len(cells) + 1
        if any(map(str.strip, cells)):
            head.append(Row(number, [cell.strip() for cell in cells]))
        is_enough = characters > _HEAD_CHARACTERS and (len(head) > 2 * _ROWS_BELOW or number > _HEAD_ROWS)
        if is_enough or len(head) == _HEAD_ROWS:
            break
    return head


def _candidates(sheet: Sheet, key: Key) -> list[Header]:
    head = _head(sheet)
    found = []
    for place, row in enumerate(head):
        below = head[place + 1 : place + 1 + _ROWS_BELOW]
        if not _is_wrongly_split(row.cells, sheet.separator):
            found.append(Header(sheet, row, below, _likeness(row.cells, [each.cells for each in below], sheet, key)))
    return found


def _is_wrongly_split(cells: list[str], separator: str) -> bool:
    """One column, or spaces, are believed only of a row that holds no likelier separator."""
    if not separator or (separator != " " and len(cells) > 1):
        return False
    return any(other in cell for cell in cells for other in SEPARATORS.strip(" "))


def _likeness(cells: list[str], below: list[list[str]], sheet: Sheet, key: Key) -> _Likeness:
    keys = {place: key.matches(cell.removeprefix("#")) for place, cell in enumerate(cells) if _may_be_name(cell)}
    keys = {place: sureness for place, sureness in keys.items() if sureness}
    if key.heads_values and not any(is_value(row[place]) for row in below for place in keys if place < len(row)):
        keys = {}
    words = sum(bool(cell) and not is_value(cell) for cell in cells[:_NAMES_JUDGED])
    widths = [filled_width(row) for row in below]
    if sheet.separator == " ":  # spaces also stand inside names, and leave no empty cell
        spans = len(cells) in widths or len(cells) + 1 in widths
        keys = keys if spans else {}
    else:  # R names one column fewer; a title is one cell above several
        spans = bool(widths) and max(widths) <= len(cells) + 1 and min(widths[0], 2) <= filled_width(cells)
    is_fully_split = not any("\t" in cell or ";" in cell for cell in cells)
    return _Likeness(max(keys.values(), default=0), bool(words), spans, is_fully_split, len(keys), words)


def _may_be_name(cell: str) -> bool:
    """Spares the many numbers a closer look."""
    return bool(cell) and cell[0] not in "0123456789+-."
