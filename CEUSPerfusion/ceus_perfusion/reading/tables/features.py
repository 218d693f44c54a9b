"""A feature table, ours or anyone's, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.columns import REFERENCE
from ...errors import InputError
from ...parsing import flag
from ...settings import LearningSettings
from .cells import as_text
from .leaks import check_cases, check_copies, check_patients
from .outcome import UNLABELLED, Outcome, places_in, read_outcome, word_key
from .roles import IDS, PICTURE_PREFIXES, PIXEL_PLACES, find_roles, is_marker_table, is_our_feature
from .table import Table, TableSource, column_key, read_table

MOST_FEATURES = 2000
_MOST_OTHER_COLUMNS = 200
_NAMES_SHOWN = 12

type Covariates = Mapping[str, list[str]]  # the clinical columns, with the levels of those that are text


@dataclass(frozen=True)
class FeatureTable:
    source: Table
    names: list[str]  # a text covariate has one of 0 and 1 for each level, such as sex=M
    values: np.ndarray  # rows x names; NaN is an empty cell
    covariates: Covariates
    warnings: list[str]

    @property
    def path(self) -> Path:
        return self.source.path

    @cached_property
    def ids(self) -> dict[str, np.ndarray]:
        return {name: np.array(self.source.text(name)) for name in IDS if name in self.source}

    @cached_property
    def pixel_places(self) -> dict[str, list[str]]:
        return {name: self.source.text(name) for name in PIXEL_PLACES if name in self.source}

    @property
    def is_of_markers(self) -> bool:
        return is_marker_table(self.source)

    @cached_property
    def clinical(self) -> list[str]:
        return [name for name in self.names if covariate_of(name, self.covariates)]

    @cached_property
    def imaging(self) -> list[str]:
        return [name for name in self.names if name not in self.clinical]

    @cached_property
    def simulated(self) -> bool:
        return bool(self._marked("simulated", True).any())

    @cached_property
    def unusable(self) -> np.ndarray:
        """The rows whose curve a cohort could not trust. The papers use them all."""
        if "status" not in self.source:
            return np.zeros(len(self.source), bool)
        return self._marked("usable", False) & ~self._marked("as_published", True)

    def _marked(self, name: str, value: bool) -> np.ndarray:
        """The rows where a column of 1 and 0, or of TRUE and FALSE, has this value. It may be absent."""
        cells = self.source.text(name) if name in self.source else [""] * len(self.source)
        try:
            wanted = [cell for cell in set(cells) if word_key(cell) and flag(word_key(cell)) == value]
        except ValueError:
            raise InputError(f"{self.path}: column {name!r} holds other values than 1 and 0. Correct it.") from None
        return np.isin(cells, wanted)

    def places(self, names: Sequence[str]) -> list[int]:
        place = {name: index for index, name in enumerate(self.names)}
        return [place[name] for name in names]


def covariate_of(feature: str, covariates: Covariates) -> str | None:
    """The clinical column that a feature comes from."""
    for name, levels in covariates.items():
        if feature in _features_of(name, levels):
            return name
    return None


def read_for_training(source: TableSource, settings: LearningSettings, of_pixels: bool) -> tuple[FeatureTable, Outcome]:
    """The rows that have a label, with every column that can be a feature."""
    table = _without_reference(read_table(source))
    outcome = read_outcome(table, settings.outcome, settings.positive)
    warnings = []
    labelled = outcome.label != UNLABELLED
    if not labelled.all():
        warnings.append(f"Rows without a label were left out: {np.sum(~labelled):,} of {len(table):,}.")
        table = table.take(labelled)
        outcome = replace(outcome, label=outcome.label[labelled])
    patients = table.text("patient")
    if "" in patients:
        where = table.where(patients.index(""))
        raise InputError(f"{where} has no patient. Fill it in: the folds are made by patient.")
    if len(table.names) > MOST_FEATURES + _MOST_OTHER_COLUMNS:  # at once, before each is looked at
        raise _too_wide(table, len(table.names))

    roles = find_roles(table, outcome, np.array(patients), settings.covariates)
    names = [column_key(name) if is_our_feature(name) else name for name in roles.imaging]
    names += [feature for name, levels in roles.covariates.items() for feature in _features_of(name, levels)]
    unused = [f"Not used, as {reason}: {some(columns)}." for reason, columns in roles.unused.items()]
    if not names:
        raise InputError(" ".join([f"{table.path} has no features. Add columns of numbers.", *unused]))
    if len(names) > MOST_FEATURES:
        raise _too_wide(table, len(names))
    if roles.covariates and settings.covariates is None:
        warnings.append(
            f"Used as clinical covariates: {', '.join(roles.covariates)}. Each must be known before the outcome "
            "is. To choose, give --covariates."
        )

    features = _feature_table(table, names, roles.covariates, warnings + unused)
    check_patients(table, features.ids)
    if not of_pixels:
        check_cases(table, features.ids)
    measured = features.values[:, features.places(features.imaging or names)]
    check_copies(table, measured, features.ids["patient"], of_pixels)
    return features, outcome


def read_for_scoring(
    source: TableSource, names: Sequence[str], covariates: Covariates, given: Mapping[str, object]
) -> FeatureTable:
    """Every row, with the features that a model needs. ``given`` are covariates that hold for all rows."""
    needed = list(dict.fromkeys(covariate_of(name, covariates) or name for name in names))
    keys = {*map(column_key, needed), "case", "patient", "label"}
    table = _without_reference(read_table(source, lambda name: column_key(name) in keys))
    warnings = []
    for name, value in given.items():
        if column_key(name) in map(column_key, needed):
            table = _with_column(table, name, as_text(value))
        else:
            warnings.append(f"The model does not use {name}.")
    missing = [name for name in needed if name not in table]
    if measured := [name for name in missing if name not in covariates]:
        raise InputError(
            f"{table.path} lacks {len(measured)} of the model's {len(names)} features: {some(measured)}. Give a table "
            "like the one that the model was trained on."
        )
    if missing:
        raise InputError(
            f"{table.path} lacks the model's covariates: {', '.join(missing)}. Add them as columns, or give "
            f"--covariate {missing[0]}=VALUE for each."
        )
    return _feature_table(table, list(names), covariates, warnings)


def some(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN:,} more"


def _too_wide(table: Table, columns: int) -> InputError:
    return InputError(f"{table.path} has {columns:,} features, and the limit is {MOST_FEATURES:,}. Remove some.")


def _features_of(covariate: str, levels: list[str]) -> list[str]:
    """Of two levels, one tells the other."""
    if not levels:
        return [covariate]
    return [f"{covariate}={level}" for level in (levels[1:] if len(levels) == 2 else levels)]


def _feature_table(table: Table, names: list[str], covariates: Covariates, warnings: list[str]) -> FeatureTable:
    indicators = {}
    for name, levels in covariates.items():
        if not levels:
            continue
        cells = table.text(name)
        places = places_in(levels, cells)
        for place, level in enumerate(levels):
            indicators[f"{name}={level}"] = np.where(places == UNLABELLED, np.nan, places == place)
        if others := sum(bool(word_key(cells[row])) for row in np.flatnonzero(places == UNLABELLED)):
            warnings.append(f"In {others:,} rows, {name} is none of {', '.join(levels)}, and counts as empty.")
    values = np.column_stack([indicators[name] if name in indicators else table.numbers(name) for name in names])
    features = FeatureTable(table, names, values, covariates, warnings)
    _empty_unusable_curves(features)
    return features


def _empty_unusable_curves(features: FeatureTable) -> None:
    unusable = features.unusable
    of_curves = features.places([name for name in features.imaging if not name.startswith(PICTURE_PREFIXES)])
    if unusable.any() and of_curves:
        features.values[np.ix_(unusable, np.array(of_curves))] = np.nan
        features.warnings.append(
            f"In {unusable.sum():,} of {len(unusable):,} rows usable is 0, so their curves' features count as empty."
        )


def _without_reference(table: Table) -> Table:
    """The reference ROI has a row in markers.csv, but is no lesion."""
    if not is_marker_table(table):
        return table
    return table.take(np.array(table.text("curve")) != REFERENCE)


def _with_column(table: Table, name: str, cell: str) -> Table:
    kept = [place for place, other in enumerate(table.names) if column_key(other) != column_key(name)]
    column = np.full((len(table), 1), cell.strip(), table.cells.dtype)
    names = (*(table.names[place] for place in kept), name)
    return replace(table, names=names, cells=np.hstack([table.cells[:, kept], column]))
