"""The suffixes of the files that are read, and the names of those that are not. Slicer imports it at start-up."""

from pathlib import Path

from .errors import InputError

TIFF_SUFFIXES = (".tif", ".tiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".pgm", ".ppm", *TIFF_SUFFIXES)
VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
NRRD_SUFFIXES = (".nrrd", ".nhdr")
NIFTI_SUFFIXES = (".nii", ".nii.gz")
STACK_SUFFIXES = (*NRRD_SUFFIXES, *NIFTI_SUFFIXES)
IMAGEJ_ROI_SUFFIXES = (".roi", ".zip")
LABELME_SUFFIXES = (".json",)
MASK_SUFFIXES = (*PICTURE_SUFFIXES, *STACK_SUFFIXES, *IMAGEJ_ROI_SUFFIXES, *LABELME_SUFFIXES)

_DICOM_PREAMBLE_BYTES = 128
_NAMES = {
    (".mha", ".mhd"): "a MetaImage",
    (".hdr", ".img"): "half of an Analyze or NIfTI pair",
    (".mat",): "a MATLAB file",
    (".npy", ".npz"): "a NumPy file",
    (".h5", ".hdf5"): "an HDF5 file",
    (".mrb", ".mrml"): "a Slicer scene",
    (".vtk", ".vti", ".vtp", ".vtm", ".stl"): "a VTK file or a surface",
    (".fcsv", ".mrk.json"): "a Slicer markup",
    (".vol", ".mvl"): "a vendor's private volume",
    (".heic", ".avif", ".jxl", ".jp2", ".psd", ".xcf", ".svg"): "a picture of an uncommon kind",
    (".ts", ".mts", ".ogv", ".flv", ".3gp"): "a video of an uncommon kind",
    (".zip", ".7z", ".rar", ".tar", ".tgz"): "an archive",
    (".csv", ".tsv", ".xls", ".xlsx"): "a table",
    (".pdf", ".xml", ".json", ".txt"): "a document",
    (".dcm",): "DICOM",
}


def has_suffix(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def is_tiff(path: Path) -> bool:
    """By its name and its first bytes: other pictures are often misnamed so."""
    return has_suffix(path, TIFF_SUFFIXES) and _bytes_at(path, 0, 2) in (b"II", b"MM")


def has_dicom_signature(path: Path) -> bool:
    return _bytes_at(path, _DICOM_PREAMBLE_BYTES, 4) == b"DICM"


def _bytes_at(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)


def format_name(path: Path) -> str | None:
    return next((name for suffixes, name in _NAMES.items() if has_suffix(path, suffixes)), None)


def not_read(path: Path, role: str, remedy: str) -> InputError:
    """The refusal of a file that may be sound, in a format that we do not read as a ``role``."""
    if name := format_name(path):
        return InputError(f"{path} is {name}, a format that is not read as a {role}. {remedy}")
    return InputError(f"{path} is in a format that is not read as a {role}. {remedy}")
