"""Visits compared, and curves from other tools."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from ..scene import Study, cohorts
from ..scene.steps import Steps
from ..settings import CURVE_SETTINGS
from .section import Section
from .session import Session


class CompareSection(Section):
    title = _("Visits")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        tip = _("Set the loaded studies side by side as visits, in the order of their list. ROIs pair by name.")
        self.row(self.button(_("Compare the studies"), tip, self._compare_now, self._two_studies, main=True))
        tip = _("Write that comparison to a folder of your own.")
        self.row(self.button(_("Export comparison..."), tip, self._export, self._two_studies), self.report_button())

        form = self.folded(_("Visits in folders"))
        tip = _("A folder that an export wrote.")
        self._folders = [self.path(label, tip, form=form) for label in (_("First visit"), _("Second visit"))]
        both = [self.filled(edit, _("choose both visits")) for edit in self._folders]
        self.row(self.button(_("Compare..."), _("Set the two side by side."), self._compare_folders, *both), form=form)

        form = self.folded(_("Curves from another tool"))
        tip = _("Time-intensity curves from QLAB, a spreadsheet or a script.")
        self._table = self.path(_("Curves"), tip, "*.csv *.xls *.xlsx *.txt", form=form)
        a_table = self.filled(self._table, _("choose a table"))
        self.row(self.button(_("Fit..."), _("Fit every curve of the table."), self._fit, a_table), form=form)
        self._fitting = self.job_settings(CURVE_SETTINGS, form, prefix="curve ")

    def _two_studies(self) -> str:
        return self.a_cine() or ("" if len(self.session.studies) > 1 else _("load a second cine"))

    def _compare_now(self) -> Steps[None]:
        out = Path(tempfile.mkdtemp(prefix="CEUS-", dir=slicer.app.temporaryPath))
        yield from self._compare(self.session.studies, out, _("Open the report, or export the comparison to keep it."))

    def _export(self) -> Steps[None]:
        if out := self.ask_result_folder():
            yield from self._compare(self.session.studies, out)

    def _compare_folders(self) -> Steps[None]:
        if out := self.ask_result_folder():
            yield from self._compare([Path(edit.text) for edit in self._folders], out)

    def _compare(self, visits: Sequence[Study | Path], out: Path, notice: str = "") -> Steps[None]:
        comparison = yield from cohorts.compare_visits(self.logic.scene, visits, out)
        self.summarised(out, comparison.warnings, notice)

    def _fit(self) -> Steps[None]:
        if out := self.ask_result_folder():
            fit = yield from cohorts.fit_table(self.logic.scene, Path(self._table.text), out, **self._fitting())
            self.summarised(out, fit.warnings)
