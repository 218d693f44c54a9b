"""The studies of a scene: those that are loaded into it, and those that it was saved with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..progress import Progress
from ..reading import ArrayFrames, Cine, read_cine
from ..reading.cines.describe import describe_clip
from ..reading.cines.frames import Clip, spacing_of
from ..reading.units import index_times_s
from ..settings import DEFAULTS, Settings
from ..workflows.analysis import Analysis
from . import panes, segments, tables
from .configuring import read_mask_settings
from .migration import migrate
from .record import new_study_node, study_nodes
from .steps import Steps
from .stored_cine import source_facts
from .study import Study
from .volumes import array_of, images_of

type Paths = str | Path | Sequence[str | Path]


class Loader:
    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.on_first_picture: Callable[[Study], None] = lambda study: None  # called while the frames still load
        self._by_node: dict[Any, Study] = {}

    def studies(self) -> list[Study]:
        self._by_node = {node: self._by_node.get(node) or _reopened(node) for node in study_nodes(self.scene)}
        return list(self._by_node.values())

    def load_cine(self, path: Paths, **settings: Any) -> Steps[Study]:
        clips = _paths(path)
        given = DEFAULTS.updated(**settings)
        return (yield from self._load(lambda progress: read_cine(clips, given, progress), given, clips))

    def load_sample(self, folder: Path) -> Steps[Study]:
        def simulate(progress: Progress) -> Path:
            from ..writing.demo_folder import write_sample  # on the worker, as SciPy's statistics are slow to import

            return write_sample(Path(folder), progress)

        return (yield from self.load_cine((yield simulate)))

    def load_sequence(self, sequence: Any, **settings: Any) -> Steps[Study]:
        clip = _clip_of(sequence)
        given = DEFAULTS.updated(**settings)
        return (yield from self._load(lambda progress: describe_clip(clip, given, progress), given, ()))

    def _load(self, read: Callable[[Progress], Cine], settings: Settings, clips: tuple[Path, ...]) -> Steps[Study]:
        source = Analysis((yield read))
        panes.check_fits(source.cine)
        reference = yield lambda _: source.reference
        study = Study(new_study_node(self.scene))
        try:
            study.clips = clips
            study.source = source.cine
            panes.publish_stills(study, source.cine, reference)
            yield None
            self.on_first_picture(study)
            sequences = yield from panes.fill_sequences(source.cine)
            facts = yield lambda _: source_facts(source, settings.colour_bar)
            panes.publish_cine(study, source.cine, sequences, facts)
            self._by_node[study.node] = study
            yield None
            segments.new_segmentation(study)
            study.settings = yield from read_mask_settings(study, settings)
        except BaseException:
            study.remove()
            raise
        return study


def attach_source(study: Study, path: Paths) -> Steps[None]:
    clips = _paths(path)
    settings = replace(study.settings, reference_frame=study.cine.reference_frame)
    source = yield lambda progress: read_cine(clips, settings, progress)
    if (yield lambda _: source.frames.digest()) != study.analysis.digest:
        raise InputError(f"{clips[0]} is not the cine that {study.name} was loaded from. Choose that file.")
    study.clips = clips
    study.source = source


def _reopened(node: Any) -> Study:
    study = Study(node)
    migrate(study)
    tables.restore_digits(study)
    return study


def _clip_of(sequence: Any) -> Clip:
    name = sequence.GetName()
    items = range(sequence.GetNumberOfDataNodes())
    volumes = [sequence.GetNthDataNode(index) for index in items]
    has_pixels = volumes and all(each.IsA("vtkMRMLVolumeNode") and each.GetImageDataConnection() for each in volumes)
    if not has_pixels or any(image.GetDimensions()[2] != 1 for image in images_of(sequence)):
        raise InputError(f"{name} is not a sequence of 2D images. Choose another.")
    times_s = None
    if sequence.GetIndexType() == sequence.NumericIndex:
        times_s = index_times_s([sequence.GetNthIndexValue(index) for index in items], sequence.GetIndexUnit())
    column_mm, row_mm, _ = volumes[0].GetSpacing()
    is_default_spacing = row_mm == column_mm == 1
    spacing_mm = None if is_default_spacing else spacing_of((row_mm, column_mm))
    frames = ArrayFrames([array_of(image) for image in images_of(sequence)], name)
    return Clip(frames, name, times_s, "the sequence", spacing_mm=spacing_mm)


def _paths(path: Paths) -> tuple[Path, ...]:
    return (Path(path),) if isinstance(path, str | Path) else tuple(map(Path, path))
