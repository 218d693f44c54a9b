"""Other outcomes than malignancy, clinical covariates, and validation on outside patients."""

import numpy as np
import pandas as pd
import pytest
from feature_tables import VOXEL_FEATURES, cohort
from results import refusal, run
from sklearn.metrics import confusion_matrix, roc_auc_score

import ceus_perfusion as ceus

LIVER = ["FNH", "HCC", "Métastasis/<b>"]


def livers(patients=45, seed=0, effect=4):
    """One feature tells all three apart, and HCC lies between the others."""
    table = pd.DataFrame(cohort(["a", "b", "c"], patients, seed=seed)).drop(columns="label")
    kind = np.arange(patients) % 3
    return table.assign(diagnosis=np.array(LIVER)[kind], a=table.a + effect * kind)


def with_covariates(patients=60, seed=0, imaging=3, clinical=1.0):
    table = pd.DataFrame(cohort(["tic_0", "tic_1"], patients, planted=["tic_0"], effect=imaging, seed=seed))
    random = np.random.default_rng([seed, 1])
    risk = clinical * (table.label == "malignant").to_numpy()
    cirrhosis = np.where(random.normal(size=patients) + 2 * risk > clinical, "yes", "no")
    return table.assign(age=(55 + 8 * (risk + random.normal(size=patients))).round(), cirrhosis=cirrhosis)


def aurocs(result):
    return result.metrics[result.metrics.metric == "auroc"]


def test_three_classes_go_from_table_to_outside_validation(tmp_path):
    livers().to_csv(tmp_path / "t.csv", index=False)
    trained = run("train", tmp_path / "t.csv", "--recipe", "lesion", "--outcome", "Diagnosis", out=tmp_path / "model")
    rows = trained.table("metrics").query("metric == 'auroc'")
    assert rows["class"].tolist()[1:] == LIVER and rows.value.min() > 0.9
    assert rows.value.iloc[0] == pytest.approx(rows.value[1:].mean()) == trained.summary["auroc"]["value"]

    new = livers(300, seed=1)
    new.assign(diagnosis=new.diagnosis.str.upper()).to_csv(tmp_path / "new.csv", index=False)
    scored = run("predict", tmp_path / "model/model.ceus", tmp_path / "new.csv", out=tmp_path / "scored")
    predictions = scored.table("predictions")
    probability = predictions[[f"probability_{name}" for name in LIVER]].to_numpy()
    assert np.allclose(probability.sum(axis=1), 1) and (predictions.predicted == new.diagnosis).mean() > 0.85
    assert scored.table("metrics").value[0] == pytest.approx(
        roc_auc_score(new.diagnosis, probability, multi_class="ovr")
    )
    counts = scored.table("confusion").set_index("label")
    assert counts.to_numpy().tolist() == confusion_matrix(new.diagnosis, predictions.predicted).tolist()
    page = (tmp_path / "scored/report.html").read_text("utf-8")
    assert all(title in page for title in ("ROC curve", "Calibration", "Decision curve")) and "<b>" not in page


def test_three_classes_of_noise_stay_at_chance_and_get_their_prevalence():
    trainings = [ceus.train_model(livers(seed=seed, effect=0), "lesion", outcome="diagnosis") for seed in range(5)]
    assert np.mean([each.model.auroc[0] for each in trainings]) == pytest.approx(0.5, abs=0.08)
    predictions = ceus.predict(trainings[0].model, livers(seed=9, effect=0)).predictions
    assert predictions.probability_HCC.mean() == pytest.approx(1 / 3, abs=0.05)


def test_a_voxel_model_of_three_classes_reopens_and_validates_by_patient(tmp_path):
    def pixels(seed):
        table = pd.DataFrame(cohort(VOXEL_FEATURES[:2], 9, 16, seed=seed))
        kind = table.patient.astype(int) % 3
        return table.assign(label=kind, emg_wash_in=table.emg_wash_in + 3 * kind)

    ceus.train_model(pixels(0), "voxel", classifier="qda").save(tmp_path)
    prediction = ceus.predict(tmp_path / "model.ceus", pixels(1))
    assert prediction.cases.predicted.tolist() == list("012") * 3
    assert prediction.metrics.query("metric == 'patient_auroc'").value.tolist() == [1] * 4
    assert prediction.confusion.filter(like="predicted").to_numpy().tolist() == (3 * np.eye(3)).tolist()


@pytest.mark.parametrize(("words", "positive"), [(("none", "late"), "None"), ((0, 1), 0), (("B", "M"), "benign")])
def test_the_probability_is_of_the_positive_class(words, positive):
    table = pd.DataFrame(cohort(["a"], 20, planted=["a"], effect=-6))
    table["response"] = np.where(table.label == "benign", *words)
    model = ceus.train_model(table, "lesion", outcome="response", positive=positive).model
    probability = ceus.predict(model, pd.DataFrame({"case": ["1", "2"], "a": [0, -6]})).predictions.probability
    assert probability[0] > 0.7 > 0.3 > probability[1] and model.features == ["a"]


@pytest.mark.parametrize(
    ("response", "settings", "cause"),
    [
        (["yes", "no"] * 15, {}, "--positive"),
        ([0, 1] * 15, {}, "--positive"),
        (["yes", "no"] * 15, {"positive": "maybe"}, "--positive"),
        (list("abc") * 10, {"positive": "a"}, "for two classes"),
        (range(30), {}, "limit is 20 classes"),
        (list("abc") * 10, {"covariates": ["response"]}, "cannot be a covariate"),
        (list("abc") * 10, {"covariates": "weight"}, "no column 'weight'"),
        (list("abc") * 10, {"dynamic_range": 60}, "not of training"),
    ],
)
def test_an_unclear_question_is_refused(response, settings, cause):
    table = pd.DataFrame(cohort(["a"], 30)).assign(response=response)
    with pytest.raises(ceus.InputError, match=cause):
        ceus.train_model(table, "lesion", outcome="response", **settings)


def test_imaging_is_compared_with_the_clinical_covariates_alone():
    training = ceus.train_model(with_covariates(clinical=0.3), "lesion")
    values = aurocs(training).set_index("features").value
    gain = training.comparisons.set_index(["features", "minus", "metric"]).loc["all", "clinical", "auroc"]
    assert gain.difference == pytest.approx(values["all"] - values["clinical"]) and 0 < gain.low < gain.high
    assert training.selection.query("features == 'clinical'").feature.sort_values().tolist() == ["age", "cirrhosis=yes"]
    assert "age, cirrhosis" in training.warnings[0]


def test_covariates_may_be_chosen():
    chosen = ceus.train_model(with_covariates(), "lesion", covariates=["Cirrhosis"], features="clinical")
    assert chosen.model.covariates == {"cirrhosis": ["no", "yes"]} and chosen.warnings[0].endswith(": age.")
    assert "clinical" not in set(ceus.train_model(with_covariates(), "lesion", covariates="none").metrics.features)


def test_a_case_is_scored_with_its_covariates(tmp_path, capsys):
    ceus.train_model(with_covariates(imaging=0), "lesion", covariates="cirrhosis").save(tmp_path / "model")
    (tmp_path / "case").mkdir()
    (tmp_path / "case/features.csv").write_text("tic_0,tic_1\n0.1,0.2\n")
    command = "predict", tmp_path / "model/model.ceus", tmp_path / "case"
    assert "--covariate cirrhosis=VALUE" in refusal(capsys, *command, out=tmp_path / "out")
    no, yes, other = (
        run(*command, "--covariate", f"cirrhosis={word}", out=tmp_path / word) for word in ("no", "YES", "mild")
    )
    assert no.table("predictions").probability[0] < 0.4 < 0.6 < yes.table("predictions").probability[0]
    assert "cirrhosis is none of no, yes" in other.warnings


def test_labelled_rows_validate_a_model_and_its_own_rows_do_not():
    model = ceus.train_model(with_covariates(imaging=1), "lesion").model
    new = with_covariates(200, seed=1, imaging=0)
    new.loc[:1, "label"] = "", "borderline"
    prediction = ceus.predict(model, new)
    (auroc,) = aurocs(prediction).itertuples()
    assert auroc.value == pytest.approx(roc_auc_score(new.label[2:], prediction.predictions.probability[2:]))
    assert 0.03 < auroc.value - auroc.low < 0.1 and "borderline" in " ".join(prediction.warnings)
    assert "very rows" not in " ".join(prediction.warnings)
    assert "very rows" in " ".join(ceus.predict(model, with_covariates(imaging=1)).warnings)
    assert ceus.predict(model, new[2:3]).metrics is None
