"""The ``ceus-perfusion`` command: arguments in, a workflow called, an exit status out."""

import atexit
import gc
import glob
import io
import os
import sys
from collections.abc import Sequence

from ..errors import InputError
from .arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """0: done. 1: some of a cohort's cases failed. 2: input refused. 130: interrupted."""
    if argv is None:  # a process of our own, in which collecting the libraries' objects only costs time
        gc.set_threshold(10_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it cannot encode every name of a folder
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(_with_wildcards_expanded(sys.argv[1:] if argv is None else argv))
    # The workflows use the cores themselves, and OpenCV would print its own account of a bad file.
    for name, value in (("OPENBLAS_NUM_THREADS", "1"), ("OPENCV_FOR_THREADS_NUM", "1"), ("OPENCV_LOG_LEVEL", "OFF")):
        os.environ.setdefault(name, value)
    try:
        return arguments.run(arguments)
    except InputError as error:
        print(f"ceus-perfusion: {error}", file=sys.stderr)
    except OSError as error:
        print(f"ceus-perfusion: {error}. Earlier results are unchanged.", file=sys.stderr)
    except MemoryError:
        print("ceus-perfusion: the memory ran out. Close other programs, or analyse a smaller ROI.", file=sys.stderr)
    except KeyboardInterrupt:
        print("ceus-perfusion: interrupted. No result was left half written.", file=sys.stderr)
        return 130
    return 2


def _with_wildcards_expanded(words: Sequence[str]) -> list[str]:
    """As a Unix shell would, since Windows leaves that to the program. There, brackets are plain letters."""
    expanded = []
    for word in words:
        is_pattern = ("*" in word or "?" in word) and not os.path.lexists(word)
        matches = glob.glob(word.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207 - it may be absolute
        expanded += sorted(matches) or [word]
    return expanded
