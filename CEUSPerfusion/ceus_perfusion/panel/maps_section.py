"""Steps 3 and 4: compute the maps and look at them, then export."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from . import views
from .section import Section, warning_label

if TYPE_CHECKING:
    from .panel import Panel

_FIRST_MAPS = ("map ttp", "map flow")


class MapsSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, _("3. Compute"))
        self.settings("model", "dynamic_range")
        form = self.folded(_("More settings"))
        self.settings(
            "scale",
            "smooth",
            "interval",
            "motion",
            "baseline",
            "compare_models",
            "as_published",
            "colour_bar",
            form=form,
        )
        self.row(
            self.button(
                _("Draw the colour bar..."),
                _("Drag a box around the contrast pane's colour bar."),
                lambda: self.box_setting("colour_bar"),
                self.a_cine,
            ),
            form=form,
        )
        self.row(
            self.button(
                _("Compute maps"),
                _("Fit every pixel of the ROIs or, with none, of the whole pane."),
                self._compute,
                self.a_timed_cine,
                main=True,
            )
        )
        self._choosers = {}
        for kind, tip in (
            ("map", _("The map over the anatomy. Hover over it for a pixel's curve.")),
            ("chart", _("What the plot shows")),
            ("table", _("What the table shows")),
        ):
            chooser = self._choosers[kind] = qt.QComboBox()
            chooser.objectName, chooser.toolTip, chooser.maxVisibleItems = kind, tip, 24
            chooser.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            chooser.connect("activated(int)", panel.guarded(self.show_results))
        self.row(self._choosers["map"], label=_("Map"))
        self.row(self._choosers["chart"], self._choosers["table"], label=_("Plot, table"))
        self._warnings = warning_label()
        self.form.addRow(self._warnings)
        self._computed_from: Any = None
        self._hovered: tuple[int, int] | None = None
        crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
        panel.addObserver(crosshair, crosshair.CursorPositionModifiedEvent, self._on_hover)

    def on_study(self) -> None:
        self._computed_from = self.panel.inputs
        self.show_results()

    def show_results(self, *wanted: str) -> None:
        """List the study's results, and show those that are ``wanted`` or were chosen before."""
        study = self.panel.study
        for (kind, chooser), show in zip(
            self._choosers.items(), (views.show_map, views.show_chart, views.show_table), strict=True
        ):
            roles = sorted(study.roles(f"{kind} "), key=lambda role: role.endswith("_se")) if study else []
            chosen = next(
                (
                    role
                    for role in (*wanted, chooser.currentData, *_FIRST_MAPS, "table results", *roles)
                    if role in roles
                ),
                None,
            )
            chooser.clear()
            for role in roles:
                chooser.addItem(
                    self.study.get(role).GetDescription().replace("\n", " ")
                    if kind == "map"
                    else role.split(" ", 1)[1].capitalize(),
                    role,
                )
            chooser.currentIndex, chooser.enabled = chooser.findData(chosen), bool(roles)
            if study:
                show(chosen and study.get(chosen))

    def refresh(self) -> None:
        super().refresh()
        warnings = self.study.warnings if self.panel.study else []
        if self.panel.study and self.study.get("map status") and self._computed_from != self.panel.inputs:
            warnings = [_("The ROIs or settings have changed since the maps were computed."), *warnings]
        self._warnings.text, self._warnings.visible = "\n".join(warnings), bool(warnings)

    def computed(self, *_: Any) -> None:
        self.panel.curves_are_current()
        self._computed_from = self.panel.inputs
        self.show_results(
            "chart curves", "table results", *["map flow"] * (self.study.settings.model == "replenishment")
        )

    def _compute(self) -> None:
        self.panel.run(self.logic.compute_maps, self.study, then=self.computed)

    def _on_hover(self, crosshair: Any, _event: str) -> None:
        ras = [0.0] * 3
        if self.panel.study and self.study.maps and not self.panel.runner.busy:
            pixel = self.logic.pixel_at(self.study, ras) if crosshair.GetCursorPositionRAS(ras) else (-1, -1)
            if pixel != self._hovered:
                self._hovered = pixel
                self.logic.pixel_curve(self.study, *pixel)


class ExportSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, _("4. Export"))
        self.settings("export")
        tip = _("Write the maps, tables and report, just as the command does.")
        self.row(self.button(_("Export maps..."), tip, self._export, self.a_timed_cine), self.report_button())

    def _export(self) -> None:
        if self.study.settings.export and self.study.source is None:
            self.with_source(self._export)
        elif out := self.ask_folder(_("A folder for the results")):
            self.panel.run(self.logic.export_maps, self.study, out, then=lambda _: self._exported(out))

    def _exported(self, out: Path) -> None:
        self.panel.maps.computed()
        self.written_to(out)
