"""The report of a prediction: the probability, and why."""

import numpy as np

from ..core.columns import Columns
from ..learning.classifiers import KINDS
from ..learning.model import Model
from ..reading.cine import Spacing
from ..reading.tables.features import IDS
from .box_plots import BOXES_SHOW, box_plots
from .report import Chart, Picture, Section, Table, Trace

_MOST_ROWS = 500
_MOST_EXPLAINED = 12
_MOST_BARS = 12


def model_table(model: Model) -> Table:
    auroc, low, high = model.auroc
    facts = {
        "Recipe": model.recipe,
        "Classifier": KINDS[model.classifier].title,
        "Features": f"{len(model.features)} chosen from the set {model.feature_set}",
        "Trained on": "{} benign and {} malignant {}".format(
            *model.patients, "patients, SIMULATED in whole or in part" if model.simulated else "patients"
        ),
        "Cross-validated AUROC": f"{auroc:.3f} (95% interval {low:.2f} to {high:.2f})",
        "Calls malignant": f"above a probability of {model.calibration.threshold:.2f}, where both errors count alike",
        "Features made with": ", ".join(f"{name} {value}" for name, value in model.made_with.items()) or "not recorded",
    }
    return Table("", {"": list(facts), " ": list(facts.values())})


def malignancy_picture(model: Model, malignancy: np.ndarray, spacing_mm: Spacing | None) -> Picture:
    from .pictures import map_picture  # late: only a map needs OpenCV

    places = np.argwhere(np.isfinite(malignancy))
    margin = 2 + np.ptp(places) // 10
    (top, left), (bottom, right) = np.maximum(places.min(axis=0) - margin, 0), places.max(axis=0) + margin + 1
    title = "Malignancy" + " (simulated model)" * model.simulated
    zoom = 1 + 400 // max(bottom - top, right - left)  # a browser would blur the pixels
    return map_picture(
        title,
        malignancy[top:bottom, left:right].repeat(zoom, 0).repeat(zoom, 1),
        "probability",
        None,
        spacing_mm,
        (0.0, 1.0),
    )


def prediction_sections(model: Model, cases: Columns, values: np.ndarray, picture: Picture | None) -> list[Section]:
    """``cases`` and ``values`` have one row per case."""
    of_pixels, count = model.recipe == "voxel", len(values)
    text = "The probability of malignancy holds for patients like those that the model was trained on."
    if of_pixels:
        text += " A case's probability is that of its pixels' mean score."
    if count > _MOST_ROWS:
        text += f" These are the first {_MOST_ROWS} of {count:,}."
    filled = {name: column[:_MOST_ROWS] for name, column in cases.items() if set(column) != {""}}
    listed = Table("", {name.capitalize(): column for name, column in filled.items()})
    sections = [Section("Result", text, [listed, picture] if picture else [listed])]
    if (contributions := model.contributions(values[:_MOST_EXPLAINED])) is not None:
        names = [" / ".join(row) for row in zip(*(cases[name] for name in cases if name in IDS), strict=True)]
        charts = [_reasons(model, *each) for each in zip(names, contributions, strict=False)]
        text = "What the weightiest features add to the log odds of an average training case."
        sections.append(
            Section("Why", text + f" These are the first {_MOST_EXPLAINED} cases." * (count > _MOST_EXPLAINED), charts)
        )
    text = f"{BOXES_SHOW} Black marks {'the median of each case' if of_pixels else 'what was scored'}."
    sections.append(Section("Against the training cases", text, box_plots(model, values[:_MOST_ROWS], "scored")))
    return [*sections, Section("The model", items=[model_table(model)])]


def _reasons(model: Model, name: str, parts: np.ndarray) -> Chart:
    order = np.argsort(np.abs(parts))[-_MOST_BARS:]
    bars = [
        Trace(
            "towards malignant" if part > 0 else "towards benign",
            [0, part, part, 0],
            place + np.array([-1, -1, 1, 1]) / 3,
            "area",
            int(part > 0),
        )
        for place, part in enumerate(parts[order])
    ]
    names = [model.features[index][:40] for index in order]
    return Chart(name, "Log odds", "", bars, y_names=names, height=60 + 15 * len(order))
