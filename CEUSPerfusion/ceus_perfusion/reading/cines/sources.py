"""From paths to a cine: which reader a file needs, and which files of a folder belong to the cine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...formats import (
    PICTURE_SUFFIXES,
    STACK_SUFFIXES,
    VIDEO_SUFFIXES,
    format_name,
    has_dicom_signature,
    has_suffix,
    not_read,
)
from ...progress import Progress, silent
from ...settings import DEFAULTS, Settings
from ..cine import Cine
from ..limits import check_file, parsing
from ..stacks import read_stack
from ..volumes.files import read_volume_files
from .describe import describe_clip
from .frames import Clip
from .joining import join_clips
from .numbering import natural_order
from .pairing import AS_B_MODE, with_b_mode
from .pictures import read_pictures
from .series import read_series
from .video import read_video

type PathLike = str | os.PathLike[str]

_GIVE_A_CINE = "Give a DICOM file, a video, a NRRD, NIfTI or TIFF series, or a folder of frames."
_MOST_STILLS = 9  # so few pictures beside a video are its stills, not a cine


def read_cine(
    paths: PathLike | Sequence[PathLike], settings: Settings = DEFAULTS, progress: Progress = silent, **values: Any
) -> Cine:
    """Open a cine, and find its panes, scanned area and reference frame. Frames are decoded as they are needed.

    Parameters
    ----------
    paths : path or sequence of paths
        A DICOM file, a video, a NRRD, NIfTI or TIFF series, a picture or a folder. Several are the clips of one
        acquisition. A 4D file, a folder of 3D files and Enhanced US Volume DICOM are series of volumes. For an
        array, see `cine_from_array`.
    settings : Settings, optional
        The settings as one value, which keywords override.
    progress : callable, optional
        Called with a step's name and the share of it that is done.
    fps : float, optional
        Frames a second, in place of the file's own times.
    times : path, optional
        A table with a column ``time_s`` and one row for each frame.
    spacing : float or (float, float), optional
        A pixel's side in mm, or its height and width. For volumes, the step between slices comes first.
    b_mode : path, optional
        The B-mode series that goes with a contrast series, frame for frame.
    contrast_pane : {"left", "right", "top", "bottom", "whole"} or (x, y, width, height), optional
        By default, the pane that enhances.
    reference_frame : int, optional
        The frame that ROIs and maps lie on, from 0. By default, the brightest.

    Returns
    -------
    Cine

    Raises
    ------
    InputError
        With the cause and the remedy, if the input cannot be read or is ambiguous.
    """
    if isinstance(paths, np.ndarray):
        raise InputError("read_cine takes files. Give an array to cine_from_array(frames, times_s).")
    settings = settings.updated(**values)
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not given:
        raise InputError(f"No cine was given. {_GIVE_A_CINE}")
    progress("Reading", 0.0)
    cine = _read(given, settings, progress)
    if settings.b_mode is None:
        return cine
    return with_b_mode(cine, _read([settings.b_mode], AS_B_MODE, progress))


def _read(given: Sequence[Path], settings: Settings, progress: Progress) -> Cine:
    are_timed = bool(settings.times)
    if len(given) > 1 and all(has_suffix(path, PICTURE_SUFFIXES) and path.is_file() for path in given):
        clips = [read_pictures(given, are_timed)]
    elif len(given) > 1 and all(has_suffix(path, STACK_SUFFIXES) for path in given) and _is_one_volume(given[0]):
        clips = [read_volume_files(given, are_timed)]
    else:
        clips = [clip for path in given for clip in _clips(path, are_timed)]
    return describe_clip(join_clips(clips, settings), settings, progress)


def _is_one_volume(path: Path) -> bool:
    check_file(path)
    stack = read_stack(path)
    return stack.count == 1 and stack.slices_are_space


def _clips(path: Path, are_timed: bool) -> list[Clip]:
    if path.is_dir():
        return _folder_clips(path, are_timed)
    check_file(path)
    if path.name.upper() == "DICOMDIR":
        return _dicom_clips(path, _listed(path))
    with parsing(path, "a file"):
        is_signed_dicom = has_dicom_signature(path)  # whatever it is named
    if not is_signed_dicom:
        if has_suffix(path, PICTURE_SUFFIXES):
            return [read_pictures([path], are_timed)]
        if has_suffix(path, VIDEO_SUFFIXES):
            return [read_video(path)]
        if has_suffix(path, STACK_SUFFIXES):
            return [read_series(path)]
    from .dicom import is_dicom, read_dicom  # pydicom takes as long to load as all the rest

    if is_dicom(path):
        return [read_dicom(path)]
    if format_name(path) in (None, "DICOM"):
        raise InputError(f"{path} is not DICOM, nor named as another format that is read. {_GIVE_A_CINE}")
    raise not_read(path, "cine", _GIVE_A_CINE)


def _folder_clips(folder: Path, are_timed: bool) -> list[Clip]:
    with parsing(folder, "a folder"):
        files = _files(folder, "*")
    pictures = [path for path in files if has_suffix(path, PICTURE_SUFFIXES)]
    videos = [path for path in files if has_suffix(path, VIDEO_SUFFIXES)]
    others = [path for path in files if not has_suffix(path, (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES, ".csv", ".txt"))]
    if index := next((path for path in others if path.name.upper() == "DICOMDIR"), None):
        return _clips(index, are_timed)
    clips = _dicom_clips(folder, others, required=False) if others else []
    has_dicom_cine = any(clip.frames.count > 1 for clip in clips)
    has_dicom_frames = len(clips) >= max(len(pictures), 1) and not videos
    if has_dicom_cine or has_dicom_frames:
        return _noting_left_out(clips, videos, pictures)
    stacks = [path for path in others if has_suffix(path, STACK_SUFFIXES)]
    if len(stacks) > len(pictures) and not videos:
        if len(stacks) == 1:
            raise InputError(f"{folder} holds one NRRD or NIfTI file. Give that file.")
        return [read_volume_files(stacks, are_timed)]
    if videos and len(pictures) <= _MOST_STILLS:
        return [read_video(path) for path in videos]
    if pictures:
        return _noting_left_out([read_pictures(pictures, are_timed)], videos, [])
    return _dicom_clips(folder, _files(folder, "*/*") + _files(folder, "*/*/*") + _files(folder, "*/*/*/*"))


def _noting_left_out(clips: list[Clip], videos: Sequence[Path], pictures: Sequence[Path]) -> list[Clip]:
    if not videos and len(pictures) <= _MOST_STILLS:
        return clips
    note = f"The folder also holds {len(videos) + len(pictures)} videos or pictures, which were left out."
    return [replace(clip, warnings=(*clip.warnings, note)) for clip in clips]


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted((path for path in folder.glob(pattern) if path.name[0] != "." and path.is_file()), key=natural_order)


def _dicom_clips(source: Path, paths: Sequence[Path], required: bool = True) -> list[Clip]:
    from .dicom import NoImage, is_dicom, read_dicom

    clips = []
    for path in paths:
        if has_suffix(path, (".dcm",)) or is_dicom(path):
            check_file(path)
            with suppress(NoImage):
                clips.append(read_dicom(path))
    if required and not clips:
        raise InputError(f"{source} holds no DICOM images, video or frames. Give the cine's own file or folder.")
    return clips


def _listed(index: Path) -> list[Path]:
    """A DICOMDIR's images. It names them in capitals, which a copy from the disc may not keep."""
    from pydicom import dcmread

    with parsing(index, "a DICOMDIR"):
        records = [record for record in dcmread(index).DirectoryRecordSequence if record.DirectoryRecordType == "IMAGE"]
        names = [record.ReferencedFileID for record in records]
        names = [name if isinstance(name, str) else "/".join(name) for name in names]
        depths = {"/".join("*" * (name.count("/") + 1)) for name in names}
        present = {
            path.relative_to(index.parent).as_posix().upper(): path
            for pattern in depths
            for path in _files(index.parent, pattern)
        }
    if missing := [name for name in names if name.upper() not in present]:
        raise InputError(f"{index} lists {missing[0]}, which is missing. Copy the whole export, or give the clips.")
    return [present[name.upper()] for name in names]
