"""A study's results as columns."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..core.columns import Columns, as_columns
from ..learning.intervals import Estimate
from ..learning.study import Study
from ..learning.trial import Trial
from ..reading.tables.features import FeatureTable

type Rows = Iterator[dict[str, Any]]


def training_tables(table: FeatureTable, study: Study) -> dict[str, Columns]:
    """By the name of the file. Those that do not apply are left out."""
    tables: dict[str, Columns] = {
        name: as_columns(list(rows(study)))
        for name, rows in [
            ("metrics", _metrics),
            ("comparisons", _comparisons),
            ("selection", _selection),
            ("hot_spots", _hot_spots),
            ("agreement", _agreement),
        ]
    }
    tables["predictions"] = _predictions(table, study)
    return {name: study.model.marked(columns) for name, columns in tables.items() if columns}


def _predictions(table: FeatureTable, study: Study) -> Columns:
    variants = [(kind, name) for name, trial in study.trials.items() for kind in trial.scores]
    rows, saved = len(study.folds), (study.plan.classifier, study.plan.feature_set)
    labels = ["malignant" if each else "benign" for each in table.malignant.tolist()]
    repeated = {name: ids.tolist() for name, ids in table.ids.items() if any(ids)}
    repeated |= {"label": labels, "fold": (study.folds + 1).tolist()}
    probability = study.probability.round(6).tolist()
    return {name: column * len(variants) for name, column in repeated.items()} | {
        "classifier": [kind for kind, _ in variants for _ in range(rows)],
        "features": [name for _, name in variants for _ in range(rows)],
        "score": np.concatenate([study.trials[name].scores[kind] for kind, name in variants]).round(9).tolist(),
        "probability": [each for variant in variants for each in (probability if variant == saved else [None] * rows)],
    }


def _measured(study: Study, trial: Trial) -> Iterator[tuple[str, str, Estimate]]:
    for prefix, by_classifier in ("", trial.metrics), ("patient_", trial.patient_metrics):
        for kind, metrics in by_classifier.items():
            for name in study.plan.recipe.metrics:
                yield kind, prefix + name, metrics[name]


def _cells(estimate: Estimate) -> dict[str, float]:
    low, high = estimate.interval
    return {"value": estimate.value, "low": low, "high": high, "sd": estimate.sd, "pooled": estimate.pooled}


def _metrics(study: Study) -> Rows:
    for name, trial in study.trials.items():
        for kind, metric, estimate in _measured(study, trial):
            yield {"classifier": kind, "features": name, "metric": metric} | _cells(estimate)


def _hot_spots(study: Study) -> Rows:
    for name, sizes in study.hot_spots.items():
        for size, trial in sizes.items():
            for kind, metric, estimate in _measured(study, trial):
                yield {"classifier": kind, "features": name, "hot_spot": size, "metric": metric} | _cells(estimate)


def _comparisons(study: Study) -> Rows:
    pairs = list(combinations(study.distinct_trials.items(), 2))
    for name, sizes in study.hot_spots.items():
        named = [(f"{name}, hot spot {size}", trial) for size, trial in sizes.items()]
        pairs += [(each, named[-1]) for each in named[:-1]]
    for (name, trial), (other_name, other) in pairs:
        for (kind, metric, one), (_, _, two) in zip(_measured(study, trial), _measured(study, other), strict=True):
            cells = dict(zip(("difference", "low", "high"), one.minus(two), strict=True))
            yield {"classifier": kind, "features": name, "minus": other_name, "metric": metric} | cells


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
