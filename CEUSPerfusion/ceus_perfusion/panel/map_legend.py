"""A map's title and colours in one of our views.

Slicer's own legends size their text by its length, and never appear in a view that was made after them.
"""

from typing import Any

import numpy as np
import vtk

from ..scene import display
from ..scene.volumes import array_of

_FONT_PX = 13
_BAR_PX = 11
_ROW_PX = 18  # of one class
_MOST_TICKS = 6
_ROUND_STEPS = (1, 2, 5, 10)


class MapLegend:
    def __init__(self, view: Any, renderer: Any) -> None:
        self._view = view
        self._renderer = renderer
        self._volume: Any = None
        self._marker = ""
        self._observed: tuple[Any, int] | None = None
        self._title = vtk.vtkTextActor()
        self._title.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
        self._title.SetPosition(0.02, 0.985)
        self._style(self._title.GetTextProperty()).SetVerticalJustificationToTop()
        self._title.GetTextProperty().SetBackgroundOpacity(0.6)
        bar = self._bar = vtk.vtkScalarBarActor()
        bar.UnconstrainedFontSizeOn()
        bar.SetTextPositionToPrecedeScalarBar()
        bar.SetTextPad(-2)
        bar.SetLabelFormat("%g")
        bar.UseCustomLabelsOn()
        bar.SetBarRatio(1)
        bar.SetMaximumWidthInPixels(round(_BAR_PX * view.devicePixelRatioF()))
        bar.SetPosition(0.9, 0.42)
        bar.SetPosition2(0.09, 0.45)
        self._style(bar.GetLabelTextProperty())
        self._keys: list[Any] = []

    def show(self, volume: Any, marker: str = "") -> None:
        """None removes the legend."""
        if self._observed:
            self._observed[0].RemoveObserver(self._observed[1])
        self._volume = volume
        self._marker = marker
        self._observed = None
        if volume:  # Slicer's own window and level change it too
            shown_by = volume.GetDisplayNode()
            self._observed = shown_by, shown_by.AddObserver("ModifiedEvent", lambda *_event: self._draw())
        self._draw()

    def _draw(self) -> None:
        for actor in (self._title, self._bar, *self._keys):
            self._renderer.RemoveViewProp(actor)
        self._keys = []
        volume = self._volume
        if volume and volume.GetDisplayNode() and volume.GetDisplayNode().GetColorNode():
            self._title.SetInput(volume.GetDescription())
            self._renderer.AddViewProp(self._title)
            colours = volume.GetDisplayNode().GetColorNode().CreateLookupTableCopy()
            colours.UnRegister(None)
            colours.SetTableRange(*sorted(display.range_of(volume)))
            if display.classes_of(self._marker):
                self._draw_classes(colours)
            else:
                self._draw_bar(colours)
        self._view.scheduleRender()

    def _draw_bar(self, colours: Any) -> None:
        ticks = vtk.vtkDoubleArray()
        for tick in round_ticks(*colours.GetTableRange()):
            ticks.InsertNextValue(tick)
        self._bar.SetLookupTable(colours)
        self._bar.SetCustomLabels(ticks)
        self._renderer.AddViewProp(self._bar)

    def _draw_classes(self, colours: Any) -> None:
        """Those that occur, each on its colour."""
        values = array_of(self._volume.GetImageData())
        present = {code: words for code, words in display.classes_of(self._marker).items() if (values == code).any()}
        for row, (code, words) in enumerate(present.items(), 1):
            colour = [0.0] * 3
            colours.GetColor(code, colour)
            key = vtk.vtkTextActor()
            key.SetInput(f" {words} ")
            key.GetPositionCoordinate().SetReferenceCoordinate(self._title.GetPositionCoordinate())
            key.SetPosition(0, -row * _ROW_PX * self._view.devicePixelRatioF())
            text = self._style(key.GetTextProperty())
            text.SetVerticalJustificationToTop()
            text.SetBackgroundColor(colour)
            text.SetBackgroundOpacity(1)
            text.SetColor((0, 0, 0) if np.mean(colour) > 0.45 else (1, 1, 1))
            text.ShadowOff()
            self._renderer.AddViewProp(key)
            self._keys.append(key)

    def _style(self, text: Any) -> Any:
        text.SetFontSize(round(_FONT_PX * self._view.devicePixelRatioF()))
        text.SetColor(1, 1, 1)
        text.BoldOff()
        text.ItalicOff()
        text.ShadowOn()
        return text


def round_ticks(low: float, high: float) -> np.ndarray:
    """Whole multiples of 1, 2 or 5 times a power of ten."""
    least_step = (high - low) / (_MOST_TICKS - 1)
    if not least_step > 0:
        return np.array([low])
    power = 10 ** np.floor(np.log10(least_step))
    step = next(power * factor for factor in _ROUND_STEPS if power * factor >= least_step)
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0  # which makes -0 into 0
