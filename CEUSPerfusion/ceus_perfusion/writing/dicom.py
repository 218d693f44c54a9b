"""Maps as DICOM Parametric Maps in the source's study. This is the only output that names the patient."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.sr.coding import Code
from pydicom.valuerep import DA, TM, validate_value

from .. import __version__
from ..core import Grid, Quantity
from ..progress import Progress
from ..reading.cine import Cine, Spacing
from ..reading.cines.dicom_elements import functional_groups
from .colour_scales import display_range
from .folder import Staged
from .ucum import ucum_code

_SCHEME = "99CEUSPERF"  # DICOM has no codes for most of these markers
_TISSUE = "85756007", "SCT", "Tissue"  # a cine rarely says which organ it shows
_FIRST_SERIES_NUMBER = 9000  # after the scanner's own
_SHORT_STRING = 16  # the most characters in DICOM's SH and CS values,
_LONG_STRING = 64  # and in its LO
_LOSSY = ("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod")
_PATIENT_AND_STUDY = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate", "StudyTime",
    "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip


def write_dicom_maps(
    staged: Staged, maps: Mapping[Quantity, np.ndarray], signal_unit: str, cine: Cine, progress: Progress
) -> None:
    """Each is the size of the cine's whole frame, and NaN outside the contrast pane. A volume has its slices."""
    header = cine.frames.header()
    pane = cine.contrast
    if header is None or pane.spacing_mm is None:
        raise ValueError("Only a DICOM cine with a pixel size can be exported.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a warning about a header's value would quote it
        shape = pane.shape if cine.is_volume else (int(header.Rows), int(header.Columns))
        source = _source(header, shape, pane.spacing_mm)
        planes = _planes(source, header, pane.grid) if cine.is_volume else {}
        for number, (quantity, values) in enumerate(maps.items()):
            progress("Writing DICOM", number / len(maps))
            frame = np.full(shape, np.nan, np.float32)
            pane.crop(frame)[:] = values
            dataset = _parametric_map(source, quantity, frame, signal_unit, _FIRST_SERIES_NUMBER + number, planes)
            _tie_to_source(dataset, header)
            moment = "volume" if cine.is_volume else "frame"
            dataset.ImageComments = f"On {moment} {cine.reference_frame + 1} of the source. For research only."
            dataset.save_as(staged.path(f"dicom/{quantity.key}.dcm"), enforce_file_format=True)


def _source(header: Dataset, shape: tuple[int, ...], spacing_mm: Spacing) -> Dataset:
    """The cine as one image at the origin, where Slicer puts it, in a frame of reference of its own: it has none."""
    source = Dataset()
    source.file_meta = FileMetaDataset()
    source.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    for keyword in _PATIENT_AND_STUDY:
        setattr(source, keyword, _valid_value(header, keyword))
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        setattr(source, keyword, header.get(keyword) or uid.generate_uid())
    source.SOPClassUID = uid.UltrasoundImageStorage  # one frame, for highdicom; references get the true class later
    source.Modality = "US"
    source.FrameOfReferenceUID = uid.generate_uid()
    source.PositionReferenceIndicator = None
    source.Rows, source.Columns = shape[-2:]
    source.PixelSpacing = [f"{side:.10g}" for side in spacing_mm[-2:]]
    source.SliceThickness = 1
    source.SpacingBetweenSlices = 1
    source.ImagePositionPatient = [0, 0, 0]
    source.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    return source


def _planes(source: Dataset, header: Dataset, grid: Grid) -> dict[str, Any]:
    """Where a volume's slices lie, as highdicom's arguments. The source is put in the series' frame of reference."""
    is_in_patient = bool(functional_groups(header, "PlanePositionSequence"))
    keyword = "FrameOfReferenceUID" if is_in_patient else "VolumeFrameOfReferenceUID"
    source.FrameOfReferenceUID = header.get(keyword) or source.FrameOfReferenceUID
    slice_mm, row_mm, column_mm = grid.steps
    directions = (grid.affine[:3, :2] / (column_mm, row_mm)).T.ravel().tolist()
    corners = [(grid.affine @ (0, 0, index, 1))[:3].tolist() for index in range(grid.shape[0])]
    return {
        "pixel_measures": hd.PixelMeasuresSequence((row_mm, column_mm), slice_mm, slice_mm),
        "plane_orientation": hd.PlaneOrientationSequence("PATIENT", directions),
        "plane_positions": [hd.PlanePositionSequence("PATIENT", corner) for corner in corners],
    }


def _valid_value(header: Dataset, keyword: str) -> str:
    """Empty where the source breaks the standard: one odd element must not stop the export."""
    kind = dictionary_VR(keyword)
    try:
        value = str(header.get(keyword) or "").strip()
        if kind == "DA":
            value = str(DA(value.replace(".", "")) or "")  # old scanners write 1997.04.24
        if kind == "TM":
            value = str(TM(value.replace(":", "")) or "")
        validate_value(kind, value, config.RAISE)
    except (ValueError, TypeError):
        return ""
    return "" if keyword == "PatientSex" and value not in ("M", "F", "O") else value


def _parametric_map(
    source: Dataset, quantity: Quantity, frame: np.ndarray, signal_unit: str, number: int, planes: Mapping[str, Any]
) -> Dataset:
    label = re.sub(r"[^A-Z0-9]", "_", quantity.key.upper())[:_SHORT_STRING].strip("_") or "MAP"
    low, high = display_range(frame)
    dataset = hd.pm.ParametricMap(
        [source],
        frame.reshape(-1, *frame.shape[-2:]),
        series_instance_uid=uid.generate_uid(),
        series_number=number,
        sop_instance_uid=uid.generate_uid(),
        instance_number=1,
        manufacturer="CEUSPerfusion",
        manufacturer_model_name="CEUSPerfusion",
        software_versions=__version__,
        device_serial_number="0",
        contains_recognizable_visual_features=False,
        real_world_value_mappings=[_value_mapping(quantity, signal_unit, label)],
        window_center=(low + high) / 2,
        window_width=high - low,
        content_label=label,
        series_description=f"CEUS {quantity.key}"[:_LONG_STRING],
        **planes,
    )
    dataset.SharedFunctionalGroupsSequence[0].FrameVOILUTSequence[0].VOILUTFunction = "LINEAR_EXACT"  # widths under 1
    dataset.SpecificCharacterSet = "ISO_IR 192"
    return dataset


def _value_mapping(quantity: Quantity, signal_unit: str, label: str) -> hd.pm.RealWorldValueMapping:
    """The stored values are the real ones: it only names them and their unit."""
    largest = float(np.finfo(np.float32).max)
    ucum = ucum_code(quantity, signal_unit)
    title = quantity.title[:_LONG_STRING].strip()
    return hd.pm.RealWorldValueMapping(
        lut_label=label,
        lut_explanation=title,
        unit=Code(ucum, "UCUM", "no units" if ucum == "1" else quantity.unit(signal_unit)),
        value_range=(-largest, largest),
        slope=1,
        intercept=0,
        quantity_definition=Code(quantity.key, _SCHEME, title),
    )


def _tie_to_source(dataset: Dataset, header: Dataset) -> None:
    for keyword in filter(header.get, _LOSSY):
        setattr(dataset, keyword, header.get(keyword))
    for element in dataset.iterall():
        if element.keyword == "ReferencedSOPClassUID" and header.get("SOPClassUID"):
            element.value = header.SOPClassUID
    anatomy = Dataset()  # optional in the standard, but dcmqi, by which Slicer loads the map, crashes without it
    anatomy.AnatomicRegionSequence = [hd.sr.CodedConcept(*_TISSUE)]
    side = header.get("Laterality") or header.get("ImageLaterality")
    anatomy.FrameLaterality = side if side in ("L", "R") else "U"
    dataset.SharedFunctionalGroupsSequence[0].FrameAnatomySequence = [anatomy]
