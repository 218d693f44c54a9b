"""``CEUSPerfusionLogic``: everything that the panel does. This file adds the jobs that span several cases."""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.columns import Columns
from ..errors import InputError
from ..progress import Progress
from ..settings import DEFAULTS
from ..workflows.fit import fit_file
from ..writing import common as common_output
from ..writing.fit_folder import write_fit
from . import charts, segments
from .lesions import Lesions
from .segments import Role
from .steps import Steps, stepwise
from .study import Study
from .volumes import publish_map

if TYPE_CHECKING:
    from ..workflows.cohort import Cohort
    from ..workflows.compare import Comparison
    from ..workflows.fit import TableFit
    from ..workflows.predict import Prediction
    from ..workflows.train import Training


def _workflow(module: str, function: str, *arguments: Any, **keywords: Any) -> Any:
    """Imported by the worker, as loading scikit-learn would freeze the window."""
    return getattr(import_module(f"..workflows.{module}", __package__), function)(*arguments, **keywords)


class CEUSPerfusionLogic(Lesions):
    """Works on Slicer's scene, or under slicer-core on a new one, ``logic.scene``::

        logic = CEUSPerfusionLogic()
        study = logic.load_cine("cine.dcm")
        nodes = logic.compute_maps(study, logic.load_roi(study, "roi.png"), model="lognormal")
        logic.export_maps(study, "results")

    Settings are keyword arguments, and stay with the study. Long methods also take ``progress(stage, fraction)``.
    The jobs below write the command's files to ``out``, and leave their main table in ``logic.summary_table()``.
    """

    @stepwise
    def fit_table(self, table: str | Path, out: str | Path, **settings: Any) -> Steps["TableFit"]:
        given = DEFAULTS.updated(**settings)
        result = yield lambda progress: fit_file(Path(table), given)
        write_fit(result, Path(out))
        self._summarise(common_output.readable_markers(result.markers, result.unit, given.scale))
        return result

    @stepwise
    def compare(self, first: str | Path, second: str | Path, out: str | Path) -> Steps["Comparison"]:
        result = yield lambda _: _workflow("compare", "run_compare", Path(first), Path(second), Path(out))
        self._summarise(result.table)
        return result

    def add_to_cohort(
        self, study: Study, manifest: str | Path, case: str, patient: str, label: str = "", **ids: str
    ) -> None:
        """Save the outlines beside the manifest and add the study's row. ``ids``: examiner, reading, visit."""
        from ..workflows.enrol import add_case

        if not study.clips:
            raise InputError(f"A scene does not hold the name of {study.name}'s file. Give it again, by attach_source.")
        outlines = self.outlines(study)
        masks = {"roi": outlines.pop("contrast", None), "b_mode_roi": outlines.get("bmode")}
        if masks["roi"] is None:
            masks = {"roi": outlines["bmode"]}
        masks["reference_roi"] = segments.union_of(study, Role.REFERENCE)
        drawn = {column: mask for column, mask in masks.items() if mask is not None}
        row = {"case": case, "patient": patient, "label": label} | ids
        add_case(Path(manifest), row, study.clips, study.cine, drawn, replace(study.settings, model=None))

    @stepwise
    def run_cohort(self, manifest: str | Path, out: str | Path, **settings: Any) -> Steps["Cohort"]:
        given = DEFAULTS.updated(**settings)
        result = yield lambda progress: _workflow("cohort", "run_cohort", Path(manifest), Path(out), given, progress)
        self._summarise(result.table())
        return result

    @stepwise
    def train(self, table: str | Path, recipe: str, out: str | Path, **settings: Any) -> Steps["Training"]:
        given = DEFAULTS.updated(**settings)
        result = yield lambda progress: _workflow("train", "train", Path(table), recipe, Path(out), given, progress)
        self._summarise(result.metrics)
        return result

    @stepwise
    def predict(self, model: str | Path, source: str | Path | Study, out: str | Path) -> Steps["Prediction"]:
        """Score a feature table, a case's folder or a study. For a study, a voxel model adds "map malignancy"."""
        if not isinstance(source, Study):
            result = yield lambda progress: _workflow(
                "predict", "predict", Path(model), Path(source), Path(out), progress
            )
        else:
            analysis, outlines, settings = source.analysis, self.outlines(source), replace(source.settings, model=None)

            def score(progress: Progress) -> Any:
                with tempfile.TemporaryDirectory() as folder:
                    _workflow("case", "write_features", analysis, outlines, settings, Path(folder), progress)
                    return _workflow("predict", "predict", Path(model), Path(folder), Path(out), progress)

            result = yield score
            if result.malignancy is not None:
                publish_map(source, "malignancy", result.malignancy, "", "\n(simulated model)" * result.model.simulated)
        self._summarise(result.cases)
        return result

    def summary_table(self) -> Any:
        return self.scene.GetFirstNode("CEUS summary", "vtkMRMLTableNode")

    def _summarise(self, columns: Columns) -> None:
        node = self.summary_table() or self.scene.AddNewNodeByClass("vtkMRMLTableNode", "CEUS summary")
        charts.fill_table(node, columns, as_text=True)
