"""Numbers, times and labels as people and their spreadsheets write them."""

import datetime
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from ...errors import InputError

type Label = Literal["benign", "malignant"]

MISSING = frozenset(("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "nan", "<na>",
                     "null", "none", "#n/a", "#nv", "#div/0!", "#num!", "#value!"))  # fmt: skip
CLOCK = re.compile(r"(?P<sign>-?)(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,4}):(?P<seconds>[0-5]\d(?:[.,]\d+)?)")
FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r")  # our writer puts an apostrophe before these

_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|[-+]?inf(?:inity)?", re.IGNORECASE)
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))|\s(?=%)")  # 1 234, 1'234, 5 %
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}%?")
_GROUP_MARK = {".": ",", ",": "."}  # by the decimal mark
_WRITTEN_WITH = {
    decimal: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?%?")
    for decimal, group in _GROUP_MARK.items()
}
_FULL_WIDTH_OFFSET = ord("\N{FULLWIDTH DIGIT ZERO}") - ord("0")  # as East Asian keyboards type ASCII
_TO_ASCII = {code + _FULL_WIDTH_OFFSET: code for code in range(ord("!"), ord("~") + 1)}
_TO_ASCII[ord("\N{MINUS SIGN}")] = ord("-")
_LARGEST_EXACT = 2**53  # beyond, a float skips whole numbers
_LABELS: dict[str, Label] = dict.fromkeys(("benign", "b", "0"), "benign")
_LABELS |= dict.fromkeys(("malignant", "m", "1"), "malignant")


def tidy(cell: str) -> str:
    return _GROUP_SPACE.sub("", cell.translate(_TO_ASCII)).removeprefix("'")


def unguarded(cell: str) -> str:
    """Without the apostrophe by which our writer keeps text from becoming a formula."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def as_text(value: object) -> str:
    """A workbook's or a data frame's value, written so that it reads back the same whatever the other cells hold."""
    if isinstance(value, datetime.timedelta):
        sign = "-" if value.total_seconds() < 0 else ""
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < _LARGEST_EXACT:
            return str(int(value))
        return f"{value}0" if _DECIMAL_OR_THOUSANDS.fullmatch(str(value)) else str(value)
    return "" if value is None else str(value)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(tidy(cell)))


def is_value(cell: str) -> bool:
    """A number or a clock's time, as against words."""
    return is_number(cell) or bool(CLOCK.fullmatch(tidy(cell)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    possible = (_possible_marks(tidy(cell)) for cell in cells)
    return {marks[0] for marks in possible if len(marks) == 1}


def to_number(cell: str, marks: set[str]) -> float:
    """``marks`` settles what 1,234 and 1.234 mean. Raises ValueError with the cause and the remedy."""
    plain = tidy(cell)
    if is_missing(plain) or plain.lower().lstrip("+-") in ("inf", "infinity"):
        return np.nan
    possible = _possible_marks(plain)
    if not possible:
        raise ValueError("is not a number. Correct it, or leave the cell empty")
    if _DECIMAL_OR_THOUSANDS.fullmatch(plain):
        possible = list(marks)
        if len(possible) != 1:
            raise ValueError("may be a decimal or thousands. Save the table with one decimal mark and no grouping")
    plain = plain.replace(_GROUP_MARK[possible[0]], "").replace(",", ".")
    return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)


def plain_numbers(column: np.ndarray, marks: set[str]) -> np.ndarray | None:
    """The quick way, for a column with one known decimal mark and no grouping."""
    if len(marks) != 1:
        return None
    (decimal,) = marks
    strangers = _GROUP_MARK[decimal], "_"  # Python reads 1_2 as 12
    if any((np.strings.find(column, stranger) >= 0).any() for stranger in strangers):
        return None
    column = np.strings.replace(column, ",", ".") if decimal == "," else column.copy()
    column[(column == "") | (column == "NA")] = "nan"
    try:
        return column.astype(float)
    except ValueError:
        return None


def usual_marks(cells: list[str]) -> set[str]:
    """Where no cell shows the decimal mark it is the point, unless 1.234 stands beside whole numbers such as 987."""
    has_hundreds = any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells)
    has_commas = any("," in cell for cell in cells)
    return set() if has_hundreds or has_commas else {"."}


def read_label(cell: str, where: str = "The label") -> Label | None:
    """None where the cell is empty."""
    word = re.sub(r"(?<=^[01])[.,]0*$", "", tidy(cell.strip()).lower())
    if word not in MISSING and word not in _LABELS:
        raise InputError(f"{where} is {cell!r}. Give benign or malignant (or B or M, or 0 or 1).")
    return _LABELS.get(word)


def _possible_marks(cell: str) -> list[str]:
    if not _NUMBER.fullmatch(cell):
        return []
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(cell)]
