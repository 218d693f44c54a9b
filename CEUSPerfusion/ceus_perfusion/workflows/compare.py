"""``compare``: two visits of one patient, side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core.columns import REFERENCE, Columns, as_columns
from ..errors import InputError
from ..kinetics.markers import MARKERS, OWN_TIMES
from ..reading.tables.table import read_table
from ..writing.folder import read_summary, result_folder
from ..writing.pictures import display_range, map_picture
from ..writing.report import Chart, Picture, Section, Table, Trace, write_report
from ..writing.tables import write_table

_VISITS = ("first", "second")
_SHOULD_AGREE = ("model", "interval", "smooth", "as_published", "hot_spot", "window")


@dataclass(frozen=True)
class Comparison:
    table: Columns
    warnings: list[str]


@dataclass(frozen=True)
class _Visit:
    folder: Path
    summary: dict[str, Any]
    rows: dict[str, dict[str, float]]  # by curve, then by marker or feature

    def setting(self, name: str) -> Any:
        return self.summary["settings"].get(name)

    @property
    def scale(self) -> str:
        """Grey levels stand for different decibels at another dynamic range."""
        decibels = self.setting("dynamic_range")
        unit = self.summary["units"].get("signal", "none")
        return f"{unit} at {decibels:g} dB" if decibels and self.setting("scale") == "grey" else unit


def run_compare(first: Path, second: Path, out: Path) -> Comparison:
    visits = _read_visit(first), _read_visit(second)
    if (visits[0].summary["command"] == "lesion") != (visits[1].summary["command"] == "lesion"):
        raise InputError(f"{first} and {second} hold different analyses. Give two results of maps, or two of lesion.")
    referenced = all(REFERENCE in visit.rows and len(visit.rows) > 1 for visit in visits)
    one_scale = visits[0].scale == visits[1].scale
    names = [[name for name in visit.rows if not (name == REFERENCE and len(visit.rows) > 1)] for visit in visits]
    pairs = (
        [(names[0][0], names[1][0])]
        if len(names[0]) == len(names[1]) == 1
        else [(name, name) for name in names[0] if name in names[1]]
    )
    if not pairs:
        raise InputError(f"{first} and {second} have no ROI of the same name. Name the ROIs alike in both visits.")
    rows = [row for pair in pairs for row in _changes(visits, pair, referenced, one_scale)]
    table, warnings = as_columns(rows), _warnings(visits, referenced, one_scale)
    summary = {
        "settings": {name: visit.summary["settings"] for name, visit in zip(_VISITS, visits, strict=True)},
        "input_sha256": [visit.summary["input_sha256"] for visit in visits],
        "amplitudes": ("as ratios to the reference ROI" if referenced else "as measured")
        if one_scale
        else "not compared",
        "units": {row["marker"]: row["unit"] for row in rows},
        "warnings": warnings,
    }
    methods = (
        f"Each change is the second visit's value less the first's. Amplitudes are {summary['amplitudes']}. "
        "A change's standard error combines those of the fits; it leaves out how much a repeated scan varies."
    )
    sections = [
        Section("Changes", items=[Table("", table)]),
        Section("Curves and maps", items=[*_charts(visits), *_pictures(visits, one_scale)]),
        Section("Methods", methods),
    ]
    with result_folder(out, "compare", summary) as staged:
        write_table(staged.path("comparison.csv"), table)
        write_report(staged.path("report.html"), "Two visits compared", sections, warnings)
    return Comparison(table, warnings)


def _read_visit(folder: Path) -> _Visit:
    summary = read_summary(folder)
    if summary["command"] == "case" and summary.get("parts"):
        return _read_visit(folder / ("maps" if "maps" in summary["parts"] else "lesion"))
    if summary["command"] not in ("maps", "fit", "lesion"):
        raise InputError(
            f"{folder} holds the results of {summary['command']}. Give a folder written by maps, fit or lesion."
        )
    is_lesion = summary["command"] == "lesion"
    table = read_table(
        folder / ("features.csv" if is_lesion else "markers.csv"),
        lambda name: name == "curve" or name in summary["units"],
    )
    columns = {name: table.numbers(name) for name in table.names if name in summary["units"]}
    curves = ["lesion"] if is_lesion else table.text("curve")
    return _Visit(
        folder,
        summary,
        {curve: {name: values[row] for name, values in columns.items()} for row, curve in enumerate(curves)},
    )


def _changes(
    visits: tuple[_Visit, _Visit], curves: tuple[str, str], referenced: bool, one_scale: bool
) -> list[dict[str, Any]]:
    units, rows = visits[0].summary["units"], []
    own = [visit.rows[curve] for visit, curve in zip(visits, curves, strict=True)]
    for name in own[0]:
        is_feature = visits[0].summary["command"] == "lesion"
        if name not in own[1] or not (is_feature or name in MARKERS) or name in ("status", "baseline"):
            continue
        is_amplitude = units.get("signal", "none") in units[name] if is_feature else MARKERS[name].is_amplitude
        if is_amplitude and not one_scale:
            continue
        values, errors = (np.array([each.get(key, np.nan) for each in own]) for key in (name, f"{name}_se"))
        marker, unit = name, units[name]
        if referenced and (is_amplitude or name in OWN_TIMES):
            normal, normal_errors = (
                np.array([visit.rows[REFERENCE].get(key, np.nan) for visit in visits]) for key in (name, f"{name}_se")
            )
            if is_amplitude:
                normal = np.where(normal == 0, np.nan, normal)
                marker, unit, values = f"{name}_ratio", "1", values / normal
                errors = np.hypot(errors, values * normal_errors) / np.abs(normal)
            else:  # the injection's timing cancels
                rows.append(
                    _change(curves, f"{name}_difference", unit, values - normal, np.hypot(errors, normal_errors))
                )
        rows.append(_change(curves, marker, unit, values, errors))
    return [row for row in rows if np.isfinite([row[visit] for visit in _VISITS]).any()]


def _change(curves: tuple[str, str], marker: str, unit: str, values: np.ndarray, errors: np.ndarray) -> dict[str, Any]:
    change = values[1] - values[0]
    relative = change / abs(values[0]) if values[0] and not marker.startswith((*OWN_TIMES, "tic_ttp")) else np.nan
    numbers = {
        "first": values[0],
        "second": values[1],
        "change": change,
        "change_se": np.hypot(*errors),
        "relative_change": relative,
    }
    return {"curve": curves[0], "marker": marker, "unit": unit} | {
        name: np.float32(value) for name, value in numbers.items()
    }


def _warnings(visits: tuple[_Visit, _Visit], referenced: bool, one_scale: bool) -> list[str]:
    warnings = []
    if not one_scale:
        warnings.append(
            f"The visits are on different scales ({visits[0].scale}; {visits[1].scale}), "
            "so amplitudes are not compared, and times only roughly."
        )
    elif not referenced:
        warnings.append("Without a reference ROI in both visits, a change of amplitude may be one of gain or dose.")
    if visits[0].summary["command"] != "lesion" and any(visit.setting("time_zero") is None for visit in visits):
        warnings.append(
            "Without --time-zero in both visits, ttp, tmsp, arrival and departure depend on when each clip was started."
        )
    for name in _SHOULD_AGREE:
        if visits[0].setting(name) != visits[1].setting(name):
            warnings.append(f"The visits differ in {name} ({visits[0].setting(name)}; {visits[1].setting(name)}).")
    return warnings


def _charts(visits: tuple[_Visit, _Visit]) -> list[Chart]:
    charts = []
    for title, visit in zip(_VISITS, visits, strict=True):
        if "tic.csv" in visit.summary["files"]:
            table = read_table(visit.folder / "tic.csv", lambda name: name == "time_s")
            names = [name.removesuffix("_mean") for name in table.names if name.endswith("_mean")]
            traces = [
                Trace(
                    name,
                    table.numbers("time_s"),
                    table.numbers(f"{name}_{part}"),
                    "points" if part == "mean" else "line",
                    colour,
                )
                for colour, name in enumerate(names)
                for part in ("mean", "fit")
            ]
            charts.append(
                Chart(f"The {title} visit", "Time (s)", f"Signal ({visit.summary['units']['signal']})", traces)
            )
    return charts


def _pictures(visits: tuple[_Visit, _Visit], one_scale: bool) -> list[Picture]:
    pictures = []
    for name in ("peak", "rise_time", "auc"):
        if all(f"maps/{name}.nrrd" in visit.summary["files"] for visit in visits):
            maps = [nrrd.read(str(visit.folder / f"maps/{name}.nrrd"), index_order="C")[0][0] for visit in visits]
            shared = display_range(np.concatenate([each.ravel() for each in maps])) if one_scale else None
            for title, visit, values in zip(_VISITS, visits, maps, strict=True):
                unit, spacing_mm = visit.summary["units"][name], visit.summary["pane"]["spacing_mm"]
                pictures.append(
                    map_picture(f"{MARKERS[name].title}, {title} visit", values, unit, None, spacing_mm, shared)
                )
    return pictures[::2] + pictures[1::2]
