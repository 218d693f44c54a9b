"""The one writer of result folders. A run deletes only earlier results of the same input that nobody edited.

Otherwise it refuses, or moves them into ``earlier-results``: so it does where, without checksums, it cannot tell.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..errors import InputError
from .staging import Staged, changing, is_busy, locked, set_aside, swap_in
from .summary import SUMMARY, edited_files, find_summary, has_checksums, listed_files, read_summary, write_summary

__all__ = [
    "SUMMARY",
    "OtherInputError",
    "Staged",
    "check_own_folder",
    "is_whole",
    "read_summary",
    "remove_results",
    "replacing_other_input",
    "reserved",
    "result_folder",
]

_OF_TABLES = ("fit", "train", "stats")  # a changed table may be the same one, corrected or grown
_may_replace_other_input: ContextVar[bool] = ContextVar("may_replace_other_input", default=False)


class OtherInputError(InputError):
    """The folder holds the results of another input. A caller that can ask the user may then replace them."""


@contextmanager
def result_folder(out: Path, command: str, summary: Mapping[str, Any]) -> Iterator[Staged]:
    """Yield a place for files; on success they and ``summary.json`` replace the earlier run's in ``out``."""
    with changing(out):
        _check_command(out, command)
        is_other = _holds_other_input(out, command, summary)
        if is_other and command not in _OF_TABLES and not _may_replace_other_input.get():
            raise OtherInputError(f"{out} holds the results of another case. Choose another --out, or delete them.")
        staged = Staged(out)
        yield staged
        write_summary(staged.root, command, summary, staged.files)
        _check_unedited(out)  # last, since people edit while a run goes on
        _check_names_free(out, listed_files(staged.root))
        swap_in(staged, out, keep_earlier=is_other or not has_checksums(out))


def check_own_folder(out: Path, command: str) -> None:
    """Refuses before the long work what ``result_folder`` would refuse after it, as far as that is known."""
    _check_command(out, command)
    _check_unedited(out)


@contextmanager
def reserved(out: Path, command: str) -> Iterator[None]:
    """Keeps other runs out for all of a job that writes in several steps, such as a cohort's cases and its tables."""
    with locked(out):
        check_own_folder(out, command)
        yield


@contextmanager
def replacing_other_input() -> Iterator[None]:
    """For a caller that knows a changed input to be the same case, or whose user agreed. Nothing is deleted."""
    token = _may_replace_other_input.set(True)
    try:
        yield
    finally:
        _may_replace_other_input.reset(token)


def remove_results(out: Path) -> None:
    """Remove what an earlier run wrote to ``out``, and nothing else."""
    if out.is_dir():
        with changing(out):
            _check_unedited(out)
            set_aside(out, keep=not has_checksums(out))


def is_whole(folder: Path) -> bool:
    """Whether a run finished here, and all its files still are."""
    return read_summary(folder)["files"] == listed_files(folder) and not is_busy(folder)


def _check_command(out: Path, command: str) -> None:
    earlier = find_summary(out)
    if earlier and earlier["command"] != command:
        raise InputError(
            f"{out} holds the results of {earlier['command']}, which {command} would replace. Choose another --out."
        )


def _holds_other_input(out: Path, command: str, summary: Mapping[str, Any]) -> bool:
    earlier = find_summary(out)
    if earlier is None or command == "cohort":  # its tables only join its cases' folders, which are guarded themselves
        return False
    return earlier.get("input_sha256") != summary.get("input_sha256")


def _check_unedited(out: Path) -> None:
    if edited := edited_files(out):
        raise InputError(
            f"{out} holds files that were edited after they were written, which this run would replace: "
            f"{', '.join(edited)}. Move or delete them, or choose another --out."
        )


def _check_names_free(out: Path, names: list[str]) -> None:
    earlier = set(listed_files(out))
    for name in names:
        if name not in earlier and (out / name).exists():
            raise InputError(f"{out / name} was not written by an earlier run. Move it, or choose another --out.")
