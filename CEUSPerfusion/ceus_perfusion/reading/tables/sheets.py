"""One way in which a file could be meant: a workbook's sheet, or a text file split at one separator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS

SPREADSHEET_ROWS = 2**20  # all that Excel has


class PastLimitError(InputError):
    pass


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], Iterator[Row]]  # from the top, at each call
    count_rows: Callable[[], int]  # quickly, without parsing them
    title: str = ""  # in a workbook
    separator: str = ""  # in a text file


def check_table_size(path: Path, rows: int, columns: int) -> None:
    sizes = {"rows": (rows, MAX_ROWS), "columns": (columns, MAX_COLUMNS), "cells": (rows * columns, MAX_CELLS)}
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise PastLimitError(f"{path} is past the limit of {limit:,} {what}. Split or subsample it.")


def check_bytes(path: Path, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds {size / 2**20:,.0f} MiB of {what}; the limit is {limit / 2**20:,.0f}. Split the table."
        )
