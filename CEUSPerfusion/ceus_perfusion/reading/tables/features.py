"""A feature table, ours or anyone's, as arrays."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...parsing import flag
from ...settings import DESCRIPTIONS
from .table import Table, column_key, read_table

IDS = ("case", "patient", "examiner", "reading", "visit", "row", "column")
MOST_FEATURES = 2000
_NEVER_FEATURES = {*IDS, *DESCRIPTIONS, "label", "enhancing", "simulated", "simulated_model"}
_COUNTER = re.compile(r"(.+_)?id|fold")  # cases are often numbered class by class, which would leak
_OUR_FEATURE = re.compile(r"(bmode|contrast|overlap|tic|spot|emg|gamma_variate|curve)_.+")


@dataclass(frozen=True)
class FeatureTable:
    source: Table
    names: list[str]
    values: np.ndarray  # rows x names; NaN is an empty cell
    malignant: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    warnings: list[str] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.source.path

    @cached_property
    def ids(self) -> dict[str, np.ndarray]:
        return {name: np.array(self.source.text(name)) for name in IDS if name in self.source}

    @cached_property
    def settings(self) -> dict[str, np.ndarray]:
        return {name: np.array(self.source.text(name)) for name in DESCRIPTIONS if name in self.source}

    @cached_property
    def simulated(self) -> bool:
        marks = set(self.source.text("simulated")) - {""} if "simulated" in self.source else set()
        try:
            return True in {flag(mark.removesuffix(".0")) for mark in marks}
        except ValueError:
            raise InputError(f"{self.path}: column 'simulated' holds other values than 1 and 0. Correct it.") from None

    def places(self, names: Sequence[str]) -> list[int]:
        return [self.names.index(name) for name in names]


def read_features(path: Path, names: Sequence[str]) -> FeatureTable:
    """Every row, with the features that a model needs."""
    keys = {*map(column_key, names), "case", "patient", "label"}
    table = read_table(path, lambda name: column_key(name) in keys)
    if missing := [name for name in names if name not in table]:
        raise InputError(
            f"{path} lacks {len(missing)} of the model's {len(names)} features: {_some(missing)}. Give a table like "
            "the one that the model was trained on."
        )
    return FeatureTable(table, list(names), np.column_stack([table.numbers(name) for name in names]))


def read_labelled_features(path: Path, of_pixels: bool) -> FeatureTable:
    """The rows that have a label, with every column that can be a feature."""
    table, warnings = read_table(path), []
    labels = np.array([label or "" for label in table.labels()])
    if not (labels != "").any():
        raise InputError(f"{path} has no labels. Fill its label column with benign and malignant.")
    if unlabelled := int((labels == "").sum()):
        warnings.append(f"Rows without a label were left out: {unlabelled:,} of {len(labels):,}.")
        table, labels = table.take(labels != ""), labels[labels != ""]
    if "" in (patients := table.text("patient")):
        raise InputError(
            f"{table.where(patients.index(''))} has no patient. Fill it in: the folds are made by patient."
        )

    others = [name for name in table.names if column_key(name) not in _NEVER_FEATURES]
    numeric = [name for name in others if table.is_numeric(name) and not _is_counter(table, name)]
    if len(numeric) > MOST_FEATURES:
        raise InputError(f"{path} has {len(numeric):,} features, and the limit is {MOST_FEATURES:,}. Remove some.")
    columns = {name: values for name in numeric if np.isfinite(values := table.numbers(name)).any()}
    if not columns:
        raise InputError(f"{path} has no features. Add columns of numbers beside patient and label.")
    if unused := [name for name in others if name not in columns and not _OUR_FEATURE.fullmatch(column_key(name))]:
        warnings.append(f"Columns that are text, empty or identifiers were not used: {_some(unused)}.")
    names = [key if _OUR_FEATURE.fullmatch(key := column_key(name)) else name for name in columns]
    features = FeatureTable(table, names, np.column_stack(list(columns.values())), labels == "malignant", warnings)
    _check_patients(features)
    if not of_pixels:
        _check_duplicates(features)
    return features


def _is_counter(table: Table, name: str) -> bool:
    return bool(_COUNTER.fullmatch(column_key(name))) and not (table.numbers(name) % 1 > 0).any()


def _check_patients(features: FeatureTable) -> None:
    """One person under two names would be in two folds."""
    ids, table = features.ids, features.source
    spellings = Counter(name.casefold() for name in set(ids["patient"].tolist()))
    if twice := [name for name, count in spellings.items() if count > 1]:
        raise InputError(
            f"{table.path} spells patient {twice[0]!r} in upper and in lower case. Use one spelling for one patient, "
            "and different names for two."
        )
    owners: dict[str, str] = {}
    for case, patient in zip(ids.get("case", ids["patient"]).tolist(), ids["patient"].tolist(), strict=True):
        if case and owners.setdefault(case, patient) != patient:
            raise InputError(
                f"{table.path} has a duplicate case: {case!r} is of patients {owners[case]!r} and {patient!r}. Give "
                "each case a name of its own."
            )


def _check_duplicates(features: FeatureTable) -> None:
    ids, table = features.ids, features.source
    first: dict[tuple[str, ...], int] = {}
    for index, key in enumerate(zip(*(each.tolist() for each in ids.values()), strict=True) if "case" in ids else ()):
        if key[0] and first.setdefault(key, index) != index:
            raise InputError(
                f"{table.where(index)} is a duplicate of case {key[0]!r} in row {table.rows[first[key]]}. Remove one, "
                "or tell them apart by case, examiner, reading or visit."
            )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + ", ..." * (len(names) > 6)
