"""How a table's features were made. Features made in different ways are neither mixed nor scored by one model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ...settings import DESCRIPTIONS, option
from ...settings.provenance import OF_PICTURES
from .features import FeatureTable
from .roles import PICTURE_PREFIXES, setting_columns

type MadeWith = dict[str, str]  # by setting, its values in words

_VERSION = "method_version"
_FIRST_METHODS = "1"  # which recorded no version, and fewer settings
_NOT_GIVEN = "not given"
_NO_TIME_ZERO = "at the arrival"
_AND = "; "
_ANALYSE_AGAIN = "Analyse the older cases again"


def made_with(table: FeatureTable, features: Sequence[str]) -> tuple[MadeWith, list[str]]:
    """The settings that bear on ``features``, with any warnings. A mixture is refused."""
    imaging = [name for name in features if name not in table.clinical]
    has_picture = _has_any(table, imaging)
    has_curve = _has_any(table, [name for name in imaging if not name.startswith(PICTURE_PREFIXES)])
    # No new method has changed a B-mode feature.
    has_contrast = _has_any(table, [name for name in imaging if not name.startswith("bmode_")])
    version = _versions(table)
    spans_versions = len(set(version.tolist())) > 1

    found = {}
    for name, column in setting_columns(table.source).items():
        cells = np.array(table.source.text(column))
        counted = has_picture if name in OF_PICTURES else has_curve
        if spans_versions and DESCRIPTIONS[name].mixing != "clock":
            counted = counted & ~((version == _FIRST_METHODS) & (cells == ""))
        found[name] = _in_words(name, cells[counted], is_ours=_VERSION in table.source)
    if table.is_of_markers and found.get("time_zero") == [_NO_TIME_ZERO]:
        found["time_zero"] = ["at the cine's own zero"]
    versions = sorted(set(version[has_contrast].tolist()) - {""})
    if len(versions) > 1 and found.get("as_published") != ["on"]:
        raise InputError(
            f"{table.path} mixes features made by different methods ({_VERSION} {_AND.join(versions)}), which cannot "
            f"be compared. {_ANALYSE_AGAIN}, or split the table."
        )

    warnings = []
    for name, values in found.items():
        if len(values) > 1 and DESCRIPTIONS[name].mixing == "warn":
            warnings.append(f"The cases differ in {name} ({_AND.join(values[:4])}), which may shift their features.")
        elif len(values) > 1:
            raise InputError(
                f"{table.path} mixes features made with different {name} ({_AND.join(values[:4])}), which cannot be "
                f"compared. {_remedy(name, 'the same')}, or split the table."
            )
    found[_VERSION] = versions
    return {name: _AND.join(values) for name, values in found.items() if values}, warnings


def check_made_alike(table: FeatureTable, trained: MadeWith) -> list[str]:
    """Refuse features made otherwise than a model's were, and return any warnings."""
    found, warnings = made_with(table, table.names)
    differing = [
        name for name in trained if name in found and not set(found[name].split(_AND)) <= set(trained[name].split(_AND))
    ]
    if trained.get(_VERSION) == _FIRST_METHODS and found.get("segmenter") == _NOT_GIVEN:
        differing = [name for name in differing if name != "segmenter"]  # they recorded one for drawn outlines too
    if _VERSION in differing:
        differing.remove(_VERSION)
        if not found.get("as_published") == trained.get("as_published") == "on":  # the papers' methods never change
            raise InputError(
                f"The features in {table.path} were made by other methods ({_VERSION} {found[_VERSION]}) than the "
                f"model's ({_VERSION} {trained[_VERSION]}). {_ANALYSE_AGAIN}, and train again if they are the model's."
            )
    for name in differing:
        difference = f"made with {name} {found[name]}, and the model's with {name} {trained[name]}"
        if DESCRIPTIONS[name].mixing != "warn":
            raise InputError(
                f"The features in {table.path} were {difference}. {_remedy(name, "the model's")}, or train a model on "
                "features like these."
            )
        warnings.append(f"These features were {difference}, which may shift them.")
    recorded = setting_columns(table.source)
    unknown = [
        f"{name} {words}"
        for name, words in trained.items()
        if name in DESCRIPTIONS and DESCRIPTIONS[name].mixing != "warn" and name not in recorded and words != _NOT_GIVEN
    ]
    if unknown:
        warnings.append(f"The table does not say how it was made. The model is only valid for {', '.join(unknown)}.")
    return warnings


def settings_of(words: Mapping[str, str]) -> dict[str, Any]:
    """The keywords that make features alike. The dynamic range is the scanner's, so it is never among them."""
    settings = {}
    for name, text in words.items():
        about = DESCRIPTIONS.get(name)
        if about is None or about.mixing != "refuse" or name == "dynamic_range":
            continue
        try:
            settings[name] = None if text == _NOT_GIVEN else about.parse(text.removesuffix(about.unit).strip())
        except ValueError:
            continue  # a user's own curve model, which only they can give
    return settings


def _remedy(name: str, which: str) -> str:
    if name == "dynamic_range":  # whether a scanner then holds black or white fixed is not known
        return "Amplitudes do not carry over between dynamic ranges: use scans made at one"
    return f"Analyse every case with {which} {option(name)}"


def _has_any(table: FeatureTable, features: Sequence[str]) -> np.ndarray:
    return np.isfinite(table.values[:, table.places(features)]).any(axis=1)


def _versions(table: FeatureTable) -> np.ndarray:
    """Of each row's methods; empty for another tool's."""
    source = table.source
    if _VERSION in source:
        return np.array([cell.removesuffix(".0") or _FIRST_METHODS for cell in source.text(_VERSION)])
    return np.full(len(source), _FIRST_METHODS if "as_published" in source else "")


def _in_words(name: str, cells: np.ndarray, is_ours: bool) -> list[str]:
    """The distinct values, each in one spelling."""
    about = DESCRIPTIONS[name]
    words = set()
    for cell in set(cells.tolist()):
        try:
            value = about.parse(cell) if cell and cell != "NA" else None
        except ValueError:
            if is_ours:  # a user's own curve model; in another table, a column such as the scanner's model
                words.add(cell)
            continue
        if about.mixing == "clock":
            words.add(_NO_TIME_ZERO if value is None else "at a given injection")
        elif name == "as_published":
            words.add("on" if value else "off")
        elif isinstance(value, float):
            words.add(f"{value:g} {about.unit}".strip())
        else:
            words.add(_NOT_GIVEN if value is None else str(value))
    return sorted(words)
