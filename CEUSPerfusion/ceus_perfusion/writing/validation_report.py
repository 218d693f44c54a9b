"""The parts of a report that judge a model on labelled patients, whether held out or from outside."""

from collections.abc import Callable, Mapping

import numpy as np

from ..core.columns import as_columns
from ..learning import diagnostics
from ..learning.classifiers import KINDS
from ..learning.intervals import Estimate, Estimates
from ..learning.model import Model
from ..learning.recipes import RECIPES
from ..learning.samples import Samples
from ..reading.tables.outcome import counted
from ..settings import DESCRIPTIONS
from .report import Chart, Section, Table, Trace

_TITLES = {"auroc": "AUROC", "npv": "NPV", "gmean": "G-mean", "sensitivity": "Sensitivity (recall)"}
_BLACK = 7  # in the palette
_GREY = 6
_DIAGONAL = Trace("", [0, 1], [0, 1], "dashed", _BLACK)


def model_table(model: Model) -> Table:
    auroc, low, high = model.auroc
    patients = counted(model.classes, model.patients)
    facts = {
        "Recipe": model.recipe,
        "Classifier": KINDS[model.classifier].title,
        "Features": f"{len(model.features)} chosen from the set {model.feature_set}",
        "Patients trained on": patients + (", SIMULATED in whole or in part" if model.simulated else ""),
        "Cross-validated AUROC": f"{auroc:.3f} (95% interval {low:.2f} to {high:.2f})",
    }
    if (threshold := model.calibration.threshold) is None:
        facts["Calls"] = "the class that would be the most probable if all were equally common"
    else:
        facts[f"Calls {model.classes[1]}"] = f"above a probability of {threshold:.2f}, where both errors count alike"
    if model.covariates:
        facts["Clinical covariates"] = ", ".join(model.covariates)
    given = [f"{_setting_title(name)}: {value}" for name, value in model.made_with.items() if value != "not given"]
    facts["Features made with"] = "; ".join(given) or "not recorded"
    return Table("", {"": list(facts), " ": list(facts.values())})


def _setting_title(name: str) -> str:
    return DESCRIPTIONS[name].title.lower() if name in DESCRIPTIONS else name.replace("_", " ")


def interval_text(low: float, high: float) -> str:
    return f"({low:.2f}\N{EN DASH}{high:.2f})" if np.isfinite(low) else ""


def with_interval(estimate: Estimate) -> str:
    if not np.isfinite(estimate.value):
        return "undefined"
    return f"{estimate.value:.3f} {interval_text(*estimate.interval)}"


def metric_cells(
    model: Model, estimates: Estimates, cell: Callable[[Estimate], str] = with_interval, label: int | None = None
) -> dict[str, str]:
    metrics = [name for name in RECIPES[model.recipe].metrics if (name, label) in estimates]
    return {_TITLES.get(name, name.capitalize()): cell(estimates[name, label]) for name in metrics}


def class_tables(model: Model, estimates: Estimates) -> list[Table]:
    """None of two classes."""
    rows = [
        {"Class": name} | cells
        for label, name in enumerate(model.classes)
        if (cells := metric_cells(model, estimates, label=label))
    ]
    return [Table("Each class against the rest", as_columns(rows))] if rows else []


def confusion_matrix(title: str, model: Model, called: np.ndarray, samples: Samples) -> Table:
    counts = diagnostics.confusion(called, samples)
    by_call = {f"Called {name}": column.tolist() for name, column in zip(model.classes, counts.T, strict=True)}
    return Table(title, {"Truly": model.classes} | by_call)


def roc_charts(title: str, model: Model, scores: Mapping[str, np.ndarray], samples: Samples) -> list[Chart]:
    """One curve for each of ``scores``, in one chart for each class that is judged."""
    charts = []
    for label in _judged_classes(samples):
        traces = [_DIAGONAL]
        for colour, (name, own) in enumerate(scores.items()):
            rates = diagnostics.roc_curve(own[:, label], samples.label == label, samples.weight)
            traces.append(Trace(name, *rates, colour=colour))
        charts.append(
            Chart(_of_class(title, model, label), "1 \N{MINUS SIGN} specificity", "Sensitivity", traces, height=380)
        )
    return charts


def calibration_section(model: Model, probability: np.ndarray, samples: Samples) -> Section:
    traces = [_DIAGONAL]
    for colour, label in enumerate(_judged_classes(samples)):
        points = diagnostics.reliability(probability[:, label], samples.label == label, samples.weight)
        traces.append(Trace(model.classes[label], *points, "line", colour))
        traces.append(Trace(model.classes[label], *points, "points", colour))
    always_prevalence = np.broadcast_to(samples.prevalence, probability.shape)
    shares = ", ".join(f"{share:.0%} {name}" for share, name in zip(samples.prevalence, model.classes, strict=True))
    text = (
        f"The Brier score is {diagnostics.brier_score(probability, samples):.3f}; always answering these patients' "
        f"shares ({shares}) scores {diagnostics.brier_score(always_prevalence, samples):.3f}. Lower is better. The "
        "probabilities hold only where the classes are about as common as in training."
    )
    return Section("Calibration", text, [Chart("By fifths of the probability", "Probability", "Share seen", traces)])


def decision_section(model: Model, probability: np.ndarray, samples: Samples) -> Section:
    thresholds = diagnostics.DECISION_THRESHOLDS
    charts = []
    for label in _judged_classes(samples):
        positive = samples.label == label
        benefits = {
            "by the model": diagnostics.net_benefit(probability[:, label], positive, samples.weight),
            "on everyone": diagnostics.net_benefit(np.ones(len(positive)), positive, samples.weight),
        }
        lowest = -samples.prevalence[label] / 4  # harm has no bound, and would flatten the rest
        shown = {name: np.where(benefit >= lowest, benefit, np.nan) for name, benefit in benefits.items()}
        traces = [
            Trace("by the model", thresholds, shown["by the model"]),
            Trace("on everyone", thresholds, shown["on everyone"], colour=_GREY),
            Trace("on no one", [0, 1], [0, 0], "dashed", _BLACK),
        ]
        charts.append(Chart(_of_class("Acting", model, label), "Threshold probability", "Net benefit", traces))
    text = (
        "The net benefit, in true positives per patient, of acting from a threshold up (Vickers and Elkin 2006). The "
        "model helps at the thresholds where its line is the highest."
    )
    return Section("Decision curve", text, charts)


def _judged_classes(samples: Samples) -> list[int]:
    return [1] if samples.classes == 2 else np.flatnonzero(samples.class_weight).tolist()


def _of_class(title: str, model: Model, label: int) -> str:
    return title if len(model.classes) == 2 else f"{title}: {model.classes[label]} against the rest"
