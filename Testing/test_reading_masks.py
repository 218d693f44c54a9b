from dataclasses import replace

import cv2
import nrrd
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ceus_perfusion import InputError
from ceus_perfusion.reading import ArrayFrames, Cine, Pane
from ceus_perfusion.reading.masks.rois import read_mask, read_scribbles, recorded_frame
from ceus_perfusion.reading.screen.twins import to_pane
from ceus_perfusion.writing.images import write_image

B_MODE, PANE = Pane(4, 6, 50, 40, "b-mode", (0.2, 0.2)), Pane(60, 6, 50, 40, "contrast", (0.2, 0.2))
CINE = Cine(ArrayFrames(np.zeros((5, 52, 116), np.uint8)), None, (B_MODE, PANE), 3, *np.ones((2, 52, 116), bool))
DISC = cv2.circle(np.zeros(PANE.shape, np.uint8), (16, 14), 8, 1, -1)
RING = cv2.circle(np.zeros(PANE.shape, np.uint8), (16, 14), 12, 1)


def regions(path, cine=CINE):
    return read_mask(path, cine, PANE).regions


def png(folder, image, name="Jane Doe.png", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name, **options)
    return folder / name


def coloured(labels, *colours):
    return np.array(colours, np.uint8)[labels]


def paletted(labels, *colours):
    image = Image.fromarray(labels)
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize("image", [
    DISC,
    DISC * 255,
    DISC > 0,
    DISC.astype("u2") * 65535,
    coloured(DISC, (0, 0, 0), (0, 0, 1)),
    coloured(DISC, (0, 0, 0, 255), (255, 255, 255, 255)),
    coloured(DISC, (255, 255, 255, 0), (255, 0, 0, 90)),
    coloured(DISC, (0, 0, 0, 0), (0, 0, 0, 255)),
    coloured(DISC, (0, 0, 0, 0), (9, 9, 9, 0)),
    coloured(DISC, (0, 0), (255, 255)),
    paletted(DISC, (0, 0, 0), (128, 0, 0)),
    paletted(1 - DISC, (255, 255, 255), (0, 0, 0)),
])  # fmt: skip
def test_a_png_in_any_form_is_one_region_called_roi(image, tmp_path):
    (name, region), *others = regions(png(tmp_path, image)).items()
    assert name == "roi" and (region == DISC).all() and not others


@pytest.mark.parametrize("form", ["grey", "red", "alpha", "jpeg"])
def test_a_soft_edge_is_cut_at_half_height(form, tmp_path):
    soft = cv2.GaussianBlur(DISC * 255, (0, 0), 0.8)
    zero = 0 * soft
    image = {"red": np.dstack([soft, zero, zero]), "alpha": np.dstack([zero, zero + 200, zero, soft])}.get(form, soft)
    (region,) = regions(png(tmp_path, image, "m.jpg" if form == "jpeg" else "m.png")).values()
    assert (region != (soft >= 128)).sum() <= 4


@given(arrays(np.uint8, (8, 10), elements=st.integers(0, 4)).filter(np.any), st.sampled_from(["png", "nrrd", "nii.gz"]))
def test_any_saved_labels_load_again(tmp_path_factory, coarse, kind):
    labels, folder = np.kron(coarse, np.ones((5, 5), np.uint8)), tmp_path_factory.mktemp("m")
    png(folder, labels, "m.png")
    write_image(folder / "m.nrrd", labels, PANE.spacing_mm, 3)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(labels), folder / "m.nii.gz")
    values, found = np.unique(labels[labels > 0]), regions(folder / f"m.{kind}")
    assert list(found) == (["roi"] if len(values) == 1 else [f"roi_{value}" for value in values])
    assert np.array_equal(list(found.values()), [labels == value for value in values])


@pytest.mark.parametrize("orientation", ["LPS", "RAS", "LAS", "PLS", "ARI"])
@pytest.mark.parametrize("name", ["m.nii", "m.nrrd"])
def test_a_reoriented_mask_lies_where_it_was_drawn(name, orientation, tmp_path):
    image = SimpleITK.GetImageFromArray(DISC[None])
    image.SetSpacing((0.2, 0.3, 1))
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, orientation), tmp_path / name)
    assert (regions(tmp_path / name)["roi"] == DISC).all()


def test_a_scripts_identity_affine_turns_nothing(tmp_path):
    image = SimpleITK.GetImageFromArray(DISC[None])
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    SimpleITK.WriteImage(image, tmp_path / "m.nii")
    assert (regions(tmp_path / "m.nii")["roi"] == DISC).all()


def test_slicers_cropped_and_overlapping_segments_keep_their_names(tmp_path):
    slicer = pytest.importorskip("slicer")
    from vtkmodules.util.numpy_support import numpy_to_vtk

    def labelmap(mask):
        image = slicer.vtkOrientedImageData()
        image.SetDimensions(*mask.shape[::-1], 1)
        image.SetSpacing(0.2, 0.2, 1)
        image.SetDirections(-1, 0, 0, 0, -1, 0, 0, 0, 1)
        image.GetPointData().SetScalars(numpy_to_vtk(mask.ravel(), deep=True))
        return image

    scene, drawn = slicer.vtkMRMLScene(), {"Läsion": DISC, "rim": np.roll(DISC, 5, 1), "ring": RING, "none": 0 * DISC}
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}Node") for kind in ("", "Storage"))
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(labelmap(DISC))
    node.GetSegmentation().SetConversionParameter("Reference image geometry", geometry)
    for name, mask in drawn.items():
        segment = slicer.vtkSegment()
        segment.SetName(name)
        segment.AddRepresentation("Binary labelmap", labelmap(mask))
        node.GetSegmentation().AddSegment(segment)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    for is_cropped in (False, True):
        storage.SetCropToMinimumExtent(is_cropped)
        storage.SetFileName(str(tmp_path / "m.seg.nrrd"))
        assert storage.WriteData(node)
        found = regions(tmp_path / "m.seg.nrrd")
        assert list(found) == ["Läsion", "rim", "ring"]
        assert all((found[name] == drawn[name]).all() for name in found)


@pytest.mark.parametrize("panes", [[PANE], [B_MODE], [PANE, B_MODE]])
def test_a_whole_frame_mask_is_carried_over_from_either_pane(panes, tmp_path):
    whole = np.zeros(CINE.frames.shape, np.uint8)
    for pane in panes:
        pane.crop(whole)[:] = DISC
    assert (regions(png(tmp_path, whole))["roi"] == DISC).all()


def test_panes_of_different_scale_show_the_same_millimetres():
    carried = to_pane(DISC > 0, PANE, Pane(0, 0, 120, 70, "b-mode", (0.1, 0.1)))
    assert carried.sum() == pytest.approx(4 * DISC.sum(), rel=0.03)
    assert np.argwhere(carried).mean(axis=0) == pytest.approx([28.5, 42.5], abs=0.1)


def test_a_mask_is_never_laid_on_another_frame(tmp_path):
    text = PngInfo()
    text.add_text("ceus_reference_frame", "1")
    write_image(tmp_path / "m.nrrd", DISC, None, 1)
    nrrd.write(str(tmp_path / "series.nrrd"), (DISC * (np.arange(5) == 1)[:, None, None]).T)
    for path in (tmp_path / "m.nrrd", tmp_path / "series.nrrd", png(tmp_path, DISC, pnginfo=text)):
        assert recorded_frame(path) == 1
        assert (regions(path, replace(CINE, reference_frame=1))["roi"] == DISC).all()
        with pytest.raises(InputError, match="--reference-frame 1"):
            regions(path)
    assert recorded_frame(png(tmp_path, DISC)) is None


@pytest.mark.parametrize(("image", "cause"), [
    (0 * DISC, "empty"),
    (DISC[:30], r"50 x 30 pixels.*\(50 x 40\).*\(116 x 52\)"),
    (np.pad(np.ones((3, 3), np.uint8), ((0, 49), (0, 113))), "outside the pane"),
    (np.random.default_rng(0).integers(256, size=PANE.shape, dtype=np.uint8), "looks like a picture"),
])  # fmt: skip
def test_a_bad_mask_is_refused_by_its_cause(image, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        regions(png(tmp_path, image))


@pytest.mark.parametrize("image", [
    DISC + 2 * RING,
    127 * DISC + 255 * RING,
    paletted(DISC + 2 * RING, (0, 0, 0), (255, 255, 0), (0, 0, 255)),
    coloured(DISC + 2 * RING, (0, 0, 0, 0), (1, 1, 1, 255), (2, 2, 2, 255)),
])  # fmt: skip
def test_scribbles_are_1_inside_and_2_outside(image, tmp_path):
    assert np.array_equal(read_scribbles(png(tmp_path, image), CINE, PANE), [DISC, RING])


@pytest.mark.parametrize(("image", "cause"), [
    (DISC, "no outside scribble"),
    (2 * RING, "no inside scribble"),
    (coloured(DISC + 2 * RING, (0, 0, 0), (0, 255, 0), (255, 0, 0)), "do not tell inside from outside"),
])  # fmt: skip
def test_a_missing_or_unclear_scribble_is_named(image, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_scribbles(png(tmp_path, image), CINE, PANE)
