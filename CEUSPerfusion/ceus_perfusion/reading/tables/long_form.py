"""Tables that stack several curves in one column, with another column to say whose each row is."""

from collections import Counter
from itertools import pairwise

import numpy as np

from ...errors import InputError
from .cells import is_number
from .names import words_of
from .table import Table, column_key

_REGION_WORDS = {"roi", "region", "curve", "segment", "series", "channel", "variable"}
_ID_WORDS = _REGION_WORDS | {
    "id",
    "name",
    "label",
    "number",
    "no",
    "nr",
    "index",
    "patient",
    "case",
    "subject",
    "visit",
}
_FEWEST_SAMPLES = 5  # of a curve
_FEW_REPEATS = 0.1  # of the rows, as from a clock that ticks a little slower than the frames come


def times_repeat(times_s: np.ndarray) -> bool:
    return len(times_s) - len(np.unique(times_s)) > _FEW_REPEATS * len(times_s)


def grouping_columns(table: Table, names: list[str], times_s: np.ndarray) -> list[str]:
    """Those of ``names`` that tell stacked curves apart. None, where each curve has a column of its own."""
    values = {name: set(table.text(name)) for name in names}
    few = [name for name in names if 1 < len(values[name]) <= max(len(table) / _FEWEST_SAMPLES, 2)]
    regions = [name for name in few if _REGION_WORDS & set(words_of(name))]
    labels = [name for name in few if not table.is_numeric(name) and (name in regions or "" not in values[name])]
    ids = [name for name in few if _is_id(name, values[name])]
    if not times_repeat(times_s):  # the regions may have been sampled in turn
        return [name for name in labels + ids if name in regions or _alternates(table.text(name))][:1]
    most_repeats = np.unique(times_s, return_counts=True)[1].max()
    one_per_repeat = [name for name in few if len(values[name]) == most_repeats]
    choices = [[name] for name in labels + ids + one_per_repeat] + [list(dict.fromkeys(labels + ids))]
    return next((choice for choice in choices if choice and _identifies_rows(table, choice, times_s)), [])


def side_by_side(
    table: Table, groups: list[str], times_s: np.ndarray, columns: dict[str, np.ndarray]
) -> tuple[np.ndarray, dict[str, tuple[str, np.ndarray]]]:
    """The times that any curve has; and by each curve's name, the column that it came from and its values."""
    import pandas as pd

    owners = [" ".join(parts) for parts in zip(*(_spelt_out(table, group) for group in groups), strict=True)]
    rows = pd.MultiIndex.from_arrays([times_s, owners])
    if rows.has_duplicates:
        index = int(rows.duplicated().argmax())
        raise InputError(f"{table.where(index)} repeats a time of {owners[index]!r}. Delete it, or correct its time.")
    rarest, count = Counter(owners).most_common()[-1]
    if count < _FEWEST_SAMPLES <= len(table) / len(set(owners)):
        raise InputError(f"{table.where(owners.index(rarest))}: few rows are of {rarest!r}. Check its spelling.")
    wide = pd.DataFrame(columns, index=rows).unstack().sort_index()
    curves = {}
    for owner in dict.fromkeys(owners):
        for column in columns:
            name = owner if len(columns) == 1 else f"{owner} {column}"
            curves[name] = column, wide[column, owner].to_numpy()
    return wide.index.to_numpy(), curves


def names_id(name: str) -> bool:
    return bool(words_of(name)) and set(words_of(name)) <= _ID_WORDS


def _alternates(cells: list[str]) -> bool:
    changes = sum(one != other for one, other in pairwise(cells))
    return changes > len(cells) / 2


def _is_id(name: str, values: set[str]) -> bool:
    """A curve may be called ROI too, but its values are not the first few whole numbers."""
    are_first_numbers = all(value.isdecimal() and int(value) <= max(len(values), 9) for value in values)
    return names_id(name) and (are_first_numbers or not set(words_of(name)) <= _REGION_WORDS)


def _identifies_rows(table: Table, groups: list[str], times_s: np.ndarray) -> bool:
    return len(set(zip(times_s.tolist(), *map(table.text, groups), strict=True))) == len(table)


def _spelt_out(table: Table, group: str) -> list[str]:
    """A number alone is no name: 2 becomes roi 2. Liver and liver are one."""
    cells = table.text(group)
    if "" in cells:
        raise InputError(f"{table.where(cells.index(''), group)} is empty. Name the curve in every row.")
    first_spellings: dict[str, str] = {}
    return [
        f"{group} {cell}" if is_number(cell) else first_spellings.setdefault(column_key(cell), cell) for cell in cells
    ]
