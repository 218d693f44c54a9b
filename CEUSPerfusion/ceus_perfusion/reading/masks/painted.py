"""Regions from a mask's pixel values: labels, shades or colours, with hard or soft edges."""

from functools import partial

import cv2
import numpy as np

from ...errors import InputError
from ..levels import luminance
from ..limits import MAX_REGIONS
from .drawings import Drawing, Segment, rim_share

_WHITE = 2**24 - 1  # as packed
_SMALLEST_PATCH_PX = 4
_SHORTEST_STROKE_PX = 8
_MOST_SOFT_SHARE = 0.25  # of all pixels: with more shades than that, it is a picture
_BLACK_IN_JPEG = 16


def from_values(name: object, values: np.ndarray) -> Drawing:
    """By row and column, and perhaps channel."""
    values = np.atleast_3d(values)
    channels = values.shape[2]
    if channels == 1 or (channels == 3 and (values == values[..., :1]).all()):
        return from_labels(name, values[..., 0])
    if channels > 4:
        raise InputError(f"{name} has {channels} channels. Give one label for each pixel.")
    if values.max() > 255:
        values = values >> 8 if values.dtype.kind == "u" else values * (255 / values.max())
    elif values.dtype.kind == "f" and values.max() <= 1:
        values = np.rint(values * 255)
    values = values.astype(np.uint8)
    if channels == 3:
        return _from_colours(name, values)
    rgb = values[..., :3] if channels == 4 else values[..., [0, 0, 0]]
    return _from_layer(name, rgb, values[..., -1])


def from_jpeg(name: object, values: np.ndarray) -> Drawing:
    """Compression leaves ripples beside every edge, so only one region can be told."""
    grey = luminance(values)
    is_halfway = abs(grey - grey.max() / 2) < grey.max() / 4
    if is_halfway.mean() > 0.05:
        raise _not_a_mask(name)
    return from_labels(name, grey > max(grey.max() // 2, _BLACK_IN_JPEG))


def from_inverted(name: object, stored: np.ndarray) -> Drawing:
    """Under an inverting look-up table ImageJ stores the region as 255, and an editor shows it as white."""
    is_shown_white = stored.dtype.kind in "bu" and rim_share(stored != 0) > 0.5 > rim_share(~stored != 0)
    return from_labels(name, ~stored if is_shown_white else stored)


def from_palette(name: object, indices: np.ndarray, rgba_table: np.ndarray) -> Drawing:
    """The indices are labels, unless they are an editor's list of the shades that it met."""
    rgb, alpha = rgba_table[:, :3], rgba_table[:, 3]
    if len(rgb) == 256 and (rgb == np.arange(255, -1, -1)[:, np.newaxis]).all():
        return from_inverted(name, indices)
    used = np.unique(indices)
    zero_is_background = used[0] == 0 and not (rgb[0].any() and alpha[0])
    others = rgb[used[1:]]
    are_shades = others.any() and (others == others[:, :1]).all()
    if used[-1] <= MAX_REGIONS and zero_is_background and not are_shades:
        return from_labels(name, indices)
    return from_values(name, rgba_table[indices])


def _from_layer(name: object, rgb: np.ndarray, alpha: np.ndarray) -> Drawing:
    """Strokes on a transparent layer, which may themselves be black."""
    if not alpha.min() == 0 < alpha.max():
        return _from_colours(name, rgb)
    is_painted = alpha > alpha.max() // 2
    paint = rgb[is_painted]
    is_mostly_black = paint.any() and (paint.max(axis=1) == 0).mean() > 0.5
    if is_mostly_black:  # an ordinary mask with a transparent margin
        return _from_colours(name, rgb * is_painted[..., np.newaxis])
    if not (paint == paint[:, :1]).all():
        return from_labels(name, np.where(is_painted, _packed(rgb) + 1, 0), are_colours=True)
    shades = rgb[..., 0].astype(np.int32)
    if not paint.all():
        shades += 1
    return from_labels(name, np.where(is_painted, shades, 0))


def _from_colours(name: object, rgb: np.ndarray) -> Drawing:
    if (rgb == rgb[..., :1]).all():
        return from_labels(name, rgb[..., 0])
    if rim_share(_packed(rgb) == _WHITE) > 0.5:  # painted on a blank page
        rgb = 255 - rgb
    return from_labels(name, _packed(rgb), are_colours=True)


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb.astype(np.int32) @ np.array([1, 256, 65536], np.int32)


def _not_a_mask(name: object) -> InputError:
    return InputError(
        f"{name} looks like a picture, not a mask of at most {MAX_REGIONS} regions. Save only the drawn regions, on a "
        "background of 0."
    )


def from_labels(name: object, labels: np.ndarray, are_colours: bool = False) -> Drawing:
    if labels.dtype == bool:
        return Drawing(labels.shape, {1: Segment(labels.copy)} if labels.any() else {})
    labels = np.maximum(np.nan_to_num(labels, posinf=0, neginf=0), 0)
    labels = _hardened(name, labels, are_colours)
    values = [value for value in np.unique(labels).tolist() if value]
    if len(values) > MAX_REGIONS:
        raise _not_a_mask(name)
    are_numbers = all(value == int(value) and value <= MAX_REGIONS for value in values)
    keys = map(int, values) if are_numbers else range(1, len(values) + 1)
    segments = {key: Segment(partial(np.equal, labels, value)) for key, value in zip(keys, values, strict=True)}
    return Drawing(labels.shape, segments, is_ordered=not are_colours, are_shades=not are_numbers)


def _hardened(name: object, labels: np.ndarray, are_colours: bool) -> np.ndarray:
    """Soft edges are shades that never fill a patch. Each joins the nearest label if half as strong."""
    values = np.unique(labels)
    if len(values) <= 3 or (values[-1] <= MAX_REGIONS and (values % 1 == 0).all()):
        return labels
    strength = np.max([labels >> shift & 255 for shift in (0, 8, 16)], axis=0) if are_colours else labels
    strength = strength.astype(np.float32)
    real = _real_labels(labels, strength)
    if not real.size:
        real = values[-1:]
    is_real = np.isin(labels, real)
    if len(real) > MAX_REGIONS or ((labels != 0) & ~is_real).mean() > _MOST_SOFT_SHARE:
        raise _not_a_mask(name)
    _, nearest = cv2.distanceTransformWithLabels(
        (~is_real).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest -= 1  # OpenCV counts the real pixels from 1
    return np.where(strength >= strength[is_real][nearest] / 2, labels[is_real][nearest], 0)


def _real_labels(labels: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Those that fill a patch, or run along the crest of a stroke too thin for one."""
    levels = labels.astype(np.float32)
    is_flat = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    patches, areas = np.unique(labels[is_flat], return_counts=True)
    is_crest = (strength == cv2.dilate(strength, np.ones((7, 7), np.uint8))) & (strength > 0)
    crests, lengths = np.unique(labels[is_crest], return_counts=True)
    is_long = lengths >= max(lengths.max(initial=0) / 20, _SHORTEST_STROKE_PX)
    real = np.union1d(patches[areas >= _SMALLEST_PATCH_PX], crests[is_long])
    return real[real != 0]
