"""A map's title and colours in one of our views.

Slicer's own legends size their text by its length, and never appear in a view that was made after them.
"""

from typing import Any

import numpy as np
import vtk

from ..scene import display
from ..scene.volumes import array_of

_FONT_PX = 13
_ROW_PX = 18  # of one class
# As shares of the view, from its lower left corner:
_TITLE_AT = (0.02, 0.985)
_BAR_LEFT = 0.95
_BAR_RIGHT = 0.985
_BAR_BOTTOM = 0.4
_BAR_TOP = 0.85
_LIGHT = 0.45  # text on a lighter colour is black
_MOST_TICKS = 7
_ROUND_STEPS = (1, 2, 5, 10)


class MapLegend:
    def __init__(self, view: Any, renderer: Any) -> None:
        self._view = view
        self._renderer = renderer
        self._volume: Any = None
        self._observed: tuple[Any, int] | None = None
        self._actors: list[Any] = []

    def show(self, volume: Any) -> None:
        """None removes the legend."""
        if self._observed:
            self._observed[0].RemoveObserver(self._observed[1])
        self._volume = volume
        self._observed = None
        if volume:  # Slicer's own window and level change it too
            shown_by = volume.GetDisplayNode()
            self._observed = shown_by, shown_by.AddObserver("ModifiedEvent", lambda *_event: self._draw())
        self._draw()

    def _draw(self) -> None:
        while self._actors:
            self._renderer.RemoveViewProp(self._actors.pop())
        volume = self._volume
        if volume and volume.GetDisplayNode() and volume.GetDisplayNode().GetColorNode():
            title = self._add_text(volume.GetDescription(), _TITLE_AT)
            title.SetVerticalJustificationToTop()
            title.SetBackgroundOpacity(0.6)
            colours = volume.GetDisplayNode().GetColorNode().CreateLookupTableCopy()
            colours.UnRegister(None)
            if display.classes_of(self._volume):
                self._draw_classes(colours)
            else:
                self._draw_bar(colours)
        self._view.scheduleRender()

    def _draw_bar(self, colours: Any) -> None:
        steps = colours.GetNumberOfTableValues()
        bar = vtk.vtkPlaneSource()
        bar.SetOrigin(_BAR_LEFT, _BAR_BOTTOM, 0)
        bar.SetPoint1(_BAR_RIGHT, _BAR_BOTTOM, 0)
        bar.SetPoint2(_BAR_LEFT, _BAR_TOP, 0)
        bar.SetResolution(1, steps)
        bar.Update()
        bar.GetOutput().GetCellData().SetScalars(colours.GetTable())
        shares = vtk.vtkCoordinate()
        shares.SetCoordinateSystemToNormalizedViewport()
        mapper = vtk.vtkPolyDataMapper2D()
        mapper.SetInputData(bar.GetOutput())
        mapper.SetTransformCoordinate(shares)
        mapper.TransformCoordinateUseDoubleOn()
        actor = vtk.vtkActor2D()
        actor.SetMapper(mapper)
        self._add(actor)
        limits = display.range_of(self._volume)
        for tick in round_ticks(*limits):
            label = self._add_text(f"{tick:g} -", (_BAR_LEFT, np.interp(tick, limits, (_BAR_BOTTOM, _BAR_TOP))))
            label.SetJustificationToRight()
            label.SetBackgroundOpacity(0.6)
            label.SetVerticalJustificationToCentered()

    def _draw_classes(self, colours: Any) -> None:
        """Those that occur, each on its colour."""
        values = array_of(self._volume.GetImageData())
        classes = enumerate(display.classes_of(self._volume).items())
        present = [(index, words) for index, (code, words) in classes if (values == code).any()]
        for row, (index, words) in enumerate(present, 1):
            colour = colours.GetTableValue(index)[:3]
            text = self._add_text(f" {words} ", _TITLE_AT, down_px=row * _ROW_PX)
            text.SetVerticalJustificationToTop()
            text.SetBackgroundColor(colour)
            text.SetBackgroundOpacity(1)
            text.SetColor((0, 0, 0) if np.mean(colour) > _LIGHT else (1, 1, 1))
            text.ShadowOff()

    def _add_text(self, words: str, place: tuple[float, float], down_px: int = 0) -> Any:
        """Returns its text property."""
        scale = self._view.devicePixelRatioF()
        anchor = vtk.vtkCoordinate()
        anchor.SetCoordinateSystemToNormalizedViewport()
        anchor.SetValue(*place)
        actor = vtk.vtkTextActor()
        actor.SetInput(words)
        actor.GetPositionCoordinate().SetReferenceCoordinate(anchor)
        actor.SetPosition(0, -down_px * scale)
        actor.GetTextProperty().SetFontSize(round(_FONT_PX * scale))
        actor.GetTextProperty().ShadowOn()
        self._add(actor)
        return actor.GetTextProperty()

    def _add(self, actor: Any) -> None:
        self._renderer.AddViewProp(actor)
        self._actors.append(actor)


def round_ticks(low: float, high: float) -> np.ndarray:
    """Whole multiples of 1, 2 or 5 times a power of ten."""
    least_step = (high - low) / (_MOST_TICKS - 1)
    if not least_step > 0:
        return np.array([low])
    power = 10 ** np.floor(np.log10(least_step))
    step = next(power * factor for factor in _ROUND_STEPS if power * factor >= least_step)
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0  # which makes -0 into 0
