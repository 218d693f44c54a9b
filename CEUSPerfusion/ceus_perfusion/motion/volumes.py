"""Follows the tissue through a series of volumes, by the same fields as in a plane."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..core import Acquisition, Affine, Frame, Grid, Region, Transform
from ..core.displacement import Displacement, Lattice
from ..errors import InputError
from ..progress import Progress
from .shadows import Shadows
from .survey import Survey, survey_of
from .textures import fine_halvings
from .tracking import Tracking, track

_THINNEST_TEXTURE = 8  # voxels; a coarse texture has half as many, and fewer show no shift along that axis
_ALIKE = 0.05  # the change from one slice to the next, over that within a slice
_POINTS_ALONG = 7  # each side of the region, at which a matrix is fitted to a field


def slab_axis(survey: Survey) -> int | None:
    """The axis across which no shift can be seen, since the volume is too thin or its slices are alike."""
    shape = survey.acquisition.grid.shape
    if len(shape) != 3:
        return None
    if min(shape) < _THINNEST_TEXTURE * 2 ** fine_halvings(shape):
        return int(np.argmin(shape))
    levels = survey.frame(survey.acquisition.reference_frame)[0].astype(np.int16)
    changes = [np.abs(np.diff(levels, axis=axis)).mean() for axis in range(3)]
    return int(np.argmin(changes)) if min(changes) < _ALIKE * np.median(changes) else None


def track_volume(
    survey: Survey, shadows: Shadows, region: Region, kind: str, is_sound: np.ndarray, progress: Progress
) -> Tracking:
    grid = survey.acquisition.grid
    if kind == "none":
        return track(survey, shadows, region, kind, is_sound, progress)
    if (thin := slab_axis(survey)) is not None:
        return _track_slab(survey, thin, region, kind, is_sound, progress)
    if kind == "kcf":
        raise InputError("--motion kcf follows a plane, and this is a series of volumes. Give auto or rigid.")
    tracking = track(survey, shadows, region, "deformable", is_sound, progress)
    if kind in ("auto", "deformable"):
        return tracking
    points = _points_in(region, survey.acquisition.valid)
    matrices = [_closest(kind, points, each.apply(points), np.array(grid.steps)) for each in tracking.transforms]
    return replace(tracking, method=kind, transforms=matrices)


def _points_in(region: Region, valid: np.ndarray) -> np.ndarray:
    """Spread over the region's middle, where the ROI is, and on tissue if enough of them are."""
    shares = np.linspace(0.15, 0.85, _POINTS_ALONG)
    axes = [start + shares * side for start, side in zip(region.start, region.shape, strict=True)]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3).astype(int)
    on_tissue = points[valid[tuple(points.T)]]
    return (on_tissue if len(on_tissue) > 2 * _POINTS_ALONG**2 else points).astype(float)


def _closest(kind: str, points: np.ndarray, moved: np.ndarray, steps: np.ndarray) -> Affine:
    """By least squares in millimetres, since a turn is no turn of uneven voxels."""
    before_mm = (points - points.mean(axis=0)) * steps
    after_mm = (moved - moved.mean(axis=0)) * steps
    linear_mm = np.eye(3)
    if kind == "affine":
        linear_mm = np.linalg.lstsq(before_mm, after_mm)[0].T
    elif kind == "rigid":  # the orthogonal Procrustes problem. Fields never fold, so it is no mirroring
        left, _, right = np.linalg.svd(after_mm.T @ before_mm)
        linear_mm = left @ right
    matrix = np.eye(4)
    matrix[:3, :3] = linear_mm * steps / steps[:, np.newaxis]
    matrix[:3, 3] = moved.mean(axis=0) - matrix[:3, :3] @ points.mean(axis=0)
    return Affine(matrix)


def _track_slab(
    survey: Survey, thin: int, region: Region, kind: str, is_sound: np.ndarray, progress: Progress
) -> Tracking:
    """As a plane: the mean of its slices."""
    acquisition = survey.acquisition
    shape = acquisition.grid.shape
    counts = [np.maximum(valid.sum(axis=thin), 1) for valid in survey.valid]

    def stream(indices: Iterable[int]) -> Iterator[Frame]:
        for index in indices:
            means = [pane.sum(axis=thin) / count for pane, count in zip(survey.frame(index), counts, strict=True)]
            *b_mode, contrast = (np.rint(mean).astype(np.uint8) for mean in means)
            yield Frame(contrast, b_mode[0] if b_mode else None)

    def in_plane[Value](values: tuple[Value, ...]) -> tuple[Value, ...]:
        return values[:thin] + values[thin + 1 :]

    *b_mode_valid, valid = (np.asarray(each.any(axis=thin)) for each in survey.valid)
    grid = Grid.upright(in_plane(shape), in_plane(acquisition.grid.steps))
    times_s = acquisition.times_s
    plane = Acquisition(grid, times_s, acquisition.reference_frame, valid, next(iter(b_mode_valid), None), stream)
    flat = survey_of(plane, progress)
    box = Region(in_plane(region.start), in_plane(region.shape))
    tracking = track(flat, Shadows.none(flat), box, kind, is_sound, progress)
    return replace(tracking, transforms=[_extruded(each, thin, shape) for each in tracking.transforms])


def _extruded(transform: Transform, axis: int, shape: tuple[int, ...]) -> Transform:
    """The same in every slice along that axis."""
    if isinstance(transform, Affine):
        matrix = np.insert(np.insert(transform.matrix, axis, 0, axis=0), axis, 0, axis=1)
        matrix[axis, axis] = 1
        return Affine(matrix)
    assert isinstance(transform, Displacement)
    shifts_px = np.stack([np.insert(transform.shifts_px, axis, 0, axis=-1)] * 2, axis=axis)
    return Displacement(Lattice(shape, shifts_px.shape[:-1]), shifts_px)
