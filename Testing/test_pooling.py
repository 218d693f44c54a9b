"""Adaptive pooling: on bubble cines through the whole analysis, and on plain arrays of any dimension."""

import numpy as np
import pytest
from bolus_curves import CURVES, lingering_noise, true_markers
from PIL import Image
from scipy import ndimage

import ceus_perfusion as ceus
from ceus_perfusion import Status
from ceus_perfusion.simulation import BubblePhantom, Phantom, Scanner

BUBBLES = BubblePhantom(frames=420, fps=6, shape=(152, 152), spacing_mm=0.25, seed=7)
TIMES_S = np.arange(60.0)
CURVE = CURVES["plateau"][0]


@pytest.fixture(scope="module")
def bubbles(tmp_path_factory):
    return ceus.read_cine(Scanner(BUBBLES).write_dicom(tmp_path_factory.mktemp("bubbles") / "cine.dcm"))


def maps_of(heights, noise_sd, delays_s=0, **settings):
    """Of a still cine in grey levels, without a pixel size."""
    clean = 30 + heights * CURVE(TIMES_S[:, None, None] - delays_s)
    frames = np.rint(clean + np.random.default_rng(0).normal(0, noise_sd, clean.shape)).clip(0, 255).astype(np.uint8)
    cine = ceus.cine_from_array(frames, TIMES_S, contrast_pane="whole")
    return ceus.perfusion_maps(cine, motion="none", **settings).maps


def test_a_bubble_cine_gives_its_markers_and_keeps_its_small_structures(bubbles):
    masks = BUBBLES.masks(bubbles.reference_frame)
    truth = BUBBLES.truth(bubbles.reference_frame)
    maps = ceus.perfusion_maps(bubbles, dynamic_range=BUBBLES.dynamic_range).maps

    def error(name, tissue):
        return np.nanmedian(
            np.abs(maps[name] - truth[name])[masks[tissue]] / (1 if name == "ttp" else truth[name][masks[tissue]])
        )

    assert error("ttp", "viable") < 0.4 and error("ttp", "tissue") < 0.9
    for tissue in ("viable", "tissue"):
        assert max(error("peak", tissue), error("auc", tissue)) < 0.08 and error("wash_in", tissue) < 0.15
    assert max(error("auc", "vessel"), error("auc", "satellite")) < 0.2
    assert np.isnan(maps["ttp"][masks["core"]]).mean() > 0.8
    assert np.median(maps["peak"][masks["core"]]) < 0.05 * np.median(maps["peak"][masks["viable"]])
    under_echoes = masks["echoes"] & masks["tissue"]
    assert np.nanmedian(maps["peak"][under_echoes] / truth["peak"][under_echoes]) == pytest.approx(1, abs=0.15)


def test_in_grey_levels_perfused_tissue_is_timed_and_its_share_is_given(bubbles):
    masks = BUBBLES.masks(bubbles.reference_frame)
    reference = BUBBLES.normal_tissue(bubbles.reference_frame)
    result = ceus.perfusion_maps(bubbles, masks["lesion"], reference_roi=reference)
    wrong_s = np.abs(result.maps["ttp"] - BUBBLES.truth(bubbles.reference_frame, grey=True)["ttp"])[masks["viable"]]
    assert np.isfinite(wrong_s).mean() > 0.97 and np.nanmedian(wrong_s) < 1
    true_share = masks["viable"].sum() / masks["lesion"].sum()
    assert result.markers.perfused_fraction.tolist() == pytest.approx([true_share, 1], abs=0.03)


@pytest.mark.parametrize("dynamic_range", [None, BUBBLES.dynamic_range])
def test_a_dead_core_stays_dead_in_a_small_region_that_is_mostly_edges(bubbles, dynamic_range):
    masks = BUBBLES.masks(bubbles.reference_frame)
    maps = ceus.perfusion_maps(bubbles, masks["lesion"], dynamic_range=dynamic_range).maps
    assert np.isnan(maps["ttp"][masks["core"]]).mean() > 0.8


def test_a_clean_cine_is_not_pooled_at_all():
    heights = np.random.default_rng(1).uniform(80, 160, (64, 64))
    np.testing.assert_array_equal(maps_of(heights, 1)["peak"], maps_of(heights, 1, smooth=0)["peak"])


def test_noise_is_quiet_inside_a_tissue_and_an_edge_stays_sharp():
    heights = np.where(np.arange(96) < 48, 40.0, 120.0) * np.ones((96, 1))
    pooled, plain = (maps_of(heights, 15, smooth=smooth)["peak"] for smooth in (None, 0))
    assert np.nanstd(pooled[:, 5:40]) < np.nanstd(plain[:, 5:40]) / 4
    assert np.nanmedian(pooled[:, [46, 49]], axis=0) == pytest.approx([40, 120], rel=0.08)


def test_mottled_tissue_keeps_its_mottle():
    mottle = ndimage.gaussian_filter(np.random.default_rng(2).standard_normal((96, 96)), 2)
    heights = 60 * np.exp(0.3 * mottle / mottle.std())
    maps = maps_of(heights, 12)
    assert np.corrcoef(maps["peak"].ravel(), heights.ravel())[0, 1] > 0.9
    assert np.std(maps["peak"]) > 0.8 * np.std(heights)


def test_noise_that_lingers_is_no_echo_and_does_not_raise_the_area():
    noise = np.moveaxis(lingering_noise((96, 96, len(TIMES_S)), 0.8), -1, 0)
    frames = np.rint(60 + 50 * CURVE(TIMES_S[:, None, None]) + 12 * noise).astype(np.uint8)
    maps = ceus.perfusion_maps(ceus.cine_from_array(frames, TIMES_S, contrast_pane="whole"), motion="none").maps
    assert np.nanmedian(maps["auc"]) == pytest.approx(50 * true_markers(CURVE, TIMES_S)["auc"], rel=0.04)
    assert np.nanmedian(maps["peak"]) == pytest.approx(50, rel=0.03)


def test_the_errors_of_echo_power_allow_for_noise_that_grows_with_it(tmp_path):
    phantom = Phantom(frames=400, fps=8, shape=(128, 128), dynamic_range=50, seed=3)
    cine = ceus.read_cine(Scanner(phantom).write_dicom(tmp_path / "cine.dcm"))
    maps = ceus.perfusion_maps(cine, phantom.lesion(cine.reference_frame), dynamic_range=50, smooth=0).maps
    core = phantom.lesion(cine.reference_frame, 0.85)
    for name, truth in phantom.truth(cine.reference_frame).items():
        assert np.mean((np.abs(maps[name] - truth) < 1.96 * maps[f"{name}_se"])[core]) > 0.8, name


def test_a_gradient_of_arrival_stays_a_gradient():
    delays_s = np.linspace(0, 4, 96) * np.ones((96, 1))
    across_s = np.nanmedian(maps_of(60, 15, delays_s)["ttp"], axis=0)[12:-12]
    departures_s = across_s - delays_s[0, 12:-12]
    assert np.ptp(departures_s) < 0.5 and np.abs(np.diff(across_s)).max() < 0.25


def test_a_still_echo_does_not_enhance():
    heights = np.where(np.arange(96) < 48, 0.0, 100.0) * np.ones((96, 1))
    maps = maps_of(heights, 10)
    assert np.mean(maps["status"][:, 4:44] == Status.NO_ENHANCEMENT) > 0.95
    assert np.nanmedian(maps["peak"][:, 4:44]) < 2


@pytest.mark.parametrize("with_roi", [True, False])
def test_the_odd_and_even_frames_of_a_real_bolus_agree(real_data, with_roi):
    lesion = real_data / "breast-philips.mask.png"
    cine = ceus.read_cine(real_data / "breast-philips", fps=2.4, spacing=0.071)
    inside = np.asarray(Image.open(lesion).convert("L")) > 0
    odd, even = (
        ceus.perfusion_maps(cine, lesion if with_roi else None, exclude=range(first, 79, 2)).maps for first in (0, 1)
    )
    assert np.isfinite(odd["ttp"] + even["ttp"])[inside].mean() > 0.9
    assert np.nanmedian(np.abs(odd["ttp"] - even["ttp"])[inside]) < 1.2
    for name, most in (("peak", 0.15), ("wash_in", 0.2)):
        total = (odd[name] + even[name])[inside]
        assert np.nanmedian(2 * np.abs(odd[name] - even[name])[inside] / np.where(total > 0, total, np.nan)) < most


def test_a_real_map_averages_to_the_markers_of_its_mean_curve(real_data):
    result = ceus.perfusion_maps(real_data / "breast-philips", real_data / "breast-philips.mask.png", fps=2.4)
    for name in ("peak", "auc"):
        assert np.nanmean(result.maps[name]) == pytest.approx(result.markers[name][0], rel=0.25)


def test_a_real_streak_and_a_reference_without_a_baseline_give_no_wrong_ratio(real_data):
    cine = ceus.read_cine(real_data / "breast-bolus-a", times=real_data / "breast-bolus-a.times.csv")
    lesion, normal = np.zeros((2, *cine.contrast.shape), bool)
    lesion[120:200, 110:190] = normal[120:200, 260:330] = True
    result = ceus.perfusion_maps(cine, lesion, reference_roi=normal, dynamic_range=60)
    assert np.isnan(result.markers.peak_ratio[0]) and any("no ratio" in warning for warning in result.warnings)
    assert result.markers.peak[0] > 2 * result.markers.peak[1]
