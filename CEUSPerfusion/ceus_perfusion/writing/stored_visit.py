"""A result folder, of this version or an earlier one, read back as a visit."""

from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core.columns import Columns
from ..errors import InputError
from ..reading.limits import parsing
from ..reading.tables.table import read_table
from ..workflows.visit import PICTURED, Visit, rows_by_curve
from .summary import read_summary


def read_visit(folder: Path, name: str) -> Visit:
    summary = read_summary(folder)
    if summary["command"] == "case" and summary.get("parts"):
        return read_visit(folder / ("maps" if "maps" in summary["parts"] else "lesion"), name)
    if summary["command"] not in ("maps", "fit", "lesion"):
        raise InputError(
            f"{folder} holds the results of {summary['command']}. Give a folder written by maps, fit or lesion."
        )
    curves = {}
    if "tic.csv" in summary["files"]:
        table = read_table(folder / "tic.csv", lambda column: column == "time_s")
        curves = {column: table.numbers(column) for column in table.names}
    pictured = [marker for marker in PICTURED if f"maps/{marker}.nrrd" in summary["files"]]
    maps = {marker: _read_map(folder / "maps" / f"{marker}.nrrd") for marker in pictured}
    return Visit(name, summary, rows_by_curve(_measurements(folder, summary)), curves, maps)


def _measurements(folder: Path, summary: dict[str, Any]) -> Columns:
    is_lesion = summary["command"] == "lesion"
    path = folder / ("features.csv" if is_lesion else "markers.csv")
    table = read_table(path, lambda column: column == "curve" or column in summary["units"])
    numbers = {column: table.numbers(column) for column in table.names if column in summary["units"]}
    if is_lesion:
        return {"curve": ["lesion"], "status": [summary.get("status")]} | numbers
    return {"curve": table.text("curve")} | numbers


def _read_map(path: Path) -> np.ndarray:
    with parsing(path, "a map"):
        values, _ = nrrd.read(str(path), index_order="C")
    return values
