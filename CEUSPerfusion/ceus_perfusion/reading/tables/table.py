"""The one reader of curve tables, manifests and feature tables."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ..limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, parsing
from .cells import MISSING, Label, decimal_marks, is_number, read_label, to_number
from .frames import names_and_cells
from .layout import find_table

if TYPE_CHECKING:
    from pandas import DataFrame

type TableSource = str | PathLike[str] | DataFrame

__all__ = ["Table", "TableSource", "column_key", "read_label", "read_table"]

DATA_FRAME = Path("The data frame")  # stands for a file in messages; its parent is the working folder
_HEAD_ROWS = 300  # enough to tell what kind of column one is
_INDEX = re.compile(r"|#|index|level_0|unnamed:?_\d+(\.\d+)?|\.\.\.1")
_COUNTER = re.compile(r"x|n|no\.?|nr\.?|idx|row_?(id|no|number)|s\.?no\.?")


def column_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold()).strip("_")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns are looked up in any letter case, and with spaces or hyphens for underscores."""

    path: Path
    names: tuple[str, ...]
    rows: np.ndarray  # each row's number in the file, for messages
    cells: np.ndarray  # text: row, column

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._places

    def find(self, name: str) -> str | None:
        """The column's name as the file spells it."""
        return self.names[self._places[column_key(name)]] if name in self else None

    def where(self, index: int, name: str | None = None) -> str:
        return f"{self.path}, row {self.rows[index]}" + (f", column {self.find(name)!r}" if name else "")

    def digest(self) -> str:
        """Of the file; or of the cells, where they came from a data frame."""
        if self.path != DATA_FRAME:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return hashlib.sha256(repr((self.names, self.cells.tolist())).encode()).hexdigest()

    def take(self, indices: np.ndarray | slice) -> "Table":
        return replace(self, rows=self.rows[indices], cells=self.cells[indices])

    def text(self, name: str) -> list[str]:
        return list(map(_unguarded, self._column(name).tolist()))

    def labels(self, name: str = "label") -> list[Label | None]:
        cells = self.text(name)
        known = {cell: read_label(cell, self.where(cells.index(cell), name)) for cell in dict.fromkeys(cells)}
        return [known[cell] for cell in cells]

    def is_numeric(self, name: str) -> bool:
        """By most of its cells, so that one slip is refused by ``numbers`` and does not hide the column."""
        column = self._column(name)
        filled = column[column != ""]
        some = [cell for cell in filled[:: max(len(filled) // 200, 1)].tolist() if cell.lower() not in MISSING]
        return 2 * sum(map(is_number, some)) >= len(some)

    def numbers(self, name: str) -> np.ndarray:
        """NaN where a value is missing or infinite."""
        column = self._column(name)
        marks = decimal_marks(column[:: max(len(column) // _HEAD_ROWS, 1)].tolist()) or self._marks
        values = _plain_numbers(column, marks)
        if values is None:
            cells = column.tolist()
            distinct = dict.fromkeys(cells, 0.0)
            marks = marks or decimal_marks(distinct)
            for cell in distinct:
                try:
                    distinct[cell] = to_number(cell, marks)
                except ValueError as cause:
                    raise InputError(f"{self.where(cells.index(cell), name)}: {cell[:40]!r} {cause}.") from None
            values = np.array([distinct[cell] for cell in cells])
        return np.where(np.isfinite(values), values, np.nan)

    def _column(self, name: str) -> np.ndarray:
        if name not in self:
            raise InputError(f"{self.path} has no column {name!r}. Add it, or name it so in the header row.")
        return self.cells[:, self._places[column_key(name)]]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {column_key(name): place for place, name in enumerate(self.names)}

    @cached_property
    def _marks(self) -> set[str]:
        return decimal_marks(self.cells[:: max(self.cells.size // 5000, 1)].ravel().tolist())


def _plain_numbers(column: np.ndarray, marks: set[str]) -> np.ndarray | None:
    """The quick way, for a column with one decimal mark and no grouping."""
    has_comma = "," in marks
    strangers = "_." if has_comma else "_"  # Python reads 1_2 as 12
    if len(marks) > 1 or any((np.strings.find(column, stranger) >= 0).any() for stranger in strangers):
        return None
    column = np.strings.replace(column, ",", ".") if has_comma else column.copy()
    column[(column == "") | (column == "NA")] = "nan"
    try:
        return column.astype(float)
    except ValueError:
        return None


def _is_identifier(name: str) -> bool:
    return column_key(name) in ("case", "patient", "label", "cine")


def read_table(
    path: TableSource, is_key: Callable[[str], bool] = _is_identifier, numeric_key: bool = False, units: bool = False
) -> Table:
    """``is_key`` knows a name of the header row, which tells that row from titles, and the separator or sheet too.
    With ``units``, those in a row below the header join the columns' names."""
    if not isinstance(path, str | PathLike):
        names, cells = names_and_cells(path)
        if not cells.size:
            raise InputError(f"{DATA_FRAME} is empty. Fill it in.")
        return _named_columns(Table(DATA_FRAME, tuple(names), np.arange(len(cells)), cells))
    path, numbers, blocks = Path(path), list[int](), []
    with parsing(path, "a table"):
        names, body = find_table(path, is_key, numeric_key, units)
        for batch in batched(body, max(100_000 // len(names), 1)):
            numbers += [number for number, _ in batch]
            if len(numbers) > MAX_ROWS or len(numbers) * len(names) > MAX_CELLS or len(names) > MAX_COLUMNS:
                raise InputError(
                    f"{path} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
                    "Split or subsample it."
                )
            blocks.append(np.strings.strip(np.array([cells for _, cells in batch], np.dtypes.StringDType())))
    if not numbers:
        raise InputError(f"{path} has no rows below its header. Fill in the table.")
    return _named_columns(Table(path, tuple(map(_unguarded, names)), np.array(numbers), np.concatenate(blocks)))


def _unguarded(cell: str) -> str:
    """Without the apostrophe by which our writer keeps text from becoming a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:2] in tuple("=+-@'\t\r") else cell


def _named_columns(table: Table) -> Table:
    """Without row counters, and without unnamed columns that are empty or remarks."""
    kept: dict[str, tuple[int, str]] = {}
    for place, name in enumerate(table.names):
        key, some = column_key(name), table.cells[:_HEAD_ROWS, place].tolist()
        is_whole = all(cell.isdecimal() and len(cell) < 10 for cell in some if cell)
        counts = len(some) > 1 and any(some == [str(first + row) for row in range(len(some))] for first in (0, 1))
        if (_INDEX.fullmatch(key) and is_whole) or (_COUNTER.fullmatch(key) and counts):
            continue
        if not key:
            if sum(map(is_number, some)) < len(some) / 2:
                continue
            raise InputError(f"{table.path}: column {place + 1} holds numbers and has no name. Name or delete it.")
        if key in kept:
            raise InputError(
                f"{table.path}: columns {kept[key][0] + 1} and {place + 1} have the same name. Rename one."
            )
        kept[key] = place, name
    places = [place for place, _ in kept.values()]
    cells = table.cells if len(places) == len(table.names) else table.cells[:, places]
    return replace(table, names=tuple(name for _, name in kept.values()), cells=cells)
