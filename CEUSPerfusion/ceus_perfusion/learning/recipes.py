"""What each paper compares, and which of a table's columns make each of its feature sets."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .selection import Selector, by_elimination, by_mrmr

type FeatureSets = dict[str, list[str]]

CLINICAL = "clinical"
_SPOT_COLUMN = re.compile(r"spot_([^_]+)_(tic_.+)")
_VOXEL_PREFIXES = {"emg": "emg_", "gamma-variate": "gamma_variate_"}


@dataclass(frozen=True)
class Recipe:
    name: str
    select: Selector
    feature_sets: Callable[[Sequence[str], Sequence[str]], FeatureSets]  # from the imaging and the clinical columns
    classifiers: tuple[str, ...]  # the paper's winner is first
    metrics: tuple[str, ...]
    of_pixels: bool  # then metrics are means over the folds, and are given per patient too


def _lesion_sets(imaging: Sequence[str], clinical: Sequence[str]) -> FeatureSets:
    """The default is first."""
    measured = [name for name in imaging if not _SPOT_COLUMN.fullmatch(name)]
    sets = {
        "all": [*measured, *clinical],
        "imaging": measured if clinical else [],
        "bmode": [name for name in imaging if name.startswith("bmode_")],
        "ceus": [name for name in imaging if name.startswith(("contrast_", "overlap_", "tic_"))],
        CLINICAL: list(clinical),
    }
    return {name: columns for name, columns in sets.items() if columns}


def _voxel_sets(imaging: Sequence[str], clinical: Sequence[str]) -> FeatureSets:
    """Each curve model's features, with those of no model. The default is first."""
    shared = [name for name in imaging if not name.startswith(tuple(_VOXEL_PREFIXES.values()))]
    sets = {}
    for model, prefix in _VOXEL_PREFIXES.items():
        if own := [name for name in imaging if name.startswith(prefix)]:
            sets[model] = [*own, *shared, *clinical]
    if not sets:
        sets["all"] = [*imaging, *clinical]
    if clinical:
        sets[CLINICAL] = list(clinical)
    return sets


def hot_spot_sets(columns: Sequence[str], names: Sequence[str]) -> FeatureSets:
    """By hot-spot size, ``columns`` with that size's curve features in place of their own."""
    sizes = dict.fromkeys(match[1] for match in map(_SPOT_COLUMN.fullmatch, names) if match)
    sets = {}
    for size in sizes:
        swapped = [f"spot_{size}_{name}" if name.startswith("tic_") else name for name in columns]
        if swapped != list(columns) and set(swapped) <= set(names):
            sets[size] = swapped
    return sets


RECIPES = {
    "lesion": Recipe(
        "lesion",
        by_elimination,
        _lesion_sets,
        ("linear-svm",),
        ("auroc", "accuracy", "precision", "sensitivity", "f1", "specificity", "npv"),
        of_pixels=False,
    ),
    "voxel": Recipe(
        "voxel",
        by_mrmr,
        _voxel_sets,
        ("logistic", "qda", "naive-bayes", "adaboost", "random-forest", "knn", "rbf-svm"),
        ("sensitivity", "specificity", "gmean", "auroc"),
        of_pixels=True,
    ),
}
