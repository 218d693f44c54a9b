"""A case's input files: whether they changed, whether another patient has them too, and keeping their names private."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import nrrd
import numpy as np

from .. import METHOD_VERSION, __version__
from ..errors import InputError
from ..formats import MASK_SUFFIXES, has_suffix
from ..reading import Cine
from ..reading.cines.frames import digest_files
from ..reading.tables.manifest import Case
from ..settings import CASE_STAGES, names_of

_FRAMES_COMPARED = 16
_PROBE_BYTES = 1 << 18
_NOT_DICOM = (*MASK_SUFFIXES, ".csv", ".xlsx", ".html", ".lock")  # masks, manifests and results kept beside a DICOMDIR
# What a refusal may quote from inside a file: the name of a missing one, or a DICOM UID.
_QUOTED = re.compile(r"(?<=lists ).*?(?=, which is missing)|(?<=data file ).*?(?= is missing)|\d+(\.\d+){4,}")


def fingerprint(case: Case) -> str:
    """Changes with anything that could change a measured number: a file's content, a setting, or our methods."""
    contents = [(column, digest_files(files_behind(path))) for column, path in _inputs(case)]
    facts = __version__, METHOD_VERSION, case.settings.record(*CASE_STAGES), case.maps_only, contents
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def files_behind(path: Path) -> list[Path]:
    """Every file there is that reading ``path`` may open."""
    if path.is_dir():
        files = list(path.rglob("*"))
    elif path.name.upper() == "DICOMDIR":
        files = [path, *(each for each in path.parent.rglob("*") if not has_suffix(each, _NOT_DICOM))]
    elif has_suffix(path, (".nhdr",)):
        files = [path, *_detached_data(path)]
    else:
        files = [path]
    return sorted({each for each in files if each.is_file()})


def _detached_data(header_path: Path) -> list[Path]:
    with suppress(OSError, ValueError, nrrd.NRRDError):  # the cine's reader says what is wrong with it
        header = nrrd.read_header(str(header_path))
        return [header_path.parent / header[key] for key in ("data file", "datafile") if key in header]
    return []


def _inputs(case: Case) -> list[tuple[str, Path]]:
    """Each path, with the manifest's column that gave it."""
    named = [("cine", clip) for clip in case.cine] + [("roi", case.roi), ("scribbles", case.scribbles)]
    named += [(name, getattr(case.settings, name)) for name in names_of(*CASE_STAGES)]
    return [(column, path) for column, path in named if isinstance(path, Path)]


def pixel_digest(cine: Cine) -> str:
    """The same for a copy whose header, or whose text on the screen, was anonymised anew."""
    frames = np.unique(np.linspace(0, cine.frames.count - 1, _FRAMES_COMPARED).astype(int))
    digest = hashlib.sha256(str(cine.frames.count).encode())
    for frame in cine.frames.stream(frames.tolist()):
        digest.update(frame[cine.scanned].tobytes())
    return digest.hexdigest()


def check_clips_not_shared(cases: Sequence[Case]) -> None:
    """Finds one file, or its copies, under two patients before the long work."""
    alike: dict[object, list[tuple[Case, Path]]] = {}
    for case in cases:
        for clip in case.cine:
            with suppress(OSError):  # it fails its own case, later
                alike.setdefault(_probe(clip), []).append((case, clip))
    for suspects in alike.values():
        if len({case.patient for case, _ in suspects}) > 1:
            check_one_patient_each((case, digest_files(files_behind(clip))) for case, clip in suspects)


def _probe(clip: Path) -> object:
    """Equal for copies, and seldom otherwise, without reading all of a large file."""
    if clip.is_dir():
        return clip.resolve()
    size = clip.stat().st_size
    with clip.open("rb") as file:
        file.seek(size // 2)
        return size, hash(file.read(_PROBE_BYTES))


def check_one_patient_each(digests: Iterable[tuple[Case, str]]) -> None:
    """One cine under two patients would count twice, and be in a classifier's training and in its test."""
    owners: dict[str, Case] = {}
    for case, digest in digests:
        owner = owners.setdefault(digest, case)
        if owner.patient != case.patient:
            raise InputError(
                f"Cases {owner.case!r} and {case.case!r} have the same cine, under patients {owner.patient!r} and "
                f"{case.patient!r}. Correct the patient or the cine, or delete the duplicate row."
            )


def without_file_names(message: str, case: Case, results: Path | None = None) -> str:
    """A file's name may be a patient's, so the manifest's column stands for it."""
    stand_ins = {str(results): "the result folder"} if results else {}
    for column, path in _inputs(case):
        for each in [path, *files_behind(path)]:
            if not each.is_dir() and len(each.name) > 3:  # a shorter name would match the message's own numbers
                stand_ins[each.name] = "a file"
            stand_ins[str(each)] = f"the {column} folder" if each.is_dir() else f"the {column} file"
    for text in sorted((text for text in stand_ins if text in message), key=len, reverse=True):
        with_rest_of_path = rf"(?<!\w){re.escape(text)}(?!\w)(?:[/\\][^\s,:]*)?"
        message = re.sub(with_rest_of_path, stand_ins[text], message)
    message = _QUOTED.sub("...", message).replace(", such as a file and a file", "")
    return message[:1].upper() + message[1:]
