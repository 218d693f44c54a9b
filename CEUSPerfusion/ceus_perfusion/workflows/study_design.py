"""One marker at a time: its repeated measurements side by side, and each patient's course."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..reading.cines.numbering import natural_order
from ..statistics import agreement
from .marker_kinds import has_true_zero, is_amplitude, is_ratio
from .study_table import StudyTable

ALL_PATIENTS = "all"  # the one group of a study that has no others
FEWEST_SUBJECTS = 3
_EXAM = ["patient", "visit"]


@dataclass(frozen=True, eq=False)
class Agreement:
    """One marker, measured more than once. All numbers are on the scale that it is analysed on."""

    between: str  # examiners or readings
    ratings: pd.DataFrame  # subjects by raters
    subjects_left_out: int
    pair: tuple[str, str]  # the two raters who differ most
    limits: agreement.LimitsOfAgreement

    @property
    def coefficient(self) -> float:
        return agreement.repeatability_coefficient(self.ratings.to_numpy())


@dataclass(frozen=True, eq=False)
class MarkerStudy:
    """One marker of one ROI, in every patient."""

    curve: str
    marker: str
    unit: str
    on_logarithms: bool
    agreements: list[Agreement]
    course: pd.DataFrame  # a row for each patient and visit


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: natural_order(Path(name)))


class Design:
    """Which rows of one ROI repeat a measurement, and which follow a patient in time. It serves all markers."""

    def __init__(self, keys: pd.DataFrame, table: StudyTable) -> None:
        self._table = table
        rows = keys.assign(row=np.arange(len(keys)))
        by_reading = _sorted(rows, "reading", in_natural_order(keys["reading"].unique()))
        first_readings = by_reading.drop_duplicates([*_EXAM, "examiner"])
        self._rows_by_rater = {
            "examiners": first_readings.pivot(index=_EXAM, columns="examiner", values="row"),
            "readings": rows.pivot(index=[*_EXAM, "examiner"], columns="reading", values="row"),
        }

        exams = _sorted(keys[[*_EXAM, "group"]].drop_duplicates(), "visit", table.visits.names)
        exams = _sorted(exams, "patient", keys["patient"].unique()).reset_index(drop=True)
        visits_before = exams.groupby("patient").cumcount()
        self._first_exam = (exams.index - visits_before).to_numpy()
        exams["first_visit"] = exams["visit"].to_numpy()[self._first_exam]
        exams["stage"] = (visits_before + 1).astype(str) if table.visits.are_dates else exams["visit"]
        if not table.by:
            exams["group"] = ALL_PATIENTS
        self._exams = exams
        self._exam_of_row = exams.set_index(_EXAM).index.get_indexer(keys.set_index(_EXAM).index)

    def study(self, curve: str, marker: str, values: np.ndarray) -> MarkerStudy:
        known = values[np.isfinite(values)]
        on_logarithms = is_multiplicative(marker) and ((known > 0).all() or (known < 0).all())
        analysed = np.log(np.abs(values)) if on_logarithms else values
        found = (_agreement(between, rows, analysed) for between, rows in self._rows_by_rater.items())
        agreements = [each for each in found if each]
        course = self._course(marker, values, on_logarithms, agreements)
        return MarkerStudy(curve, marker, self._table.unit(marker), on_logarithms, agreements, course)

    def _course(
        self, marker: str, values: np.ndarray, on_logarithms: bool, agreements: list[Agreement]
    ) -> pd.DataFrame:
        """A visit's value is the mean of its examiners and readings."""
        value = pd.Series(values).groupby(self._exam_of_row).mean().to_numpy()
        first = value[self._first_exam]
        level = np.log(np.abs(value)) if on_logarithms else value
        step = level - level[self._first_exam]
        relative = (value - first) / np.where(first == 0, np.nan, np.abs(first))
        exceeds = np.full(len(value), None)
        if agreements:
            is_change = np.isfinite(step) & (self._first_exam != np.arange(len(value)))
            exceeds[is_change] = np.abs(step[is_change]) > max(each.coefficient for each in agreements)
        return self._exams.assign(
            first=first,
            value=value,
            change=value - first,
            relative_change=relative if has_true_zero(marker) else np.nan,
            exceeds_repeatability=exceeds,
            level=level,  # the value and its change, on the scale that they are analysed on
            step=step,
        )


def _sorted(rows: pd.DataFrame, column: str, order: Iterable[str]) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(order)}
    return rows.sort_values(column, key=lambda names: names.map(places), kind="stable")


def is_multiplicative(marker: str) -> bool:
    """The errors of an amplitude grow with it, as dose and gain multiply it."""
    return is_amplitude(marker) or is_ratio(marker)


def _agreement(between: str, rows: pd.DataFrame, values: np.ndarray) -> Agreement | None:
    """Of the subjects that all raters measured. A rater who measured few is left out, where that loses less."""
    rows = rows.drop(columns="", errors="ignore")
    if rows.shape[1] < 2:
        return None
    ratings = pd.DataFrame(np.append(values, np.nan)[rows.fillna(-1).to_numpy(int)], columns=rows.columns)
    busiest = ratings.count().sort_values(ascending=False, kind="stable").index
    choices = [ratings[busiest[:count]].dropna() for count in range(len(busiest), 1, -1)]
    complete = max(choices, key=lambda choice: len(choice) * (choice.shape[1] - 1))
    if len(complete) < FEWEST_SUBJECTS or not np.ptp(complete.to_numpy()):
        return None
    raters = in_natural_order(complete.columns)
    means = complete.mean()
    pair = max(itertools.combinations(raters, 2), key=lambda pair: abs(means[pair[1]] - means[pair[0]]))
    limits = agreement.limits_of_agreement(*complete[list(pair)].to_numpy().T)
    left_out = int((ratings.count(axis=1) > 1).sum()) - len(complete)
    return Agreement(between, complete[raters], left_out, pair, limits)
