"""``stats``: how markers repeat, how they change over visits, and how groups of patients differ."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.columns import Columns, as_columns
from ..errors import InputError
from ..statistics import agreement, estimate
from .marker_kinds import is_amplitude, is_ratio
from .study_design import (
    ALL_PATIENTS,
    FEWEST_SUBJECTS,
    Agreement,
    Design,
    MarkerStudy,
    in_natural_order,
    is_multiplicative,
)
from .study_table import StudyTable

CHANGE_COLUMNS = (
    *("patient", "curve", "marker", "unit", "visit", "first_visit"),
    *("first", "value", "change", "relative_change", "exceeds_repeatability"),
)
REPEATABILITY_COLUMNS = (
    *("curve", "marker", "between", "scale", "unit", "subjects", "raters", "icc", "icc_low", "icc_high", "wcv"),
    *("repeatability_coefficient", "pair", "bias", "lower_limit", "upper_limit"),
)
GROUP_COLUMNS = (
    *("curve", "marker", "visit", "group", "measure", "scale", "unit", "patients", "mean", "mean_low", "mean_high"),
    *("against", "difference", "difference_low", "difference_high", "p"),
)
_CONTROL = re.compile(r"controls?|ctrl|placebo|vehicle|sham|untreated|saline|benign", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Study:
    table: StudyTable
    markers: list[MarkerStudy]
    changes: Columns
    repeatability: Columns
    groups: Columns
    warnings: list[str]


def analyse_study(table: StudyTable) -> Study:
    markers = []
    for curve, keys in table.keys.groupby("curve", sort=False):
        design = Design(keys, table)
        values = table.values.loc[keys.index].dropna(axis=1, how="all")
        markers += [design.study(curve, marker, values[marker].to_numpy()) for marker in values]
    if not markers:
        raise InputError(f"{table.source.path} has no value that can be used. {' '.join(table.warnings)}")
    repeatability = [_repeatability_row(each, found) for each in markers for found in each.agreements]
    groups = [row for each in markers for row in _group_rows(each, table)]
    if not (has_visits(table) or repeatability or table.by):
        raise InputError(
            f"{table.source.path} has no second visit, and no second examiner or reading of {FEWEST_SUBJECTS} "
            "patients or more. Add one of these columns, or give --by COLUMN to compare groups."
        )
    return Study(
        table,
        markers,
        changes=_change_table(markers, table),
        repeatability=as_columns(repeatability) or {name: [] for name in REPEATABILITY_COLUMNS},
        groups=as_columns(groups) or {name: [] for name in GROUP_COLUMNS},
        warnings=[*table.warnings, *_warnings(table, markers)],
    )


def _change_table(markers: list[MarkerStudy], table: StudyTable) -> Columns:
    courses = [each.course.assign(curve=each.curve, marker=each.marker, unit=each.unit) for each in markers]
    changes = pd.concat(courses) if has_visits(table) else courses[0][:0]
    columns = {name: changes[name].tolist() for name in CHANGE_COLUMNS}
    if table.by:
        columns["group" if table.by in columns else table.by] = changes["group"].tolist()
    return columns


def has_visits(table: StudyTable) -> bool:
    return len(table.visits.names) > 1


def group_names(table: StudyTable) -> list[str]:
    """The first is the one that the others are set against."""
    if not table.by:
        return [ALL_PATIENTS]
    names = in_natural_order(set(table.keys["group"]) - {""})
    return sorted(names, key=lambda name: not _CONTROL.fullmatch(name))


def _repeatability_row(study: MarkerStudy, found: Agreement) -> dict[str, Any]:
    ratings = found.ratings.to_numpy()
    icc = agreement.intraclass_correlation(ratings)
    return {
        "curve": study.curve,
        "marker": study.marker,
        "between": found.between,
        **_scale_of_differences(study),
        "subjects": len(ratings),
        "raters": ratings.shape[1],
        "icc": icc.value,
        "icc_low": icc.low,
        "icc_high": icc.high,
        "wcv": agreement.coefficient_of_variation(ratings, study.on_logarithms),
        "repeatability_coefficient": as_difference(found.coefficient, study),
        "pair": f"{found.pair[1]} against {found.pair[0]}",
        "bias": as_difference(found.limits.bias, study),
        "lower_limit": as_difference(found.limits.lower, study),
        "upper_limit": as_difference(found.limits.upper, study),
    }


def _scale_of_differences(study: MarkerStudy) -> dict[str, str]:
    return {"scale": "log", "unit": "fraction"} if study.on_logarithms else {"scale": "linear", "unit": study.unit}


def as_difference(difference: Any, study: MarkerStudy) -> Any:
    """A difference of logarithms becomes a fraction: -0.5 is half."""
    return np.expm1(difference) if study.on_logarithms else difference


def _group_rows(study: MarkerStudy, table: StudyTable) -> Iterator[dict[str, Any]]:
    """With visits, each group's mean change from the first; without, its mean value."""
    course = study.course
    if has_visits(table):
        course = course[(course["visit"] != course["first_visit"]) & _starts_with_the_study(course, table)]
    measured = "step" if has_visits(table) else "level"
    samples: dict[tuple[str, str], list[float]] = {}
    for stage, group, value in zip(course["stage"], course["group"], course[measured], strict=True):
        if np.isfinite(value):
            samples.setdefault((stage, group), []).append(value)

    names = group_names(table)
    control = names[0]
    for stage, group in itertools.product(stage_names(table), names):
        if (stage, group) not in samples:
            continue
        sample = np.array(samples[stage, group])
        own = estimate.mean(sample)
        against = estimate.Estimate(np.nan)
        if group != control and (stage, control) in samples:
            against = estimate.difference_of_means(sample, np.array(samples[stage, control]))
        means = as_difference(np.array([own.value, own.low, own.high]), study)
        if study.on_logarithms and not has_visits(table):
            means = np.sign(np.nanmean(course["value"])) * (means + 1)  # a geometric mean
        yield {
            "curve": study.curve,
            "marker": study.marker,
            "visit": stage,
            "group": group,
            "measure": "change" if has_visits(table) else "value",
            **_scale_of_differences(study),
            "patients": len(sample),
            "mean": means[0],
            "mean_low": means[1:].min(),
            "mean_high": means[1:].max(),
            "against": control if group != control else "",
            "difference": as_difference(against.value, study),
            "difference_low": as_difference(against.low, study),
            "difference_high": as_difference(against.high, study),
            "p": against.p,
        }


def stage_names(table: StudyTable) -> list[str]:
    """What patients' visits have in common: their name or, where that is a date, their number."""
    if not table.visits.are_dates:
        return table.visits.names
    most = table.keys.groupby("patient")["visit"].nunique().max()
    return [str(number) for number in range(1, most + 1)]


def _starts_with_the_study(course: pd.DataFrame, table: StudyTable) -> pd.Series:
    return (course["first_visit"] == table.visits.names[0]) | table.visits.are_dates


def _warnings(table: StudyTable, markers: list[MarkerStudy]) -> Iterator[str]:
    late = {name for each in markers for name in each.course["patient"][~_starts_with_the_study(each.course, table)]}
    if late:
        yield (
            f"Patients without visit {table.visits.names[0]} are followed from their own first visit, and are in no "
            f"group's change: {', '.join(in_natural_order(late))}."
        )
    if mixed := [each.marker for each in markers if is_multiplicative(each.marker) and not each.on_logarithms]:
        yield f"These reach or cross 0, so they are not analysed on logarithms: {', '.join(dict.fromkeys(mixed))}."
    for between in ("examiners", "readings"):
        found = [each for marker in markers for each in marker.agreements if each.between == between]
        named = set(table.keys[between.removesuffix("s")]) - {""}
        if len(named) > 1 and not found:
            yield f"Agreement between {between} is unknown: it needs {FEWEST_SUBJECTS} unlike exams read twice."
        elif any(each.subjects_left_out or each.ratings.shape[1] < len(named) for each in found):
            yield (
                f"Not every exam has a value from each of the {between}. Agreement is of the complete ones, which "
                "repeatability.csv counts under subjects and raters."
            )
    has_ratios = any(is_ratio(each.marker) for each in markers)
    if has_visits(table) and not has_ratios and any(is_amplitude(each.marker) for each in markers):
        yield "Without a reference ROI, a change of amplitude may be one of gain or dose."
