"""The report of a prediction: the probability, and why; and where there are labels, how well the model did."""

import numpy as np

from ..core.columns import Columns, as_columns
from ..learning.metrics import AUROC
from ..learning.model import Model
from ..learning.outside import Judged
from ..reading.tables.roles import IDS
from ..workflows.predict import Scored
from . import validation_report as parts
from .box_plots import BOXES_SHOW, bar, box_plots, named_rows_chart
from .colour_scales import VIRIDIS, ColourScale
from .feature_words import feature_title
from .pictures import map_picture
from .prediction_tables import case_values
from .report import Chart, Picture, Section, Table, shown

_MOST_ROWS = 500
_MOST_EXPLAINED = 12
_MOST_BARS = 12


def prediction_answer(scored: Scored, cases: Columns) -> list[str]:
    model = scored.model
    calls = list(cases["predicted"])
    which = "model of simulated cases" if model.simulated else "model"
    if len(calls) > 1:
        counts = [f"{calls.count(name):,} {name}" for name in model.classes if name in calls]
        sentences = [f"Of {len(calls):,} cases, the {which} calls {' and '.join(counts) or 'none'}."]
    elif calls[0]:
        of_class = model.classes[1] if "probability" in cases else calls[0]
        (probability,) = cases.get("probability") or cases[f"probability_{of_class}"]
        sentences = [
            f"The {which} calls {_case_name(cases, 0)} {calls[0]}.",
            f"The probability of {of_class} is {shown(probability)}.",
        ]
    else:
        sentences = ["The case could not be scored."]
    if scored.validation:
        sentences.append(f"Against their labels, its AUROC is {parts.with_interval(scored.validation.metrics[AUROC])}.")
    return [" ".join(sentences)]


def _case_name(cases: Columns, case: int) -> str:
    return " / ".join(dict.fromkeys(cases[name][case] for name in IDS if name in cases))


def prediction_sections(scored: Scored, cases: Columns) -> list[Section]:
    model = scored.model
    values = case_values(scored)
    marked = "the median of each case" if model.recipe == "voxel" else "what was scored"
    return [
        *_validation(scored),
        _result(scored, cases),
        *_reasons(model, cases, values),
        Section(
            "Against the training cases",
            f"{BOXES_SHOW} Grey marks {marked}.",
            box_plots(model, values[:_MOST_ROWS], "scored"),
        ),
        Section("The model", items=[parts.model_table(model)]),
    ]


def _validation(scored: Scored) -> list[Section]:
    if scored.validation is None:
        return []
    model = scored.model
    levels: dict[str, Judged] = {"Lesion": scored.validation}
    if scored.patient_validation:
        levels = {"Pixel": scored.validation, "Patient": scored.patient_validation}
    judged = scored.patient_validation or scored.validation
    samples = judged.samples
    rows = [{"Per": name.lower()} | parts.metric_cells(model, each.metrics) for name, each in levels.items()]
    items: list[Table | Chart] = [Table("Classification", as_columns(rows))]
    items += parts.class_tables(model, judged.metrics)
    items.append(parts.confusion_matrix(f"{list(levels)[-1]}s, by their call", model, judged.called, samples))
    items += parts.roc_charts("ROC curve", model, {"": judged.probability}, samples)
    text = (
        f"On these {samples.patients} patients, with 95% intervals, the AUROC is "
        f"{parts.with_interval(scored.validation.metrics[AUROC])}. Cross-validation on the training patients gave "
        f"{model.auroc[0]:.3f}. Nothing was trained or tuned here, and every patient weighs the same."
    )
    return [
        Section("Validation", text, items),
        parts.calibration_section(model, judged.probability, samples),
        parts.decision_section(model, judged.probability, samples),
    ]


def _result(scored: Scored, cases: Columns) -> Section:
    model = scored.model
    of_what = f"the class {model.classes[1]}" if len(model.classes) == 2 else "each class"
    text = f"The probability of {of_what} holds for patients like those that the model was trained on."
    if model.recipe == "voxel":
        text += " A case's probability is that of its pixels' mean score."
    if len(scored.cases) > _MOST_ROWS:
        text += f" These are the first {_MOST_ROWS} of {len(scored.cases):,}."
    listed = {
        _heading(name): column[:_MOST_ROWS]
        for name, column in cases.items()
        if set(column) != {""} and name != "simulated_model"
    }
    pictures = [_picture(scored, name) for name in scored.maps]
    return Section("Result", text, [Table("", listed), *pictures])


def _heading(name: str) -> str:
    """A class keeps its own spelling."""
    return name[0].upper() + name[1:].replace("_", " of ", 1)


def _picture(scored: Scored, name: str) -> Picture:
    assert scored.pane is not None
    image = scored.maps[name]
    if image.ndim == 3:  # the slice with the most of the lesion
        image = image[np.isfinite(image).sum(axis=(1, 2)).argmax()]
    places = np.argwhere(np.isfinite(image))
    margin = 2 + np.ptp(places, axis=0).max() // 10
    top, left = np.maximum(places.min(axis=0) - margin, 0)
    bottom, right = places.max(axis=0) + margin + 1
    title = _heading(name if name != "probability" else f"probability_{scored.model.classes[1]}")
    if scored.model.simulated:
        title += " (simulated model)"
    spacing_mm = scored.pane.spacing_mm
    in_plane_mm = (spacing_mm[-2], spacing_mm[-1]) if spacing_mm else None
    scale = ColourScale(0, 1, "probability", VIRIDIS)
    return map_picture(title, image[top:bottom, left:right], scale, in_plane_mm)


def _reasons(model: Model, cases: Columns, values: np.ndarray) -> list[Section]:
    charts = []
    for case, row in enumerate(values[:_MOST_EXPLAINED]):
        if (reasons := model.reasons(row)) is None:
            return []
        pair, added = reasons
        order = np.argsort(np.abs(added))[-_MOST_BARS:]
        bars = []
        for place, part in enumerate(added[order]):
            label = pair.second if part > 0 else pair.first
            bars.append(bar(f"towards {model.classes[label]}", part, place, label))
        title = _case_name(cases, case)
        names = [feature_title(model.features[column]) for column in pair.columns[order]]
        charts.append(named_rows_chart(title, "Log odds", bars, names))
    text = "What the weightiest features add to the log odds of an average training case."
    if len(model.classes) > 2:
        text += " The odds are between a case's two likeliest classes."
    if len(values) > _MOST_EXPLAINED:
        text += f" These are the first {_MOST_EXPLAINED} cases."
    return [Section("Why", text, charts)]
