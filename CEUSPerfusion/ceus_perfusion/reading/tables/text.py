"""The rows of a text table. The csv module splits them, since pandas would hide how many cells each one had."""

import codecs
import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from ...errors import InputError
from ..limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_BYTES, cut_short
from .cells import is_number
from .sheets import SPREADSHEET_ROWS, Row, Sheet, check_bytes, check_table_size

SEPARATORS = "\t;,| "  # the likelier first: commas come late, since numbers may hold them
_LONGEST_LINE = 2**20
_BLANK = f"{SEPARATORS}\r\n\0".encode()


def text_sheets(path: Path, start: bytes) -> list[Sheet]:
    """One for each separator. ``start`` is the file's first bytes."""
    check_bytes(path, path.stat().st_size, MAX_TABLE_BYTES, "text")
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return [
        Sheet(partial(_rows, path, encoding, separator), partial(_count_lines, path), separator=separator)
        for separator in SEPARATORS
    ]


def _count_lines(path: Path) -> int:
    """Up to the last that is filled, since a spreadsheet may save a million empty rows."""
    filled = 0
    passed = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 2**20), b""):
            if content := block.rstrip(_BLANK):
                filled = passed + _line_ends(content) + 1
            passed += _line_ends(block)
            if passed > MAX_ROWS + SPREADSHEET_ROWS:
                return passed
    return filled


def _line_ends(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n" if b"\n" in block else "\r")))


class _Lines:
    """Feeds the csv module, and remembers the last line, which is empty once the file has ended."""

    def __init__(self, path: Path, file: TextIO, separator: str) -> None:
        self._path = path
        self._file = file
        self._separator = separator
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(_LONGEST_LINE):
            self.last = line
            if "\0" in line:
                raise UnicodeError
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    f"{self._path} has a row past the limit of {MAX_COLUMNS:,} columns or 1 MiB. Split it."
                )
            yield _spaced(line) if self._separator == " " else line
        self.last = ""


def _spaced(line: str) -> str:
    """A unit stays with its name, as in Time (s); and numpy's # before a header is no cell."""
    return re.sub(r"(?<=\w) (?=[(\[])", "\N{NO-BREAK SPACE}", line.strip().removeprefix("# "))


def _rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    number = 1
    widths = [0, 0]  # of the two rows before
    with path.open(encoding=encoding, newline="") as file:
        lines = _Lines(path, file, separator)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                if not lines.last:  # only an open quotation reads on to the end of the file
                    raise csv.Error
                if len(cells) > MAX_COLUMNS:
                    check_table_size(path, 1, len(cells))
                is_unended = not lines.last.endswith(("\r", "\n"))
                if is_unended and 1 < len(cells) < widths[0] == widths[1] and is_number(cells[-1] or "0"):
                    raise cut_short(path, f"row {number} stops after {len(cells)} of {widths[0]} cells")
                yield Row(number, cells)
                number = reader.line_num + 1
                widths = [widths[1], len(cells)]
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text, nor .xlsx. Save it as CSV UTF-8.") from None
        except csv.Error:
            raise InputError(
                f'{path}, row {number}: a quotation mark (") is never closed, or a cell is past the limit of '
                f"{csv.field_size_limit():,} characters. Correct it."
            ) from None
