import numpy as np
import pytest
from scipy.special import ellipe

from ceus_perfusion.errors import InputError
from ceus_perfusion.lesion.features import overlap_features
from ceus_perfusion.lesion.shape import SHAPE_FEATURES, shape_features

FINE = (0.1, 0.1)


def axes_mm(spacing_mm=FINE, turn_deg=0):
    rows, columns = np.indices([round(24 / side) for side in spacing_mm])
    points = (columns * spacing_mm[1] - 12.037) + 1j * (rows * spacing_mm[0] - 11.981)
    return points * np.exp(-1j * np.radians(turn_deg))


def flower(petals, depth, spacing_mm=FINE):
    points = axes_mm(spacing_mm)
    return abs(points) < 6 * (1 + depth * np.cos(petals * np.angle(points)))


def assert_analytic(measured, area, perimeter, width, height, diameter, axis_ratio, ellipse):
    expected = {
        "area": area,
        "perimeter": perimeter,
        "aspect_ratio": height / width,
        "axis_ratio": axis_ratio,
        "form_factor": 4 * np.pi * area / perimeter**2,
        "ellipse_circumference": ellipse / perimeter,
        "area_perimeter": area / perimeter,
        "solidity": 1,
        "convexity": 1,
        "extent": area / (width * height),
        "roundness": 4 * area / (np.pi * diameter**2),
        "protuberances": 0,
        "lobulation": 0,
    }
    values = measured.values
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert values["ellipse_difference"] == pytest.approx(perimeter - ellipse, abs=0.02 * perimeter)
    assert values["circle_difference"] == pytest.approx(perimeter - 2 * np.sqrt(np.pi * area), abs=0.02 * perimeter)
    assert not measured.reasons


@pytest.mark.parametrize("turn_deg", [0, 10, 30, 45, 90])
@pytest.mark.parametrize(
    ("a", "b", "spacing_mm"),
    [(1.5, 1.5, FINE), (8, 8, FINE), (4, 2, FINE), (10, 3, FINE), (6, 6, (0.2, 0.1)), (9, 5, (0.08, 0.2))],
)
def test_circles_and_ellipses_are_within_two_per_cent(a, b, spacing_mm, turn_deg):
    points = axes_mm(spacing_mm, turn_deg)
    measured = shape_features(np.hypot(points.real / a, points.imag / b) < 1, spacing_mm)
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    perimeter = 4 * a * ellipe(1 - (b / a) ** 2)
    box = 2 * np.hypot(a * cos, b * sin), 2 * np.hypot(a * sin, b * cos)
    assert_analytic(measured, np.pi * a * b, perimeter, *box, 2 * a, a / b, perimeter)
    assert measured.values["ellipse_skeleton"] == pytest.approx(2 * (a**2 - b**2) / a / perimeter, abs=0.03)


@pytest.mark.parametrize("turn_deg", [0, 10, 30, 45])
@pytest.mark.parametrize(("side", "spacing_mm"), [(5, FINE), (12, FINE), (14, (0.2, 0.1))])
def test_squares_keep_their_corners(side, spacing_mm, turn_deg):
    points = axes_mm(spacing_mm, turn_deg)
    measured = shape_features(np.maximum(abs(points.real), abs(points.imag)) < side / 2, spacing_mm)
    box = side * (np.cos(np.radians(turn_deg)) + np.sin(np.radians(turn_deg)))
    ellipse = 2 * np.pi * side / np.sqrt(3)
    assert_analytic(measured, side**2, 4 * side, box, box, side * np.sqrt(2), 1, ellipse)
    assert measured.values["ellipse_skeleton"] == pytest.approx(2 * np.sqrt(2) * side / ellipse, rel=0.07)


@pytest.mark.parametrize("side_px", [8, 12, 20, 200])
def test_a_square_that_fills_the_pane_is_a_square(side_px):
    side = side_px / 10
    measured = shape_features(np.ones((side_px, side_px), bool), FINE)
    assert_analytic(measured, side**2, 4 * side, side, side, side * np.sqrt(2), 1, 2 * np.pi * side / np.sqrt(3))


@pytest.mark.parametrize("petals", [3, 5, 9])
def test_each_petal_is_a_protuberance_and_a_depression(petals):
    values = shape_features(flower(petals, 0.3), FINE).values
    assert values["protuberances"] == 2 * petals
    assert values["lobulation"] < 0.15
    assert values["convexity"] < 0.99


def test_lobulation_compares_the_lobes():
    points = axes_mm()
    values = shape_features((abs(points + 4) < 6) | (abs(points - 4.5) < 3), FINE).values
    assert values["protuberances"] == 4
    assert values["lobulation"] == pytest.approx((36 - 9) / 22.5, rel=0.05)


def test_zoom_does_not_change_the_shape():
    close, far = (shape_features(flower(7, 0.2, (mm, mm)), (mm, mm)).values for mm in (0.04, 0.12))
    for values in close, far:
        assert values.pop("lobulation") < 0.15
    assert close == pytest.approx(far, rel=0.03)


def test_holes_and_stray_islands_change_nothing():
    clean = flower(5, 0.2)
    damaged = clean.copy()
    damaged[110:125, 100:130] = False
    damaged[3:9, 3:9] = True
    assert shape_features(damaged, FINE) == shape_features(clean, FINE)
    assert overlap_features(damaged, clean).values == {"jaccard": 1, "dice": 1}


def test_without_a_pixel_size_nothing_is_in_millimetres():
    measured = shape_features(flower(5, 0.2), None)
    assert list(measured.values) == [feature.name for feature in SHAPE_FEATURES]
    for feature in SHAPE_FEATURES:
        assert np.isnan(measured.values[feature.name]) == bool(feature.unit)
        assert ("--spacing" in measured.reasons.get(feature.name, "")) == bool(feature.unit)


def test_any_ragged_or_tiny_mask_gives_a_number_or_a_reason():
    rng = np.random.default_rng(0)
    for _ in range(150):
        mask = rng.random(rng.integers(1, 25, 2)) < rng.uniform(0.3, 1)
        mask[0, 0] = True
        measured = shape_features(mask, FINE)
        assert {name for name, value in measured.values.items() if not np.isfinite(value)} == set(measured.reasons)
        assert not measured.values["solidity"] > 1.001
        assert not measured.values["convexity"] > 1.001


def test_an_empty_outline_is_refused():
    with pytest.raises(InputError, match="empty"):
        shape_features(np.zeros((9, 9), bool), FINE)


def test_overlap_is_jaccard_and_dice():
    a, b = np.zeros((2, 10, 30), bool)
    a[:, :20], b[:, 10:] = True, True
    assert overlap_features(a, b).values == pytest.approx({"jaccard": 1 / 3, "dice": 1 / 2})
    assert set(overlap_features(a, b & False).reasons) == {"jaccard", "dice"}


def test_solidity_and_convexity_of_a_cross_are_against_its_octagon():
    points = axes_mm()
    x, y = abs(points.real), abs(points.imag)
    values = shape_features((np.minimum(x, y) < 3) & (np.maximum(x, y) < 9), FINE).values
    expected = {"solidity": 5 / 7, "convexity": (4 + 4 * np.sqrt(2)) / 12, "extent": 5 / 9, "protuberances": 8}
    assert {name: values[name] for name in expected} == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("turn_deg", "count"), [(20, 0), (45, 2)])
def test_a_notch_counts_from_a_turn_of_thirty_degrees(turn_deg, count):
    points = axes_mm()
    roof = 8 - (8 - abs(points.real)) * np.tan(np.radians(turn_deg / 2))
    notched = (abs(points.real) < 8) & (points.imag > -8) & (points.imag < roof)
    assert shape_features(notched, FINE).values["protuberances"] == count


def test_lobulation_is_the_range_of_the_lobes_over_their_mean():
    points = axes_mm()
    radii = np.array([3, 3, 5.5])
    centres = (radii + 0.5) * np.exp(1j * np.radians([130, 230, 0]))
    clover = np.any([abs(points - centre) < radius for centre, radius in zip(centres, radii, strict=True)], axis=0)
    values = shape_features(clover | (abs(points) < 1.5), FINE).values
    assert values["lobulation"] == pytest.approx(np.ptp(radii**2) / np.mean(radii**2), rel=0.08)
