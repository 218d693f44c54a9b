"""Numbers and labels as people and their spreadsheets write them."""

import datetime
import re
from collections.abc import Iterable
from typing import Literal

from ...errors import InputError

type Label = Literal["benign", "malignant"]

MISSING = frozenset(("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "nan", "<na>",
                     "null", "none", "#n/a", "#nv", "#div/0!", "#num!", "#value!"))  # fmt: skip
CLOCK = re.compile(r"(-?)(?:(\d{1,2}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?%?|[-+]?inf(?:inity)?", re.IGNORECASE)
_GROUP_SPACE = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))|\s(?=%)")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # as East Asian keyboards type ASCII
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}%?")
_WRITTEN = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?%?")
    for mark, group in (".,", ",.")
}
_LARGEST_EXACT = 2**53  # beyond, a float skips whole numbers
_LABELS: dict[str, Label] = dict.fromkeys(("benign", "b", "0"), "benign")
_LABELS |= dict.fromkeys(("malignant", "m", "1"), "malignant")


def tidy(cell: str) -> str:
    cell = cell.translate(_FULL_WIDTH)
    return _GROUP_SPACE.sub("", cell.replace("\N{MINUS SIGN}", "-")).removeprefix("'")


def as_text(value: object) -> str:
    """A workbook's or a data frame's value, written so that it reads back the same whatever the other cells hold."""
    if isinstance(value, datetime.timedelta):
        sign = "-" if value.total_seconds() < 0 else ""
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    if isinstance(value, float):
        if value.is_integer() and abs(value) < _LARGEST_EXACT:
            return str(int(value))
        return f"{value}0" if _EITHER_WAY.fullmatch(str(value)) else str(value)
    return "" if value is None else str(value)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(tidy(cell)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    marks = set()
    for cell in map(tidy, cells):
        fitting = [mark for mark, pattern in _WRITTEN.items() if pattern.fullmatch(cell)]
        if len(fitting) == 1 and _NUMBER.fullmatch(cell):
            marks.update(fitting)
    return marks


def to_number(cell: str, marks: set[str]) -> float:
    """``marks`` settles what 1,234 and 1.234 mean. Raises ValueError with the cause and the remedy."""
    if cell.lower() in MISSING:
        return float("nan")
    cell = tidy(cell)
    if cell.lower().lstrip("+-") in ("inf", "infinity"):
        return float("nan")
    fitting = [mark for mark, pattern in _WRITTEN.items() if pattern.fullmatch(cell)]
    if not fitting or not _NUMBER.fullmatch(cell):
        raise ValueError("is not a number. Correct it, or leave the cell empty")
    if _EITHER_WAY.fullmatch(cell):
        fitting = list(marks) or (["."] if "." in cell else [])
        if len(fitting) != 1:
            raise ValueError("may be a decimal or thousands. Save the table with one decimal mark and no grouping")
    plain = cell.replace("," if fitting[0] == "." else ".", "").replace(",", ".")
    return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)


def read_label(cell: str, where: str = "The label") -> Label | None:
    """None where the cell is empty."""
    word = re.sub(r"(?<=^[01])[.,]0*$", "", tidy(cell.strip()).lower())
    if word not in MISSING and word not in _LABELS:
        raise InputError(f"{where} is {cell!r}. Give benign or malignant (or B or M, or 0 or 1).")
    return _LABELS.get(word)
