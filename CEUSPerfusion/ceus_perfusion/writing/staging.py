"""How a run's files appear whole or not at all: they are written aside, under a lock, and then swapped in."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from ..errors import InputError
from .summary import SUMMARY, listed_files, read_summary

KEPT = "earlier-results"
_STAGING = ".ceus-staging"
_WAIT_S = 30  # for another run to finish writing
_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


class Staged:
    """Where a run puts its files before they are swapped in."""

    def __init__(self, out: Path) -> None:
        self.root = out / _STAGING / "new"
        self.root.mkdir(parents=True)
        self.files: list[str] = []

    def path(self, name: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name not in self.files:
            self.files.append(name)
        return path


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keeps other runs out of a folder. The thread that holds it may enter again."""
    if out.resolve() in _held.get():
        yield
        return
    lock_path = out / f"{_STAGING}.lock"
    with ExitStack() as on_leaving:
        with _write_errors_named(out):
            if not out.exists():
                out.mkdir(parents=True, exist_ok=True)
                on_leaving.callback(_remove_if_empty, out)
            on_leaving.enter_context(FileLock(lock_path, timeout=_WAIT_S))
            on_leaving.callback(_remove_lock, lock_path)
            _settle(out)  # a killed run may have stopped in the middle of its swap
        on_leaving.callback(_held.reset, _held.set(_held.get() | {out.resolve()}))
        yield


@contextmanager
def changing(out: Path) -> Iterator[None]:
    """A swap that does not finish inside is undone."""
    with locked(out), _write_errors_named(out):
        try:
            yield
        finally:
            _settle(out)


def is_busy(folder: Path) -> bool:
    """Whether a run is writing here, or was killed while it did."""
    return (folder / _STAGING).exists()


def swap_in(staged: Staged, out: Path, keep_earlier: bool) -> None:
    set_aside(out, keep_earlier)
    for name in read_summary(staged.root)["files"]:  # the summary is last: once it has moved, the run stands
        _move(staged.root / name, out / name)


def set_aside(out: Path, keep: bool) -> None:
    files = listed_files(out)
    (out / _STAGING / "old").mkdir(parents=True)
    if files and keep:
        (out / _STAGING / "keep").touch()  # on disk, for the next run to see if this one is killed
    for name in reversed(files):
        _move(out / name, out / _STAGING / "old" / name)
    folders = {parent for name in files for parent in PurePosixPath(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        _remove_if_empty(out / folder)


def _settle(out: Path) -> None:
    """Undo an unfinished swap, then clear the staging folder. Safe to interrupt and to repeat."""
    new = out / _STAGING / "new"
    old = out / _STAGING / "old"
    if old.is_dir() and (new / SUMMARY).is_file():
        for name in read_summary(new)["files"]:
            if not (new / name).exists() and (out / name).is_file():
                _move(out / name, new / name)
        for path in [path for path in old.rglob("*") if path.is_file()]:
            _move(path, out / path.relative_to(old))
    elif old.is_dir() and (out / _STAGING / "keep").exists():
        old.rename(_unused_name(out / KEPT))
    shutil.rmtree(old, ignore_errors=True)
    shutil.rmtree(out / _STAGING, ignore_errors=True)


@contextmanager
def _write_errors_named(out: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise InputError(f"{out} is being written by another run. Wait for it, or choose another --out.") from None
    except PermissionError as error:  # also how Windows refuses to move a file that Excel has open
        raise InputError(
            f"{error.filename or out} cannot be written: {error.strerror}. Close any program that has it open, and "
            "check the folder's rights. Earlier results are unchanged."
        ) from None
    except OSError as error:
        raise InputError(
            f"{out} cannot be written: {error.strerror or error}. Earlier results are unchanged."
        ) from None


def _unused_name(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows refuses, and removes it on release
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
