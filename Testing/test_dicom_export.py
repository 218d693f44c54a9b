"""The Parametric Maps, as their readers see them."""

import json
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from ceus_perfusion import read_cine
from ceus_perfusion.core import Quantity
from ceus_perfusion.progress import silent
from ceus_perfusion.simulation import Phantom, Scanner
from ceus_perfusion.writing.dicom import write_dicom_maps
from ceus_perfusion.writing.folder import result_folder
from ceus_perfusion.writing.ucum import ucum_code

QUANTITIES = {
    Quantity("wash_in", "Wash-in rate", "{}/s"): "{dB}/s",
    Quantity("flash2_wash_in_out_auc_se", "An area of a long name, " * 3, "{} s"): "{dB}.s",
    Quantity("adj_r2", "Adjusted R\N{SUPERSCRIPT TWO}", "1"): "1",
    Quantity("status", "Fit status", "code"): "1",
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Pixels that are not square, on a pane that is not at the frame's corner."""
    folder = tmp_path_factory.mktemp("export")
    path = Scanner(Phantom(frames=12, fps=0.3, shape=(96, 112))).write_dicom(folder / "a.dcm")
    source = pydicom.dcmread(path)
    source.SpecificCharacterSet, source.PatientName = "ISO_IR 100", "M\u00fcller^Jo"
    for region in source.SequenceOfUltrasoundRegions:
        region.PhysicalDeltaX, region.PhysicalDeltaY = 0.03, 0.02
    with warnings.catch_warnings(action="ignore"):  # as old scanners and anonymisers write them
        source.StudyTime, source.PatientBirthDate, source.PatientSex = "11:25:01", "00000000", "U"
    source.save_as(path)
    cine = read_cine(path, contrast_pane="right")
    values = np.random.default_rng(0).random(cine.contrast.shape, np.float32)
    values[:5] = np.nan
    maps = {
        quantity: (values > 0.5).astype(np.uint8) if quantity.key == "status" else values for quantity in QUANTITIES
    }
    with result_folder(folder / "out", "maps", {}) as staged:
        write_dicom_maps(staged, maps, "dB", cine, silent)
    return cine, maps, folder / "out" / "dicom"


@pytest.mark.parametrize("quantity", QUANTITIES, ids=lambda quantity: quantity.key)
def test_a_map_loads_as_slicer_loads_it_and_lies_on_the_contrast_pane(exported, quantity, tmp_path):
    cine, maps, folder = exported
    converter = shutil.which("paramap2itkimage", path=Path(pytest.importorskip("dcmqi").__file__).with_name("bin"))
    subprocess.run(
        [converter, "--inputDICOM", folder / f"{quantity.key}.dcm", "--outputDirectory", tmp_path], check=True
    )
    image = sitk.ReadImage(tmp_path / "pmap.nrrd")
    loaded = sitk.GetArrayFromImage(image)[0]
    pane = cine.contrast
    assert loaded.shape == cine.frames.shape and pane.x > 100 and pane.y > 0
    np.testing.assert_array_equal(pane.crop(loaded), maps[quantity])
    assert np.isfinite(loaded).sum() == np.isfinite(maps[quantity]).sum()
    assert image.GetSpacing() == pytest.approx((0.3, 0.2, 1))
    assert (image.GetOrigin(), image.GetDirection()) == ((0, 0, 0), (1, 0, 0, 0, 1, 0, 0, 0, 1))
    meta = json.loads((tmp_path / "meta.json").read_bytes())
    assert meta["MeasurementUnitsCode"]["CodeValue"] == QUANTITIES[quantity]
    assert meta["QuantityValueCode"]["CodeMeaning"] == quantity.title[:64].strip()


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_dciodvfy_finds_no_error(exported):
    for path in exported[2].iterdir():
        verdict = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False).stderr
        assert "ParametricMap" in verdict and "Error" not in verdict, verdict


def test_a_map_names_its_patient_and_its_source(exported):
    cine, _, folder = exported
    dataset, source = pydicom.dcmread(folder / "wash_in.dcm"), cine.frames.header()
    assert (dataset.PatientName, dataset.StudyInstanceUID) == ("M\u00fcller^Jo", source.StudyInstanceUID)
    assert (dataset.StudyTime, dataset.PatientBirthDate) == ("112501", "")
    reference = dataset.SourceImageSequence[0]
    assert (reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID) == (
        source.SOPClassUID,
        source.SOPInstanceUID,
    )


@pytest.mark.parametrize(("pattern", "signal", "code"), [
    ("{}", "dB", "dB"), ("dB", "a.u.", "dB"), ("{}/s", "dB", "{dB}/s"), ("dB/s", "a.u.", "{dB}/s"),
    ("{} s", "a.u.", "[arb'U].s"), ("{}/s", "grey level", "{greylevel}/s"), ("1/s", "dB", "1/s"), ("s", "dB", "s"),
    ("", "dB", "1"), ("bubbles/mm", "dB", "{bubbles}/mm"),
])  # fmt: skip
def test_units_are_written_in_ucum(pattern, signal, code):
    assert ucum_code(Quantity("a", "A", pattern), signal) == code
