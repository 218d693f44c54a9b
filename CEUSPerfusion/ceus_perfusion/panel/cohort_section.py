"""From cases to a cohort's tables, and from those to a study's statistics."""

from collections.abc import Callable
from pathlib import Path

from slicer.i18n import tr as _

from ..scene import cohorts
from ..scene.steps import Steps
from .controls import check_box, combo_box, line_edit
from .section import Section, named_values
from .session import Session


class CohortSection(Section):
    title = _("Cohort")

    def __init__(self, session: Session, on_results: Callable[[Path], None]) -> None:
        super().__init__(session)
        self._on_results = on_results
        tip = _("The table of cases. Results are written beside it.")
        self._manifest = self.path(_("Manifest"), tip, "*.csv *.xlsx", existing=False)
        a_manifest = self.filled(self._manifest, _("choose a manifest"))

        tip = _("A code, not a name: it appears in every table.")
        self._case = line_edit("case id", tip, _("case id"))
        self._patient = line_edit("patient id", tip, _("patient id"))
        self._label = combo_box("label", _("The diagnosis, or a class of your own"), "", "benign", "malignant")
        self._label.editable = True
        self._label.lineEdit().placeholderText = _("label")
        self.row(self._case, self._patient, self._label, label=_("This case"))
        tip = _("Further columns of its row: the visit, the examiner, the reading, an arm or a covariate.")
        self._columns = line_edit("columns", tip, "visit = 1; arm = treated; age = 54")
        self.row(self._columns, label=_("Also"))
        ids = self.filled(self._case, _("type a case id")), self.filled(self._patient, _("type a patient id"))
        tip = _("Save the outline, and add a row with these settings to the manifest.")
        add = self.button(_("Add this case"), tip, self._add, a_manifest, self.a_measurable_lesion, *ids)
        run = self.button(
            _("Run the cohort"), _("Analyse every case that is new or has changed."), self._run, a_manifest
        )
        self._maps_only = check_box(_("Maps only"), _("Leave out the features that classifiers are trained on."))
        self.row(add, run, self._maps_only)

        tip = _("A cohort's markers.csv, or any table with patient, numbers, and visit, examiner or reading.")
        self._markers = self.path(_("Markers"), tip, "*.csv *.xlsx")
        self._groups = line_edit("groups", _("The column that says which group a patient is in"), _("no groups"))
        tip = _("Each patient's course, the groups, and repeatability.")
        statistics = self.button(
            _("Statistics"), tip, self._statistics, self.filled(self._markers, _("choose markers"))
        )
        self.row(self._groups, statistics, self.report_button(), label=_("Groups by"))

    def _add(self) -> Steps[None]:
        row = named_values(self._columns.text) | {
            "case": self._case.text.strip(),
            "patient": self._patient.text.strip(),
            "label": self._label.currentText.strip(),
        }
        if (yield from self.ask_for_source()):
            cohorts.add_to_cohort(self.study, Path(self._manifest.text), row)
            self.session.notice = _("Case {case} was added.").format(case=row["case"])
            for edit in (self._case, self._patient, self._columns, self._label.lineEdit()):
                edit.clear()

    def _run(self) -> Steps[None]:
        manifest = Path(self._manifest.text)
        out = manifest.with_name(f"{manifest.stem}-results")
        cohort = yield from cohorts.run_cohort(self.logic.scene, manifest, out, maps_only=self._maps_only.checked)
        self._markers.text = str(out / "markers.csv")
        self._on_results(out)
        self.summarised(out, cohort.warnings)

    def _statistics(self) -> Steps[None]:
        table = Path(self._markers.text)
        out = table.with_name(f"{table.stem}-statistics")
        statistics = yield from cohorts.study_statistics(
            self.logic.scene, table, out, self._groups.text.strip() or None
        )
        self.summarised(out, statistics.warnings)
