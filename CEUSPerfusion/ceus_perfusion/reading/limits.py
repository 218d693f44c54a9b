"""What is refused at the door: input past the stated limits, and files that a library cannot parse."""

import errno
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from ..errors import Cancelled, InputError
from ..parsing import MAX_FRAMES

MAX_SIDE_PX = 8192
MAX_FRAME_PX = 4096 * 4096
MAX_VOLUME_SIDE = 1024
MAX_VOXELS = 256**3  # in one volume
MAX_UNPACKED_BYTES = 2**29  # of formats that can only be unpacked whole
MAX_SERIES_BYTES = 2**34  # of a NRRD or NIfTI series, and of any series of volumes
MAX_REGIONS = 64  # in one mask
MAX_OUTLINE_BYTES = 2**26  # of an ImageJ or LabelMe file, which may hold its picture too
MAX_TABLE_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000

# What the system refuses whatever a file holds. A damaged header can cause others, such as a seek before the start.
_SYSTEM_ERRORS = (
    errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EIO, errno.ENOSPC,
    errno.EMFILE, errno.ENOMEM, errno.EROFS,
)  # fmt: skip


def check_size(name: object, count: int, shape: tuple[int, ...]) -> None:
    if not 0 < count <= MAX_FRAMES:
        raise InputError(f"{name} claims {count:,} frames; the limit is 1 to {MAX_FRAMES:,}. Export a shorter clip.")
    if len(shape) == 3:
        _check_volumes(name, count, shape)
        return
    rows, columns = shape
    if min(shape) < 1 or max(shape) > MAX_SIDE_PX or rows * columns > MAX_FRAME_PX:
        raise InputError(
            f"{name} claims frames of {columns} x {rows} pixels; the limit is {MAX_SIDE_PX} a side and "
            f"{MAX_FRAME_PX:,} in all. Export it at the scanner's own size."
        )


def _check_volumes(name: object, count: int, shape: tuple[int, ...]) -> None:
    if min(shape) < 1 or max(shape) > MAX_VOLUME_SIDE or math.prod(shape) > MAX_VOXELS:
        raise InputError(
            f"{name} claims volumes of {' x '.join(map(str, shape[::-1]))} voxels; the limit is {MAX_VOLUME_SIDE} a "
            f"side and {MAX_VOXELS:,} in all. Crop them, or export them with larger voxels."
        )
    if count * math.prod(shape) > MAX_SERIES_BYTES:
        raise InputError(
            f"{name} claims {count * math.prod(shape):,} voxels over all its volumes; the limit is "
            f"{MAX_SERIES_BYTES:,}. Export a shorter clip."
        )


def check_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the file itself.")
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty (0 bytes). Copy or export it again.")


def cut_short(name: object, detail: str) -> InputError:
    return InputError(f"{name} is cut short or damaged: {detail}. Copy or export it again.")


def not_a_plane(name: object, slices: int, volumes: int) -> InputError:
    if volumes > 1:
        return InputError(
            f"{name} is a series of 3D volumes of {slices} slices, in a form that is not read as one. "
            "Save it as a 4D NRRD or NIfTI file, or as Enhanced US Volume DICOM."
        )
    return InputError(
        f"{name} is a 3D volume: {slices} slices in space, and slices are not frames in time. "
        "Give a series of 2D images, or of volumes."
    )


@contextmanager
def parsing(name: object, what: str) -> Iterator[None]:
    """Turns what a parser raises into a refusal with its cause. Its message may quote the file, so is not passed on."""
    try:
        yield
    except (InputError, Cancelled):
        raise
    except MemoryError as error:
        raise InputError(f"{name} needs more memory than is free. Close other programs, or shorten it.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _SYSTEM_ERRORS:
            raise InputError(f"{name} cannot be opened: {error.strerror}. Check the path and the disk.") from error
        if _is_our_fault(error):
            raise InputError(
                f"{name} could not be read through a fault of CEUSPerfusion or its packages, not of the file "
                f"({type(error).__name__}: {error}). Update the packages, and report it if it stays."
            ) from error
        raise InputError(
            f"{name} cannot be read as {what}: it is cut short, or is of a kind that is not read. "
            "Copy it again, or export it in another format."
        ) from error


def _is_our_fault(error: Exception) -> bool:
    """Bad bytes do not make a name or a module go missing: a mistake of ours or an outdated package does."""
    lacks_function = isinstance(error, AttributeError) and isinstance(error.obj, ModuleType | type)
    lacks_option = isinstance(error, TypeError) and "unexpected keyword argument" in str(error)
    return lacks_function or lacks_option or isinstance(error, ImportError | NameError)
