"""The report of a training run."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..learning.calibration import reliability
from ..learning.classifiers import KINDS
from ..learning.intervals import DRAWS, REFITTED_DRAWS, Estimate
from ..learning.metrics import roc_curve
from ..learning.samples import THINNED_ROWS
from ..learning.study import Study
from ..learning.trial import Trial
from .box_plots import BOXES_SHOW, box_plots
from .prediction_report import model_table
from .report import Chart, Section, Table, Trace

_TITLES = {"auroc": "AUROC", "npv": "NPV", "gmean": "G-mean", "sensitivity": "Sensitivity (recall)"}
_SETS = {
    "all": "All features",
    "bmode": "B-mode",
    "ceus": "CEUS",
    "emg": "EMG set",
    "gamma-variate": "Gamma-variate set",
}
_CHANCE = Trace("", [0, 1], [0, 1], "dashed", 7)
_MOST_BARS = 30


def training_sections(study: Study, tables: Mapping[str, Columns]) -> list[Section]:
    model = study.model
    sections = [
        Section(
            "The saved model",
            "Its classifier and feature set were fixed before validation, not picked by their score.",
            [model_table(model)],
        ),
        _pixel_results(study) if study.plan.recipe.of_pixels else _lesion_results(study),
        _hot_spots(study),
        _comparisons(tables.get("comparisons")),
        _agreement(tables.get("agreement")),
        _calibration(study),
        _selection(study, tables["selection"]),
        Section("The saved model's features", f"Most important first. {BOXES_SHOW}", box_plots(model)),
        Section("Methods", _methods(study)),
    ]
    return [section for section in sections if section]


def _lesion_results(study: Study) -> Section:
    named = {
        _SETS[name] + (f", {KINDS[kind].title}" if len(trial.scores) > 1 else ""): (trial, kind)
        for name, trial in study.distinct_trials.items()
        for kind in trial.scores
    }
    rows = [{"Features": name} | _lesion_row(study, trial, kind) for name, (trial, kind) in named.items()]
    curves = _roc("ROC curves", study, {name: trial.scores[kind] for name, (trial, kind) in named.items()})
    text = "On patients held out from every step of training, with 95% intervals."
    return Section("Validation", text, [Table("Classification", as_columns(rows)), curves])


def _lesion_row(study: Study, trial: Trial, kind: str) -> dict[str, str]:
    counts = [len(chosen) for chosen in trial.chosen]
    kept = f"{np.median(counts):.0f} ({min(counts)}\N{EN DASH}{max(counts)})"
    return {"Kept": kept} | _metric_cells(study, trial.metrics[kind], _with_interval)


def _pixel_results(study: Study) -> Section:
    def table(title: str, by_classifier: dict[str, dict[str, Estimate]], cell: Callable[[Estimate], str]) -> Table:
        rows = [
            {"Classifier": KINDS[kind].title} | _metric_cells(study, by_classifier[kind], cell)
            for kind in by_classifier
        ]
        return Table(title, as_columns(rows))

    def with_sd(estimate: Estimate) -> str:
        return f"{estimate.value:.3f} ± {estimate.sd:.3f} {_interval(*estimate.interval)}"

    trials = {_SETS[name]: trial for name, trial in study.trials.items()}
    items: list[Table | Chart] = [table(f"{name}, per pixel", trial.metrics, with_sd) for name, trial in trials.items()]
    items += [table(f"{name}, per patient", trial.patient_metrics, _with_interval) for name, trial in trials.items()]
    for name, trial in trials.items():
        scores = {KINDS[kind].title: own for kind, own in trial.scores.items()}
        items.append(_roc(f"{name}, ROC curves of all folds' pixels", study, scores))
    text = (
        "On patients held out from every step of training. Per pixel: mean ± SD over the folds. Per patient: of each "
        "one's mean score, over all folds. In brackets, 95% intervals."
    )
    return Section("Validation", text, items)


def _hot_spots(study: Study) -> Section | None:
    tables = []
    for name, sizes in study.hot_spots.items():
        rows = [{"Hot spot": size} | _lesion_row(study, trial, study.plan.classifier) for size, trial in sizes.items()]
        tables.append(Table(_SETS[name], as_columns(rows)))
    return Section("Hot-spot size", "The same folds, with each size's curve features.", tables) if tables else None


def _comparisons(columns: Columns | None) -> Section | None:
    rows = [
        {
            "Features": _SETS.get(row["features"], row["features"]),
            "Minus": _SETS.get(row["minus"], row["minus"]),
            "Classifier": KINDS[row["classifier"]].title,
            "Difference in AUROC": f"{row['difference']:+.3f} ({row['low']:+.3f} to {row['high']:+.3f})",
        }
        for row in _rows(columns)
        if row["metric"] == "auroc"
    ]
    text = "Paired by patient, with 95% intervals that are not corrected for making several comparisons."
    return Section("Differences", text, [Table("", as_columns(rows))]) if rows else None


def _agreement(columns: Columns | None) -> Section | None:
    rows = [
        {
            "Examiners": row["kind"],
            "One": f"{row['examiner']} reading {row['reading']}",
            "Other": f"{row['other_examiner']} reading {row['other_reading']}",
            "Lesions": row["lesions"],
            "Same call": f"{row['agreed']:.0%}",
            "Kappa": f"{row['kappa']:.3f} {_interval(row['low'], row['high'])}".replace("nan", "undefined"),
        }
        for row in _rows(columns)
    ]
    text = "Cohen's kappa of held-out calls, by models trained on the first readings of the examiner who read the most."
    return Section("Agreement", text, [Table("", as_columns(rows))]) if rows else None


def _calibration(study: Study) -> Section:
    predicted, observed = reliability(study.probability, study.samples)
    prevalence = study.samples.prevalence
    traces = [_CHANCE, Trace("", predicted, observed), Trace("", predicted, observed, "points")]
    text = (
        f"The held-out Brier score of the saved model's method is {study.brier:.3f}; always answering the share of "
        f"malignant patients, {prevalence:.0%}, scores {prevalence * (1 - prevalence):.3f}. Lower is better. The "
        "probabilities hold only where malignancy is about that common."
    )
    return Section(
        "Calibration", text, [Chart("By fifths of the probability", "Probability", "Share malignant", traces)]
    )


def _selection(study: Study, columns: Columns) -> Section:
    charts = []
    for name in study.distinct_trials:
        rows = [row for row in _rows(columns) if row["features"] == name and row["share_of_folds"]][:_MOST_BARS][::-1]
        bars = [
            Trace("", np.array([0, 1, 1, 0]) * row["share_of_folds"], place + np.array([-1, -1, 1, 1]) / 3, "area")
            for place, row in enumerate(rows)
        ]
        names = [row["feature"][:40] for row in rows]
        charts.append(Chart(_SETS[name], "Share of folds", "", bars, y_names=names, height=60 + 15 * len(rows)))
    text = "Features that measure the same thing take turns. selection.csv lists them all."
    return Section("How often each feature was chosen", text, charts)


def _methods(study: Study) -> str:
    plan, samples = study.plan, study.samples
    classifiers = list(study.trials[plan.feature_set].scores)
    sets = ", ".join(f"{name} ({len(columns)})" for name, columns in plan.feature_sets.items())
    selection = (
        "up to six features were chosen by minimum redundancy and maximum relevance"
        if plan.recipe.of_pixels
        else "features were ranked by recursive elimination with a linear SVM and their number was chosen by "
        "leave-one-patient-out AUROC"
    )
    text = (
        f"{len(samples.weight):,} rows of {samples.patients} patients, with the feature sets {sets}, were validated in "
        f"{study.folds.max() + 1} stratified folds (seed {plan.seed}), no patient being in two. Within each training "
        f"fold, features were standardised with long tails compressed, empty cells were filled with the median and "
        f"marked, {selection}, and the classifiers were trained with patients and classes weighing equally. "
        f"Probabilities are Platt-scaled on an inner cross-validation. Intervals come from {DRAWS:,} Bayesian "
        f"bootstrap draws of the patients, widened by the effect of repeating selection and training "
        f"({KINDS[classifiers[0]].title}) in {REFITTED_DRAWS} of them."
    )
    sampled = [
        f"{KINDS[kind].title} at most {most:,}"
        for kind in classifiers
        if (most := KINDS[kind].most_rows) and most < len(samples.weight)
    ]
    if sampled:
        text += f" Trained on a subsample of the rows, drawn evenly from the patients: {', '.join(sampled)}."
    if np.bincount(samples.patient).max() > THINNED_ROWS:
        text += f" The repeats and the inner cross-validation used a subsample of {THINNED_ROWS} rows a patient."
    return text + " Every row was scored while held out."


def _roc(title: str, study: Study, scores: Mapping[str, np.ndarray]) -> Chart:
    curves = {name: roc_curve(own, study.samples) for name, own in scores.items()}
    traces = [Trace(name, x, y, colour=index) for index, (name, (x, y)) in enumerate(curves.items())]
    return Chart(title, "1 \N{MINUS SIGN} specificity", "Sensitivity", [_CHANCE, *traces], height=380)


def _metric_cells(study: Study, metrics: dict[str, Estimate], cell: Callable[[Estimate], str]) -> dict[str, str]:
    return {_TITLES.get(name, name.capitalize()): cell(metrics[name]) for name in study.plan.recipe.metrics}


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} {_interval(*estimate.interval)}" if np.isfinite(estimate.value) else "undefined"


def _interval(low: float, high: float) -> str:
    return f"({low:.2f}\N{EN DASH}{high:.2f})" if np.isfinite(low) else ""


def _rows(columns: Columns | None) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)] if columns else []
