"""What a result folder says of itself: ``summary.json``, and the checksums that show whether a file was edited."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError

FORMAT = "ceus-perfusion-result"
FORMAT_VERSION = 2  # version 1 has no checksums
SUMMARY = "summary.json"
CHECKSUMS = "checksums.json"
_HEAD = {"format_version": int, "software_version": str, "command": str, "files": list}


def write_summary(folder: Path, command: str, entries: Mapping[str, Any], files: list[str]) -> None:
    """Describes ``files``, which are in the folder already. The summary lists itself last."""
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "software_version": __version__, "command": command}
    _write_json(folder / SUMMARY, {**head, **entries, "files": [*files, CHECKSUMS, SUMMARY]})
    _write_json(folder / CHECKSUMS, {name: _checksum(folder / name) for name in [*files, SUMMARY]})


def find_summary(folder: Path) -> dict[str, Any] | None:
    """None where the folder holds no results of ours."""
    summary = _read_json(folder / SUMMARY)
    if summary.get("format") != FORMAT:
        return None
    if not all(isinstance(summary.get(key), kind) for key, kind in _HEAD.items()):
        raise InputError(f"{folder / SUMMARY} lacks one of {', '.join(_HEAD)}. Analyse again, into another folder.")
    if summary["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by CEUSPerfusion {summary['software_version']}. Upgrade to open it.")
    return summary


def read_summary(folder: Path) -> dict[str, Any]:
    summary = find_summary(folder)
    if summary is None:
        raise InputError(f"{folder} holds no {SUMMARY} of ours. Give a folder that an analysis wrote.")
    return summary


def listed_files(folder: Path) -> list[str]:
    """Those of the summary's files that are still there. A name that leads out of the folder is not ours."""
    summary = find_summary(folder)
    inside = folder.resolve()
    return [
        name
        for name in (summary["files"] if summary else [])
        if (folder / name).is_file() and (folder / name).parent.resolve().is_relative_to(inside)
    ]


def has_checksums(folder: Path) -> bool:
    return bool(_read_json(folder / CHECKSUMS))


def edited_files(folder: Path) -> list[str]:
    """Those that differ from what the run wrote, as far as its checksums tell."""
    written = _read_json(folder / CHECKSUMS)
    return [name for name in listed_files(folder) if name in written and _checksum(folder / name) != written[name]]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(_plain(content), indent=1, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def _plain(value: Any) -> Any:
    """JSON has no arrays, no NaN and no infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
