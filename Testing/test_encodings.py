"""One scan gives the same maps however it was encoded or laid out, with no option given."""

import cv2
import nrrd
import numpy as np
import pydicom
import pytest
from results import run, save_mask

from ceus_perfusion import read_cine


def as_dicom(path, source, frames, regions, **header):
    dataset = pydicom.dcmread(source, stop_before_pixels=True)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(frames, "RGB" if frames.ndim == 4 else "MONOCHROME2", 8)
    dataset.update({"SequenceOfUltrasoundRegions": dataset.SequenceOfUltrasoundRegions[:regions], **header})
    dataset.save_as(path)
    return [path]


def as_video(path, frames, codec):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 4, frames.shape[:0:-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return [path]


def as_series(path, frames):
    header = {"spacings": [0.25, 0.25, 0.25], "units": ["mm", "mm", "s"], "kinds": ["space", "space", "time"]}
    nrrd.write(str(path), frames, header | {"encoding": "raw"}, index_order="C")
    return [path]


def saved(form, folder, source):
    cine = read_cine(source)
    frames = np.stack(list(cine.frames.stream(range(cine.frames.count))))
    b_mode, contrast = (np.stack([pane.crop(frame) for frame in frames]) for pane in cine.panes)
    path = folder / "cine.dcm"
    return {
        "rgb": lambda: as_dicom(path, source, np.repeat(frames[..., None], 3, axis=3), 2),
        "no regions": lambda: as_dicom(path, source, frames, 0),
        "touching, contrast left": lambda: as_dicom(path, source, np.concatenate([contrast, b_mode], axis=2), 0),
        "stacked": lambda: as_dicom(path, source, np.concatenate([b_mode, contrast], axis=1), 0),
        "two clips with a gap": lambda: [
            *as_dicom(folder / "b.dcm", source, frames[160:], 2, AcquisitionDateTime="20000101120040"),
            *as_dicom(folder / "a.dcm", source, frames[:140], 2, AcquisitionDateTime="20000101120000"),
        ],
        "nrrd": lambda: as_series(folder / "cine.nrrd", frames),
        "avi": lambda: as_video(folder / "cine.avi", frames, "FFV1"),
    }[form]()


@pytest.fixture(scope="module")
def original(simulated, tmp_path_factory):
    return simulated().maps(tmp_path_factory.mktemp("original"))


@pytest.mark.parametrize(
    "form", ["rgb", "no regions", "touching, contrast left", "stacked", "two clips with a gap", "nrrd", "avi"]
)
def test_the_maps_are_those_of_the_jpeg_cine(simulated, original, tmp_path, form):
    case, clips = simulated(), saved(form, tmp_path, simulated().cine)
    cine = read_cine(clips)
    roi = np.zeros(cine.frames.shape, bool)
    cine.contrast.crop(roi)[:144, :160] = case.phantom.lesion(case.frame)
    gapped = ["--reference-frame", case.frame] * (len(clips) > 1)
    result = run("maps", *clips, "--roi", save_mask(tmp_path / "roi.png", roi), *gapped, out=tmp_path / "out")
    for name in ("peak", "ttp", "auc"):
        change = np.abs(result.map(name) / original.map(name) - 1)
        assert np.nanmedian(change) < (0.02 if gapped else 1e-3), name
