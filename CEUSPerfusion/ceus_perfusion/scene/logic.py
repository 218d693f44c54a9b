"""``CEUSPerfusionLogic``: for scripts, everything that the panel does.

The work is in the parts that it calls. Their long jobs are ``Steps``, which this class runs straight through, and the
panel under Qt's event loop.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..progress import Progress, silent
from ..settings import Settings
from ..workflows.fit import TableFit
from ..workflows.roi_curves import RoiCurves
from . import bundle, cohorts, configuring, drawing, inputs, lesion, loading, nodes, perfusion, playback, segments
from .host import Host
from .loading import Loader, Paths
from .segments import Role
from .steps import run
from .study import Study

if TYPE_CHECKING:
    from ..api.learning import Prediction, Training
    from ..api.statistics import StudyStatistics
    from ..workflows.cohort_outcome import Cohort
    from ..workflows.compare import Comparison

type PathLike = str | Path


class CEUSPerfusionLogic:
    """Works on Slicer's scene, or under slicer-core on a new one, ``logic.scene``::

        logic = CEUSPerfusionLogic()
        study = logic.load_cine("cine.dcm")
        nodes = logic.compute_maps(study, logic.load_roi(study, "roi.png"), model="lognormal")
        logic.export_maps(study, "results")

    Settings are keyword arguments, and stay with the study. ``roi`` is any segmentation node, which becomes the
    study's; by default the study's own is used. ``progress(stage, fraction)`` may raise to cancel.
    """

    def __init__(self, application: Any = None) -> None:
        self._host = Host(application)
        self.scene = self._host.scene
        self.loader = Loader(self.scene)

    # Loading:

    def load_cine(self, path: Paths, *, progress: Progress = silent, **settings: Any) -> Study:
        """A DICOM file, a folder of frames, a video or an image; several are the clips of one acquisition."""
        return run(self.loader.load_cine(path, **settings), progress)

    def load_sample(self, folder: PathLike, *, volume: bool = False, progress: Progress = silent) -> Study:
        """Simulate a cine, or a series of volumes, in ``folder`` and load it."""
        return run(self.loader.load_sample(Path(folder), volume), progress)

    def load_sequence(self, sequence: Any, *, progress: Progress = silent, **settings: Any) -> Study:
        """From a sequence of 2D or 3D images. An index of 0, 1, 2... is no time, and 1 mm is no pixel size."""
        return run(self.loader.load_sequence(sequence, **settings), progress)

    def studies(self) -> list[Study]:
        """Those in the scene, also after it was opened from a file."""
        return self.loader.studies()

    def save_scene(self, path: PathLike) -> None:
        """As an .mrb file."""
        if not self.scene.WriteToMRB(str(Path(path).absolute())):
            raise InputError(f"{path} cannot be written. Choose another place.")

    def open_scene(self, path: PathLike) -> list[Study]:
        """Replace the scene by a saved .mrb."""
        bundle.open_bundle(self.scene, Path(path))
        return self.studies()

    # Correcting:

    def configure(self, study: Study, *, progress: Progress = silent, **settings: Any) -> Settings:
        """Change settings. Those of the panes, times, pixel size and reference frame drop the study's results."""
        return run(configuring.configure(study, **settings), progress)

    def swap_panes(self, study: Study, *, progress: Progress = silent) -> Settings:
        """Take the other pane for the contrast pane."""
        return run(configuring.swap_panes(study), progress)

    def set_frames_used(self, study: Study, frames: Iterable[int], used: bool) -> None:
        """Drop frames, or restore them even if they look out of plane."""
        configuring.set_frames_used(study, frames, used)

    def correct_tracking(self, study: Study, frame: int, point: ArrayLike, lies_at: ArrayLike) -> None:
        """Say where the tissue at a row and column of the reference frame lies on another frame."""
        drawing.correct_tracking(study, frame, point, lies_at)

    def attach_source(
        self, study: Study, path: Paths, *, b_mode: PathLike | None = None, progress: Progress = silent
    ) -> None:
        """Give a reopened scene its file again, for a DICOM export, a cohort or another colour bar."""
        run(loading.attach_source(study, path, b_mode), progress)

    # Drawing:

    def load_roi(self, study: Study, path: PathLike, add: bool = False) -> Any:
        """A new segmentation of the mask's regions, which becomes the study's; or ``add`` them to its present one."""
        return drawing.load_roi(study, path, add)

    def load_scribbles(self, study: Study, path: PathLike) -> Any:
        """From a mask of 1 inside the lesion and 2 outside it. Returns the study's segmentation."""
        return drawing.load_scribbles(study, path)

    def add_segment(
        self,
        study: Study,
        role: Role = Role.ROI,
        mask: np.ndarray | None = None,
        *,
        name: str = "",
        frame: int | None = None,
    ) -> str:
        """The id of a new ROI, or of the study's one segment of another role.

        The mask has the contrast pane's shape. It was drawn on ``frame``, by default the reference frame.
        """
        if mask is None:
            return segments.put(study, role, name=name).id
        return run(drawing.put_drawn(study, role, mask, name, frame), silent).id

    def clear_drawings(self, study: Study) -> None:
        """Remove every ROI, scribble and outline."""
        segments.remove(study)

    def rois(self, study: Study) -> dict[str, np.ndarray]:
        """What is mapped, by name: the ROIs that are drawn, or else the lesion's outline."""
        return inputs.rois(study)

    def outlines(self, study: Study) -> dict[str, np.ndarray]:
        """What is measured, by pane."""
        return inputs.outlines(study)

    # Mapping:

    def compute_curves(
        self, study: Study, roi: Any = None, *, progress: Progress = silent, **settings: Any
    ) -> RoiCurves:
        """Each ROI's mean curve and fit, as table and plot nodes."""
        self._prepare(study, roi, settings, progress)
        return run(perfusion.compute_curves(study), progress)

    def compute_maps(
        self, study: Study, roi: Any = None, *, progress: Progress = silent, **settings: Any
    ) -> dict[str, Any]:
        """The maps as volume nodes, by name. Computing again updates the same nodes. With no ROI, the whole pane."""
        self._prepare(study, roi, settings, progress)
        result = run(perfusion.compute_maps(study), progress)
        return {name: study.get(nodes.of_map(name)) for name in result.maps}

    def export_maps(
        self, study: Study, out: PathLike, roi: Any = None, *, progress: Progress = silent, **settings: Any
    ) -> None:
        """Write what the ``maps`` command writes, for the ROIs and settings as they are now."""
        self._prepare(study, roi, settings, progress)
        run(perfusion.export_maps(study, Path(out)), progress)

    def pixel_curve(
        self, study: Study, row: int, column: int, *further: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """A mapped pixel's times, samples and fit, which are also added to the plot. None for any other pixel.

        A voxel takes three indices, in the order of ``pixel_at``.
        """
        return perfusion.pixel_curve(study, row, column, *further)

    def pixel_at(self, study: Study, ras: Iterable[float]) -> tuple[int, ...]:
        """The contrast pane's row and column at a point of a view; in a volume its slice, row and column."""
        return perfusion.pixel_at(study, ras)

    def show_frame(self, study: Study, frame: int | None = None, corrected: bool = False) -> None:
        """Show a frame, by default the browser's, as recorded or with its motion undone."""
        playback.show_frame(study, frame, corrected)

    # Measuring:

    def outline_lesion(self, study: Study, *, progress: Progress = silent, **settings: Any) -> Any:
        """From the two scribbles, an outline in each pane: segments that can be corrected before measuring."""
        self._prepare(study, None, settings, progress)
        run(lesion.outline_lesion(study), progress)
        return study.get(nodes.SEGMENTATION)

    def measure_lesion(
        self, study: Study, roi: Any = None, *, progress: Progress = silent, **settings: Any
    ) -> dict[str, float]:
        """The features by name, NaN where empty. Measures the outlines or, without any, the ROIs.

        The model that is chosen for maps does not replace the recipe's, unless this call names it.
        """
        self._prepare(study, roi, settings, progress)
        return run(lesion.measure_lesion(study, settings.get("model")), progress).computed.features.values

    def export_lesion(
        self, study: Study, out: PathLike, roi: Any = None, *, progress: Progress = silent, **settings: Any
    ) -> None:
        """Write what the ``lesion`` command writes, for the outlines and settings as they are now."""
        self._prepare(study, roi, settings, progress)
        run(lesion.export_lesion(study, Path(out), settings.get("model")), progress)

    # Several cases. These write the command's files to ``out``, and leave their main table in ``summary_table()``:

    def fit_table(self, table: PathLike, out: PathLike, *, progress: Progress = silent, **settings: Any) -> TableFit:
        """Fit every curve of another tool's table."""
        return run(cohorts.fit_table(self.scene, Path(table), Path(out), **settings), progress)

    def compare(
        self, first: PathLike | Study, second: PathLike | Study, out: PathLike, *, progress: Progress = silent
    ) -> "Comparison":
        """Two visits, each a study or a folder of results."""
        return self.compare_visits([first, second], out, progress=progress)

    def compare_visits(
        self, visits: Sequence[PathLike | Study], out: PathLike, *, progress: Progress = silent
    ) -> "Comparison":
        """Any number of visits, in their order."""
        return run(cohorts.compare_visits(self.scene, visits, Path(out)), progress)

    def add_to_cohort(
        self, study: Study, manifest: PathLike, case: str, patient: str, label: str = "", **ids: str
    ) -> None:
        """Save the outlines beside the manifest and add the study's row. ``ids``: visit, examiner or any column."""
        cohorts.add_to_cohort(study, Path(manifest), {"case": case, "patient": patient, "label": label} | ids)

    def run_cohort(
        self, manifest: PathLike, out: PathLike, *, progress: Progress = silent, **settings: Any
    ) -> "Cohort":
        """Analyse every case of a manifest that is new or has changed."""
        return run(cohorts.run_cohort(self.scene, Path(manifest), Path(out), **settings), progress)

    def study_statistics(
        self, table: PathLike, out: PathLike, by: str | None = None, *, progress: Progress = silent
    ) -> "StudyStatistics":
        """Change over visits and repeatability, from a cohort's markers.csv. ``by`` is the column of the groups."""
        return run(cohorts.study_statistics(self.scene, Path(table), Path(out), by), progress)

    def train(
        self, table: PathLike, recipe: str, out: PathLike, *, progress: Progress = silent, **settings: Any
    ) -> "Training":
        """Validate a recipe's classifiers on a table of features, and save one."""
        return run(cohorts.train(self.scene, Path(table), recipe, Path(out), **settings), progress)

    def predict(
        self,
        model: PathLike,
        source: PathLike | Study,
        out: PathLike,
        *,
        covariates: Mapping[str, Any] | None = None,
        progress: Progress = silent,
    ) -> "Prediction":
        """Score a feature table, a case's folder or a study, which is measured as the model's cases were.

        A voxel model adds "map malignancy" or, of other classes, "map probability_CLASS".
        """
        if isinstance(source, Study):
            return run(cohorts.score_study(source, Path(model), Path(out), covariates), progress)
        return run(cohorts.score_table(self.scene, Path(source), Path(model), Path(out), covariates), progress)

    def summary_table(self) -> Any:
        """The table node of the latest job on several cases."""
        return cohorts.summary_table(self.scene)

    def _prepare(self, study: Study, roi: Any, settings: Mapping[str, Any], progress: Progress) -> None:
        segments.use_segmentation(study, roi)
        self.configure(study, progress=progress, **settings)
