"""model.ceus: JSON of names and numbers. Opening it runs no code, and checks that it still scores as it did."""

import hashlib
import json
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from ..reading.tables.features import MOST_FEATURES
from ..reading.tables.outcome import BENIGN_MALIGNANT, MOST_CLASSES
from ..reading.tables.roles import is_our_feature
from .calibration import Calibration
from .classifiers import KINDS, Linear, Refitted
from .model import BOX_SHARES, Model
from .pairs import Pair
from .recipes import RECIPES
from .scaling import Scaling

FORMAT = "ceus-perfusion-model"
FORMAT_VERSION = 2
# Parsed JSON takes many times its bytes, so values and lists are counted first. The largest voxel model, a QDA of
# 100,000 pixels with an indicator for each feature, has 1.4 million values in 100,000 lists.
MOST_BYTES = 30_000_000
_MOST_VALUES = 1_600_000
_MOST_LISTS = 200_000
_PROBES = 64
_MOST_DRIFT = 0.1  # in mean probability; a random forest grown from another seed stays within it
_NOTABLE_DRIFT = 0.001
_PLAIN_KEYS = ("classifier", "feature_set", "table", "outcome", "classes", "features", "covariates", "made_with",
               "simulated", "patients", "auroc", "fingerprints")  # fmt: skip


def save_model(path: Path, model: Model) -> None:
    # Probes mix the box plots' values, so they span what was trained on and are nobody's case.
    levels = model.boxes.reshape(-1, len(model.features))
    picks = np.random.default_rng(0).integers(len(levels), size=(_PROBES, len(model.features)))
    probes = np.take_along_axis(levels, picks, axis=0)
    check = {"values": probes, "probabilities": model.calibration(model.scores(probes))}
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, "software_version": __version__}
    content |= json.loads(json.dumps(asdict(model) | {"check": check}, default=_listed))
    text = json.dumps(content | {"sha256": _digest(content)}, allow_nan=False).encode()
    if _is_oversized(text):
        raise InputError("This model keeps too many training rows to be saved. Give --classifier logistic.")
    path.write_bytes(text)


def open_model(path: Path) -> tuple[Model, list[str]]:
    """The model, and any warnings about it."""
    content = _read(path)
    try:
        if content.pop("sha256") != _digest(content):
            raise ValueError("wrong digest")
        if content["format_version"] == 1:
            content = _from_version_1(content)
        model = _model(content)
        probes = np.array(content["check"]["values"][:_PROBES], float)
        moved = model.calibration(model.scores(probes)) - content["check"]["probabilities"]
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{path} is damaged or was edited. Copy it afresh, or train again.") from None
    drift = float(np.abs(moved).mean())
    changed = f"scores its test cases {drift:.2g} in probability away from when it was saved"
    if not drift <= _MOST_DRIFT:
        raise InputError(f"{path} {changed}: a library has changed. Train again.")
    if drift > _NOTABLE_DRIFT:
        return model, [f"The model {changed}, as a library has changed."]
    return model, []


def _is_oversized(text: bytes) -> bool:
    lists = text.count(b"[") + text.count(b"{")
    return len(text) > MOST_BYTES or text.count(b",") > _MOST_VALUES or lists > _MOST_LISTS


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the model.ceus that train wrote.") from None
    if _is_oversized(text):
        raise InputError(
            f"{path} is too large for a model: the limit is {MOST_BYTES // 10**6} MB, {_MOST_VALUES:,} values and "
            f"{_MOST_LISTS:,} lists. Give the model.ceus that train wrote."
        )
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a model of ours, or is cut short. Give the model.ceus that train wrote.")
    if content.get("format_version") not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path} has format version {str(content.get('format_version'))[:20]}, and this CEUSPerfusion reads up to "
            f"{FORMAT_VERSION}. Upgrade to open it."
        )
    return content


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """It told benign from malignant by one classifier, and its features were made by the first methods."""
    features = content["features"]
    scorer = {"positive" if key == "malignant" else key: value for key, value in content["scorer"].items()}
    pair = {"first": 0, "second": 1, "columns": range(len(features)), "scaling": content["scaling"], "scorer": scorer}
    made_with = content["made_with"]
    is_of_our_table = "as_published" in made_with
    if is_of_our_table:
        made_with = made_with | {"method_version": "1"}
    malignancy = content["check"]["probabilities"]
    return content | {
        "table": f"{content['recipe']}s",
        "outcome": "label",
        "classes": list(BENIGN_MALIGNANT),
        "covariates": {name: [] for name in features if is_of_our_table and not is_our_feature(name)},
        "made_with": made_with,
        "pairs": [pair],
        "calibration": {"slope": content["calibration"]["slope"], "offsets": [0, content["calibration"]["offset"]]},
        "fingerprints": [],
        "check": {"values": content["check"]["values"], "probabilities": [[1 - each, each] for each in malignancy]},
    }


def _model(content: dict[str, Any]) -> Model:
    classes = len(content["classes"])
    features = len(content["features"])
    if classes > MOST_CLASSES or features > MOST_FEATURES:
        raise ValueError("more than train allows")
    model = Model(
        recipe=RECIPES[content["recipe"]].name,
        pairs=[_pair(stored, content["classifier"]) for stored in content["pairs"]],
        calibration=Calibration(content["calibration"]["slope"], np.array(content["calibration"]["offsets"], float)),
        boxes=np.array(content["boxes"], float),
        **{key: content[key] for key in _PLAIN_KEYS},
    )
    if [(pair.first, pair.second) for pair in model.pairs] != list(combinations(range(classes), 2)):
        raise ValueError("not one classifier for each pair of classes")
    if model.boxes.shape != (classes, len(BOX_SHARES), features):
        raise ValueError("not one box for each class and feature")
    return model


def _pair(stored: dict[str, Any], kind: str) -> Pair:
    scaling = {name: np.array(each, int if name == "indicated" else float) for name, each in stored["scaling"].items()}
    columns = np.array(stored["columns"], int)
    return Pair(stored["first"], stored["second"], columns, Scaling(**scaling), _scorer(stored["scorer"], kind))


def _scorer(stored: dict[str, Any], kind: str) -> Linear | Refitted:
    most_rows = KINDS[kind].most_rows
    if most_rows is None:
        return Linear(np.array(stored["coefficients"], float), float(stored["intercept"]))
    if len(stored["inputs"]) > most_rows:  # training on them could take hours
        raise ValueError("more rows than train keeps")
    inputs = np.array(stored["inputs"], float)
    positive = np.array(stored["positive"], bool)
    return Refitted(kind, int(stored["seed"]), inputs, positive, np.array(stored["weight"], float))


def _listed(values: np.ndarray) -> list[Any]:
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


def _digest(content: dict[str, Any]) -> str:
    """Of the values, not the bytes: an editor or Git may change the line ends."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
