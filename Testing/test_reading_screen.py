import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scanner_files import region, write_dicom
from screens import AMBER, Screen, random_screen

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.reading import ArrayFrames, Box, describe_cine
from ceus_perfusion.reading.levels import luminance
from ceus_perfusion.reading.screen.tint import find_tint
from ceus_perfusion.settings import DEFAULTS

ROWS, COLUMNS = np.indices((64, 96))
BOLUS = (np.arange(24) / 6 * np.exp(1 - np.arange(24) / 6))[:, None, None]
DISC, OTHER_DISC = (np.hypot(ROWS - 32, COLUMNS - column) < 14 for column in (24, 72))


def described(frames, **settings):
    return describe_cine(ArrayFrames(np.asarray(frames).clip(0, 255).astype(np.uint8)), DEFAULTS.updated(**settings))


@pytest.mark.parametrize("seed", range(20))
def test_on_any_screen_panes_align_tissue_stays_and_writing_goes(seed):
    screen = random_screen(seed)
    cine = screen.cine()
    assert len(cine.panes) == len(screen.boxes)
    assert not (cine.scanned & screen.writing & ~screen.tissue).any()
    assert screen.contrast.crop(cine.scanned)[screen.lesion].all()
    if cine.b_mode:
        assert cine.scanned[screen.tissue].mean() > 0.98
        assert cine.contrast.shape == cine.b_mode.shape
        offset = np.subtract(cine.contrast.bounds, cine.b_mode.bounds)
        assert offset == pytest.approx(np.subtract(screen.contrast.bounds, screen.b_mode.bounds), abs=1)


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("frames", [
    150 * BOLUS * DISC,
    10 + 150 * BOLUS * DISC,
    150 * BOLUS * (DISC | OTHER_DISC),
    20 + 150 * BOLUS * (COLUMNS < 48),
    20 + 150 * BOLUS * (ROWS >= 32),
    20 + 150 * np.where(COLUMNS < 48, BOLUS, BOLUS[::-1]),
    10 + 150 * BOLUS * ((abs(ROWS - 32) < 12) & (abs(COLUMNS - 40) < 12)),
    200 * BOLUS * (np.hypot(ROWS - 32, COLUMNS - 40) < 2),
    60 + 40 * np.sin(ROWS / 2) * np.sin(COLUMNS / 3) + 90 * BOLUS * DISC,
    0 * BOLUS * DISC,
])  # fmt: skip
def test_a_cine_that_is_all_picture_is_one_pane_and_all_scanned(frames, noise):
    cine = described(frames + noise * np.random.default_rng(0).normal(size=frames.shape))
    assert [(pane.bounds, pane.role) for pane in cine.panes] == [((0, 0, 96, 64), "contrast")]
    assert cine.scanned.all() and not cine.overlay.any()


def test_without_a_rise_the_contrast_pane_is_asked_for():
    screen = Screen(enhances=False)
    screen.contrast.crop(screen.frames.transpose(1, 2, 0, 3))[:] = screen.b_mode.crop(
        screen.frames.transpose(1, 2, 0, 3)
    )
    assert [pane.role for pane in screen.cine().panes] == ["unknown", "unknown"]
    with pytest.raises(InputError, match="--contrast-pane"):
        _ = screen.cine().contrast
    assert screen.cine(contrast_pane="left").contrast.bounds == screen.boxes[0].bounds


def test_a_side_halves_the_frame_and_a_box_has_its_twin():
    assert described(BOLUS * DISC * 99, contrast_pane="bottom").contrast.bounds == (0, 32, 96, 32)
    screen = Screen()
    x, y = screen.contrast.x + 10, screen.contrast.y + 5
    assert screen.cine(contrast_pane=(x, y, 50, 60)).b_mode.bounds == (screen.b_mode.x + 10, y, 50, 60)
    assert len(screen.cine(contrast_pane="whole").panes) == 1
    with pytest.raises(InputError, match="reaches outside"):
        screen.cine(contrast_pane="0,0,9000,10")


@pytest.mark.parametrize("quality", [0, 75])
def test_calipers_are_overlay_and_still_tissue_is_not(quality):
    screen = Screen(calipers=True, quality=quality, breathing_px=0)
    overlay = screen.cine().overlay
    assert screen.contrast.crop(overlay)[screen.contrast.crop(screen.marks)].all()
    assert overlay.sum() < 4 * screen.marks.sum()


def test_a_still_is_b_mode_and_loses_the_name_beside_it():
    screen = Screen(side="whole", banner=True)
    cine = described(screen.frames[5:6])
    assert [pane.role for pane in cine.panes] == ["b-mode"]
    assert cine.scanned[screen.tissue].mean() > 0.99 and not cine.scanned[: screen.margins[0]].any()


@pytest.mark.parametrize(("count", "flash"), [(30, slice(20, 24)), (311, slice(198, 206)), (311, slice(0, 4))])
def test_the_reference_is_the_brightest_frame_but_for_flashes(count, flash):
    phase = 3.1 * np.arange(count) / (count - 1)
    levels = 20 + 100 * phase * np.exp(1 - phase)
    brightest = levels.argmax()
    levels[flash] = 230
    frames = levels[:, None, None] + np.zeros((16, 16))
    references = {described(frames, **setting).reference_frame for setting in ({}, {"fps": 11.3}, {"spacing": 0.2})}
    assert len(references) == 1 and abs(references.pop() - brightest) <= count / 31
    assert described(frames, as_published=True).reference_frame == flash.start
    assert described(frames, reference_frame=3).reference_frame == 3
    with pytest.raises(InputError, match="--reference-frame"):
        described(frames, reference_frame=count)


def tint_error(tint):
    return abs(tint.levels[luminance(AMBER[None])[0]] - np.arange(256))[3:].max()


@pytest.mark.parametrize(
    "turn", [lambda frames: frames, lambda frames: frames[:, ::-1], lambda frames: frames.swapaxes(1, 2)]
)
def test_a_tint_is_undone_through_its_bar_whichever_way_that_runs(turn):
    screen = Screen(tinted=True, quality=85)
    screen.frames[:, 56:184, 2:14] = np.arange(255, 0, -2)[:, None, None]  # the B-mode pane's bar
    assert tint_error(find_tint(described(turn(screen.frames)))) < 5


def test_a_bar_can_be_boxed_tightly_or_loosely_but_not_missed():
    screen = Screen(tinted=True)
    cine, x = screen.cine(), screen.size[1] - 24
    assert tint_error(find_tint(cine, (x, 56, 12, 128))) < 3
    assert tint_error(find_tint(cine, (x - 8, 46, 24, 150))) < 3
    with pytest.raises(InputError, match="no bar"):
        find_tint(cine, (0, 100, 10, 60))


def test_a_tint_is_undone_through_the_palette_or_said_to_remain(tmp_path):
    frames = Screen(tinted=True, text=False, count=8).frames
    assert tint_error(find_tint(read_cine(write_dicom(tmp_path / "a.dcm", frames, "palette-16")))) < 2
    tint = find_tint(described(frames))
    assert (tint.levels == np.arange(256)).all() and "tinted" in tint.warnings[0]
    grey = find_tint(Screen(count=8).cine())
    assert (grey.levels == np.arange(256)).all() and not grey.warnings


def test_real_panes_are_found_from_the_pixels(real_data):
    breast, liver = read_cine(real_data / "breast-dual-pane"), read_cine(real_data / "liver-breathing")
    assert (breast.b_mode.bounds, breast.contrast.bounds) == ((0, 0, 550, 582), (550, 0, 550, 582))
    assert (liver.contrast.bounds, liver.b_mode.bounds) == ((0, 0, 464, 617), (464, 0, 464, 617))
    assert not liver.scanned[30:85, 890:].any()  # settings written beside the fan
    assert find_tint(breast).warnings  # its bar is cut off
    for name in ("breast-bolus-a", "breast-bolus-b"):
        cine = read_cine(real_data / name)
        assert len(cine.panes) == 1 and cine.scanned.mean() > 0.995


def test_real_stills_keep_their_tissue(real_data):
    for path in sorted((real_data / "breast-bmode").glob("case???.png"))[::3]:
        cine = read_cine(path)
        assert cine.scanned[cine.grey(0) > 8].mean() > 0.99, path.name


def test_real_screens_keep_their_tissue(real_data):
    for path in (real_data / "dicom").glob("*.dcm"):
        cine = read_cine(path)
        assert all(pane.crop(cine.scanned).mean() > 0.25 for pane in cine.panes), path.name


def test_the_philips_bar_brings_the_phantoms_closer_to_qlab(real_data):
    decibels = []
    for name in ("high", "low"):
        cine = read_cine(real_data / f"dicom/philips_epiq7_contrast_{name}.dcm")
        grey = np.array([frame[150:203, 385:438] for frame in cine.frames.stream(range(5))])
        decibels.append([10 * np.log10(np.mean(10 ** (g * 70.0 / 2550))) for g in (find_tint(cine).levels[grey], grey)])
    through_bar, plain = np.subtract(*decibels)
    assert abs(through_bar - 12.8) < abs(plain - 12.8) - 1


@settings(max_examples=150)
@given(
    st.tuples(st.sampled_from([1, 2, 9]), st.integers(1, 90), st.integers(1, 90)),
    st.lists(st.tuples(*[st.integers(0, 90)] * 4, st.integers(0, 255), st.integers(-30, 30)), max_size=5),
    st.sampled_from([None, "left", "bottom", "whole"]),
)
def test_any_frames_give_panes_within_the_frame(shape, patches, side):
    frames = np.zeros(shape)
    for x, y, width, height, level, rise in patches:
        patch = frames[:, y : y + height, x : x + width]
        patch[:] = level + rise * np.arange(shape[0])[:, None, None] + x * np.sin(np.arange(patch.shape[2]))
    cine = described(AMBER[frames.clip(0, 255).astype(int)], contrast_pane=side if min(shape[1:]) > 1 else None)
    assert all(pane.area and pane.crop(cine.scanned).shape == pane.shape for pane in cine.panes)
    assert 0 <= cine.reference_frame < shape[0] and not (cine.overlay & ~cine.scanned).any()
    if cine.panes[0].role != "unknown":
        assert (np.diff(find_tint(cine).levels) >= 0).all()


@pytest.mark.parametrize("bubbles", [0.0005, 0.004])
@pytest.mark.parametrize("layout", [
    {"side": "whole"},
    {"side": "whole", "bold": True, "quality": 70},
    {"side": "whole", "text": False, "margins": (0, 0, 0, 0)},
    {"side": "left", "gap": 0, "text": False, "margins": (0, 0, 0, 0)},
    {"side": "right", "tinted": True, "quality": 90},
    {"side": "bottom", "fan": True, "banner": True},
])  # fmt: skip
def test_single_bubbles_on_black_are_tissue_and_not_writing(layout, bubbles):
    screen = Screen(bubbles=bubbles, noise=0, **layout)
    cine = screen.cine()
    assert len(cine.panes) == len(screen.boxes) and cine.contrast.overlap(screen.contrast) > 0.8 * screen.sector.sum()
    assert screen.contrast.crop(cine.scanned)[screen.sector].mean() > 0.95
    assert not (cine.scanned & screen.writing & ~screen.tissue).any()


def test_a_still_of_speckle_on_black_beside_b_mode_keeps_both_and_no_writing():
    screen = Screen(tinted=True, bubbles=0.02, noise=0, gap=4)
    for cine in (described(screen.frames[5:6]), described(screen.frames[5:6], contrast_pane="right")):
        assert [pane.role for pane in cine.panes] == ["b-mode", "contrast"]
        assert cine.contrast.bounds == pytest.approx(screen.contrast.bounds, abs=2)
        assert cine.scanned[screen.tissue].mean() > 0.98 and not (cine.scanned & screen.writing).any()


@pytest.mark.parametrize("ink", [70, 255])
def test_a_page_of_writing_beside_the_picture_is_not_taken_for_speckle(ink):
    frame = np.pad(Screen(side="whole", text=False).frames[5], ((0, 0), (0, 200), (0, 0)))
    for row in range(30, 230, 13):
        cv2.putText(
            frame, "DOE JANE 1961 ID 4711", (240, row), cv2.FONT_HERSHEY_SIMPLEX, 0.45, [ink] * 3, 1, cv2.LINE_AA
        )
    assert not described([frame]).scanned[:, 235:].any()


@pytest.mark.parametrize("gains", [[1], BOLUS[1::3].ravel()], ids=["still", "cine"])
def test_the_philips_screen_keeps_its_tissue_and_none_of_its_text(gains, real_data):
    screen = read_cine(real_data / "philips-dual-screen.png").frames.colour(0)
    contrast, b_mode = Box(83, 144, 462, 568), Box(550, 144, 462, 568)
    frames = np.array([screen] * len(gains))
    for frame, gain in zip(frames, gains, strict=True):
        contrast.crop(frame)[:] = contrast.crop(frame) * gain
    cine = described(frames)
    assert (cine.contrast.bounds, cine.b_mode.bounds) == (contrast.bounds, b_mode.bounds)
    assert contrast.crop(cine.scanned).mean() > 0.99 and b_mode.crop(cine.scanned).mean() > 0.99
    assert cine.scanned.sum() == contrast.crop(cine.scanned).sum() + b_mode.crop(cine.scanned).sum()
    depth_label = Box(452, 702, 40, 16)  # it lies half on the tissue
    assert not depth_label.crop(cine.scanned & (screen.min(axis=2) > 230)).any()
    for letter in (Box(93, 154, 8, 10), Box(560, 154, 8, 10), Box(504, 695, 10, 12), Box(949, 695, 10, 12)):
        assert not letter.crop(cine.scanned).any()


@pytest.mark.parametrize("gain", [np.arange(24) > 10, -1 * (np.arange(24) > 10), np.linspace(0, 1, 24)])
def test_a_change_of_b_mode_gain_is_not_taken_for_enhancement(gain, tmp_path):
    anatomy = 130 + 30 * np.sin(ROWS / 2) * np.sin(COLUMNS / 3) + 40 * gain[:, None, None]
    frames = np.concatenate([14 + 25 * BOLUS * DISC + (ROWS + COLUMNS) % 7, 0 * anatomy[..., :8], anatomy], axis=2)
    is_sudden = abs(np.diff(gain * 1.0)).max() == 1
    expected = ["contrast", "b-mode"] if is_sudden else ["unknown", "unknown"]
    regions = [region(Box(x, 0, 96, 64)) for x in (0, 104)]
    path = write_dicom(tmp_path / "a.dcm", frames.astype(np.uint8), SequenceOfUltrasoundRegions=regions)
    assert [pane.role for pane in read_cine(path).panes] == expected


def test_a_bold_mark_on_the_tissue_is_an_overlay():
    mark = (abs(ROWS - 32) < 2) & (abs(COLUMNS - 48) < 20) | (abs(ROWS - 32) < 15) & (abs(COLUMNS - 48) < 2)
    tissue = 20 + 120 * BOLUS + np.random.default_rng(0).normal(0, 4, (len(BOLUS), 64, 96))
    assert described(np.where(mark, 255, tissue)).overlay[mark].all()


@pytest.mark.parametrize(("ink", "size", "shown"), [
    ("white", 14, slice(None)), ("lime", 18, slice(None)), ("yellow", 16, slice(9, None)), ("white", 18, slice(5, 6)),
])  # fmt: skip
def test_a_name_typed_on_the_tissue_is_blanked_and_moves_no_reference_frame(ink, size, shown):
    screen = Screen(calipers=True)
    is_still = shown.stop is not None
    plain = screen.frames[shown] if is_still else screen.frames
    letters = Image.new("L", screen.size[::-1])
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)
    for box in screen.boxes:
        ImageDraw.Draw(letters).text((box.x + 30, box.y + 105), "MILLER Ann", 255, font)
    typed = screen.frames.copy()
    for frame in typed[shown]:
        frame[:] = Image.composite(Image.new("RGB", letters.size, ink), Image.fromarray(frame), letters)
    before, cine = described(plain), described(typed[shown] if is_still else typed)
    assert not cine.scanned[np.asarray(letters) > 0].any() and cine.scanned[screen.marks].all()
    assert cine.scanned[screen.tissue].mean() > 0.85 and cine.reference_frame == before.reference_frame
    assert "Writing lies on the tissue" in cine.warnings[-1] and not before.warnings


@pytest.mark.parametrize("grain_px", [(0.7, 0.7), (1, 1), (1, 2), (1.5, 1.5)])
@pytest.mark.parametrize("level", [120, 180, 240])
def test_coarse_saturated_speckle_holds_no_words(grain_px, level):
    noise = np.random.default_rng(level).normal(size=(300, 300))
    speckle = cv2.GaussianBlur(noise, (0, 0), grain_px[0], sigmaY=grain_px[1])
    assert described([level + 70 * speckle / speckle.std()]).scanned.all()
