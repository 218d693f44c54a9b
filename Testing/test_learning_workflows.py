"""train and predict, from file to file."""

import json
import pickle

import nrrd
import numpy as np
import pandas as pd
import pytest
from feature_tables import VOXEL_FEATURES, cohort, lesion_features, saved
from sklearn.metrics import roc_auc_score

from ceus_perfusion.api import learning
from ceus_perfusion.errors import Cancelled, InputError
from ceus_perfusion.learning import model_file
from ceus_perfusion.learning.model_file import open_model
from ceus_perfusion.settings import CLASSIFIER_NAMES
from ceus_perfusion.writing.folder import read_summary, result_folder

NAMES = lesion_features(4, 2, 1, 2)
PLANTED = ["bmode_0", "tic_0"]
MADE = {"scale": "db", "dynamic_range": 60.0, "window": 60.0, "time_zero": 4.0, "hot_spot": 2.0, "as_published": False}


def lesions(**options):
    return cohort(NAMES, planted=PLANTED, effect=3, **options)


def small(**columns):
    return cohort(["a", "b"], 6, planted=["a"], effect=5) | columns


def train(table, recipe, out, **settings):
    training = learning.train_model(table, recipe, **settings)
    training.save(out)
    return training


def predict(model, source, out):
    prediction = learning.predict(model, source)
    prediction.save(out)
    return prediction


def page(folder):
    return (folder / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def lesion(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesion")
    columns = lesions()
    for size, curves in ("2mm", columns), ("whole", cohort(NAMES, seed=1)):
        columns |= {f"spot_{size}_{name}": curves[name] for name in ("tic_0", "tic_1")}
    table = saved(folder / "Jane Doe.csv", columns, **MADE | {"motion": "rigid", "simulated": 0})
    return train(table, "lesion", folder / "out")


@pytest.fixture(scope="module")
def voxel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voxel")
    columns = cohort(VOXEL_FEATURES, 8, 120, ["emg_auc"], 4)
    columns["emg_ttp"][::5] = np.nan
    return train(saved(folder / "voxels.csv", columns, enhancing=1, simulated=1, scale="db"), "voxel", folder / "out")


def test_the_lesion_recipe_reports_what_its_predictions_show(lesion):
    out = lesion.model_path.parent
    predictions, metrics = (
        pd.read_csv(out / "predictions.csv", dtype={"patient": str}),
        pd.read_csv(out / "metrics.csv"),
    )
    assert len(metrics) == 3 * 7 and (metrics.low <= metrics.value).all() and (metrics.value <= metrics.high).all()
    assert predictions.patient[0] == "000" and predictions.fold.nunique() == 10
    for name, rows in predictions.groupby("features"):
        (reported,) = metrics.value[(metrics.features == name) & (metrics.metric == "auroc")]
        assert reported == pytest.approx(roc_auc_score(rows.label == "malignant", rows.score))
    assert set(predictions.features[predictions.probability.notna()]) == {"all"}
    assert set(lesion.model.features[:2]) == set(PLANTED) and lesion.warnings == []
    summary = read_summary(out)
    assert summary["columns_used"] == {"all": NAMES, "bmode": NAMES[:4], "ceus": NAMES[4:]} and summary["brier"] < 0.1
    assert not any(b"Jane" in path.read_bytes() for path in out.iterdir())


def test_the_hot_spot_that_holds_the_signal_wins(lesion):
    differences = pd.DataFrame(lesion.tables["comparisons"]).set_index(["features", "minus", "metric"])
    gain = differences.loc["ceus, hot spot 2mm", "ceus, hot spot whole", "auroc"]
    assert 0 < gain.low < gain.difference < gain.high


def test_the_voxel_recipe_fills_both_of_the_papers_tables(voxel):
    metrics = pd.DataFrame(voxel.metrics)
    auroc = metrics[metrics.metric == "auroc"].pivot(index="classifier", columns="features", values="value")
    assert auroc.shape == (7, 2) and auroc["emg"].min() > 0.9 and auroc["gamma-variate"].max() < 0.6
    assert (metrics.value[(metrics.metric == "patient_auroc") & (metrics.features == "emg")] == 1).all()
    assert (voxel.model.classifier, voxel.model.features[0], len(voxel.model.features)) == ("logistic", "emg_auc", 6)
    assert [len(each) for each in read_summary(voxel.model_path.parent)["columns_used"].values()] == [10, 10]
    assert any("4 folds" in warning for warning in voxel.warnings) and "subsample" in page(voxel.model_path.parent)


def test_a_case_folder_gets_a_map_and_a_simulated_model_says_so_everywhere(voxel, tmp_path):
    pane = {"pane": {"shape": [8, 9], "spacing_mm": [0.2, 0.1]}, "reference_frame": 7}
    pixels = cohort(VOXEL_FEATURES, 1, 12) | {"emg_auc": np.repeat([0.0, 4.0], 6)}
    with result_folder(tmp_path / "case", "cohort", pane) as staged:
        saved(staged.path("voxels.csv"), pixels)
    prediction = predict(voxel.model_path, tmp_path / "case", tmp_path / "out")
    (image,), header = nrrd.read(str(tmp_path / "out/maps/malignancy.nrrd"), index_order="C")
    assert np.array_equal(image, prediction.malignancy, equal_nan=True) and header["ceus_reference_frame"] == "7"
    assert image.shape == (8, 9) and np.isfinite(image).sum() == 12 and image[:2, :3].max() < 0.5 < image[2:4, :3].min()
    assert ">0.1 mm<" in page(tmp_path / "out"), "the scale bar of a picture half a millimetre wide"
    assert "The model of simulated cases calls" in page(tmp_path / "out")
    for out in voxel.model_path.parent, tmp_path / "out":
        assert read_summary(out)["simulated"] and "simulated" in read_summary(out)["warnings"][0]
        assert "SIMULATED" in page(out) and ">dB s<" in page(out)
        assert all(pd.read_csv(path).simulated_model.all() for path in out.glob("*.csv"))


def test_kappa_tells_a_steady_examiner_from_a_careless_one(tmp_path):
    first = pd.DataFrame(cohort(["a", "b"], planted=["a"], effect=4)).assign(examiner="A", reading=1)
    again = first[10:30].assign(reading=2, case=first.case + "again")
    careless = first[10:30].assign(examiner="B", a=[0.0, 4.0] * 10)
    pd.concat([careless, again, first]).to_csv(tmp_path / "t.csv", index=False)
    agreement = train(tmp_path / "t.csv", "lesion", tmp_path / "out").tables["agreement"]
    assert agreement["kind"] == ["within", "between"] and agreement["lesions"] == [20, 20]
    assert agreement["kappa"] == pytest.approx([1, 0], abs=0.11)


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_model(tmp_path):
    clean = pd.DataFrame(small())
    typed = clean.assign(label=clean.label.str[0].str.upper(), note="seen", lesion_id=range(6))
    typed.rename(columns={"patient": "Patient"}).to_csv(tmp_path / "typed.csv", sep=";", decimal=",", encoding="utf-16")
    one = train(saved(tmp_path / "clean.csv", small()), "lesion", tmp_path / "one")
    other = train(tmp_path / "typed.csv", "lesion", tmp_path / "other")
    assert one.model_path.read_bytes() == other.model_path.read_bytes() and one.predictions.equals(other.predictions)
    assert other.warnings[0].endswith(": note.") and other.warnings[1].endswith(": lesion_id.")


@pytest.mark.parametrize("classifier", CLASSIFIER_NAMES)
def test_any_classifier_reopens_and_scores_as_it_did(classifier, tmp_path):
    columns = small(constant=[1.0] * 6, rare=[np.nan] * 5 + [1e30])
    training = train(saved(tmp_path / "t.csv", columns), "lesion", tmp_path / "out", classifier=classifier)
    model, warnings = open_model(training.model_path)
    values = np.column_stack([columns[name] for name in model.features])
    assert model.classifier == classifier and not warnings
    assert np.array_equal(model.scores(values), training.model.scores(values))


def test_new_cases_get_probabilities_in_order_without_labels(lesion, tmp_path):
    columns = lesions(patients=400, seed=5)
    malignant = np.array(columns.pop("label")) == "malignant"
    columns["case"][0] = "=<b>"
    prediction = predict(lesion.model_path, saved(tmp_path / "new.csv", columns, **MADE), tmp_path / "out")
    written = pd.read_csv(tmp_path / "out/predictions.csv", dtype={"patient": str})
    assert (
        written.patient.tolist() == columns["patient"] and written.case[0] == "'=<b>" and prediction.malignancy is None
    )
    assert np.mean((written.probability - malignant) ** 2) < 0.1
    assert "=&lt;b&gt;" in page(tmp_path / "out") and "<b>" not in page(tmp_path / "out")


def test_a_case_unlike_those_trained_on_is_flagged(lesion, tmp_path):
    columns = {name: np.array([1.0, 1.0, 1.0, np.nan]) for name in NAMES}
    columns["tic_0"][1:3] = 50, np.nan
    prediction = predict(lesion.model_path, saved(tmp_path / "new.csv", columns, **MADE), tmp_path / "out")
    assert (
        prediction.predictions["outside"].tolist() == ["", "tic_0", "", ""]
        and prediction.predictions["empty"][2] == "tic_0"
    )
    assert np.isfinite(prediction.predictions["probability"]).tolist() == [True, True, True, False]
    assert len(prediction.warnings) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"scale": "grey"},
        {"window": 40.0},
        {"time_zero": None},
        {"hot_spot": "whole"},
        {"as_published": True},
        {"dynamic_range": 50},
    ],
)
def test_features_made_otherwise_are_neither_scored_nor_mixed(lesion, tmp_path, change):
    ((name, value),) = change.items()
    with pytest.raises(InputError, match=f"made with {name}"):
        predict(lesion.model_path, saved(tmp_path / "new.csv", lesions(), **MADE | change), tmp_path / "out")
    with pytest.raises(InputError, match=f"mixes .* {name}"):
        train(saved(tmp_path / "t.csv", small(**{name: [value] + [MADE[name]] * 5})), "lesion", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_may_rightly_differ_does(lesion, tmp_path):
    made = MADE | {"time_zero": 9.5, "window": "60", "scale": "dB", "motion": "none"}
    new = saved(tmp_path / "new.csv", {name: [1.0] for name in NAMES}, **made)
    (warning,) = predict(lesion.model_path, new, tmp_path / "out").warnings
    assert "motion none" in warning


def test_stills_need_not_agree_with_cines_about_curves(tmp_path):
    columns = cohort(["bmode_0", "tic_0"], 8) | {"window": [None] + [40.0] * 7}
    columns["tic_0"][0] = np.nan
    training = train(saved(tmp_path / "t.csv", columns), "lesion", tmp_path / "out", features="bmode")
    assert training.model.made_with == {} and any("none of the ceus" in each for each in training.warnings)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"label": ["benign"] * 6}, "only one class"),
        ({"label": ["benign"] * 4 + ["malignant"] * 2}, "too few patients"),
        ({"label": ["benign"] * 5 + ["maybe"]}, "benign and maybe"),
        ({"label": [""] * 6}, "no labels"),
        ({"case": list("abcdea")}, "duplicate case"),
        ({"case": list("abcdea"), "patient": list("abcdea")}, "duplicate of case"),
        ({"patient": list("abcdeA")}, "upper and in lower case"),
        ({"patient": [*"abcde", ""]}, "no patient"),
        ({"a": [1, 2, 3, 4, 5, "six"]}, "six"),
        ({"a": list("uvwxyz"), "b": [None] * 6}, "no features"),
        ({"scale": ["grey"] * 6, "dynamic_range": [50] * 5 + [60]}, "dynamic_range"),
    ],
)
def test_a_table_that_cannot_be_trained_on_is_refused_with_the_cause(tmp_path, columns, cause):
    with pytest.raises(InputError, match=cause):
        train(saved(tmp_path / "t.csv", small(**columns)), "lesion", tmp_path / "out")


def test_features_that_a_table_lacks_are_named(lesion, tmp_path):
    table = saved(tmp_path / "t.csv", small())
    with pytest.raises(InputError, match="no ceus features"):
        train(table, "lesion", tmp_path / "out", features="ceus")
    with pytest.raises(InputError, match=r"lacks .*tic_0"):
        predict(lesion.model_path, table, tmp_path / "out")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "not a model of ours"),
        (lambda text: pickle.dumps({"format": 1}), "not a model of ours"),
        (lambda text: text.replace(b'"simulated": true', b'"simulated": false'), "edited"),
        (lambda text: text.replace(b'"format_version": 2', b'"format_version": 3'), "Upgrade"),
    ],
)
def test_a_spoilt_model_is_refused(voxel, tmp_path, spoil, cause):
    (tmp_path / "model.ceus").write_bytes(spoil(voxel.model_path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        open_model(tmp_path / "model.ceus")


def test_a_model_survives_being_reformatted(lesion, tmp_path):
    (tmp_path / "model.ceus").write_text(json.dumps(json.loads(lesion.model_path.read_text()), indent=2))
    assert open_model(tmp_path / "model.ceus")[0].features == lesion.model.features


def test_a_prediction_does_not_replace_its_own_model(lesion, tmp_path):
    with pytest.raises(InputError, match="results of train"):
        predict(lesion.model_path, saved(tmp_path / "new.csv", lesions()), lesion.model_path.parent)
    assert lesion.model_path.is_file()


@pytest.mark.parametrize("text", [b" " * 31_000_000, b"[" + b"[]," * 300_000, b"[" + b"0," * 2_000_000], ids=len)
def test_an_oversized_model_is_refused_before_it_is_parsed(tmp_path, text):
    (tmp_path / "model.ceus").write_bytes(text)
    with pytest.raises(InputError, match="too large"):
        learning.read_model(tmp_path / "model.ceus")


@pytest.mark.parametrize(("moved", "is_refused"), [(0.02, False), (0.3, True)])
def test_a_model_that_no_longer_scores_as_it_did_says_so(lesion, tmp_path, moved, is_refused):
    content = json.loads(lesion.model_path.read_text())
    del content["sha256"]
    content["check"]["probabilities"] = (np.array(content["check"]["probabilities"]) + moved).tolist()
    (tmp_path / "model.ceus").write_text(json.dumps(content | {"sha256": model_file._digest(content)}))
    with pytest.raises(InputError, match="library") if is_refused else pytest.warns(UserWarning, match="library"):
        learning.read_model(tmp_path / "model.ceus")


def test_a_data_frame_gives_the_files_model_and_needs_no_folder(tmp_path):
    from_file = learning.train_model(saved(tmp_path / "t.csv", small()), "lesion")
    in_memory = learning.train_model(pd.DataFrame(small()), "lesion")
    assert in_memory.metrics.equals(from_file.metrics) and in_memory.model_path is None
    predictions = learning.predict(in_memory.model, pd.DataFrame(small())).predictions
    assert predictions.predicted.tolist() == small()["label"]


def test_the_reasons_add_up_to_the_log_odds(lesion):
    model = lesion.model
    row = np.linspace(-1, 2, len(model.features))
    pair, parts = model.reasons(row)
    benign, malignant = model.calibration(model.scores(row[None]))[0]
    average_case = model.calibration.slope * pair.scorer.intercept + model.calibration.offsets[1]
    assert parts.sum() + average_case == pytest.approx(np.log(malignant / benign))


def test_progress_rises_in_small_steps_and_cancels():
    fractions = [0]

    def progress(stage, fraction):
        fractions.append(fraction)
        if fraction > 0.8:
            raise Cancelled

    with pytest.raises(Cancelled):
        learning.train_model(pd.DataFrame(cohort(["a", "b"], 20)), "lesion", progress=progress)
    assert np.diff(fractions).min() >= 0 and np.diff(fractions).max() < 0.1
