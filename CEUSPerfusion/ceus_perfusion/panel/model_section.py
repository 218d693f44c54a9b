"""From a cohort's features to a model, and from the model to the next case."""

from itertools import count
from pathlib import Path

from slicer.i18n import tr as _

from ..scene import Study, cohorts
from ..scene.results import Result
from ..scene.steps import Steps
from ..settings import LearningSettings, names_of
from .controls import combo_box, line_edit
from .section import Section, named_values
from .session import Session

_TABLES = {"lesion": "lesions.csv", "voxel": "voxels.csv"}  # of a cohort, by recipe


class ModelSection(Section):
    title = _("Classify")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._typed_for: Study | None = None
        self._score_folders: dict[tuple[Study, Path], Path] = {}  # by study and model
        tip = _("A cohort's lesions.csv, voxels.csv or markers.csv, or any table with patient, classes and numbers.")
        self._table = self.path(_("Features"), tip, "*.csv *.xlsx")
        a_table = self.filled(self._table, _("choose a feature table"))
        tip = _("One row per lesion (linear SVM), or one per pixel (seven classifiers)")
        self._recipe = combo_box("recipe", tip, *_TABLES)
        self._recipe.connect("activated(int)", self._on_recipe)
        train = self.button(_("Train"), _("Validate the recipe's classifiers, and save one."), self._train, a_table)
        self.row(self._recipe, train, label=_("Recipe"))

        self._model = self.path(_("Model"), _("A model.ceus that training wrote."), "*.ceus")
        a_model = self.filled(self._model, _("choose a model"))
        tip = _("This case's values of the model's clinical covariates, if it has any")
        self._covariates = line_edit("case covariates", tip, "age = 54; sex = f")
        self.row(self._covariates, label=_("This case"))
        self.row(
            self.button(
                _("Score this case"),
                _("Measure the lesion as the model's cases were, and give each class's probability."),
                self._score_study,
                a_model,
                self.a_measurable_lesion,
            ),
            self.button(
                _("Score the table"),
                _("Score each row. With labels, this validates the model on them."),
                self._score_table,
                a_model,
                a_table,
            ),
            self.report_button(),
        )
        names = [name for name in names_of(LearningSettings) if name != "as_published"]
        self._training = self.job_settings(names, self.folded(_("Training settings")))

    def on_study(self) -> None:
        if self.session.study is not self._typed_for:
            self._covariates.clear()  # they were another patient's
        self._typed_for = self.session.study

    def take_cohort(self, folder: Path) -> None:
        self._table.text = str(folder / _TABLES[self._recipe.currentText])

    def _on_recipe(self, _index: int) -> None:
        table = Path(self._table.text)
        if table.name in _TABLES.values():
            self.take_cohort(table.parent)

    def _train(self) -> Steps[None]:
        table = Path(self._table.text)
        out = table.with_name(f"{table.stem}-model")
        training = yield from cohorts.train(self.logic.scene, table, self._recipe.currentText, out, **self._training())
        self._model.text = str(training.model_path)
        self.summarised(out, training.warnings)

    def _score_study(self) -> Steps[None]:
        study = self.study
        model = Path(self._model.text)
        out = self._score_folders.get((study, model)) or _new_folder(model, "case")
        yield from cohorts.score_study(study, model, out, named_values(self._covariates.text) or None)
        self._score_folders[study, model] = out
        self.session.show(Result.SCORE)
        self.written_to(out, study)

    def _score_table(self) -> Steps[None]:
        model = Path(self._model.text)
        out = _new_folder(model, "table")
        prediction = yield from cohorts.score_table(self.logic.scene, Path(self._table.text), model, out, None)
        self.summarised(out, prediction.warnings)


def _new_folder(model: Path, what: str) -> Path:
    """Beside the model, and never that of an earlier score."""
    folders = (model.with_name(f"{model.stem}-{what}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
