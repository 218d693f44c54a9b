"""Arterial enhancement, washout and pattern, against curves whose answers can be read off their tables."""

from dataclasses import replace

import numpy as np
import pytest
from livers import judge_liver

from ceus_perfusion.kinetics.liver import PATTERNS, Reference, read_against, samples_before_contrast
from ceus_perfusion.kinetics.liver_maps import liver_maps

KNOTS_S = [0, 10, 20, 30, 40, 60, 120, 310]
LIVER_DB = [0, 0, 6, 18, 26, 30, 28, 20]
# In dB over the liver, and what a reader would call it.
LESIONS = {
    "above": [0, 0, 24, 12, 4, 1, 0, 0],
    "above, then below": [0, 0, 20, 9, -1, -10, -20, -18],
    "below, then above": [0, 0, -5, -10, -6, 0, 4, 6],
    "below": [0, 0, -5, -12, -15, -15, -12, -10],
    "like the reference": [0, 0, 0.3, 0.3, 0, -0.4, -0.4, 0],
}
LATE_AND_MILD = [0, 0, 24, 12, 4, 0.5, -1.5, -4.5]  # it passes -1 dB at 105 s
WHOLE_S = np.arange(0.0, 311)
CLIPS_S = np.concatenate([np.arange(0.0, 65), *(np.arange(-3.0, 3) + middle for middle in (90, 120, 180, 300))])


def power(times_s, over_liver_db=0):
    return 10 ** (np.interp(times_s, KNOTS_S, np.add(LIVER_DB, over_liver_db)) / 10)


def read(times_s, curves, washout_db=1):
    reference = Reference(times_s, power(times_s), "linear", 60, washout_db)
    quiet = samples_before_contrast(np.array([reference.curve, np.nanmean(np.atleast_2d(curves), axis=0)]))
    return read_against(replace(reference, quiet_samples=quiet), np.atleast_2d(curves))


def one(times_s, over_liver_db, **options):
    return {name: values.item() for name, values in read(times_s, power(times_s, over_liver_db), **options).items()}


def test_each_pattern_has_its_code():
    assert list(PATTERNS.items()) == list(enumerate(LESIONS, 1)), "the first four were released"
    for times_s in (WHOLE_S, CLIPS_S):
        assert [one(times_s, lesion)["pattern"] for lesion in LESIONS.values()] == [1, 2, 3, 4, 5]


def test_levels_and_onset_are_those_of_the_table():
    found = one(WHOLE_S, LESIONS["above, then below"])
    assert found["arterial_db"] == pytest.approx(20, abs=0.1)
    assert found["washout_onset"] == pytest.approx(40.5, abs=1) and np.isnan(found["washout_not_before"])
    levels_db = [found[f"relative_db_{time_s}s"] for time_s in (60, 120, 180, 300)]
    assert levels_db == pytest.approx([-9.3, -19.5, -19.4, -18.1], abs=0.4)
    assert one(WHOLE_S, LATE_AND_MILD)["washout_onset"] == pytest.approx(105, abs=2)
    assert one(WHOLE_S, LATE_AND_MILD, washout_db=3)["washout_onset"] == pytest.approx(215, abs=2)


def test_what_was_not_recorded_is_bounded_or_empty():
    in_gap = one(CLIPS_S, LATE_AND_MILD)
    assert (in_gap["washout_not_before"], in_gap["washout_onset"], in_gap["pattern"]) == (92, 117, 2)
    short = one(WHOLE_S[:100], LATE_AND_MILD)
    assert np.isnan([short["washout_onset"], short["relative_db_120s"]]).all() and short["pattern"] == 1
    late = one(WHOLE_S[150:], LATE_AND_MILD)
    assert np.isnan(late["arterial_db"]) and (late["washout_not_before"], late["washout_onset"]) == (0, 150)


def test_a_dip_that_ends_is_no_washout():
    assert np.isnan(one(WHOLE_S, [0, 0, 20, 5, -6, -6, 0, 0])["washout_onset"])


def test_the_scale_changes_nothing_and_grey_levels_alone_give_no_decibels():
    curves = np.array([power(CLIPS_S, lesion) for lesion in LESIONS.values()])
    expected = read(CLIPS_S, curves)
    for scale, per_db, dynamic_range in (("db", 1, 60), ("grey", 255 / 60, 60), ("grey", 255 / 60, None)):
        reference = Reference(CLIPS_S, per_db * 10 * np.log10(power(CLIPS_S)), scale, dynamic_range, 1, quiet_samples=7)
        found = read_against(reference, per_db * 10 * np.log10(curves))
        np.testing.assert_array_equal(found["pattern"], expected["pattern"])
        for name in ("arterial_db", "relative_db_120s"):
            np.testing.assert_allclose(found[name], expected[name] if dynamic_range else np.nan, atol=1e-4)


def test_an_echo_of_tissue_hides_no_washout():
    lesion = power(CLIPS_S, LESIONS["above, then below"])
    with_echo, without = read(CLIPS_S, lesion + 80), read(CLIPS_S, lesion)
    for name, values in without.items():
        np.testing.assert_allclose(with_echo[name], values, rtol=1e-5)


@pytest.mark.parametrize(("lesion", "code"), [(LESIONS["above"], 1), (LATE_AND_MILD, 2), (LESIONS["below"], 4)])
def test_counted_bubbles_and_missing_samples_leave_the_pattern(lesion, code):
    random = np.random.default_rng(0)
    per_bubble = 12  # so the liver has 8 of them at 300 s
    curves = 1.0 + per_bubble * random.poisson((power(CLIPS_S, lesion) - 1) / per_bubble, (500, len(CLIPS_S)))
    curves[random.random(curves.shape) < 0.05] = np.nan
    curves[0] = np.nan
    patterns = read(CLIPS_S, curves)["pattern"]
    assert np.isnan(patterns[0]) and np.mean(patterns == code) > 0.9


def test_a_washout_that_one_pixels_noise_hides_is_found_among_its_like():
    """In a volume, half of which has no washout and starts no brighter than the liver."""
    random = np.random.default_rng(0)
    cells = np.ones((8, 8, 16), bool)
    is_lesion = (np.indices(cells.shape)[2] < 8).ravel()
    means = np.where(is_lesion[:, None], power(CLIPS_S, LATE_AND_MILD), power(CLIPS_S))
    curves = 1.0 + 200 * random.poisson((means - 1) / 200)  # five bubbles at the liver's peak
    reference = Reference(CLIPS_S, power(CLIPS_S), "linear", 60, 1, quiet_samples=7)
    assert np.mean(liver_maps(reference, curves, None)["pattern"][is_lesion] == 2) < 0.7
    patterns = liver_maps(reference, curves, cells)["pattern"]
    assert np.mean(patterns[is_lesion] == 2) > 0.95 and np.mean(patterns[~is_lesion] == 5) > 0.85


def test_a_simulated_exam_under_bubbles_and_breathing(tmp_path):
    found = judge_liver(tmp_path, "hcc", fps=3, shape=(112, 112), spacing_mm=0.4, breathing_px=3)
    assert found["pattern_right"] > 0.9 and found["not_before"] < found["true_onset"] < found["onset"] < 120
    assert max(abs(found[f"at_{time_s}s"]) for time_s in (60, 120, 180, 300)) < 0.7
