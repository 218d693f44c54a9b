"""Scribble, correct and measure a lesion."""

from functools import partial

from slicer.i18n import tr as _

from ..scene import lesion, perfusion
from ..scene.results import Result
from ..scene.segments import Role
from ..scene.steps import Steps
from . import views
from .draw_section import DrawSection
from .section import Section
from .session import Session
from .tools import Tool

_SCRIBBLE_PX = 3


class LesionSection(Section):
    title = _("Lesion")

    def __init__(self, session: Session, draw: DrawSection) -> None:
        super().__init__(session)
        scribble = partial(draw.start, tool=Tool.BRUSH, brush_px=_SCRIBBLE_PX)
        inside = _("Paint a stroke or a ring inside the lesion.")
        outside = _("Paint a ring or strokes around the lesion. The outlines then appear.")
        self.row(
            self.button(_("Inside"), inside, lambda: scribble(Role.INSIDE), self._a_plane),
            self.button(_("Outside"), outside, lambda: scribble(Role.OUTSIDE), self._a_plane),
            label=_("Scribble"),
        )
        tip = _("Paint to add to this outline; take the eraser to take away.")
        self.row(
            self.button(_("B-mode outline"), tip, lambda: draw.start(Role.BMODE, Tool.BRUSH), self.an_outline),
            self.button(_("Contrast outline"), tip, lambda: draw.start(Role.CONTRAST, Tool.BRUSH), self.an_outline),
            label=_("Correct"),
        )
        tip = _(
            "Shape, texture, overlap and the hot spot's curve: 86 features. Of a volume, in the slice that is shown."
        )
        self.row(self.button(_("Measure"), tip, self._measure, self.a_measurable_lesion, main=True))
        tip = _("Write the features, outlines and report, just as the command does.")
        self.row(
            self.button(_("Export features..."), tip, self._export, self.a_measurable_lesion), self.report_button()
        )
        self.settings("hot_spot", "window", "segmenter")

    def _a_plane(self) -> str:
        return self.a_cine() or (_("load a 2D cine, as scribbles lie in a plane") if self.study.cine.is_volume else "")

    def _take_the_slice(self) -> Steps[None]:
        if self.study.cine.is_volume:
            yield from self.configure(slice=perfusion.pixel_at(self.study, views.point_shown())[0])

    def _measure(self) -> Steps[None]:
        yield from self._take_the_slice()
        yield from lesion.measure_lesion(self.study)
        self.session.show(Result.LESION)

    def _export(self) -> Steps[None]:
        study = self.study
        if out := self.ask_result_folder(study):
            yield from self._take_the_slice()
            yield from lesion.export_lesion(study, out)
            self.session.show(Result.LESION)
            self.written_to(out, study)
