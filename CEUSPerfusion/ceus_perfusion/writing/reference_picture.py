"""The reference frame as a picture to draw on."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from ..errors import InputError
from ..reading.cine import Cine
from ..reading.cines.pictures import open_picture
from ..reading.limits import parsing
from ..reading.masks.drawings import FRAME_KEY
from ..reading.stacks import read_stack
from .images import write_image, write_on_grid

_CHECKSUM_KEY = "ceus_reference_checksum"


def save_reference(cine: Cine, path: Path) -> None:
    """It is blank outside the scanned area, and records its frame. Only such a picture, unedited, is replaced."""
    if path.suffix.lower() not in (".png", ".nrrd"):
        raise InputError(f"{path} is neither a .png nor a .nrrd file. Give one of those.")
    if cine.is_volume and path.suffix.lower() != ".nrrd":
        raise InputError(f"{path} cannot hold a 3D volume. Give a .nrrd file.")
    if path.exists() and not _is_as_saved(path):
        raise InputError(f"{path} exists, and may hold someone's drawing or other work. Move it, or give another name.")
    frame = cine.reference_frame
    try:
        if cine.is_volume:
            grey = cine.picture(cine.contrast, cine.grey(frame))
            write_on_grid(path, grey, cine.contrast.grid, frame, fields={_CHECKSUM_KEY: _checksum(grey)})
        elif path.suffix.lower() == ".nrrd":
            grey = cine.grey(frame) * cine.scanned
            write_image(path, grey, cine.panes[0].spacing_mm, frame, fields={_CHECKSUM_KEY: _checksum(grey)})
        else:
            colours = cine.frames.colour(frame) * cine.scanned[..., np.newaxis]
            notes = PngImagePlugin.PngInfo()
            notes.add_text(FRAME_KEY, str(frame))
            notes.add_text(_CHECKSUM_KEY, _checksum(colours))
            Image.fromarray(colours).save(path, pnginfo=notes)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def _checksum(pixels: np.ndarray) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()


def _is_as_saved(path: Path) -> bool:
    """Editors keep a picture's notes when they save a drawing over it, so the pixels must agree too."""
    try:
        if path.suffix.lower() == ".nrrd":
            stack = read_stack(path)
            grey = stack.space.volume(0) if stack.space else stack.image(0, 0)
            return stack.fields.get(_CHECKSUM_KEY) == _checksum(grey)
        with parsing(path, "a picture"), open_picture(path) as image:
            return image.info.get(_CHECKSUM_KEY) == _checksum(np.asarray(image))
    except InputError:
        return False
