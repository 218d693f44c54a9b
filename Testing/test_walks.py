"""The manual's walks: their very commands run, and give what the pages say."""

import re
from pathlib import Path

import nrrd
import numpy as np
import pandas as pd
import pytest
from test_pictures import words
from test_project import blocks, commands

from ceus_perfusion.cli import main
from ceus_perfusion.kinetics.liver import ABOVE_THEN_BELOW


@pytest.fixture
def walk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(page):
        assert {main(arguments) for arguments in commands(page)} == {0}

    return run


def test_the_liver_lesion_enhances_early_and_washes_out_late(walk):
    walk("walk-liver.md")
    lesion = pd.read_csv("liver/markers.csv").iloc[0]
    assert lesion.ttp_difference == pytest.approx(-30, abs=5)
    assert lesion.arterial_db > 20
    assert 87 <= lesion.washout_not_before <= 93 and 117 <= lesion.washout_onset <= 123
    assert (lesion.relative_db_120s, lesion.relative_db_300s) == pytest.approx((-2, -4), abs=0.7)
    assert re.search(r"Wash-in, .* Peak, 2\d s .* Later, 60 s .* Later, 300 s", words(Path("liver")))
    pattern, _ = nrrd.read("liver/maps/pattern.nrrd")
    assert np.mean(pattern[np.isfinite(pattern)] == ABOVE_THEN_BELOW) > 0.95


def test_the_drug_halves_the_ratio_while_the_dose_moves_the_peak(walk):
    walk("walk-therapy.md")
    (example,) = blocks("walk-therapy.md", "csv")
    header, row = (line.split(",") for line in example.splitlines())
    assert row in pd.read_csv("trial/manifest.csv", dtype=str)[header].to_numpy().tolist()

    at_the_end = "curve == 'lesion' and visit == 'week 6'"
    groups = pd.read_csv("stats/groups.csv").query(at_the_end).set_index(["marker", "group"])
    assert groups.difference["peak_ratio", "drug"] == pytest.approx(-0.5, abs=0.1)
    assert groups.p["peak_ratio", "drug"] < 0.05
    assert groups["mean"]["peak", "placebo"] > 0.25
    changes = pd.read_csv("stats/changes.csv").query(f"{at_the_end} and marker == 'peak_ratio'")
    assert changes.groupby("arm").exceeds_repeatability.sum().to_dict() == {"drug": 3, "placebo": 0}
    assert pd.read_csv("stats/repeatability.csv").query("marker == 'peak_ratio'").icc.item() > 0.8

    assert "(week 6), the peak enhancement relative to the reference changed by" in words(Path("stats"))[:250]
    change = pd.read_csv("P02/comparison.csv").query("marker == 'peak_ratio'").iloc[-1]
    assert (
        f"from {change['first']:.3g} to {change.second:.3g} ({change.relative_change:.0%})" in words(Path("P02"))[:300]
    )
    links = re.findall(r'href="(.*?)"', Path("cohort/report.html").read_text("utf-8"))
    assert len(links) == 36 and all((Path("cohort") / link).is_file() for link in links)


def test_nine_tenths_of_the_volumes_tumour_are_perfused(walk):
    walk("walk-volume.md")
    tumour = pd.read_csv("tumour/markers.csv").iloc[0]
    assert (tumour.roi_volume, tumour.perfused_volume) == pytest.approx((3.1, 2.8), abs=0.1)
    assert tumour.ttp == pytest.approx(17, abs=1)
    assert tumour.peak_ratio > 3
    assert tumour.ttp_difference == pytest.approx(-10, abs=2)
    assert "Time to peak, slice 20" in words(Path("tumour"))
    assert pd.read_csv("slice/features.csv").contrast_area.item() > 0
