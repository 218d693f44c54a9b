"""From paths to a cine: which reader a file needs, and which files of a folder belong to the cine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...progress import Progress, silent
from ...settings import DEFAULTS, ReadSettings, Settings
from ..cine import Cine
from ..limits import check_file, parsing
from .describe import describe_clip
from .frames import Clip
from .joining import join_clips
from .pictures import PICTURE_SUFFIXES, PictureFrames, natural_order, read_frames
from .video import VIDEO_SUFFIXES, read_video
from .volumes import VOLUME_SUFFIXES, read_series

type PathLike = str | os.PathLike[str]


def read_cine(
    paths: PathLike | Sequence[PathLike], settings: Settings = DEFAULTS, progress: Progress = silent, **values: Any
) -> Cine:
    """Open a DICOM file, video, series, picture or folder, or several that are the clips of one acquisition."""
    settings = settings.updated(**values)
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not given:
        raise InputError("No cine was given. Give a DICOM file, a video or a folder of frames.")
    progress("Reading", 0.0)
    if len(given) > 1 and all(_is(path, PICTURE_SUFFIXES) and path.is_file() for path in given):
        clips = [read_frames(given, bool(settings.times))]
    else:
        clips = [clip for path in given for clip in _clips(path, bool(settings.times))]
    clip = join_clips(clips, settings)
    read_with = settings.of(ReadSettings)
    if settings.fps and clip.times_s is not None and clip.times_source.startswith("--fps"):
        settings = replace(settings, fps=None)  # already applied within each clip, so that the gaps stay
    return replace(describe_clip(clip, settings, progress), settings=read_with)


def _is(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.name.lower().endswith(suffixes)


def _clips(path: Path, are_timed: bool) -> list[Clip]:
    if path.is_dir():
        return _folder_clips(path, are_timed)
    check_file(path)
    if path.name.upper() == "DICOMDIR":
        return _dicom_clips(path, _listed(path))
    if _is(path, PICTURE_SUFFIXES):
        return [Clip(PictureFrames([path]), str(path))]
    if _is(path, VIDEO_SUFFIXES):
        return [read_video(path)]
    if _is(path, VOLUME_SUFFIXES):
        return [read_series(path)]
    from .dicom import is_dicom, read_dicom  # pydicom takes as long to load as all the rest

    if not is_dicom(path):
        raise InputError(
            f"{path} is not DICOM. Give a DICOM file, a video, a NRRD or NIfTI series, or a folder of frames."
        )
    return [read_dicom(path)]


def _folder_clips(folder: Path, are_timed: bool) -> list[Clip]:
    with parsing(folder, "a folder"):
        files = _files(folder, "*")
    pictures = [path for path in files if _is(path, PICTURE_SUFFIXES)]
    videos = [path for path in files if _is(path, VIDEO_SUFFIXES)]
    others = [path for path in files if not _is(path, (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES, ".csv", ".txt"))]
    if index := next((path for path in others if path.name.upper() == "DICOMDIR"), None):
        return _clips(index, are_timed)
    clips = _dicom_clips(folder, others, required=False) if others else []
    if any(clip.frames.count > 1 for clip in clips) or (clips and len(clips) >= len(pictures) and not videos):
        return clips
    if videos and len(pictures) < 10:  # a few pictures beside a video are its stills
        return [read_video(path) for path in videos]
    if pictures:
        return [read_frames(pictures, are_timed)]
    return _dicom_clips(folder, _files(folder, "*/*") + _files(folder, "*/*/*") + _files(folder, "*/*/*/*"))


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted((path for path in folder.glob(pattern) if path.name[0] != "." and path.is_file()), key=natural_order)


def _dicom_clips(source: Path, paths: Sequence[Path], required: bool = True) -> list[Clip]:
    from .dicom import NoImage, is_dicom, read_dicom

    clips = []
    for path in paths:
        if _is(path, (".dcm",)) or is_dicom(path):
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
