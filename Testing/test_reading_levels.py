"""Levels and geometry that a header gets wrong, and refusals that name their true cause."""

import cv2
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from pydicom.pixels import convert_color_space
from scanner_files import greys, write_dicom, write_frames, write_video
from screens import Screen

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.cli import main
from ceus_perfusion.reading import cine_from_array
from ceus_perfusion.reading.levels import luminance
from ceus_perfusion.settings import DEFAULTS

COLOUR = Screen(side="whole", shape=(48, 64), margins=(0, 0, 0, 0), text=False, tinted=True, count=6).frames
GREY = np.array([luminance(frame) for frame in COLOUR])
YBR = convert_color_space(COLOUR, "RGB", "YBR_FULL")


@pytest.mark.parametrize(("stored", "encoding", "elements"), [
    (YBR, "rgb", {}),
    (YBR, "rle", {}),
    (YBR, "jpeg", {}),
    (COLOUR, "rgb", {"PhotometricInterpretation": "YBR_FULL"}),
    (COLOUR, "rgb", {"PlanarConfiguration": 1}),
    (COLOUR, "planar", {"PlanarConfiguration": 0}),
    (COLOUR, "jpeg-bare-rgb", {"PhotometricInterpretation": "YBR_FULL"}),
    (YBR, "jpeg-bare-rgb", {}),
])  # fmt: skip
def test_mislabelled_colour_is_read_as_it_was_shown(stored, encoding, elements, tmp_path):
    cine = read_cine(write_dicom(tmp_path / "a.dcm", stored, encoding, **elements))
    assert abs(greys(cine) - GREY.astype(int)).mean() < (4 if "jpeg" in encoding else 0.5)
    assert abs(cine.frames.colour(3) - COLOUR[3].astype(int)).mean() < 8
    assert cine.warnings or encoding == "jpeg-bare-rgb"


def test_ycbcr_in_a_picture_is_told_of(tmp_path):
    assert "YCbCr" in read_cine(write_frames(tmp_path / "a", YBR)).warnings[0]
    assert not read_cine(write_frames(tmp_path / "b", COLOUR)).warnings


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("form", ["dicom", "dicom frames", "png", "colour png", "tiff", "nifti"])
def test_few_bits_in_a_wide_word_fill_the_grey_scale(form, bits, tmp_path):
    scan = GREY.copy()
    scan[0] //= 16  # a dark frame is not stretched by itself
    words = np.rint(scan * ((2**bits - 1) / 255)).astype(np.uint16)
    path = tmp_path
    if form == "dicom":
        write_dicom(tmp_path / "a.dcm", words)
    elif form == "tiff":
        tifffile.imwrite(tmp_path / "a.tif", words)
    elif form == "nifti":
        nibabel.Nifti2Image(words.T[:, :, None], np.eye(4)).to_filename(path := tmp_path / "Müller 影.nii.gz")
    else:
        for index, frame in enumerate(words):
            if form == "dicom frames":
                write_dicom(tmp_path / f"{index}.dcm", frame[None], InstanceNumber=index + 1)
            else:
                cv2.imencode(".png", np.dstack([frame] * 3) if "colour" in form else frame)[1].tofile(
                    tmp_path / f"{index}.png"
                )
    cine = read_cine(path)
    assert (greys(cine) == scan).all()
    assert any(f"{bits}-bit levels" in warning for warning in cine.warnings) == (bits in (10, 12))


def test_misplaced_bits_and_a_dark_sixteen_bit_cine_keep_their_levels(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", GREY.astype("u2") << 8, BitsStored=8, HighBit=15)
    assert (greys(read_cine(path)) == GREY).all()
    path = write_dicom(tmp_path / "b.png", np.rint(GREY * (4095 / 255)).astype("u2"), BitsStored=8, HighBit=7)
    assert (greys(read_cine(path)) == GREY).all()
    assert (greys(cine_from_array((GREY // 16).astype("u2") * 257)) == GREY // 16).all()


def test_pixels_that_are_not_square_keep_their_shape(tmp_path):
    Image.fromarray(GREY[3]).save(tmp_path / "a.png", dpi=(300, 400))
    video = write_video(tmp_path / "a.mp4", COLOUR)
    data = video.read_bytes()
    start = data.index(b"pasp") + 4 if b"pasp" in data else data.index(b"tkhd") + 80
    sides = (4, 3) if b"pasp" in data else (64 * 2**16 * 4 // 3, 48 * 2**16)
    video.write_bytes(data[:start] + np.array(sides, ">u4").tobytes() + data[start + 8 :])
    for path in (write_dicom(tmp_path / "a.dcm", GREY, PixelAspectRatio=[3, 4]), tmp_path / "a.png", video):
        assert "not square" in " ".join(read_cine(path).warnings)
        assert read_cine(path, spacing=0.3).panes[0].spacing_mm == pytest.approx((0.3, 0.4), rel=5e-3)
        assert read_cine(path, spacing="0.2,0.5").panes[0].spacing_mm == (0.2, 0.5)


@pytest.mark.parametrize("text", ["0.2,0.3", "0.2, 0.3", "0,2 0,3", "0,2;0,3", "0.2 x 0.3", "0.2\\0.3", [0.2, 0.3]])
def test_spacing_takes_one_number_for_each_axis(text):
    assert DEFAULTS.updated(spacing=text).spacing == (0.2, 0.3)
    assert DEFAULTS.updated(spacing="0,2").spacing == 0.2
    with pytest.raises(InputError, match="3 numbers"):
        cine_from_array(GREY, spacing="0.2,0.2,0.4")


@pytest.mark.parametrize(("name", "cause"), [("a.mha", "MetaImage"), ("a.mat", "MATLAB"), ("a.zip", "archive"),
                                             ("a.png", "does not begin as"), ("a.mkv", "codec")])  # fmt: skip
def test_a_format_that_is_not_read_is_not_called_damaged(name, cause, tmp_path):
    (tmp_path / name).write_bytes(b"ObjectType = Image\n" * 20)
    with pytest.raises(InputError, match=cause) as refusal:
        read_cine(tmp_path / name)
    assert "damaged" not in refusal.value.args[0].removeprefix(str(tmp_path))


def test_an_encoding_without_a_decoder_is_named(tmp_path):
    dataset = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", COLOUR, "jpeg"))
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000MC
    dataset.save_as(tmp_path / "a.dcm")
    with pytest.raises(InputError, match=r"JPEG 2000 Part 2.*which is not read"):
        read_cine(tmp_path / "a.dcm")


def test_an_old_opencv_reads_jpeg_and_a_broken_one_is_blamed_itself(tmp_path, monkeypatch):
    path = write_dicom(tmp_path / "a.dcm", COLOUR, "jpeg")
    monkeypatch.delattr(cv2, "IMREAD_COLOR_RGB", raising=False)  # new in 4.11
    assert read_cine(path).frames.colour(0).shape == (48, 64, 3)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match=r"not of the file.*imdecode"):
        read_cine(path)


def test_an_array_reads_as_its_file_does(tmp_path):
    from_file = read_cine(write_dicom(tmp_path / "a.dcm", COLOUR), spacing=0.2)
    cine = cine_from_array(COLOUR / 255, np.arange(6) / 2, spacing_mm=0.2)
    assert (greys(cine) == greys(from_file)).all() and (cine.times_s == from_file.times_s).all()
    assert (cine.panes, cine.reference_frame) == (from_file.panes, from_file.reference_frame)
    with pytest.raises(InputError, match="5 times for 6 frames"):
        cine_from_array(COLOUR, range(5))


@pytest.mark.parametrize("name", ["ref.png", "ref.nrrd"])
def test_a_saved_reference_is_replaced_unless_it_was_drawn_on(name, tmp_path, capsys):
    path = tmp_path / name
    command = ["info", str(write_dicom(tmp_path / "a.dcm", COLOUR)), "--save-reference", str(path)]
    assert main(command) == 0
    first = path.read_bytes()
    assert main([*command, "--reference-frame", "0"]) == 0 and path.read_bytes() != first
    if name.endswith(".png"):
        with Image.open(path) as image:
            notes = PngImagePlugin.PngInfo()
            for key, text in image.text.items():
                notes.add_text(key, text)
            image.putpixel((5, 5), (255, 0, 0))
            image.save(path, pnginfo=notes)
    else:
        pixels, header = nrrd.read(str(path))
        nrrd.write(str(path), pixels // 2, header)
    drawn = path.read_bytes()
    assert main(command) == 2 and path.read_bytes() == drawn and "exists" in capsys.readouterr().err
