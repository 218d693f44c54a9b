"""What a mask file holds: its segments, whatever was used to draw and save them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...errors import InputError
from ..cines.frames import luminance
from ..cines.pictures import open_picture
from ..cines.volumes import VOLUME_SUFFIXES, Volume, read_volume
from ..limits import MAX_REGIONS, check_file, check_size, parsing

FRAME_KEY = "ceus_reference_frame"


@dataclass(frozen=True, eq=False)
class Segment:
    labels: np.ndarray
    value: float
    name: str = ""
    corner: tuple[int, int] = (0, 0)  # row and column of ``labels`` in the drawing

    def pixels(self, shape: tuple[int, int]) -> np.ndarray:
        places = np.argwhere(self.labels == self.value) + self.corner
        pixels = np.zeros(shape, bool)
        pixels[tuple(places[((places >= 0) & (places < shape)).all(axis=1)].T)] = True
        return pixels


@dataclass(frozen=True, eq=False)
class Drawing:
    path: Path
    shape: tuple[int, int]
    segments: dict[int, Segment]  # by label; none is empty
    frame: int | None
    slices: int = 1
    is_coloured: bool = False  # then the labels' order means nothing


def read_drawing(path: Path) -> Drawing:
    check_file(path)
    with parsing(path, "a PNG, NRRD or NIfTI mask"):
        if not path.name.lower().endswith(VOLUME_SUFFIXES):
            return _picture(path)
        volume = read_volume(path)
        return _segmentation(path, volume) if "Segment0_ID" in volume.fields else _label_map(path, volume)


def _frame(fields: Mapping[Any, Any]) -> int | None:
    return int(fields[FRAME_KEY]) if FRAME_KEY in fields else None


def _picture(path: Path) -> Drawing:
    with open_picture(path) as image:
        image.load()
        frame, is_lossy = _frame(image.info), image.format == "JPEG"
        if image.mode[0] in "IF":
            return _labelled(path, np.asarray(image), frame)
        rgba, indices = np.asarray(image.convert("RGBA")), np.asarray(image) if image.mode == "P" else None
    if is_lossy:  # compression leaves ripples beside every edge, so only one region can be told
        grey = luminance(rgba[..., :3])
        if (abs(grey - grey.max() / 2) < grey.max() / 4).mean() > 0.05:
            raise _not_a_mask(path)
        return _labelled(path, (grey > max(grey.max() // 2, 16)).view(np.uint8), frame)
    if indices is not None and indices.max() <= MAX_REGIONS and _are_labels(indices, rgba):
        return _labelled(path, indices, frame)
    return _coloured(path, rgba, frame)


def _are_labels(indices: np.ndarray, rgba: np.ndarray) -> bool:
    """Whether a palette's indices are labels, and not an editor's list of the shades that it met."""
    background = rgba[indices == 0][:1].astype(int)
    if not background.size or background[0, :3].max() * background[0, 3]:
        return False
    shown = rgba[indices > 0]
    return (
        not np.array_equal(shown[:, 0], shown[:, 1])
        or not np.array_equal(shown[:, 0], shown[:, 2])
        or not shown[:, :3].any()
    )


def _coloured(path: Path, rgba: np.ndarray, frame: int | None) -> Drawing:
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.min() == 0 < alpha.max():  # a layer of strokes, which may be black
        painted = alpha > alpha.max() // 2
        if not (rgb[painted].any() and (rgb[painted].max(axis=1) == 0).mean() > 0.5):
            grey = rgb[..., 0].astype(np.int32) + (not rgb[painted, 0].all())
            is_grey = (rgb[painted] == rgb[painted][:, :1]).all()
            return _labelled(path, np.where(painted, grey if is_grey else _packed(rgb) + 1, 0), frame, not is_grey)
        rgb = rgb * painted[..., np.newaxis]
    if (rgb == rgb[..., :1]).all():
        return _labelled(path, rgb[..., 0], frame)
    return _labelled(path, _packed(rgb), frame, True)


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb.astype(np.int32) @ np.array([1, 256, 65536], np.int32)


def _not_a_mask(path: Path) -> InputError:
    return InputError(
        f"{path} looks like a picture, not a mask of at most {MAX_REGIONS} regions. Save only the drawn regions, on a "
        "background of 0."
    )


def _labelled(path: Path, labels: np.ndarray, frame: int | None, is_coloured: bool = False, slices: int = 1) -> Drawing:
    labels = _hardened(path, np.nan_to_num(labels, posinf=0, neginf=0), is_coloured)
    values = [value for value in np.unique(labels).tolist() if value]
    if len(values) > MAX_REGIONS:
        raise _not_a_mask(path)
    are_numbers = all(value == int(value) and 0 < value <= MAX_REGIONS for value in values)
    keys = map(int, values) if are_numbers else range(1, len(values) + 1)
    segments = {key: Segment(labels, value) for key, value in zip(keys, values, strict=True)}
    return Drawing(path, labels.shape, segments, frame, slices, is_coloured)


def _hardened(path: Path, labels: np.ndarray, is_coloured: bool) -> np.ndarray:
    """Soft edges are shades that never fill a patch. Each joins the nearest label if half as strong."""
    values = np.unique(labels)
    if len(values) <= 3 or (values[-1] <= MAX_REGIONS and (values % 1 == 0).all()):
        return labels
    levels, kernel = labels.astype(np.float32), np.ones((3, 3), np.uint8)
    is_flat = cv2.erode(levels, kernel) == cv2.dilate(levels, kernel)
    strength = np.max([labels >> shift & 255 for shift in (0, 8, 16)], axis=0) if is_coloured else labels
    strength = strength.astype(np.float32)
    solid, counts = np.unique(labels[is_flat], return_counts=True)
    is_crest = (strength == cv2.dilate(strength, np.ones((7, 7), np.uint8))) & (strength > 0)
    crests, lengths = np.unique(labels[is_crest], return_counts=True)  # a thin stroke fills no patch either
    real = np.union1d(solid[counts >= 4], crests[lengths >= max(lengths.max(initial=0) / 20, 8)])
    real = real[real != 0] if real.any() else values[-1:]
    is_real = np.isin(labels, real)
    if len(real) > MAX_REGIONS or ((labels != 0) & ~is_real).mean() > 0.25:
        raise _not_a_mask(path)
    _, nearest = cv2.distanceTransformWithLabels(
        (~is_real).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.where(strength >= strength[is_real][nearest - 1] / 2, labels[is_real][nearest - 1], 0)


def _label_map(path: Path, volume: Volume) -> Drawing:
    """A mask drawn on a whole series says its frame by the one slice that is not empty."""
    count, frame = len(volume.images), _frame(volume.fields)
    drawn = [index for index, image in enumerate(volume.images) if image.any()] or [0]
    if len(drawn) > 1:
        raise InputError(f"{path} is drawn on {len(drawn)} slices. Give a 2D mask, drawn on the reference frame.")
    image, frame = volume.images[drawn[0]], drawn[0] if count > 1 and frame is None else frame
    if image.shape[2] > 1:
        return _coloured(path, np.dstack([image, np.full(image.shape[:2], 255)]).astype(np.uint8), frame)
    return _labelled(path, image[..., 0], frame, slices=count)


def _segmentation(path: Path, volume: Volume) -> Drawing:
    """Slicer puts overlapping segments in layers, and may crop them to their extent."""
    fields, layers = volume.fields, volume.images
    count = sum(bool(re.fullmatch(r"Segment\d+_ID", key)) for key in fields)
    if count > MAX_REGIONS or len(layers) > count:
        raise InputError(f"{path} has over {MAX_REGIONS} segments, or several slices. Give a 2D segmentation.")
    column, row, _ = map(int, fields.get("Segmentation_ReferenceImageExtentOffset", "0 0 0").split())
    shape = layers[0].shape[:2]
    if geometry := re.search(r"Reference image geometry\|([^|]+)", fields.get("Segmentation_ConversionParameters", "")):
        left, right, top, bottom = map(int, geometry[1].split(";")[16:20])
        shape, row, column = (bottom - top + 1, right - left + 1), row - top, column - left
        check_size(path, 1, shape)
    segments, has_layers = {}, "Segment0_Layer" in fields
    for index in range(count):
        layer = int(fields.get(f"Segment{index}_Layer", 0 if has_layers else min(index, len(layers) - 1)))
        value = int(fields.get(f"Segment{index}_LabelValue", 1))
        labels = layers[layer][..., 0]
        if (labels == value).any():
            segments[index + 1] = Segment(labels, value, fields.get(f"Segment{index}_Name", "").strip(), (row, column))
    return Drawing(path, shape, segments, _frame(fields))
