"""The settings of curves and maps that are seldom changed."""

from slicer.i18n import tr as _

from ..settings import FitSettings, LiverSettings, MapSettings, SamplingSettings, SignalSettings, names_of
from .section import Section
from .session import Session

_ELSEWHERE = ("model", "dynamic_range", "time_zero", "reference_roi", "as_published", "colour_bar")


class FitSection(Section):
    title = _("Fit")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        names = names_of(SignalSettings, SamplingSettings, FitSettings, MapSettings, LiverSettings)
        self.settings(*(name for name in names if name not in _ELSEWHERE), "as_published")
        colour_bar = self.control("colour_bar")
        draw = self.button(
            _("Draw the bar..."),
            _("Drag a box around the contrast pane's colour bar."),
            lambda: self.box_setting("colour_bar"),
            self.a_cine,
        )
        self.row(colour_bar.widget, draw, label=colour_bar.label)
