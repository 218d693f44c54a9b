"""ImageJ's .roi file, and the .zip of them that its ROI Manager saves. They do not state their image's size."""

import re
import zipfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from ...errors import InputError
from ..limits import MAX_OUTLINE_BYTES, MAX_REGIONS
from .drawings import Drawing, Segment

_SIGNATURE = b"Iout"
_STROKES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE, ROI_TYPE.POINT)
_REMARKS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
_AUTOMATIC_NAME = re.compile(r"\d{4,}(-\d+)+|[0-9a-f-]{36}")  # its place, or a UUID
_POINTS_PER_SPLINE_PIECE = 16


def read_imagej(path: Path, shape: tuple[int, ...]) -> Drawing:
    """``shape`` is the whole frame's."""
    saved = [ImagejRoi.frombytes(data) for data in _contents(path)]
    rois = [roi for roi in saved if roi.subtype not in _REMARKS]
    frames = {roi.t_position or roi.position or roi.z_position for roi in rois} - {0}  # counted from 1
    if len(frames) > 1:
        raise InputError(f"{path} has ROIs on {len(frames)} frames. Keep those that lie on the reference frame.")
    segments = {}
    for key, roi in enumerate(rois, 1):
        if roi.right > 1.05 * shape[1] + 1 or roi.bottom > 1.05 * shape[0] + 1:
            raise InputError(
                f"{path} reaches to {roi.right}, {roi.bottom}, outside the frame of {shape[1]} x {shape[0]} pixels. "
                "Draw on the picture from info --save-reference."
            )
        # Saving one ROI names it after its file, which may be named after the patient.
        is_named = roi.name.removesuffix(".roi") != path.stem and not _AUTOMATIC_NAME.fullmatch(roi.name)
        is_stroke = roi.roitype in _STROKES
        pixels = partial(_stroke if is_stroke else _area, roi, shape)
        segments[key] = Segment(pixels, roi.name.strip() if is_named else "", is_stroke)
    warnings = ("The ROI file's arrows and texts were left out.",) if len(rois) < len(saved) else ()
    return Drawing(shape, segments, frames.pop() - 1 if frames else None, is_ordered=False, warnings=warnings)


def _contents(path: Path) -> list[bytes]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if re.search(r"(^|/)(?!\._)[^/]*\.roi$", entry.filename)]
            _check_limits(path, len(entries), sum(entry.file_size for entry in entries))
            contents = [archive.read(entry) for entry in entries]
    else:
        _check_limits(path, 1, path.stat().st_size)
        contents = [path.read_bytes()]
    if not contents or not all(data.startswith(_SIGNATURE) for data in contents):
        raise InputError(f"{path} holds no ImageJ ROIs. Give ImageJ's .roi or RoiSet.zip, or a mask picture.")
    return contents


def _check_limits(path: Path, count: int, size_bytes: int) -> None:
    if count > MAX_REGIONS or size_bytes > MAX_OUTLINE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_REGIONS} ROIs in {MAX_OUTLINE_BYTES >> 20} MiB.")


def _area(roi: ImagejRoi, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres are inside. ImageJ's whole coordinates are the corners of pixels."""
    is_box = roi.roitype in (ROI_TYPE.OVAL, ROI_TYPE.RECT) and roi.multi_coordinates is None
    if not is_box:
        return _enclosed(_outlines(roi), shape)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    half_width = (roi.right - roi.left) / 2
    half_height = (roi.bottom - roi.top) / 2
    across = abs(columns + 0.5 - roi.left - half_width)
    down = abs(rows + 0.5 - roi.top - half_height)
    if roi.roitype == ROI_TYPE.OVAL:
        return np.hypot(across * half_height, down * half_width) < half_width * half_height
    radius = min(roi.rounded_rect_arc_size / 2, half_width, half_height)
    past_corner = np.hypot(np.maximum(across - half_width + radius, 0), np.maximum(down - half_height + radius, 0))
    return past_corner <= radius


def _outlines(roi: ImagejRoi) -> list[np.ndarray]:
    outlines = [np.asarray(outline, float) for outline in roi.coordinates(multi=True)]
    if roi.options & ROI_OPTIONS.SPLINE_FIT and roi.roitype not in _STROKES:
        return [_closed_spline(outline) for outline in outlines]
    return outlines


def _closed_spline(knots: np.ndarray) -> np.ndarray:
    """Only the knots of a spline-fitted outline are saved."""
    from scipy.interpolate import CubicSpline

    knots = np.vstack([knots, knots[:1]])
    distances = np.linalg.norm(np.diff(knots, axis=0), axis=1)
    places = np.r_[0, np.cumsum(np.sqrt(distances).clip(1e-3))]
    along = np.linspace(0, places[-1], _POINTS_PER_SPLINE_PIECE * len(knots))
    return CubicSpline(places, knots, bc_type="periodic")(along)


def _enclosed(outlines: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """By the even-odd rule, so that a composite ROI keeps its holes."""
    starts = np.concatenate(outlines)
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines])
    inside = np.zeros(shape, bool)
    centres = np.arange(shape[1]) + 0.5
    for row in range(shape[0]):
        y = row + 0.5
        crosses = (starts[:, 1] <= y) != (ends[:, 1] <= y)
        (x0, y0), (x1, y1) = starts[crosses].T, ends[crosses].T
        crossings = np.sort(x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        inside[row] = np.searchsorted(crossings, centres) % 2
    return inside


def _stroke(roi: ImagejRoi, shape: tuple[int, ...]) -> np.ndarray:
    canvas = np.zeros(shape, np.uint8)
    points = np.rint(np.concatenate(_outlines(roi))).astype(np.int32)
    pieces = [np.array([point, point]) for point in points] if roi.roitype == ROI_TYPE.POINT else [points]
    cv2.polylines(canvas, pieces, False, 1, min(max(roi.stroke_width, 1), max(shape)))
    return canvas.view(bool)
