"""How a table's features were made. Features made in different ways are neither mixed nor scored by one model."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...settings import DESCRIPTIONS, option
from .features import FeatureTable

# These change what a feature means.
_MUST_AGREE = (
    "scale",
    "dynamic_range",
    "time_zero",
    "window",
    "hot_spot",
    "as_published",
    "model",
    "interval",
    "smooth",
)
# These are other ways to measure the same thing, and one hard case may need its own.
_MAY_DIFFER = ("motion", "segmenter")
_OF_CURVES = ("time_zero", "window", "hot_spot", "model", "interval", "smooth", "motion")
_NOT_GIVEN = "not given"


def made_with(table: FeatureTable, features: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The settings that bear on ``features``, with any warnings. A mixture is refused."""
    # A still has no curve, so what its row says of curves does not count.
    of_contrast = table.places([name for name in features if not name.startswith("bmode_")])
    has_curve = np.isfinite(table.values[:, of_contrast]).any(axis=1)
    found: dict[str, str] = {}
    warnings = []
    for name in (*_MUST_AGREE, *_MAY_DIFFER):
        cells = table.settings.get(name, np.array([], str))
        kinds = _kinds(name, cells[has_curve] if name in _OF_CURVES and len(cells) else cells)
        if name == "dynamic_range" and found.get("scale") in ("db", "linear"):
            continue  # those scales have undone it
        if len(kinds) > 1 and name in _MUST_AGREE:
            raise InputError(
                f"{table.path} mixes features made with different {name} ({'; '.join(kinds[:4])}), which cannot be "
                f"compared. Analyse every case with the same {option(name)}, or split the table."
            )
        if len(kinds) > 1:
            warnings.append(f"The cases differ in {name} ({'; '.join(kinds)}), which may shift their features.")
        if kinds:
            found[name] = "; ".join(kinds)
    return found, warnings


def check_made_alike(table: FeatureTable, features: Sequence[str], trained: dict[str, str]) -> list[str]:
    """Refuse features made otherwise than a model's were, and return any warnings."""
    found, warnings = made_with(table, features)
    for name in trained:
        if name in found and not set(found[name].split("; ")) <= set(trained[name].split("; ")):
            difference = f"made with {name} {found[name]}, and the model's with {name} {trained[name]}"
            if name in _MUST_AGREE:
                raise InputError(
                    f"The features in {table.path} were {difference}. Analyse again with the model's {option(name)}, "
                    "or train a model on features like these."
                )
            warnings.append(f"These features were {difference}, which may shift them.")
    if unknown := [f"{name} {trained[name]}" for name in trained if name in _MUST_AGREE and name not in table.settings]:
        warnings.append(f"The table does not say how it was made. The model is only valid for {', '.join(unknown)}.")
    return warnings


def _kinds(name: str, cells: np.ndarray) -> list[str]:
    """The distinct values, each in one spelling."""
    kinds = set()
    for cell in set(cells.tolist()):
        try:
            value = DESCRIPTIONS[name].parse(cell) if cell else None
        except ValueError:
            continue  # someone else's column of this name, such as the scanner's model
        if name == "time_zero":
            kinds.add("at the arrival" if value is None else "at a given injection")
        elif name == "as_published":
            kinds.add("on" if value else "off")
        elif isinstance(value, float):
            kinds.add(f"{value:g} {DESCRIPTIONS[name].unit}")
        elif value or name in ("scale", "window", "hot_spot"):
            kinds.add(value or _NOT_GIVEN)
    return sorted(kinds)
