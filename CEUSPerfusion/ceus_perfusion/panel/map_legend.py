"""A map's title and colours in one of our views.

Slicer's own legends size their text by its length, and never appear in a view that was made after them.
"""

from typing import Any

import numpy as np
import vtk

from ..scene import display
from ..scene.volumes import array_of
from ..writing.ticks import ticks_within

_FONT_PX = 13
_ROW_PX = 18  # of one class
# As shares of the view, from its lower left corner:
_TITLE_AT = (0.02, 0.985)
_BAR_LEFT = 0.95
_BAR_RIGHT = 0.985
_BAR_BOTTOM = 0.4
_BAR_TOP = 0.85
_LIGHT = 0.45  # text on a lighter colour is black


class MapLegend:
    def __init__(self, view: Any, renderer: Any) -> None:
        self._view = view
        self._renderer = renderer
        self._volume: Any = None
        self._observed: list[tuple[Any, int]] = []
        self._actors: list[Any] = []

    def show(self, volume: Any) -> None:
        """None removes the legend."""
        if volume is self._volume and not (volume and display.classes_of(volume)):  # whose classes may be others now
            return
        while self._observed:
            node, tag = self._observed.pop()
            node.RemoveObserver(tag)
        self._volume = volume
        if volume:  # Slicer's own window and level change it too
            for node in (volume, volume.GetDisplayNode()):
                self._observed.append((node, node.AddObserver("ModifiedEvent", lambda *_event: self._draw())))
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
        for tick in ticks_within(*limits):
            label = self._add_text(f"{tick + 0:,g} -", (_BAR_LEFT, np.interp(tick, limits, (_BAR_BOTTOM, _BAR_TOP))))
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
        actor.GetTextProperty().SetFontSize(_FONT_PX)  # which VTK itself scales to the screen
        actor.GetTextProperty().ShadowOn()
        self._add(actor)
        return actor.GetTextProperty()

    def _add(self, actor: Any) -> None:
        self._renderer.AddViewProp(actor)
        self._actors.append(actor)
