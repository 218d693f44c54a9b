"""What must never be learned from: one person in two folds, record numbers, and the outcome under another name."""

import numpy as np
import pandas as pd
import pytest
from feature_tables import VOXEL_FEATURES, cohort

from ceus_perfusion import InputError
from ceus_perfusion.reading.tables.features import read_for_training
from ceus_perfusion.settings import LearningSettings

NAMES = [f"f{index}" for index in range(5)]
ROWS = np.arange(40)
SHUFFLED = np.random.default_rng(0).permutation(40)


def noise():
    """Sorted by class, as tables often are."""
    return pd.DataFrame(cohort(NAMES))


def read(table, of_pixels=False, **settings):
    return read_for_training(table, LearningSettings(**settings), of_pixels)[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("PatientID", 8841000 + 7 * ROWS),
        ("MRN", SHUFFLED**2),
        ("Patient No.", SHUFFLED**2),
        ("case_number", SHUFFLED**2),
        ("accession", [f"A{row}" for row in ROWS]),
        ("Aktenzeichen", 8841000 + 7 * SHUFFLED),
        ("dossier", 3 * ROWS),
        ("lfd", SHUFFLED),
        ("StudyDate", 20240101 + ROWS // 4),
        ("diagnostics_Mask-original_VoxelNum", SHUFFLED * 1.5),
        ("diagnostics_Versions_Numpy", ["1.26.4", "2.0.1"] * 20),
        ("fold", ROWS // 8),
        ("probability", 1 - ROWS / 40),
        ("remark", [f"seen by Dr {row}" for row in ROWS]),
        ("histology", np.array(["IDC", "ILC", "cyst", "adenoma"])[ROWS // 10]),
        ("is_cancer", (ROWS < 20).astype(int)),
    ],
)
def test_a_column_that_would_leak_is_named_and_not_used(name, cells):
    table = read(noise().assign(**{name: cells}))
    (warning,) = table.warnings
    assert table.names == NAMES and name in warning


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", 30 + ROWS),
        ("original_glcm_Id", SHUFFLED / 41),
        ("resistive_index", SHUFFLED / 41),
        ("number_of_lesions", 1 + ROWS % 3),
        ("area_px", 40 + 7 * SHUFFLED**2),
        ("thyroid", ROWS % 2),
    ],
)
def test_a_measurement_that_looks_like_a_record_number_is_used(name, cells):
    assert read(noise().assign(**{name: cells})).names == [*NAMES, name]


@pytest.mark.parametrize("name", ["baseline", "interval", "spacing", "row", "status", "reading", "features"])
def test_a_column_with_an_unlucky_name_is_not_dropped_in_silence(name):
    table = noise().assign(**{name: 1 + SHUFFLED / 7})
    assert read(table).warnings == [f"Not used, as their names are reserved; rename them to use them: {name}."]
    assert name in read(table, covariates=name).names


def test_grades_are_categories_though_most_are_numbers():
    table = read(noise().assign(birads=["3", "4a", "5", "3"] * 10))
    assert table.names[5:] == ["birads=3", "birads=4a", "birads=5"]


def test_a_word_of_one_patient_reaches_no_feature():
    table = read(noise().assign(site=["Jane Doe", *["north", "South", "south "] * 13]))
    assert table.covariates == {"site": ["north", "South"]} and table.values[1:4, -1].tolist() == [0, 1, 1]
    assert np.isnan(table.values[0, -1])


@pytest.mark.parametrize(("renamed", "cause"), [("X{}", "duplicate of row 3"), ("0{}", "spells a patient")])
def test_one_row_under_two_patients_is_refused(renamed, cause):
    table = noise().assign(age=50)
    copy = table[3:4].assign(case="again", patient=renamed.format("003"), label="benign", age=51)
    with pytest.raises(InputError, match=cause):
        read(pd.concat([table, copy], ignore_index=True))


def test_one_lesions_pixels_under_two_patients_are_refused_and_a_stray_pixel_is_not():
    table = pd.DataFrame(cohort(VOXEL_FEATURES, 6, 25))
    table.loc[30, VOXEL_FEATURES] = table.loc[0, VOXEL_FEATURES]
    assert len(read(table, of_pixels=True).values) == 150
    with pytest.raises(InputError, match="same features under two patients"):
        read(pd.concat([table, table[50:75].assign(case="again", patient="other")]), of_pixels=True)


def test_coarse_rows_may_be_equal():
    table = noise()
    table[NAMES] = (table[NAMES] > 0).astype(int)
    assert table.duplicated(NAMES).any() and read(table).names == NAMES
