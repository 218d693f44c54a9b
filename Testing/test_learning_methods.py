"""The array code, against scikit-learn and against known truth."""

from dataclasses import replace

import numpy as np
import pytest
from feature_tables import drawn, folds_of, of_both_classes
from sklearn import metrics as oracle
from sklearn.feature_selection import RFE
from sklearn.svm import LinearSVC

from ceus_perfusion.learning.agreement import Readings, kappa
from ceus_perfusion.learning.calibration import Calibration
from ceus_perfusion.learning.classifiers import KINDS, Linear, fit_classifier
from ceus_perfusion.learning.metrics import auroc
from ceus_perfusion.learning.pairs import Pair, class_scores
from ceus_perfusion.learning.samples import Samples
from ceus_perfusion.learning.scaling import Scaling
from ceus_perfusion.learning.selection import by_elimination, by_mrmr, elimination_path
from ceus_perfusion.learning.svm import C, LinearSvm
from ceus_perfusion.learning.validation import Validator


@pytest.mark.parametrize("features", [8, 200])
@pytest.mark.parametrize("size", [1, 30])
def test_the_svm_is_scikit_learns(features, size):
    samples = drawn(features=features, planted=2)
    ours = LinearSvm(size * samples.values, samples.positive, samples.balanced_weight)
    theirs = LinearSVC(C=C, class_weight="balanced", dual=False, tol=1e-12, max_iter=10_000)
    theirs.fit(size * samples.values, samples.positive)
    assert np.allclose([*ours.coefficients, ours.intercept], [*theirs.coef_[0], *theirs.intercept_], atol=1e-5)


def test_the_ranking_is_scikit_learns():
    samples = drawn(features=25, planted=3)
    svm = LinearSVC(C=C, class_weight="balanced", dual=False, tol=1e-10)
    theirs = RFE(svm, n_features_to_select=1).fit(Scaling.learn(samples)(samples.values), samples.positive)
    assert elimination_path(samples)[0].tolist() == np.argsort(theirs.ranking_).tolist()


@pytest.mark.parametrize("rows", [1, 3])
def test_left_out_scores_are_those_of_training_without_the_patient(rows):
    samples = drawn(rows=rows, planted=2, effect=1)
    values, malignant, weight = samples.values, samples.positive, samples.balanced_weight
    groups = np.arange(len(weight)).reshape(-1, rows)
    expected = []
    for own in groups:
        svm = LinearSvm(*(np.delete(each, own, axis=0) for each in (values, malignant, weight)))
        expected.extend(values[own] @ svm.coefficients + svm.intercept)
    errors = np.abs(LinearSvm(values, malignant, weight).left_out_scores([groups]) - expected)
    assert np.median(errors) < 1e-3 and errors.max() < 0.05


@pytest.mark.parametrize("classes", [2, 4])
def test_kappa_is_scikit_learns(classes):
    random = np.random.default_rng(0)
    calls = random.integers(classes, size=(60, 2))
    calls[:30, 1] = calls[:30, 0]
    weight = random.random(60)
    assert kappa(calls, weight) == pytest.approx(oracle.cohen_kappa_score(*calls.T, sample_weight=weight))


@pytest.mark.parametrize("features", [86, 600])
def test_elimination_finds_planted_features(features):
    chosen = by_elimination(drawn(119, features, planted=3))
    assert {0, 1, 2} <= set(chosen) and len(chosen) < 20


def test_mrmr_prefers_new_information_to_a_copy():
    samples = drawn(30, rows=100, planted=3)
    samples.values[:, 3] = samples.values[:, 0]
    chosen = set(by_mrmr(samples))
    assert len(chosen) == 6 and {1, 2} <= chosen and len(chosen & {0, 3}) == 1


@pytest.mark.parametrize("select", [by_elimination, by_mrmr])
def test_an_empty_cell_is_information(select):
    samples = drawn()
    samples.values[samples.positive, 5] = np.nan
    scores = Validator(select, 0).cross_validate(samples, folds_of(samples), ["logistic"]).scores["logistic"]
    assert auroc(scores[:, 1], samples.positive, samples.weight) > 0.98


def test_every_fold_has_both_classes_and_no_patient_is_in_two():
    samples = drawn(12, rows=4)
    samples.label[4] = 1  # a patient with a lesion of each kind
    folds = folds_of(samples)
    assert folds.max() + 1 == 5
    assert all(len(set(folds[samples.patient == patient])) == 1 for patient in range(12))
    assert all(len(set(samples.positive[folds == fold])) == 2 for fold in range(5))


@pytest.mark.parametrize("select", [by_elimination, by_mrmr])
def test_a_held_out_row_is_scored_alike_whatever_else_is_held_out_with_it(select):
    samples = drawn(18, rows=3, planted=2)
    folds, validator = folds_of(samples), Validator(select, 0)
    watched, *others = np.flatnonzero(folds == 0)
    values, label = samples.values.copy(), samples.label.copy()
    values[others] *= 1000
    values[others, 0] = np.nan
    label[folds == 0] ^= 1

    def outcome(samples):
        scores = validator.cross_validate(samples, folds, ["linear-svm"]).scores["linear-svm"]
        return scores[watched, 1], validator.probabilities(samples, folds, "linear-svm", scores)[watched, 1]

    assert outcome(replace(samples, values=values, label=label)) == pytest.approx(outcome(samples), abs=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_a_patient_with_many_pixels_does_not_outweigh_the_rest(kind):
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(21), [5000] + [100] * 20)
    malignant = patient > 10
    looks_malignant = malignant | (patient == 0)
    samples = Samples.of(random.normal(size=(len(patient), 2)) + 4 * looks_malignant[:, None], malignant, patient)
    scaling = Scaling.learn(samples)
    scores = fit_classifier(kind, samples, scaling, 0)(scaling(random.normal(size=(200, 2)) + 4))
    assert np.mean(scores > 0) > 0.6


def test_pixels_that_differ_only_by_patient_score_a_half():
    aurocs = []
    for seed in range(8):
        patients = drawn(45, 6, seed=seed)
        samples = patients.rows(np.repeat(np.arange(45), 10))
        scores = Validator(by_mrmr, 0).cross_validate(samples, folds_of(samples), ["knn"]).scores["knn"]
        aurocs.append(auroc(scores[:, 1], samples.positive, samples.weight))
    assert np.mean(aurocs) == pytest.approx(0.5, abs=0.1)


def test_calibration_recovers_the_true_probability_and_never_reverses_a_score():
    samples = drawn(6000, 1, planted=1, effect=2)
    scores = of_both_classes(samples.values[:, 0])
    calibration = Calibration.learn(scores, samples)
    assert (calibration.slope, calibration.offsets[1]) == pytest.approx((2, -2 - np.log(2)), rel=0.08)
    assert Calibration.learn(-scores, samples)(of_both_classes(np.array([-2, 2])))[:, 1] == pytest.approx(
        1 / 3, abs=0.02
    )


def test_the_threshold_is_the_probability_of_a_score_of_zero():
    calibration = Calibration(2.0, np.array([0, -1.0]))
    assert calibration.threshold == pytest.approx(calibration(np.zeros((1, 2)))[0, 1]) and calibration.threshold < 0.5


def test_thinning_keeps_each_patients_weight():
    thinned = drawn(4, rows=250).thinned(np.random.default_rng(0))
    assert len(thinned.label) == 400 and np.bincount(thinned.patient, thinned.weight) == pytest.approx(1)


def test_a_class_scores_as_against_its_closest_rival():
    margins = {(0, 1): -1.0, (0, 2): -3.0, (1, 2): 0.5}
    scaling = Scaling.learn(drawn(features=1))
    pairs = [Pair(*both, np.array([0]), scaling, Linear(np.zeros(1), margin)) for both, margin in margins.items()]
    assert class_scores(pairs, np.zeros((1, 1))).tolist() == [[1, -1, -3]]


def test_readings_of_a_patient_with_two_lesions_are_paired_by_case_or_not_at_all():
    samples = Samples.of(np.zeros((6, 1)), np.ones(6, bool), np.array([0, 0, 1, 1, 1, 1]))
    examiner = np.array(list("ABAABB"))
    by_case = Readings.find({"examiner": examiner, "case": np.array(list("pqrssr"))}, samples)
    assert by_case.pairs[("A", "1"), ("B", "1")].tolist() == [[0, 1], [2, 5], [3, 4]]
    unknown = Readings.find({"examiner": examiner, "case": np.array(list("pqrstu"))}, samples)
    assert unknown.pairs[("A", "1"), ("B", "1")].tolist() == [[0, 1]] and unknown.unpaired == 2
