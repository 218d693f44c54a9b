"""Which rows below the header hold the table, as against units, remarks and totals."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, zip_longest
from pathlib import Path

from ...errors import InputError
from .cells import is_missing, is_value
from .header import Header, filled_width
from .sheets import Row, check_table_size

_RULE = re.compile(r"[-=_*+:| ]{3,}")
_TOTAL = re.compile(r"(totals?|sum|mean|average|median):?", re.IGNORECASE)
_MOST_NOTES = 300  # below a table
_LONGEST_UNIT = 15


def names_and_rows(path: Path, header: Header, units: bool) -> tuple[list[str], Iterator[Row]]:
    """Every row has a cell for each name. With ``units``, those in a row below the header join the names."""
    names = [re.sub(r"\s*[\r\n\N{NO-BREAK SPACE}]\s*", " ", name) for name in header.row.cells]
    names[0] = re.sub(r"^#\s*(?=\w)", "", names[0])  # as numpy writes a header
    rows = _rows_below(path, header)
    first = list(islice(rows, 3))
    if len(first) > 1 and _are_units(first[0].cells, first[1].cells):
        unit_cells = first.pop(0).cells
        if units:
            names = [
                _with_unit(name, unit) for name, unit in zip(names, chain(unit_cells, [""] * len(names)), strict=False)
            ]
    if first and _has_row_names(first, len(names)):
        names.insert(0, "")
    rows = _up_to_rule(path, chain(first, rows))
    rows = (row for row in rows if not _is_remark(row.cells, header.row.cells, len(names)))
    return names, _without_notes_below(path, rows, len(names), may_be_short=header.sheet.separator != " ")


def _rows_below(path: Path, header: Header) -> Iterator[Row]:
    count = header.sheet.count_rows()
    width = max(filled_width(row.cells) for row in [header.row, *header.below])
    check_table_size(path, count - header.row.number, width)
    rows = dropwhile(lambda row: row.number <= header.row.number, header.sheet.rows())
    return (row for row in rows if any(map(str.strip, row.cells)))


def _are_units(cells: list[str], below: list[str]) -> bool:
    """Short words above numbers, and nothing else."""
    for cell, value in zip_longest(map(str.strip, cells), map(str.strip, below), fillvalue=""):
        is_unit = len(cell) <= _LONGEST_UNIT and not re.match(r"\W*\d[^/]*$", cell)  # 1/s is one
        if not is_missing(cell) and not (is_unit and is_value(value)):
            return False
    return True


def _with_unit(name: str, unit: str) -> str:
    unit = unit.strip(" ()[]")
    return name if is_missing(unit) or _RULE.fullmatch(unit) else f"{name} ({unit})"


def _has_row_names(first: list[Row], names: int) -> bool:
    """R numbers its rows from 1, and writes no name above them."""
    return all(
        filled_width(row.cells) == len(row.cells) == names + 1 and row.cells[0] == str(number)
        for number, row in enumerate(first, 1)
    )


def _is_rule(cells: list[str]) -> bool:
    return all(_RULE.fullmatch(cell) for cell in cells if cell.strip())


def _up_to_rule(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """A ruled line ends the table, as in QLAB's exports, unless its rows go straight on."""
    last = None
    is_after_rule = False
    for row in rows:
        if _is_rule(row.cells):
            is_after_rule = last is not None
        elif is_after_rule and last and not _are_alike(row, last):
            if again := next((each for each in rows if _are_alike(each, last)), None):
                raise InputError(f"{path} holds a second table, at row {again.number}. Keep one table in each file.")
        else:
            is_after_rule = False
            last = row
            yield row


def _are_alike(one: Row, other: Row) -> bool:
    """As many cells, and no word in one where the other has a number."""
    pairs = zip(map(str.strip, one.cells), map(str.strip, other.cells), strict=False)
    kinds_agree = all(is_value(a) == is_value(b) or is_missing(a) or is_missing(b) for a, b in pairs)
    return kinds_agree and filled_width(one.cells) >= min(filled_width(other.cells), 2)


def _is_remark(cells: list[str], header: list[str], width: int) -> bool:
    """A comment, or the header again. An id such as #12 is neither."""
    start = cells[0].strip()
    if start.startswith("#"):
        is_lone = filled_width(cells) == 1 and (width > 1 or not is_missing(start))
        if is_lone or (start.startswith("# ") and len(cells) != width):
            return True
    return start == header[0] and [cell.strip() for cell in cells] == header


def _without_notes_below(path: Path, rows: Iterator[Row], width: int, may_be_short: bool) -> Iterator[Row]:
    held: list[Row] = []  # notes and totals, unless the table goes on
    totals_seen = set()  # one that comes again names a curve of a long table
    last_number = 0
    for row in rows:
        start = row.cells[0].strip()
        is_total = bool(_TOTAL.fullmatch(start)) and start not in totals_seen
        if is_total:
            totals_seen.add(start)
        stands_apart = bool(held) or row.number > last_number + 1
        if last_number and len(held) < _MOST_NOTES and (is_total or _may_be_note(row.cells, width, stands_apart)):
            held.append(row)
            continue
        for each in (*held, row):
            yield each if len(each.cells) == width else _fitted(path, each, width, may_be_short)
        held = []
        last_number = row.number


def _may_be_note(cells: list[str], width: int, stands_apart: bool) -> bool:
    start = cells[0].strip()
    is_lone = width > 1 and filled_width(cells) == 1
    return is_lone and (stands_apart or " " in start or not any(map(str.isalnum, start)))


def _fitted(path: Path, row: Row, width: int, may_be_short: bool) -> Row:
    """Spreadsheets leave out, or add, empty cells at a row's end. Between spaces, any cell could be the missing one."""
    filled = filled_width(row.cells)
    if filled > width or (filled < width and not may_be_short):
        raise InputError(
            f"{path}, row {row.number} has {filled} cells under a header of {width}. Name every column, mark a missing "
            "value as NA, and put in quotes any value that holds the separator, such as a decimal comma."
        )
    return Row(row.number, (row.cells + [""] * width)[:width])
