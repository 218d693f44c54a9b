"""The rows of a text table or a workbook as text, in each of the ways in which the file could be meant."""

import codecs
import csv
import datetime
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..limits import MAX_COLUMNS, MAX_TABLE_BYTES, check_file, cut_short
from .cells import is_number

type Row = tuple[int, list[str]]  # its number as an editor or a spreadsheet shows it, and its cells
type Reading = Callable[[], Iterator[Row]]

_LONGEST_LINE = 2**20
_MOST_SHEETS = 32


def readings(path: Path) -> list[Reading]:
    """One for each sheet or separator, the likelier first. Commas come late, since numbers may hold them."""
    check_file(path)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an Excel 97 or encrypted workbook. Save it as .xlsx or CSV UTF-8.")
    if start == b"PK\3\4":
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()))
            sheets = sum(name.startswith("xl/worksheets/") and name.endswith(".xml") for name in archive.namelist())
        return [partial(_sheet_rows, path, sheet) for sheet in range(min(max(sheets, 1), _MOST_SHEETS))]
    _check_bytes(path, path.stat().st_size)
    encoding = "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    return [partial(_text_rows, path, encoding, separator) for separator in "\t;,| "]


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} holds {size >> 20:,} MiB; the limit is {MAX_TABLE_BYTES >> 20:,}. Split the table.")


def _text_rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    line, number, widths = "", 1, (0, 0)

    def lines() -> Iterator[str]:
        nonlocal line
        for line in iter(partial(file.readline, _LONGEST_LINE), ""):
            if "\0" in line:
                raise UnicodeError
            if len(line) == _LONGEST_LINE or line.count(separator) > MAX_COLUMNS * (4 if separator == " " else 1):
                raise InputError(f"{path} has a row past the limit of {MAX_COLUMNS:,} columns or 1 MiB. Check it.")
            yield line.strip(" ").removeprefix("# ") if separator == " " else line
        line = ""

    with path.open(encoding=encoding, newline="") as file:
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if not line:  # only an open quotation reads on to the end of the file
                    raise csv.Error
                if line[-1] not in "\r\n" and 1 < len(cells) < widths[0] == widths[1] and is_number(cells[-1] or "0"):
                    raise cut_short(path, f"row {number} stops after {len(cells)} of {widths[0]} cells")
                yield number, cells
                number, widths = reader.line_num + 1, (widths[1], len(cells))
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text, nor .xlsx. Save it as CSV UTF-8.") from None
        except csv.Error:
            raise InputError(f'{path}, row {number}: a quotation mark (") is never closed. Remove it.') from None


def _sheet_rows(path: Path, index: int) -> Iterator[Row]:
    import warnings

    import openpyxl

    warnings.filterwarnings("ignore", module=r"openpyxl\.")  # about styles and extensions
    with path.open("rb") as file:  # by name, openpyxl would go by the suffix
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[index : index + 1]:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some writers state them wrongly
                for number, cells in enumerate(sheet.iter_rows(), 1):
                    yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Excel takes a typed 01:30 for hours and minutes, and goes on showing it as typed.
        return f"{clock}:{seconds:06.3f}" if seconds or "s" in cell.number_format.lower() else clock
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
