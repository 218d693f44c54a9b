"""Metrics, their intervals and the diagnostic curves, against independent values."""

from dataclasses import replace

import numpy as np
import pytest
from feature_tables import drawn, folds_of, of_both_classes
from scipy import stats
from scipy.special import logit
from sklearn import metrics as oracle

from ceus_perfusion.learning import diagnostics
from ceus_perfusion.learning.intervals import estimates
from ceus_perfusion.learning.metrics import AUROC, measure
from ceus_perfusion.learning.samples import Samples
from ceus_perfusion.learning.selection import by_elimination
from ceus_perfusion.learning.trial import run_trial
from ceus_perfusion.learning.validation import Validator


def estimated(samples, column=0, **options):
    scores = of_both_classes(samples.values[:, column] - 0.5)
    return estimates(scores, scores.argmax(axis=1), samples, **options)


def placements(scores, positive):
    """DeLong's components of the AUROC: of each positive, and of each negative."""
    in_order = scores[positive][:, None] > scores[~positive]
    return in_order.mean(axis=1), in_order.mean(axis=0)


def test_metrics_are_scikit_learns_with_ties_and_weights():
    samples = replace(drawn(planted=1), weight=np.random.default_rng(1).random(60))
    scores = samples.values[:, 0].round()
    truth, called, weighted = samples.positive, scores > 0, {"sample_weight": samples.weight}
    expected = {
        "auroc": oracle.roc_auc_score(truth, scores, **weighted),
        "accuracy": oracle.accuracy_score(truth, called, **weighted),
        "precision": oracle.precision_score(truth, called, **weighted),
        "sensitivity": oracle.recall_score(truth, called, **weighted),
        "f1": oracle.f1_score(truth, called, **weighted),
        "specificity": oracle.recall_score(~truth, ~called, **weighted),
        "npv": oracle.precision_score(~truth, ~called, **weighted),
    }
    expected["gmean"] = (expected["sensitivity"] * expected["specificity"]) ** 0.5
    measured = measure(of_both_classes(scores), called, samples)
    assert {name: values[0] for (name, _), values in measured.items()} == pytest.approx(expected)
    false_positive, true_positive = diagnostics.roc_curve(scores, truth, samples.weight)
    assert np.trapezoid(true_positive, false_positive) == pytest.approx(expected["auroc"])


@pytest.mark.parametrize("classes", [2, 3])
def test_leaving_a_patient_out_is_measuring_again_without_them(classes):
    random = np.random.default_rng(0)
    samples = Samples.of(np.empty((50, 0)), random.integers(classes, size=50), random.integers(14, size=50), classes)
    scores = random.normal(size=(50, classes)).round(1)
    called = scores.argmax(axis=1)
    measured = measure(scores, called, samples)
    for patient in range(samples.patients):
        others = samples.patient != patient
        again = measure(scores[others], called[others], samples.rows(others))
        assert [measured[key][1 + patient] for key in measured] == pytest.approx([again[key][0] for key in measured])


def test_an_outside_aurocs_interval_is_delongs_on_the_logit_scale():
    samples = drawn(300, planted=1)
    parts = placements(samples.values[:, 0], samples.positive)
    area = parts[0].mean()
    half = 1.96 * sum(part.var(ddof=1) / len(part) for part in parts) ** 0.5 / (area * (1 - area))
    assert logit(estimated(samples)[AUROC].interval) - logit(area) == pytest.approx([-half, half], rel=0.01)


def test_a_paired_difference_is_delongs():
    samples = drawn(300, planted=1)
    samples.values[:, 1] += samples.values[:, 0]
    one, other = (placements(samples.values[:, column], samples.positive) for column in (0, 1))
    half = 1.96 * sum((a - b).var(ddof=1) / len(a) for a, b in zip(one, other, strict=True)) ** 0.5
    difference, low, high = estimated(samples, 0)[AUROC].minus(estimated(samples, 1)[AUROC])
    assert difference == pytest.approx(one[0].mean() - other[0].mean())
    assert [low - difference, high - difference] == pytest.approx([-half, half], rel=0.01)


@pytest.mark.parametrize("effect", [1.5, 100])
def test_an_outside_sensitivitys_interval_is_wilsons(effect):
    samples = drawn(300, planted=1, effect=effect)
    found = int((samples.values[samples.positive, 0] > 0.5).sum())
    expected = stats.binomtest(found, 100).proportion_ci(method="wilson")
    assert estimated(samples)["sensitivity", None].interval == pytest.approx(tuple(expected), abs=0.001)


def test_more_rows_of_the_same_patients_narrow_no_interval():
    samples = drawn(planted=1)
    repeated = np.repeat(np.arange(60), 9)
    tiled = Samples.of(samples.values[repeated], samples.label[repeated], repeated)
    assert estimated(tiled)[AUROC].interval == pytest.approx(estimated(samples)[AUROC].interval)


def test_cross_validation_widens_the_variance_as_nadeau_and_bengio_say():
    samples = drawn(120, planted=1)
    folds = folds_of(samples)
    outside = estimated(samples)[AUROC]
    assert estimated(samples, folds=folds)[AUROC].variance == pytest.approx(outside.variance * 10 * (1 / 10 + 1 / 9))

    areas = [oracle.roc_auc_score(samples.label[folds == k], samples.values[folds == k, 0]) for k in range(10)]
    mean = np.mean(areas)
    half = stats.t.ppf(0.975, 9) * (np.var(areas, ddof=1) * (1 / 10 + 1 / 9)) ** 0.5 / (mean * (1 - mean))
    by_fold = estimated(samples, folds=folds, by_fold=True)[AUROC]
    assert logit(by_fold.interval) == pytest.approx(logit(mean) + np.array([-half, half]))


def test_a_flawless_cross_validation_is_as_sure_as_fewer_outside_patients():
    samples = drawn(57, planted=1, effect=100)
    low, high = estimated(samples, folds=folds_of(samples))[AUROC].interval
    assert (low, high) == pytest.approx(tuple(stats.binomtest(27, 27).proportion_ci(method="wilson")))  # 57 x 9 / 19


def test_a_trial_of_pixels_gives_the_folds_mean_and_widens_both_levels():
    samples = drawn(30, 3, rows=5, planted=1, effect=0.5)
    folds = folds_of(samples)
    trial = run_trial(Validator(by_elimination, 0), samples, folds, ["linear-svm"], of_pixels=True)
    scores = trial.scores["linear-svm"][:, 1]
    areas = [oracle.roc_auc_score(samples.label[folds == fold], scores[folds == fold]) for fold in range(10)]
    of_pixels, of_patients = trial.metrics["linear-svm"][AUROC], trial.patient_metrics["linear-svm"][AUROC]
    assert of_pixels.value == pytest.approx(np.mean(areas)) != of_pixels.pooled
    assert of_patients.value == pytest.approx(oracle.roc_auc_score(samples.label[::5], scores.reshape(30, 5).mean(1)))
    assert of_pixels.widening == of_patients.widening == pytest.approx(19 / 9)


def test_noise_scores_a_half_and_its_intervals_say_so():
    cohorts = [drawn(40, 10, seed=seed) for seed in range(80)]
    trials = [run_trial(Validator(by_elimination, 0), each, folds_of(each), ["linear-svm"], False) for each in cohorts]
    aurocs = [trial.metrics["linear-svm"][AUROC] for trial in trials]
    assert np.mean([each.value for each in aurocs]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([each.interval[0] <= 0.5 <= each.interval[1] for each in aurocs]) >= 0.9
    assert np.mean([np.diff(each.interval) for each in aurocs]) < 0.55


def test_the_decision_curve_calibration_and_confusion_of_a_worked_example():
    probability = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0])
    samples = Samples.of(np.empty((10, 0)), np.array([0, 0, 1, 0, 0, 1, 1, 0, 1, 1]), np.arange(10))
    arguments = probability, samples.positive, samples.weight
    benefit = dict(zip(diagnostics.DECISION_THRESHOLDS.tolist(), diagnostics.net_benefit(*arguments), strict=True))
    assert [benefit[0.25], benefit[0.75]] == pytest.approx([0.5 - 0.3 / 3, 0.2 - 0.1 * 3])
    assert np.allclose(diagnostics.reliability(*arguments), [[0.15, 0.35, 0.55, 0.75, 0.95], [0, 0.5, 0.5, 0.5, 1]])
    assert diagnostics.confusion((probability > 0.45).astype(int), samples).tolist() == [[3, 2], [1, 4]]
    brier = diagnostics.brier_score(np.column_stack([1 - probability, probability]), samples)
    assert brier == pytest.approx(oracle.brier_score_loss(samples.label, probability))
