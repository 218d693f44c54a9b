"""Files that hold one array with several axes: NRRD, NIfTI and TIFF. Cines and masks both come in them."""

from pathlib import Path

from ...formats import NRRD_SUFFIXES, TIFF_SUFFIXES, has_suffix
from ..limits import parsing
from .stack import Stack

__all__ = ["Stack", "read_stack"]


def read_stack(path: Path) -> Stack:
    """Each format's library is loaded only when it is needed."""
    if has_suffix(path, NRRD_SUFFIXES):
        with parsing(path, "NRRD"):
            from .nrrd_file import read_nrrd

            return read_nrrd(path)
    if has_suffix(path, TIFF_SUFFIXES):
        with parsing(path, "TIFF"):
            from .tiff_file import read_tiff

            return read_tiff(path)
    with parsing(path, "NIfTI"):
        from .nifti_file import read_nifti

        return read_nifti(path)
