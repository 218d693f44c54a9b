"""Rows of numbers kept in a nameless temporary file, so that memory does not grow with a cine's length."""

import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO

import numpy as np

from .errors import InputError


class Spool:
    def __init__(self, width: int, dtype: type) -> None:
        self._width = width
        self._dtype = np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
        self._lock = threading.Lock()
        weakref.finalize(self, _discard, self._file)

    def write(self, row: int, values: np.ndarray) -> None:
        data = np.ascontiguousarray(values, self._dtype).data
        try:
            with self._lock:
                self._file.seek(row * self._width * self._dtype.itemsize)
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"The temporary folder {tempfile.gettempdir()} cannot be written: {error.strerror}. "
                "Free some space, or name another in TMPDIR."
            ) from None

    def read(self, row: int, start: int = 0, stop: int | None = None) -> np.ndarray:
        stop = self._width if stop is None else stop
        values = np.empty(stop - start, self._dtype)
        with self._lock:
            self._file.seek((row * self._width + start) * self._dtype.itemsize)
            self._file.readinto(values.data)
        return values


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again what a full disk refused
        file.close()
