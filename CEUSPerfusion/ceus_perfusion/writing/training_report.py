"""The report of a training run."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..learning.classifiers import KINDS
from ..learning.intervals import Estimate, Estimates
from ..learning.metrics import AUROC
from ..learning.recipes import CLINICAL
from ..learning.samples import THINNED_ROWS
from ..learning.study import Study
from ..learning.trial import Trial
from . import validation_report as parts
from .box_plots import BOXES_SHOW, bar, box_plots, named_rows_chart
from .feature_words import feature_title
from .report import Chart, Section, Table

_SETS = {
    "all": "All features",
    "imaging": "Imaging alone",
    "bmode": "B-mode",
    "ceus": "CEUS",
    "emg": "EMG set",
    "gamma-variate": "Gamma-variate set",
    CLINICAL: "Clinical alone",
}
_MOST_BARS = 30
_FIXED_BEFOREHAND = "The classifier and the feature set were fixed before validation, not picked by their score."


def training_sections(study: Study, tables: Mapping[str, Columns]) -> list[Section]:
    model = study.model
    sections = [
        Section("The saved model", _FIXED_BEFOREHAND, [parts.model_table(model)]),
        _pixel_results(study) if study.plan.recipe.of_pixels else _lesion_results(study),
        _calls(study),
        _hot_spots(study),
        _comparisons(tables.get("comparisons")),
        _agreement(tables.get("agreement")),
        parts.calibration_section(model, study.probability, study.samples),
        parts.decision_section(model, study.probability, study.samples),
        _selection(study, tables["selection"]),
        Section("The saved model's features", f"Most important first. {BOXES_SHOW}", box_plots(model)),
        Section("Methods", _methods(study)),
    ]
    return [section for section in sections if section]


def training_answer(study: Study) -> list[str]:
    model = study.model
    auroc = study.trials[model.feature_set].metrics[model.classifier][AUROC]
    *others, last = model.classes
    told = f"{last} from {others[0]}" if len(others) == 1 else f"{', '.join(others)} and {last} apart"
    text = (
        f"On patients that it was not trained on, the model tells {told} with an AUROC of {parts.with_interval(auroc)}."
    )
    if CLINICAL in study.distinct_trials and model.feature_set != CLINICAL:
        clinical = study.trials[CLINICAL].metrics[model.classifier][AUROC]
        text += (
            f" The clinical covariates alone reach {parts.with_interval(clinical)}, a paired difference of "
            f"{_difference(*auroc.minus(clinical))}."
        )
    return [text]


def _validation_text(study: Study) -> str:
    text = "On patients held out from every step of training, with 95% intervals."
    if study.samples.classes > 2:
        text += " All metrics but accuracy are means of each class against the rest."
    return text


def _lesion_results(study: Study) -> Section:
    rows = []
    scores = {}
    for name, trial in study.distinct_trials.items():
        for kind in trial.scores:
            title = _SETS[name] if len(trial.scores) == 1 else f"{_SETS[name]}, {KINDS[kind].title}"
            rows.append({"Features": title} | _lesion_row(study, trial, kind))
            scores[title] = trial.scores[kind]
    curves = parts.roc_charts("ROC curves", study.model, scores, study.samples)
    return Section("Validation", _validation_text(study), [Table("Classification", as_columns(rows)), *curves])


def _lesion_row(study: Study, trial: Trial, kind: str) -> dict[str, str]:
    counts = [len(chosen) for chosen in trial.chosen]
    kept = f"{np.median(counts):.0f} ({min(counts)}\N{EN DASH}{max(counts)})"
    return {"Kept": kept} | parts.metric_cells(study.model, trial.metrics[kind])


def _pixel_results(study: Study) -> Section:
    def table(title: str, by_classifier: dict[str, Estimates], cell: Callable[[Estimate], str]) -> Table:
        rows = [
            {"Classifier": KINDS[kind].title} | parts.metric_cells(study.model, estimates, cell)
            for kind, estimates in by_classifier.items()
        ]
        return Table(title, as_columns(rows))

    def with_sd(estimate: Estimate) -> str:
        return f"{estimate.value:.3f} ± {estimate.sd:.3f} {parts.interval_text(*estimate.interval)}"

    trials = {_SETS[name]: trial for name, trial in study.trials.items()}
    items: list[Table | Chart] = [table(f"{name}, per pixel", trial.metrics, with_sd) for name, trial in trials.items()]
    for name, trial in trials.items():
        items.append(table(f"{name}, per patient", trial.patient_metrics, parts.with_interval))
    for name, trial in trials.items():
        scores = {KINDS[kind].title: own for kind, own in trial.scores.items()}
        items += parts.roc_charts(f"{name}, ROC curves of all folds' pixels", study.model, scores, study.samples)
    text = " Per pixel: mean ± SD over the folds. Per patient: of each one's mean score, over all folds."
    return Section("Validation", _validation_text(study) + text, items)


def _calls(study: Study) -> Section:
    model = study.model
    trial = study.trials[model.feature_set]
    title = "Pixels, by their call" if study.plan.recipe.of_pixels else "Lesions, by their call"
    confusion = parts.confusion_matrix(title, model, trial.scores[model.classifier].argmax(axis=1), study.samples)
    return Section(
        "The saved method's held-out calls",
        items=[confusion, *parts.class_tables(model, trial.metrics[model.classifier])],
    )


def _hot_spots(study: Study) -> Section | None:
    tables = []
    for name, sizes in study.hot_spots.items():
        rows = [{"Hot spot": size} | _lesion_row(study, trial, study.plan.classifier) for size, trial in sizes.items()]
        tables.append(Table(_SETS[name], as_columns(rows)))
    return Section("Hot-spot size", "The same folds, with each size's curve features.", tables) if tables else None


def _difference(difference: float, low: float, high: float) -> str:
    return f"{difference:+.3f} ({low:+.3f} to {high:+.3f})"


def _set_title(name: str) -> str:
    """Of a feature set, and perhaps of its hot spot after a comma."""
    feature_set, comma, rest = name.partition(",")
    return _SETS.get(feature_set, feature_set) + comma + rest


def _comparisons(columns: Columns | None) -> Section | None:
    rows = [
        {
            "Features": _set_title(row["features"]),
            "Minus": _set_title(row["minus"]),
            "Classifier": KINDS[row["classifier"]].title,
            "Difference in AUROC": _difference(row["difference"], row["low"], row["high"]),
        }
        for row in _rows(columns)
        if row["metric"] == "auroc" and not row.get("class")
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
            "Kappa": f"{row['kappa']:.3f} {parts.interval_text(row['low'], row['high'])}".replace("nan", "undefined"),
        }
        for row in _rows(columns)
    ]
    text = "Cohen's kappa of held-out calls, by models trained on the first readings of the examiner who read the most."
    return Section("Agreement", text, [Table("", as_columns(rows))]) if rows else None


def _selection(study: Study, columns: Columns) -> Section:
    charts = []
    for name in study.distinct_trials:
        chosen = [row for row in _rows(columns) if row["features"] == name and row["share_of_folds"]]
        from_bottom = chosen[:_MOST_BARS][::-1]
        bars = [bar("", row["share_of_folds"], place) for place, row in enumerate(from_bottom)]
        titles = [feature_title(row["feature"]) for row in from_bottom]
        charts.append(named_rows_chart(_SETS[name], "Share of folds", bars, titles))
    text = "Features that measure the same thing take turns. selection.csv lists them all."
    return Section("How often each feature was chosen", text, charts)


def _methods(study: Study) -> str:
    plan = study.plan
    samples = study.samples
    sets = ", ".join(f"{name} ({len(columns)})" for name, columns in plan.feature_sets.items())
    if plan.recipe.of_pixels:
        selection = "up to six features were chosen by minimum redundancy and maximum relevance"
        variance = "the variance between folds for pixels, and a jackknife of the patients for their mean scores"
    else:
        selection = (
            "features were ranked by recursive elimination with a linear SVM and their number was chosen by "
            "leave-one-patient-out AUROC"
        )
        variance = "a jackknife of the patients"
    sentences = [
        f"{len(samples.weight):,} rows of {samples.patients} patients, with the feature sets {sets}, were validated in "
        f"{study.folds.max() + 1} stratified folds (seed {plan.seed}), no patient being in two.",
        "Within each training fold, features were standardised with long tails compressed, empty cells were filled "
        f"with the median and marked, {selection}, and the classifiers were trained with patients and classes weighing "
        "equally.",
    ]
    if samples.classes > 2:
        sentences.append("That was done for each pair of classes, and a class scored as against its closest rival.")
    sentences += [
        "Probabilities are Platt-scaled on an inner cross-validation.",
        f"Intervals use {variance}, with Nadeau and Bengio's (2003) correction for overlapping training sets. An "
        "AUROC's is on the logit scale, and a share's is Wilson's.",
    ]
    sampled = [
        f"{KINDS[kind].title} at most {most:,}"
        for kind in study.trials[plan.feature_set].scores
        if (most := KINDS[kind].most_rows) and most < len(samples.weight)
    ]
    if sampled:
        sentences.append(f"Trained on a subsample of the rows, drawn evenly from the patients: {', '.join(sampled)}.")
    if np.bincount(samples.patient).max() > THINNED_ROWS:
        sentences.append(f"The inner cross-validation used a subsample of {THINNED_ROWS} rows a patient.")
    return " ".join([*sentences, "Every row was scored while held out."])


def _rows(columns: Columns | None) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)] if columns else []
