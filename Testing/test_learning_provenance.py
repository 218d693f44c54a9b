"""Features made in different ways never meet in silence, and what version 0.1.0 wrote still serves.

Testing/released/learning holds that version's tables of six simulated cases, its models, and their probabilities.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import ceus_perfusion as ceus
from ceus_perfusion.settings import SamplingSettings, Settings
from ceus_perfusion.settings.stage import names_recorded, setting
from ceus_perfusion.workflows import provenance

RELEASED = Path(__file__).parent / "released" / "learning"


def released_table(name="lesions"):
    return pd.read_csv(RELEASED / f"{name}.csv").copy()  # in one block, as columns are added


def made_today(**settings):
    """The released rows, as if today's methods had given them."""
    decided = Settings(**{"dynamic_range": 60} | settings).for_lesion()
    table = released_table().assign(**provenance.of_lesion(decided, window_s=40, from_scribbles=True, simulated=True))
    table.insert(table.columns.get_loc("visit") + 1, "curve", "lesion")
    return table.assign(status=0, usable=True)


def half_and_half(one, other):
    return pd.concat([one[:3], other[3:]], ignore_index=True)


def only_b_mode(table):
    return table.drop(columns=table.filter(regex="^(contrast|overlap|tic|spot)_").columns)


@pytest.mark.parametrize("name", ["lesion", "bmode", "voxel", "voxel-qda"])
def test_a_released_model_gives_the_probabilities_that_it_gave(name):
    prediction = ceus.predict(
        RELEASED / f"{name}.ceus", RELEASED / ("voxels.csv" if "voxel" in name else "lesions.csv")
    )
    expected = json.loads((RELEASED / "probabilities.json").read_text())[name]
    assert prediction.predictions.probability.tolist() == pytest.approx(expected, abs=1e-9)
    assert len(prediction.warnings) == 1 and "simulated" in prediction.warnings[0]


@pytest.mark.parametrize("recipe", ["lesion", "voxel"])
def test_a_released_table_trains_the_model_that_it_did(recipe):
    table = RELEASED / f"{recipe}s.csv"
    model = ceus.train_model(table, recipe).model
    released = ceus.read_model(RELEASED / f"{recipe}.ceus")
    assert model.features == released.features and model.auroc[0] == pytest.approx(released.auroc[0])
    expected = json.loads((RELEASED / "probabilities.json").read_text())[recipe]
    assert ceus.predict(model, table).predictions.probability.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_old_methods_and_the_new_are_neither_trained_on_nor_scored_together():
    with pytest.raises(ceus.InputError, match="different methods"):
        ceus.train_model(half_and_half(released_table(), made_today()), "lesion")
    with pytest.raises(ceus.InputError, match="other methods"):
        ceus.predict(RELEASED / "lesion.ceus", made_today())
    with pytest.raises(ceus.InputError, match="other methods"):
        ceus.predict(ceus.train_model(made_today(), "lesion").model, released_table())


def test_b_mode_features_of_the_old_methods_and_the_new_do_mix():
    (warning,) = ceus.predict(RELEASED / "bmode.ceus", made_today().assign(segmenter=None)).warnings
    assert "simulated" in warning
    training = ceus.train_model(only_b_mode(half_and_half(released_table(), made_today())), "lesion")
    assert "method_version" not in training.model.made_with


def test_the_papers_methods_are_the_same_in_every_version():
    old = released_table().assign(as_published=1, motion="kcf", segmenter="grabcut")
    new = made_today(as_published=True)
    assert ceus.train_model(half_and_half(old, new), "lesion").model.made_with["method_version"] == "1; 2"
    assert len(ceus.predict(ceus.train_model(old, "lesion").model, new).cases) == 6


@pytest.mark.parametrize(
    "change", [{"baseline": 0}, {"start": 5}, {"smooth": 0}, {"interval": 2}, {"dynamic_range": 50}]
)
def test_a_setting_that_moves_the_features_is_not_mixed(change):
    with pytest.raises(ceus.InputError, match=f"different {next(iter(change))}"):
        ceus.train_model(half_and_half(made_today(), made_today(**change)), "lesion")


def test_what_belongs_to_one_cine_may_differ():
    table = half_and_half(made_today(time_zero=2), made_today(time_zero=7, exclude="3-5", motion="none", fps=9))
    (warning,) = [each for each in ceus.train_model(table, "lesion").warnings if "differ" in each]
    assert "motion" in warning


def test_a_model_gives_the_settings_that_make_features_like_its_own():
    model = ceus.train_model(made_today(hot_spot=3, baseline=0, smooth=1.5), "lesion").model
    assert "dynamic_range" not in model.settings and model.settings["hot_spot"] == 3
    assert len(ceus.predict(model, made_today(**model.settings)).cases) == 6


def test_a_new_setting_is_recorded_without_being_listed():
    @dataclass(frozen=True)
    class Extended(SamplingSettings):
        sharpen: float = setting(0, "", "", float, "")
        kernel_file: Path = setting(None, "", "", Path, "")

    assert set(names_recorded(Extended)) - set(names_recorded(SamplingSettings)) == {"sharpen"}


def test_a_drawn_still_records_no_motion_window_or_segmenter():
    columns = provenance.of_lesion(Settings().for_lesion(), window_s=None, from_scribbles=False, simulated=False)
    filled = {name for name, value in columns.items() if value is not None}
    assert filled == {"as_published", "scale", "method_version", "simulated"}


def test_result_folders_differ_in_their_settings_and_methods():
    old = {"settings": {"time_zero": 2, "baseline": "auto"}}
    new = {"settings": {"time_zero": 9, "baseline": 0}, "method_version": 2}
    assert provenance.differences(old, new) == {"baseline": ["auto", 0], "method_version": [1, 2]}
