import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from pydicom import encaps
from pydicom.pixels import apply_color_lut, pixel_array
from scanner_files import EXACT, LOSSY, encoded, region, write_dicom
from screens import AMBER, Screen

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.reading import Box
from ceus_perfusion.reading.levels import luminance

NOISE = np.random.default_rng(0).integers(256, size=(4, 24, 32), dtype=np.uint8)


@pytest.fixture(scope="module")
def screen():
    screen = Screen(shape=(90, 100), tinted=True, count=8, margins=(40, 48, 30, 70))
    # Few enough colours for an 8-bit palette: every fourth level of grey and of amber.
    grey = np.array([luminance(frame) for frame in screen.frames]) // 4 * 4
    is_grey = np.ptp(screen.frames, axis=3, keepdims=True) == 0
    screen.frames = np.where(is_grey, grey[..., None], AMBER[grey])
    return screen


@pytest.mark.parametrize("encoding", EXACT + LOSSY)
def test_one_scan_reads_alike_in_every_encoding(encoding, screen, tmp_path):
    cine = read_cine(write_dicom(tmp_path / "scan", screen.frames, encoding))
    plain = screen.cine()
    order = [5, 6, 0, 7]
    grey_error = abs(np.array(list(cine.frames.stream(order)), int) - [plain.grey(index) for index in order]).mean()
    colour_error = abs(cine.frames.colour(3).astype(int) - screen.frames[3]).mean()
    assert grey_error <= (0 if encoding in EXACT else 3 if encoding == "mpeg" else 1)
    assert colour_error <= (0 if encoding in EXACT else 4)
    assert cine.times_s == pytest.approx(np.arange(8) / 2)
    assert [pane.role for pane in cine.panes] == ["b-mode", "contrast"]
    assert abs(np.subtract(cine.contrast.bounds, screen.contrast.bounds)).max() <= (encoding == "mpeg")
    assert (cine.scanned != plain.scanned).mean() <= 0.005 * (encoding == "mpeg")
    assert cine.frames.header().PatientID == "P4711" and "PixelData" not in cine.frames.header()


@pytest.mark.parametrize(("stored", "elements"), [
    (NOISE.astype("u2") * 257, {}),
    ((NOISE * (4095 / 255)).round().astype("u2"), {"BitsStored": 12, "HighBit": 11}),
    (255 - NOISE, {"PhotometricInterpretation": "MONOCHROME1"}),
])  # fmt: skip
def test_deep_and_inverted_greys_come_out_as_displayed(stored, elements, tmp_path):
    assert (read_cine(write_dicom(tmp_path / "a.dcm", stored, **elements)).grey(2) == NOISE[2]).all()


def test_a_cine_of_over_2_gib_of_ybr_frames_streams(tmp_path):
    frame = encoded(np.full((768, 1024, 3), 90, np.uint8), quality=30, optimize=True)
    path = write_dicom(tmp_path / "long.dcm", np.zeros((1, 768, 1024, 3), np.uint8), "jpeg")
    dataset = pydicom.dcmread(path)
    dataset.NumberOfFrames, dataset.PixelData = 1300, encaps.encapsulate([frame] * 1300)
    dataset.save_as(path)
    tracemalloc.start()
    cine = read_cine(path)
    levels = [int(grey[0, 0]) for grey in cine.frames.stream(range(1100, 1300))]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert levels == pytest.approx([90] * 200, abs=2)
    assert peak_bytes < 80e6


def test_threads_stream_side_by_side(screen, tmp_path):
    frames = read_cine(write_dicom(tmp_path / "a.dcm", screen.frames, "jpeg")).frames
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda part: list(frames.stream(part)), [range(4), range(4, 8)])
    assert np.array_equal(first + second, list(frames.stream(range(8))))


def test_each_region_has_its_own_scale_in_millimetres(screen, tmp_path):
    regions = [
        region(Box(0, 0, 312, 178), (1, 1), spatial_format=0, units=0),
        region(screen.contrast, (0.03, -0.025)),
        region(screen.b_mode, (0.01, 0.01)),
        region(Box(50, 60, 40, 40), data_type=2),
        region(Box(0, 140, 300, 30), spatial_format=4, data_type=10),
    ]
    cine = read_cine(write_dicom(tmp_path / "a.dcm", screen.frames, SequenceOfUltrasoundRegions=regions))
    assert [pane.bounds for pane in cine.panes] == [box.bounds for box in screen.boxes]
    assert cine.b_mode.spacing_mm == pytest.approx((0.1, 0.1))
    assert cine.contrast.spacing_mm == pytest.approx((0.3, 0.25))


def test_two_panes_in_one_region_share_its_scale(screen, tmp_path):
    regions = [region(Box(20, 36, 240, 100))]
    cine = read_cine(write_dicom(tmp_path / "a.dcm", screen.frames, SequenceOfUltrasoundRegions=regions))
    assert [(pane.bounds, pane.spacing_mm) for pane in cine.panes] == [(box.bounds, (0.2, 0.2)) for box in screen.boxes]


def test_a_resized_file_has_no_pixel_size_until_one_is_given(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", NOISE, SequenceOfUltrasoundRegions=[region(Box(4, 4, 56, 40))])
    assert read_cine(path).contrast.spacing_mm is None
    assert "resized" in read_cine(path).warnings[0]
    assert read_cine(path, spacing=0.3).contrast.spacing_mm == (0.3, 0.3)


@pytest.mark.parametrize(("elements", "times_s"), [
    ({"FrameTimeVector": [40, 100, 50, 200], "FrameIncrementPointer": 0x00181065}, [0, 0.1, 0.15, 0.35]),
    ({"FrameTimeVector": [0, 100, 50, 200], "FrameIncrementPointer": 0x00181063}, [0, 0.5, 1, 1.5]),
    ({"FrameTimeVector": [100, 50, 200], "FrameTime": None}, [0, 0.1, 0.15, 0.35]),
    ({"FrameTime": 0, "CineRate": 4}, [0, 0.25, 0.5, 0.75]),
])  # fmt: skip
def test_time_follows_the_frame_increment_pointer(elements, times_s, tmp_path):
    assert read_cine(write_dicom(tmp_path / "a.dcm", NOISE, **elements)).times_s == pytest.approx(times_s)


def test_without_a_frame_time_none_is_guessed(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", NOISE, FrameTime=None, RecommendedDisplayFrameRate=30)
    with pytest.raises(InputError, match="--fps"):
        read_cine(path).require_times_s()
    assert read_cine(path, fps=2).times_s[-1] == 1.5


@pytest.mark.parametrize(("elements", "cause"), [
    ({"NumberOfFrames": 5}, "claims 5 frames, and it holds 4"),
    ({"NumberOfFrames": 10**9}, "limit"),
    ({"Rows": 60000, "Columns": 60000}, "limit"),
    ({"Rows": 4000, "Columns": 4000}, "cut short"),
])  # fmt: skip
@pytest.mark.parametrize("encoding", ["rgb", "jpeg", "rle"])
def test_a_header_that_claims_too_much_is_refused(encoding, elements, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_cine(write_dicom(tmp_path / "a.dcm", np.stack([NOISE] * 3, 3), encoding, **elements))


@pytest.mark.parametrize(("content", "cause"), [(None, "does not exist"), (b"", "empty"), (b"notes" * 50, "not DICOM")])
def test_what_is_no_cine_is_refused(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "a.dcm").write_bytes(content)
    with pytest.raises(InputError, match=f"a.dcm.*{cause}"):
        read_cine(tmp_path / "a.dcm")


@given(st.sampled_from(["rgb", "jpeg-fragmented", "rle", "deflated", "jpeg-ls"]), st.floats(0.001, 0.99))
def test_a_file_cut_anywhere_is_refused_without_naming_the_patient(tmp_path_factory, encoding, share):
    path = write_dicom(tmp_path_factory.mktemp("cut") / "a.dcm", np.stack([NOISE] * 3, 3), encoding)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut short|not DICOM") as refusal:
        read_cine(path)
    assert "DOE" not in str(refusal.value)


def test_the_digest_follows_the_content_and_not_the_path(tmp_path):
    first, other = write_dicom(tmp_path / "a.dcm", NOISE), write_dicom(tmp_path / "c.dcm", NOISE[::-1])
    (tmp_path / "b.dcm").write_bytes(first.read_bytes())
    digests = [read_cine(path).frames.digest() for path in (first, tmp_path / "b.dcm", other)]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.filterwarnings("ignore")
def test_real_files_read_with_pydicoms_pixels_and_their_spacing(real_data):
    spacings_mm = {"acuson_cine_frag": 2.29375, "aloka": 0.38265, "ge_vivid": 0.641096, "philips_cx50": 0.26229,
                   "philips_epiq7_": 0.50775, "philips_epiq7c": 0.25477, "toshiba": 0.050403,
                   "acuson_cine_frame": 0.36281}  # fmt: skip
    for path in sorted((real_data / "dicom").iterdir()):
        cine, dataset = read_cine(path), pydicom.dcmread(path)
        last = cine.frames.count - 1
        if "lossless" in path.name:
            expected = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))[0]
        else:
            expected = pixel_array(dataset, index=last)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            expected = apply_color_lut(expected, dataset)
            expected = (expected & 255 if "bigendian" in path.name else expected >> 8).astype(np.uint8)
        assert abs(cine.frames.colour(last) - np.atleast_3d(expected).astype(int)).max() <= 1, path.name
        assert abs(cine.grey(last) - luminance(expected).astype(int)).mean() < 0.5, path.name
        side_mm = next((side for start, side in spacings_mm.items() if path.name.startswith(start)), None)
        assert cine.panes[0].spacing_mm == (side_mm and pytest.approx((side_mm, side_mm), rel=1e-4)), path.name
        assert len(cine.panes) == (2 if "dualpane" in path.name else 1), path.name


def test_a_big_endian_palette_equals_its_little_endian_twin(real_data):
    big, little = (
        read_cine(real_data / f"dicom/philips_cx50_palette_{end}.dcm") for end in ("bigendian", "rle_2frame")
    )
    assert (big.frames.palette() == little.frames.palette()).all()
