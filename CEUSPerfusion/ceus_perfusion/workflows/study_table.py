"""The table that ``stats`` reads: who was measured when and by whom, and which of the values may be compared."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError, about
from ..kinetics import Status
from ..kinetics.markers import describe
from ..reading.tables.table import Table, TableSource, column_key, read_table
from ..reading.tables.visits import VisitOrder, order_visits
from . import provenance
from .marker_kinds import describes_fit, is_amplitude, is_area, is_marker, needs_time_zero

KEYS = ("patient", "curve", "visit", "examiner", "reading")
_NEVER_MARKERS = {*KEYS, "case", "label", "id", "usable", "simulated", "method_version", "span_s", "enhancing"}
_NEVER_MARKERS |= {"dynamic_range", "time_zero", "baseline_setting"}
_SPANS_ALIKE = 0.05  # of their length. The end of a curve is low, so an area changes by less.
_MOST_MARKERS = 2000
_USABLE = [status for status in Status if status.is_usable]


@dataclass(frozen=True, eq=False)
class StudyTable:
    source: Table
    keys: pd.DataFrame  # KEYS and group, as text; empty where the table does not say
    values: pd.DataFrame  # a column for each marker; NaN is no value, or one that should not be used
    visits: VisitOrder
    by: str | None  # the column that the groups are from
    warnings: list[str]

    def unit(self, marker: str) -> str:
        """Known only in a table of ours."""
        if "signal_unit" in self.source and is_marker(marker):
            return describe(marker).unit(self.source.text("signal_unit")[0])
        return ""

    @property
    def is_simulated(self) -> bool:
        return "simulated" in self.source and bool({"1", "True"} & set(self.source.text("simulated")))


def read_study(source: TableSource, by: str | None) -> StudyTable:
    table = read_table(source, lambda name: column_key(name) == "patient")
    keys = pd.DataFrame({name: _text(table, name, required=name == "patient") for name in KEYS})
    _check_keys(table, keys)
    keys["group"] = _groups(table, keys, by) if by else ""
    with about(table.path):
        visits = order_visits(keys["visit"].unique().tolist())
    markers = _marker_names(table, by)
    values = pd.DataFrame({key: table.numbers(name) for key, name in markers.items()}).dropna(axis=1, how="all")
    if values.empty:
        raise InputError(f"{table.path} has no measurements. Add columns of numbers beside patient.")

    study = StudyTable(table, keys, values, visits, by and table.find(by), [])
    warnings = _check_made_alike(table)
    for rows, columns, warning in _not_comparable(study):
        if values.loc[rows, columns].notna().any(axis=None):
            values.loc[rows, columns] = np.nan
            warnings.append(warning)
    if not visits.is_certain:
        warnings.append(
            f"The visits' names do not tell their order, so it is taken from the table: {', '.join(visits.names)}. "
            "If that is wrong, number them."
        )
    if by and (ungrouped := keys.loc[keys["group"] == "", "patient"].nunique()):
        warnings.append(f"Patients with no {by} are in no group: {ungrouped}.")
    return replace(study, warnings=warnings)


def _text(table: Table, name: str, required: bool = False) -> list[str]:
    """In one spelling, where cells differ only in letter case."""
    if name not in table and not required:
        return [""] * len(table)
    spellings: dict[str, str] = {}
    return [spellings.setdefault(cell.casefold(), cell) for cell in table.text(name)]


def _check_keys(table: Table, keys: pd.DataFrame) -> None:
    for name in ("patient", "visit"):
        is_empty = keys[name] == ""
        if is_empty.any() and (name == "patient" or not is_empty.all()):
            raise InputError(f"{table.where(is_empty.idxmax())} has no {name}. Fill it in.")
    repeats = keys.duplicated()
    if repeats.any():
        raise InputError(
            f"{table.where(repeats.idxmax())} measures patient {keys['patient'][repeats.idxmax()]!r} as an earlier row "
            "does. Tell them apart by visit, examiner or reading; or by curve, if they are two lesions."
        )


def _groups(table: Table, keys: pd.DataFrame, by: str) -> pd.Series:
    """It is enough that one of a patient's rows names the group."""
    cells = pd.Series(_text(table, by, required=True))
    if (cells == "").all():
        raise InputError(f"{table.path}: column {by!r} is empty. Fill it in, or give --by another.")
    named = cells.mask(cells == "").groupby([keys["patient"], keys["curve"]])
    in_several = named.transform("nunique") > 1
    if in_several.any():
        raise InputError(
            f"{table.path}: patient {keys['patient'][in_several.idxmax()]!r} has more than one {by}. "
            "Give --by a column that stays the same for each patient, such as the arm."
        )
    return named.transform("first").fillna("")


def _marker_names(table: Table, by: str | None) -> dict[str, str]:
    """Each column that is a measurement, by the name that it gets in our tables."""
    names = list(table.names)
    left_out = _NEVER_MARKERS | {column_key(by or "")}
    if "method_version" in table and "curve" in table:  # a cohort's: before the curve stands the manifest
        names = names[names.index(str(table.find("curve"))) :]
    if "simulated" in table:
        left_out |= set(provenance.RECORDED)
    markers = {}
    for name in names:
        key = column_key(name)
        if key not in left_out and not describes_fit(key) and not key.endswith("_id") and table.is_numeric(name):
            markers[key if is_marker(key) else name] = name
    if len(markers) > _MOST_MARKERS:
        raise InputError(f"{table.path} has {len(markers):,} markers, and the limit is {_MOST_MARKERS:,}. Remove some.")
    return markers


def _kinds(table: Table, name: str) -> list[str]:
    return sorted(set(table.text(name))) if name in table else []


def _check_made_alike(table: Table) -> list[str]:
    for name in ("method_version", "signal_unit", "scale"):
        if len(kinds := _kinds(table, name)) > 1:
            raise InputError(
                f"{table.path} mixes results that differ in {name} ({'; '.join(kind or 'empty' for kind in kinds)}), "
                "which cannot be compared. Analyse every case alike, with this version of the methods."
            )
    own_to_each = ("dynamic_range", "time_zero", "start", "end")
    return [
        f"The cases differ in {name} ({'; '.join(kind or 'default' for kind in kinds[:4])}), which may shift markers."
        for name in provenance.RECORDED
        if "simulated" in table and name not in own_to_each and not is_marker(name)
        if len(kinds := _kinds(table, name)) > 1
    ]


def _not_comparable(study: StudyTable) -> Iterator[tuple[pd.Series, list[str], str]]:
    """The rows and markers whose values would mislead, and why."""
    table, patients, markers = study.source, study.keys["patient"], list(study.values)
    unusable = pd.Series(False, study.keys.index)
    if "usable" in table:
        unusable |= np.isin(table.text("usable"), ("0", "False", "FALSE"))
    elif "status" in table and "curve" in table and table.is_numeric("status"):
        status = table.numbers("status")
        unusable |= np.isfinite(status) & ~np.isin(status, _USABLE)
    of_curves = [name for name in markers if not name.startswith(("bmode_", "contrast_", "overlap_"))]
    yield unusable, of_curves, f"Rows whose curve should not be used were left out: {unusable.sum()} of {len(table)}."

    if len(ranges := _kinds(table, "dynamic_range")) > 1:
        yield (
            patients.notna(),
            [name for name in markers if is_amplitude(name) or name.startswith(("tic_", "spot_"))],
            f"The cases differ in dynamic range ({'; '.join(each or 'not given' for each in ranges)}), so amplitudes "
            "are left out. Their ratios to a reference ROI are not.",
        )
    if "time_zero" in table:
        mixed = pd.Series(np.isfinite(table.numbers("time_zero"))).groupby(patients).transform("nunique") > 1
        yield (
            mixed,
            [name for name in markers if needs_time_zero(name)],
            f"Only some cases have a time zero, in {_patients(patients[mixed])}. Their times on the clock and their "
            "areas are left out. Give every case a time_zero.",
        )
    if "span_s" in table:
        spans_s = pd.Series(table.numbers("span_s")).groupby(patients)
        uneven = spans_s.transform("min") < (1 - _SPANS_ALIKE) * spans_s.transform("max")
        yield (
            uneven,
            [name for name in markers if is_area(name)],
            f"The recordings differ in length, in {_patients(patients[uneven])}. Their areas are left out. "
            "Give each case an end, equally long after its time zero.",
        )


def _patients(patients: pd.Series) -> str:
    names = patients.unique()
    return f"patient {names[0]}" if len(names) == 1 else f"{len(names)} patients"
