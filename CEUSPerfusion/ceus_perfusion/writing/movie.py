"""corrected.mp4: the corrected cine with its ROIs, over their curves."""

import math
from pathlib import Path

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from ..core import Frame
from ..errors import InputError
from ..progress import Progress
from ..workflows.roi_curves import RoiCurves
from . import common, figures
from .canvas import Canvas, Retouch
from .map_pictures import Plane
from .pictures import outline_colours

_PANE_PX = 480  # the longer side
_LEAST_WIDTH_PX = 640
_CHART_PX = 250  # high
_CHART_DPI = 120
_BLOCK_PX = 16  # some players take only sides that are a multiple of it
_PLAYABLE_FPS = 5, 60
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.65
_WHITE = 255, 255, 255
_AMBER = 255, 190, 60
_CURSOR = 200, 30, 30


def write_movie(path: Path, curves: RoiCurves, progress: Progress) -> None:
    """Every frame of the span is shown, and those that were not used say so."""
    aligned = curves.aligned
    first, last = np.flatnonzero(aligned.used)[[0, -1]]
    frames = range(first, last + 1)
    painter = _Painter(curves)
    fps = float(np.clip(1 / np.median(np.diff(aligned.times_s[frames])), *_PLAYABLE_FPS))
    writer = _open_writer(path, round(fps, 2), painter.size)
    try:
        for index, frame in zip(frames, curves.analysis.acquisition.stream(frames), strict=True):
            progress("Writing the movie", (index - first) / len(frames))
            writer.write(cv2.cvtColor(painter.paint(index, frame), cv2.COLOR_RGB2BGR))
    finally:
        writer.release()


def _open_writer(path: Path, fps: float, size: tuple[int, int]) -> cv2.VideoWriter:
    """MPEG-4 Part 2 is in OpenCV's wheels for every platform. H.264 is not, and VP9 is eighty times as slow."""
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, size)
    if not writer.isOpened():
        raise InputError("This OpenCV cannot write a movie. Leave movie out of --export.")
    return writer


class _Painter:
    def __init__(self, curves: RoiCurves) -> None:
        self._curves = curves
        self._plane = plane = Plane(curves)
        self._canvas = Canvas(plane.of(curves.union).shape, plane.spacing_mm, _PANE_PX)
        self._outlines = [
            (self._canvas.contours(plane.masks[name]), colour)
            for name, colour in outline_colours(plane.masks).items()
            if not plane.masks[name].all()
        ]
        pane_width, self._pane_height = self._canvas.size
        panes_width = pane_width * (2 if plane.b_mode else 1)
        self.size = _whole_blocks(max(panes_width, _LEAST_WIDTH_PX)), _whole_blocks(self._pane_height + _CHART_PX)
        self._left = (self.size[0] - panes_width) // 2
        self._blank = np.zeros((self.size[1], self.size[0], 3), np.uint8)
        self._draw_chart()

    def _draw_chart(self) -> None:
        """Once. Each frame adds only the cursor."""
        curves = self._curves
        limits = curves.settings.fixed_limits().get(common.CURVES)
        chart = common.shown_curve_charts(curves.fitted, curves.unit, limits)[0]
        below = self._blank[self._pane_height :]
        height, width = below.shape[:2]
        with figures.drawing:
            figure = figures.chart_figure(chart, (width / _CHART_DPI, height / _CHART_DPI), _CHART_DPI)
            drawn = FigureCanvasAgg(figure)
            drawn.draw()
        below[:] = cv2.resize(np.asarray(drawn.buffer_rgba())[..., :3], (width, height))
        (axes,) = figure.axes
        self._ends_s = axes.get_xlim()
        self._ends_px = axes.bbox.x0, axes.bbox.x1
        self._cursor_rows = slice(round(self.size[1] - axes.bbox.y1), round(self.size[1] - axes.bbox.y0))

    def paint(self, index: int, frame: Frame) -> np.ndarray:
        aligned = self._curves.aligned
        panes = [self._corrected(index, aligned.contrast(index), self._plane.contrast)]
        if frame.b_mode is not None and self._plane.b_mode:
            panes.insert(0, self._corrected(index, frame.b_mode, self._plane.b_mode))
        side_by_side = np.hstack(panes)
        time_s = aligned.times_s[index] - self._curves.fitted.zero_s
        _write(side_by_side, f"{time_s:.1f} s", (10, 26), _WHITE)
        if reason := aligned.reasons[index]:
            _write(side_by_side, f"not used: {reason}", (10, 52), _AMBER)
        self._add_scale_bar(side_by_side)

        rgb = self._blank.copy()
        rgb[: self._pane_height, self._left : self._left + side_by_side.shape[1]] = side_by_side
        cursor = round(np.interp(time_s, self._ends_s, self._ends_px))
        rgb[self._cursor_rows, cursor - 1 : cursor + 1] = _CURSOR
        return rgb

    def _corrected(self, index: int, image: np.ndarray, retouch: Retouch) -> np.ndarray:
        rgb = self._canvas.grey(self._plane.corrected(index, image, retouch))
        for contours, colour in self._outlines:
            self._canvas.outline(rgb, contours, colour)
        return rgb

    def _add_scale_bar(self, rgb: np.ndarray) -> None:
        if bar := self._canvas.scale_bar:
            level = len(rgb) - 14
            cv2.line(rgb, (12, level), (12 + round(bar.share * self._canvas.size[0]), level), _WHITE, 3)
            _write(rgb, bar.label, (10, level - 10), _WHITE)


def _write(rgb: np.ndarray, text: str, corner: tuple[int, int], colour: tuple[int, int, int]) -> None:
    """On a darkened strip, so that it shows on bright tissue."""
    (width, height), descent = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    left, bottom = corner
    rgb[max(bottom - height - 3, 0) : bottom + descent, left - 3 : left + width + 3] //= 4
    cv2.putText(rgb, text, corner, _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)


def _whole_blocks(length_px: int) -> int:
    return _BLOCK_PX * math.ceil(length_px / _BLOCK_PX)
