"""Opens an .mrb file: a zip archive of a scene's .mrml file and its data."""

import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ..errors import InputError


def open_bundle(scene: Any, path: Path) -> None:
    """Python unpacks it, since Slicer would change the working folder meanwhile, and tell no cause of a failure."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
                archive.extractall(folder)
        except OSError as error:
            raise InputError(f"{path} cannot be opened as a scene: {error.strerror}.") from None
        except (zipfile.BadZipFile, zlib.error, UnicodeError):
            raise InputError(f"{path} cannot be opened as a scene. Give a whole .mrb file.") from None
        # Scenes further down belong to sequences.
        main = min(Path(folder).rglob("*.mrml"), key=lambda file: len(file.parts), default=None)
        if main is None:
            raise InputError(f"{path} holds no scene. Give an .mrb file.")
        scene.SetURL(main.as_posix())
        if not scene.Connect():
            raise InputError(f"Slicer cannot read the scene in {path}. Its log says why.")
