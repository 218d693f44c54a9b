"""A cohort's own tables as input, and a case in memory."""

import numpy as np
import pandas as pd
import pytest
from feature_tables import cohort
from PIL import Image
from results import run

import ceus_perfusion as ceus


def marker_table():
    """As a cohort lays it out: the manifest's columns, ``curve``, the markers, then our notes."""
    lesions = pd.DataFrame(cohort(["peak", "decay_s", "baseline", "peak_se"], 12, planted=["peak"], effect=5))
    lesions.insert(3, "curve", "lesion")
    lesions.insert(3, "contrast_dose", [1.2, 2.4] * 6)
    notes = {"status": 0, "usable": 1, "warnings": "", "span_s": 60.0, "time_zero": 2, "baseline_setting": "auto"}
    return pd.concat([lesions, lesions.assign(curve="reference", peak=1.0)]).assign(**notes, method_version=2)


def test_markers_are_features_and_the_manifests_columns_are_covariates():
    table = marker_table().reset_index(drop=True).assign(added_later=[3.5, 1.5, 2.5] * 8)
    table.loc[0, ["usable", "span_s"]] = 0, 30
    training = ceus.train_model(table, "lesion")
    sets = training.computed.study.plan.feature_sets
    assert (sets["imaging"], sets["clinical"]) == (["peak", "decay_s", "baseline"], ["contrast_dose", "added_later"])
    assert set(training.predictions.curve) == {"lesion"} and training.model.needs == "maps"
    assert np.isnan(training.computed.table.values[0]).tolist() == [True, True, True, False, False]
    assert all(words in " ".join(training.warnings) for words in ("1 of 12 rows usable is 0", "from 30 to 60 s"))
    assert ceus.predict(training.model, table).cases.probability.isna().tolist() == [True] + [False] * 11
    assert np.isfinite(ceus.train_model(table.assign(as_published=True), "lesion").computed.table.values).all()


@pytest.fixture(scope="module")
def case(simulated, tmp_path_factory):
    """One case that a cohort analysed, and what it was given."""
    folder, cine = tmp_path_factory.mktemp("cohort"), simulated()
    manifest = {"case": ["one"], "patient": ["p"], "cine": [cine.cine], "roi": [cine.roi], "sex": ["F"]}
    pd.DataFrame(manifest).to_csv(folder / "manifest.csv", index=False)
    run("cohort", folder / "manifest.csv", out=folder / "out")
    return folder / "out/cases/one", cine.cine, np.asarray(Image.open(cine.roi))


def model_of(rows, features, recipe):
    """Trained on twelve variations of a case's rows."""
    random = np.random.default_rng(0)
    rows = rows[:: 1 + len(rows) // 10]
    patients = []
    for patient in range(12):
        varied = rows[features] * (1 + 0.05 * (patient % 2) + random.normal(0, 0.05, (len(rows), len(features))))
        ids = {"case": patient, "patient": patient, "label": patient % 2, "sex": "FM"[patient % 2 if patient else 1]}
        patients.append(rows.copy().assign(**ids, **varied))
    return ceus.train_model(pd.concat(patients), recipe, covariates="sex").model


@pytest.mark.parametrize(
    ("table", "recipe", "features"),
    [
        ("lesions", "lesion", ["tic_peak", "tic_ttp"]),
        ("markers", "lesion", ["peak", "ttp"]),
        ("voxels", "voxel", ["emg_auc", "curve_max"]),
    ],
)
def test_a_case_in_memory_scores_as_its_folder_does(case, table, recipe, features):
    folder, cine, roi = case
    rows = pd.read_csv(folder / f"{table}.csv")
    last_measured = rows.columns.get_loc("status" if table == "markers" else "as_published")
    measured = rows.columns[rows.columns.get_loc("curve") + 1 : last_measured]
    model = model_of(rows.drop(columns=measured.difference([*features, "row", "column"])), features, recipe)
    analyse = ceus.measure_lesion if model.needs == "lesion" else ceus.perfusion_maps

    from_folder = ceus.predict(model, folder)
    in_memory = ceus.predict(model, analyse(cine, roi=roi, **model.settings), covariates={"sex": "F"})
    assert in_memory.predictions.probability.tolist() == pytest.approx(
        from_folder.predictions.probability.tolist(), abs=1e-4, nan_ok=True
    )
    assert (in_memory.malignancy is None) == (table != "voxels")
