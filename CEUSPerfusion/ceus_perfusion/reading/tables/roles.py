"""What each column of a feature table is for. A column that is not used is named in a warning, unless it is ours."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...settings import DESCRIPTIONS
from ...settings.provenance import RECORDED, SETTING_SUFFIX
from . import manifest
from .cells import is_number
from .leaks import gives_away, is_bookkeeping, is_record_number
from .outcome import MOST_CLASSES, Outcome, places_in, word_key, words_in
from .table import Table, column_key

IDS = (*(name for name in manifest.IDS if name != "label"), "curve")
PIXEL_PLACES = ("slice", "row", "column")
PICTURE_PREFIXES = ("bmode_", "contrast_", "overlap_")  # of the features of one frame; the others are of curves

_OUR_PREFIXES = (*PICTURE_PREFIXES, "tic_", "spot_", "emg_", "gamma_variate_", "curve_")
_OUR_NOTES = ("enhancing", "simulated", "simulated_model", "method_version", "usable", "status", "warnings", "span_s",
              "signal_unit")  # fmt: skip
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*(e[-+]?\d+)?", re.IGNORECASE)
_CLINICAL_NAME = re.compile(r"(.*[^a-z])?(age|sex|gender|bmi)([^a-z].*)?")
_RESERVED = "their names are reserved; rename them to use them"
_BOOKKEEPING = "they are identifiers or bookkeeping"
_MOST_VALUES_OF_A_SETTING = 5
_MOST_GRADES = 10
_PATIENTS_PER_LEVEL = 3  # on average, at the least; text with more levels is names or remarks


@dataclass(frozen=True)
class Roles:
    imaging: list[str] = field(default_factory=list)
    covariates: dict[str, list[str]] = field(default_factory=dict)  # with the levels of those that are text
    unused: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by the reason


def is_our_feature(name: str) -> bool:
    return column_key(name).startswith(_OUR_PREFIXES)


def is_marker_table(table: Table) -> bool:
    measured = set(table.names) - _manifest_columns(table)
    return "curve" in table and "status" in table and not any(map(is_our_feature, measured))


def setting_columns(table: Table) -> dict[str, str]:
    """The column of each setting that the table records."""
    columns = {}
    for name in RECORDED:
        if name + SETTING_SUFFIX in table:
            columns[name] = name + SETTING_SUFFIX
        elif name in table and not _is_measurement(table, name):
            columns[name] = name
    return columns


def find_roles(table: Table, outcome: Outcome, patient: np.ndarray, asked: str | None) -> Roles:
    """``asked`` is the setting ``covariates``."""
    wanted = _wanted_covariates(table, outcome, asked)
    ours = _our_measurements(table)
    passed_over = {*IDS, "label", column_key(outcome.column), *setting_columns(table).values(), *_our_notes(table)}
    roles = Roles()
    for name in table.names:
        key = column_key(name)
        if wanted and name in wanted:
            roles.covariates[name] = _levels_asked_for(table, name, patient)
        elif key in passed_over:
            if key in ("examiner", "reading", "curve") and _has_fractions(table, name):
                roles.unused[_RESERVED].append(name)
        elif name in ours:
            if not table.is_numeric(name):
                roles.unused["they are text"].append(name)
            elif np.isfinite(table.numbers(name)).any():
                roles.imaging.append(name)
        elif reason := _why_unused(table, name, outcome, patient):
            roles.unused[reason].append(name)
        elif not ours and _holds_numbers(table, name) and not _CLINICAL_NAME.fullmatch(key):
            roles.imaging.append(name)  # another tool's feature
        elif wanted is None:
            roles.covariates[name] = _levels(table, name, patient)
        else:
            roles.unused["--covariates does not name them"].append(name)
    return roles


def _manifest_columns(table: Table) -> set[str]:
    """A cohort writes them before ``curve``. That tells nothing once columns were moved, or older rows joined."""
    keys = [column_key(name) for name in table.names]
    if keys[0] != "case" or "curve" not in keys or "method_version" not in keys:
        return set()
    before = keys.index("curve")
    if {"as_published", "method_version", "status"} & set(keys[:before]):
        return set()
    return set(table.names[:before])


def _our_measurements(table: Table) -> set[str]:
    manifests = _manifest_columns(table)
    if not (manifests and is_marker_table(table)):
        return {name for name in table.names if is_our_feature(name)} - manifests
    # Markers have any names, since a curve model may be the user's own. What follows our notes was added later.
    last_note = max(place for place, name in enumerate(table.names) if name in _OUR_NOTES)
    return set(table.names[:last_note]) - manifests


def _our_notes(table: Table) -> set[str]:
    """Columns of ours that are no features. In another tool's table these names are reported."""
    notes = {"simulated", "simulated_model", "method_version"}
    if "row" in table and "column" in table:
        notes |= {*PIXEL_PLACES, "enhancing"}
    if "curve" in table and "status" in table:
        notes |= set(_OUR_NOTES)
    if is_marker_table(table):
        notes |= {column_key(name) for name in table.names if name.endswith(("_se", "_status"))}
    return notes


def _is_measurement(table: Table, name: str) -> bool:
    """Someone's own numbers that happen to have a setting's name, such as a baseline or an interval."""
    if "method_version" in table or DESCRIPTIONS[name].mixing == "clock":
        return False
    return table.is_numeric(name) and len(set(table.text(name))) > _MOST_VALUES_OF_A_SETTING


def _has_fractions(table: Table, name: str) -> bool:
    return any(_FRACTION.fullmatch(cell) for cell in set(table.text(name)))


def _holds_numbers(table: Table, name: str) -> bool:
    """Grades such as 3, 4a, 4b and 5 are categories. One slip among numbers is not: reading them will name it."""
    if not table.is_numeric(name):
        return False
    counts = Counter(table.text(name))
    has_grade = any(count > 1 and not is_number(cell) and word_key(cell) for cell, count in counts.items())
    return not (has_grade and len(counts) <= _MOST_GRADES)


def _why_unused(table: Table, name: str, outcome: Outcome, patient: np.ndarray) -> str | None:
    key = column_key(name)
    if key in (*DESCRIPTIONS, *_OUR_NOTES, "row", "column"):
        return _RESERVED
    has_fractions = _has_fractions(table, name)
    if is_bookkeeping(name, has_fractions):
        return _BOOKKEEPING
    is_numeric = _holds_numbers(table, name)
    if is_numeric and has_fractions:
        return None
    cells = table.text(name)
    words = words_in(cells)
    if not words:
        return "they are empty"
    if is_numeric and not _CLINICAL_NAME.fullmatch(key) and is_record_number(table.numbers(name), patient):
        return _BOOKKEEPING
    has_few_words = len(words) <= min(MOST_CLASSES, len(set(patient)) / _PATIENTS_PER_LEVEL)
    if not is_numeric and not (has_few_words and len(_levels(table, name, patient)) > 1):
        return "they are text, and not a few categories"
    if has_few_words and gives_away(places_in(words, cells), outcome.label):
        return f"they give {outcome.column} away"
    return None


def _levels(table: Table, name: str, patient: np.ndarray) -> list[str]:
    """None of a number. A word that only one patient has can teach nothing, and might name them."""
    if _holds_numbers(table, name):
        return []
    cells = table.text(name)
    words = words_in(cells)
    places = places_in(words, cells)
    return [word for place, word in enumerate(words) if len(set(patient[places == place])) > 1]


def _levels_asked_for(table: Table, name: str, patient: np.ndarray) -> list[str]:
    if _holds_numbers(table, name):
        return []
    if len(words_in(table.text(name))) > MOST_CLASSES or len(levels := _levels(table, name, patient)) < 2:
        raise InputError(
            f"{table.path}: the covariate {name!r} is text, but not 2 to {MOST_CLASSES} categories that patients "
            "share. Group its values, or leave it out of --covariates."
        )
    return levels


def _wanted_covariates(table: Table, outcome: Outcome, asked: str | None) -> list[str] | None:
    """As the table spells them. None leaves them to be found."""
    if asked is None:
        return None
    if asked.casefold() == "none":
        return []
    wanted = []
    for name in filter(None, map(str.strip, asked.split(","))):
        if column_key(name) in ("case", "patient", column_key(outcome.column)):
            raise InputError(f"{name} cannot be a covariate. Leave it out of --covariates.")
        if (found := table.find(name)) is None:
            raise InputError(f"{table.path} has no column {name!r}. Add it, or leave it out of --covariates.")
        wanted.append(found)
    return wanted
