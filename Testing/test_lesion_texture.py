import numpy as np
import pytest

from ceus_perfusion.lesion.features import PANE_FEATURES, pane_features
from ceus_perfusion.lesion.texture import co_occurrence_features, texture_features

# The IBSI digital phantom and its reference values (Zwanenburg et al. 2020, CC BY 4.0). 0 is outside the mask.
PHANTOM = ("14411 14611 41641 44641", "14411 11611 01311 44611", "14400 11111 11011 11611", "14400 11111 11111 11611")
REFERENCE = {
    "autocorrelation": 5.09,
    "contrast": 5.28,
    "correlation_1": -0.0121,
    "correlation_2": -0.0121,
    "cluster_prominence": 79.1,
    "cluster_shade": 7.00,
    "dissimilarity": 1.42,
    "energy": 0.368,
    "entropy": 2.05,
    "homogeneity_1": 0.678,
    "homogeneity_2": 0.619,
    "maximum_probability": 0.519,
    "sum_of_squares": 2.69,
    "sum_average": 4.28,
    "sum_variance": 5.47,
    "sum_entropy": 1.60,
    "difference_variance": 2.90,
    "difference_entropy": 1.40,
    "information_correlation_1": -0.155,
    "information_correlation_2": 0.487,
    "inverse_difference_normalised": 0.851,
    "inverse_difference_moment_normalised": 0.899,
}
FINE = (0.1, 0.1)


def scanned(spacing_mm=FINE):
    """The same tissue and round lesion at any pixel size."""
    y, x = ((np.arange(round(20 / side)) + 0.5) * side - 10 for side in spacing_mm)
    waves = np.random.default_rng(0).normal(0, 2.5, (40, 3))
    grey = 110 + 7 * sum(np.sin(a * y[:, None] + b * x + 9 * phase) for a, b, phase in waves)
    return grey.astype(np.float32), np.hypot(y[:, None], x) < 8


def test_the_ibsi_phantom_gives_the_reference_values():
    slices = [np.array([list(row) for row in text.split()], int) for text in PHANTOM]
    measured = [co_occurrence_features(binned, bins=6, distance=1).values for binned in slices]
    assert {name: float(f"{np.mean([m[name] for m in measured]):.3g}") for name in measured[0]} == REFERENCE


@pytest.mark.parametrize("spacing_mm", [(0.05, 0.05), (0.125, 0.125), (0.05, 0.125)])
def test_texture_does_not_measure_the_zoom(spacing_mm):
    (grey, mask), (other_grey, other_mask) = scanned(), scanned(spacing_mm)
    expected = texture_features(grey, 255, mask, FINE).values
    values = texture_features(other_grey, 255, other_mask, spacing_mm).values
    assert values.pop("cluster_shade") == pytest.approx(expected.pop("cluster_shade"), abs=0.5)
    assert values == pytest.approx(expected, rel=0.06, abs=0.015)


def test_the_same_decibels_give_the_same_texture_at_any_dynamic_range():
    grey, mask = scanned()
    assert texture_features(grey / 5, 50, mask, FINE) == texture_features(grey / 5, 80, mask, FINE)
    assert texture_features(grey / 5, 50, mask, FINE).values["sum_average"] == pytest.approx(
        2 * (22 / 4 + 0.5), rel=0.03
    )


def test_the_surroundings_do_not_leak_in():
    grey, mask = scanned()
    assert texture_features(np.where(mask, grey, 255), 255, mask, FINE) == texture_features(grey, 255, mask, FINE)


def test_a_flat_lesion_has_no_correlation():
    _, mask = scanned()
    measured = texture_features(np.full(mask.shape, 64, np.float32), 255, mask, FINE)
    assert set(measured.reasons) == {"correlation_1", "correlation_2", "information_correlation_1"}
    assert np.isnan(measured.values["correlation_1"])
    assert measured.values["energy"] == 1


@pytest.mark.parametrize(("spacing_mm", "reason"), [(None, "--spacing"), ((0.005, 0.005), "too small")])
def test_texture_that_cannot_be_measured_is_empty_with_the_reason(spacing_mm, reason):
    grey, mask = scanned()
    measured = texture_features(grey, 255, mask, spacing_mm)
    assert all(np.isnan(measured.values[name]) and reason in measured.reasons[name] for name in REFERENCE)


def test_a_pane_gives_38_features_in_the_tables_order():
    grey, mask = scanned()
    values = pane_features(grey, 255, mask, FINE).values
    assert list(values) == [feature.name for feature in PANE_FEATURES]
    assert np.isfinite(list(values.values())).sum() == 38


def test_pairs_are_a_distance_of_0_8_mm_apart():
    """Stripes that repeat every 1.6 mm differ in every pair, but for those along them."""
    stripes = np.tile(np.where(np.arange(160) // 8 % 2, 40.0, 120.0), (80, 1))
    values = texture_features(stripes, 255, np.ones(stripes.shape, bool), (0.2, 0.1)).values
    assert values["contrast"] == pytest.approx(3 / 4 * (80 / 16) ** 2)
