"""The logic's methods that bring cines and drawings into the scene."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..progress import Progress
from ..reading import ArrayFrames, Cine, read_cine
from ..reading.cines.describe import describe_clip
from ..reading.cines.frames import Clip, spacing_of
from ..reading.masks.rois import read_mask, read_scribbles
from ..settings import DEFAULTS, ReadSettings, Settings
from ..workflows.analysis import Analysis
from . import panes, segments
from .host import Host
from .relayout import lay_out_again, side_of
from .segments import Role
from .steps import Steps, steps_of, stepwise
from .study import MODULE, Study
from .volumes import array_of, images_of

type Paths = str | Path | Sequence[str | Path]

_SECONDS_PER = {"s": 1.0, "ms": 1e-3}


class Loading:
    def __init__(self, application: Any = None) -> None:
        self._host = Host(application)
        self.scene = self._host.scene
        self._studies: dict[Any, Study] = {}
        self.on_first_picture: Callable[[Study], None] = lambda study: None  # called while the frames still load

    def studies(self) -> list[Study]:
        """Those in the scene, also after it was opened from a file."""
        found = self.scene.GetNodesByClass("vtkMRMLScriptedModuleNode")
        found.UnRegister(None)
        nodes = [node for node in found if node.GetModuleName() == MODULE and node.GetParameter("cine")]
        self._studies = {node: self._studies.get(node) or Study(node) for node in nodes}
        return list(self._studies.values())

    @stepwise
    def load_cine(self, path: Paths, **settings: Any) -> Steps[Study]:
        """A DICOM file, a folder of frames, a video or an image; several are the clips of one acquisition."""
        clips, given = _paths(path), DEFAULTS.updated(**settings)
        return (yield from self._load(lambda progress: read_cine(clips, given, progress), given, clips))

    @stepwise
    def load_sample(self, folder: Path) -> Steps[Study]:
        """Simulate a cine in ``folder`` and load it."""
        from ..workflows.demo import write_sample

        return (yield from steps_of(self.load_cine, (yield lambda progress: write_sample(Path(folder), progress))))

    @stepwise
    def load_sequence(self, sequence: Any, **settings: Any) -> Steps[Study]:
        """From a sequence of 2D volumes. Its index counts as time if its unit is s or ms; 1 mm pixels as unknown."""
        volumes = [sequence.GetNthDataNode(index) for index in range(sequence.GetNumberOfDataNodes())]
        filled = volumes and all(each.IsA("vtkMRMLVolumeNode") and each.GetImageDataConnection() for each in volumes)
        if not filled or any(image.GetDimensions()[2] != 1 for image in images_of(sequence)):
            raise InputError(f"{sequence.GetName()} is not a sequence of 2D images. Choose another.")
        given, scale = DEFAULTS.updated(**settings), _SECONDS_PER.get(sequence.GetIndexUnit())
        times_s = (
            np.array([float(sequence.GetNthIndexValue(index)) for index in range(len(volumes))]) * scale
            if scale
            else None
        )
        if times_s is not None and np.array_equal(times_s, np.arange(len(volumes))):
            times_s = None  # frame numbers under a sequence's default unit
        spacing_mm = volumes[0].GetSpacing()[1::-1]
        frames = ArrayFrames([array_of(image) for image in images_of(sequence)], sequence.GetName())
        clip = Clip(
            frames,
            sequence.GetName(),
            times_s,
            "the sequence",
            spacing_mm=None if spacing_mm == (1, 1) else spacing_of(spacing_mm),
        )
        return (yield from self._load(lambda progress: describe_clip(clip, given, progress), given, ()))

    @stepwise
    def configure(self, study: Study, **settings: Any) -> Steps[Settings]:
        """Change settings, which stay with the study. Those of the panes, times and frame lay the cine out anew."""
        if (reference := settings.get("reference_roi")) is not None and hasattr(reference, "IsA"):
            masks = segments.masks_of(study, Role.ROI, node=settings.pop("reference_roi"))
            segments.put(
                study,
                Role.REFERENCE,
                np.logical_or.reduce([np.zeros(study.cine.contrast.shape, bool), *masks.values()]),
            )
        earlier = study.settings
        wanted = earlier.overridden(**settings)
        if wanted.of(ReadSettings) != earlier.of(ReadSettings):
            wanted = yield from lay_out_again(study, wanted)
        if wanted.colour_bar != earlier.colour_bar and (source := study.source):
            study.store("source", (yield lambda _: panes.source_facts(Analysis(source), wanted.colour_bar)))
            study.analysis = panes.restore(study)
        if wanted.reference_roi:
            segments.put(study, Role.REFERENCE, read_mask(wanted.reference_roi, study.cine, study.cine.contrast).union)
        study.settings = replace(wanted, reference_roi=None)
        return study.settings

    @stepwise
    def swap_panes(self, study: Study) -> Steps[Settings]:
        """Take the other pane for the contrast pane."""
        others = [pane for pane in study.cine.panes if pane is not segments.drawing_pane(study)]
        if not others:
            raise InputError(f"{study.name} has one pane. Give the contrast pane's side or box instead.")
        return (
            yield from steps_of(self.configure, study, contrast_pane=side_of(others[0], segments.drawing_pane(study)))
        )

    @stepwise
    def attach_source(self, study: Study, path: Paths) -> Steps[None]:
        """Give a reopened scene its file again, for a DICOM export or another colour bar."""
        clips, settings = _paths(path), replace(study.settings, reference_frame=study.cine.reference_frame)
        source = yield lambda progress: read_cine(clips, settings, progress)
        if (yield lambda _: source.frames.digest()) != study.analysis.digest:
            raise InputError(f"{clips[0]} is not the cine that {study.name} was loaded from. Choose that file.")
        study.clips, study.source = clips, source

    def load_roi(self, study: Study, path: str | Path, add: bool = False) -> Any:
        """A new segmentation of the mask's regions, which becomes the study's; or ``add`` them to its present one."""
        regions = read_mask(path, study.cine, segments.drawing_pane(study)).regions
        if not add:
            segments.new_segmentation(study)
        for name, mask in regions.items():
            segments.put(study, Role.ROI, mask, name=name)
        return study.get("segmentation")

    def load_scribbles(self, study: Study, path: str | Path) -> Any:
        inside, outside = read_scribbles(path, study.cine, segments.drawing_pane(study))
        segments.put(study, Role.INSIDE, inside)
        segments.put(study, Role.OUTSIDE, outside)
        return study.get("segmentation")

    def add_segment(self, study: Study, role: Role = Role.ROI, mask: np.ndarray | None = None) -> str:
        """The id of a new ROI, or of the study's one segment of another role."""
        return segments.put(study, role, mask)

    def clear_drawings(self, study: Study) -> None:
        segments.remove(study, *Role)

    def save_scene(self, path: str | Path) -> None:
        if not self.scene.WriteToMRB(str(Path(path).absolute())):
            raise InputError(f"{path} cannot be written. Choose another place.")

    def open_scene(self, path: str | Path) -> list[Study]:
        """Replace the scene by a saved .mrb."""
        path = Path(path).absolute()
        with tempfile.TemporaryDirectory() as folder:
            if not (path.is_file() and self._host.application.OpenSlicerDataBundle(str(path), folder)):
                raise InputError(f"{path} cannot be opened as a scene. Give an .mrb file.")
        return self.studies()

    def _load(self, read: Callable[[Progress], Cine], settings: Settings, clips: tuple[Path, ...]) -> Steps[Study]:
        source = Analysis((yield read))
        panes.check_fits(source.cine)
        reference = yield lambda _: source.reference
        study = Study.create(self.scene)
        try:
            study.settings, study.clips, study.source = replace(settings, reference_roi=None), clips, source.cine
            panes.publish_stills(study, source.cine, reference)
            yield None
            self.on_first_picture(study)
            sequences = yield from panes.fill_sequences(source.cine)
            facts = yield lambda _: panes.source_facts(source, settings.colour_bar)
            panes.publish_cine(study, source.cine, sequences, facts)
            self._studies[study.node] = study
            yield None
            segments.new_segmentation(study)
            yield from steps_of(self.configure, study, reference_roi=settings.reference_roi)
        except BaseException:
            study.remove()
            raise
        return study


def _paths(path: Paths) -> tuple[Path, ...]:
    return (Path(path),) if isinstance(path, str | Path) else tuple(map(Path, path))
