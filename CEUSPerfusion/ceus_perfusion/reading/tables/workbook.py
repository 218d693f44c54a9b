"""The rows of an Excel workbook, as it shows them. openpyxl reads them, since pandas would drop the cells' formats."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from ..limits import MAX_COLUMNS
from .cells import as_text
from .sheets import SPREADSHEET_ROWS, Row, Sheet, check_bytes, check_table_size

MAX_WORKBOOK_BYTES = 2**28  # unpacked: about six million cells, which take openpyxl a minute
_MOST_SHEETS = 32
_TAGS_PER_CELL = 8  # at most: the cell, its formula and its value or text, each opened and closed


@contextmanager
def workbook_sheets(path: Path) -> Iterator[list[Sheet]]:
    """The visible sheets."""
    most_rows = _measure(path)
    import openpyxl

    warnings.filterwarnings("ignore", module=r"openpyxl\.")  # about styles and extensions
    # By name, openpyxl would go by the suffix.
    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if len(visible) > _MOST_SHEETS:
            raise InputError(f"{path} is past the limit of {_MOST_SHEETS} sheets. Save the table's sheet on its own.")
        yield [Sheet(partial(_rows, path, sheet), lambda: most_rows, title=sheet.title) for sheet in visible]


def _measure(path: Path) -> int:
    """The rows of the longest sheet. Refuses what is too large before openpyxl, which builds each row whole."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any("workbook.xml" in member.filename for member in members):
            raise InputError(f"{path} is an archive, or a spreadsheet other than .xlsx. Save it as .xlsx or CSV UTF-8.")
        check_bytes(path, sum(member.file_size for member in members), MAX_WORKBOOK_BYTES, "unpacked workbook")
        counts = [0]
        for member in members:
            if "worksheets/" in member.filename:
                with archive.open(member) as xml:
                    counts.append(_count_rows(path, xml))
    return max(counts)


def _count_rows(path: Path, xml: IO[bytes]) -> int:
    rows = 0
    tags_in_row = 0
    for block in iter(partial(xml.read, 2**16), b""):
        row_ends = block.count(b"row>")
        rows += row_ends
        tags_in_row = 0 if row_ends or b"<row" in block else tags_in_row + block.count(b"<")
        _check_rows(path, rows)
        check_table_size(path, 1, tags_in_row // _TAGS_PER_CELL)
    return rows


def _check_rows(path: Path, rows: int) -> None:
    if rows > SPREADSHEET_ROWS:
        raise InputError(f"{path} is past a workbook's limit of {SPREADSHEET_ROWS:,} rows. Save it as CSV UTF-8.")


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        _check_rows(path, number)
        if any(cell.value is not None for cell in cells[MAX_COLUMNS:]):
            check_table_size(path, 1, len(cells))
        yield Row(number, [_shown(cell) for cell in cells[:MAX_COLUMNS]])


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    text = as_text(value)
    if isinstance(value, datetime.timedelta) and "s" not in cell.number_format.lower():
        return text.removesuffix(":00.000000")  # Excel takes a typed 01:30 for hours and minutes, and shows it as typed
    if text.isdecimal() and re.fullmatch("00+", cell.number_format):
        return text.zfill(len(cell.number_format))
    return text
