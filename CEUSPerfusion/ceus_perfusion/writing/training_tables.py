"""A study's results as columns."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..learning.diagnostics import confusion
from ..learning.intervals import Estimate, Estimates
from ..learning.model import Model
from ..learning.recipes import RECIPES
from ..learning.samples import Samples
from ..learning.study import Study
from ..learning.trial import Trial
from ..reading.tables.features import FeatureTable

type Rows = Iterator[dict[str, Any]]
type Named = Iterator[tuple[dict[str, str], Estimate]]  # each with the cells that say what it is


def training_tables(table: FeatureTable, study: Study) -> dict[str, Columns]:
    """By the name of the file. Those that do not apply are left out."""
    called = study.trials[study.plan.feature_set].scores[study.plan.classifier].argmax(axis=1)
    tables: dict[str, Columns] = {
        "metrics": as_columns(list(_metrics(study))),
        "comparisons": as_columns(list(_comparisons(study))),
        "selection": as_columns(list(_selection(study))),
        "hot_spots": as_columns(list(_hot_spots(study))),
        "agreement": as_columns(list(_agreement(study))),
        "confusion": confusion_table(study.model, called, study.samples),
        "predictions": _predictions(table, study),
    }
    return {name: study.model.marked(columns) for name, columns in tables.items() if columns}


def named_estimates(model: Model, estimates: Estimates, prefix: str = "") -> Named:
    """The recipe's metrics of the whole and then, with over two classes, of each class."""
    for label in [None, *range(len(model.classes))]:
        for metric in RECIPES[model.recipe].metrics:
            if (metric, label) in estimates:
                cells = {"metric": prefix + metric}
                if len(model.classes) > 2:
                    cells["class"] = "" if label is None else model.classes[label]
                yield cells, estimates[metric, label]


def estimate_cells(estimate: Estimate) -> dict[str, float]:
    low, high = estimate.interval
    return {"value": estimate.value, "low": low, "high": high, "sd": estimate.sd, "pooled": estimate.pooled}


def confusion_table(model: Model, called: np.ndarray, samples: Samples) -> Columns:
    counts = confusion(called, samples)
    by_call = {f"predicted_{name}": column.tolist() for name, column in zip(model.classes, counts.T, strict=True)}
    return {"label": model.classes} | by_call


def _predictions(table: FeatureTable, study: Study) -> Columns:
    """Every row once for each classifier and set."""
    model = study.model
    variants = [(kind, name) for name, trial in study.trials.items() for kind in trial.scores]
    of_rows = {name: cells.tolist() for name, cells in table.ids.items() if any(cells)} | table.pixel_places
    of_rows["label"] = [model.classes[label] for label in study.samples.label.tolist()]
    of_rows["fold"] = (study.folds + 1).tolist()
    columns: dict[str, Any] = {name: cells * len(variants) for name, cells in of_rows.items()}
    columns["classifier"] = [kind for kind, _ in variants for _ in study.folds]
    columns["features"] = [name for _, name in variants for _ in study.folds]

    scores = np.concatenate([study.trials[name].scores[kind] for kind, name in variants])
    probability = np.full((len(variants), *study.probability.shape), np.nan)
    probability[variants.index((model.classifier, model.feature_set))] = study.probability
    numbers = model.by_class("score", scores.round(9))
    numbers |= model.by_class("probability", np.concatenate(probability).round(6))
    return columns | {name: column.tolist() for name, column in numbers.items()}


def _named(study: Study, trial: Trial) -> Iterator[tuple[str, dict[str, str], Estimate]]:
    for prefix, by_classifier in ("", trial.metrics), ("patient_", trial.patient_metrics):
        for kind, estimates in by_classifier.items():
            for cells, estimate in named_estimates(study.model, estimates, prefix):
                yield kind, cells, estimate


def _metrics(study: Study) -> Rows:
    for name, trial in study.trials.items():
        for kind, cells, estimate in _named(study, trial):
            yield {"classifier": kind, "features": name} | cells | estimate_cells(estimate)


def _hot_spots(study: Study) -> Rows:
    for name, sizes in study.hot_spots.items():
        for size, trial in sizes.items():
            for kind, cells, estimate in _named(study, trial):
                yield {"classifier": kind, "features": name, "hot_spot": size} | cells | estimate_cells(estimate)


def _comparisons(study: Study) -> Rows:
    pairs = list(combinations(study.distinct_trials.items(), 2))
    for name, sizes in study.hot_spots.items():
        *others, last = [(f"{name}, hot spot {size}", trial) for size, trial in sizes.items()]
        pairs += [(each, last) for each in others]
    for (name, trial), (other_name, other_trial) in pairs:
        for (kind, cells, one), (_, _, other) in zip(_named(study, trial), _named(study, other_trial), strict=True):
            difference, low, high = one.minus(other)
            compared = {"classifier": kind, "features": name, "minus": other_name}
            yield compared | cells | {"difference": difference, "low": low, "high": high}


def _selection(study: Study) -> Rows:
    for name, trial in study.trials.items():
        columns = study.plan.feature_sets[name]
        share = np.bincount(np.concatenate(trial.chosen), minlength=len(columns)) / len(trial.chosen)
        for index in np.argsort(-share, kind="stable"):
            saved = name == study.plan.feature_set and columns[index] in study.model.features
            yield {"features": name, "feature": columns[index], "share_of_folds": share[index], "in_model": int(saved)}


def _agreement(study: Study) -> Rows:
    for each in study.agreements:
        yield {
            "kind": "within" if each.first[0] == each.second[0] else "between",
            "examiner": each.first[0],
            "reading": each.first[1],
            "other_examiner": each.second[0],
            "other_reading": each.second[1],
            "lesions": each.lesions,
            "agreed": each.agreed,
            "kappa": each.kappa,
            "low": each.low,
            "high": each.high,
        }
