"""The ways into the module from elsewhere in Slicer: a dropped file, Sample Data and the DICOM browser.

Nothing here needs more than Slicer bundles until a cine is loaded, as it is imported at start-up.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from ..formats import VIDEO_SUFFIXES
from . import layouts
from .packages import ensure_packages

_MODULE = "CEUSPerfusion"
# Slicer's own loader of ultrasound bids 0.7.
_SURE = 0.8
_POSSIBLE = 0.3


def sample_folder() -> Path:
    return Path(slicer.app.cachePath) / f"{_MODULE}Sample"


def _load(job: Callable[[Any], Any]) -> list[Any]:
    """Through the panel where there is one. ``job`` gives a loader's steps. Returns the nodes that show the cine."""
    if slicer.util.mainWindow() is None:
        ensure_packages()
        from ..progress import silent
        from ..scene import CEUSPerfusionLogic, steps

        study = steps.run(job(CEUSPerfusionLogic().loader), silent)
    else:
        slicer.util.selectModule(_MODULE)
        panel = slicer.util.getModuleWidget(_MODULE).panel
        study = panel and panel.load_and_wait(job(panel.logic.loader))
    if study is None:
        return []
    from ..scene.nodes import Kind

    return [study.get(key) for key in study.keys(Kind.PLAYBACK)]


class FileReader:
    """Its methods are those that Slicer calls."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("CEUS cine")

    def fileType(self) -> str:
        return "CEUSCine"

    def extensions(self) -> list[str]:
        patterns = " ".join(f"*{suffix}" for suffix in (".dcm", *VIDEO_SUFFIXES))
        return [f"{self.description()} ({patterns})", f"{self.description()} (*)"]

    def canLoadFileConfidence(self, path: str) -> float:
        """While our panel is shown, any cine that is dropped is meant for it."""
        from .dicom_series import read_clip

        clip = read_clip(path)
        if clip is None and not path.lower().endswith(VIDEO_SUFFIXES):
            return 0.0
        is_panel_shown = slicer.util.mainWindow() and slicer.util.selectedModule() == _MODULE
        return _SURE if is_panel_shown or (clip and clip.is_contrast_cine) else _POSSIBLE

    def load(self, properties: dict[str, Any]) -> bool:
        loaded = _load(lambda loader: loader.load_cine(properties["fileName"]))
        self.parent.loadedNodes = [node.GetID() for node in loaded]
        return True  # a refusal has had its own dialog


def register() -> None:
    layouts.register()
    if hasattr(slicer.modules, "sampledata"):
        from SampleData import SampleDataLogic

        SampleDataLogic.registerCustomSampleDataSource(
            category=_("CEUS Perfusion"),
            sampleName=_("Simulated CEUS"),
            thumbnailFileName=str(Path(__file__).parents[2] / "Resources" / "Icons" / f"{_MODULE}.png"),
            uris=[],
            fileNames=[],
            nodeNames=[],
            customDownloader=lambda _source: _load(lambda loader: loader.load_sample(sample_folder())),
        )
    if hasattr(slicer.modules, "dicomPlugins"):
        slicer.modules.dicomPlugins[f"{_MODULE}Plugin"] = _dicom_plugin()


def _dicom_plugin() -> type:
    from DICOMLib import DICOMLoadable, DICOMPlugin

    def slicers_own() -> Any:
        return slicer.modules.dicomPlugins["DICOMImageSequencePlugin"]()

    def loadable_of(files: Sequence[str], name: str, confidence: float) -> Any:
        loadable = DICOMLoadable()
        loadable.files = list(files)
        loadable.name = name
        loadable.tooltip = _("Both panes with their times and pixel size, for CEUS Perfusion")
        loadable.confidence = confidence
        loadable.selected = confidence == _SURE
        loadable.is_ceus = True
        return loadable

    class CEUSPerfusionPlugin(DICOMPlugin):
        def __init__(self) -> None:
            super().__init__()
            self.loadType = _("CEUS cine")

        def examineForImport(self, series: Sequence[Sequence[str]]) -> list[Any]:
            ultrasound = [files for files in series if slicer.dicomDatabase.fileValue(files[0], "0008,0060") == "US"]
            return [loadable for files in ultrasound for loadable in self._examine(files)]

        def _examine(self, files: Sequence[str]) -> list[Any]:
            from .dicom_series import contrast_injections, injections, read_clip

            clips = list(filter(None, map(read_clip, files)))
            cines = [clip for clip in clips if clip.is_cine]
            sure = contrast_injections(cines)
            loadables = [
                loadable_of(paths, _("CEUS injection {number}").format(number=number), _SURE)
                for number, paths in enumerate(sure, 1)
            ]
            # Under Advanced, any cine can be chosen alone, or with the others of its injection.
            joined = [paths for paths in injections(cines) if len(paths) > 1]
            for number, paths in enumerate([*joined, *([clip.path] for clip in cines)], 1):
                if paths not in sure:
                    name = _("CEUS cine {number}, of {count} clips") if len(paths) > 1 else _("CEUS cine {number}")
                    loadables.append(loadable_of(paths, name.format(number=number, count=len(paths)), _POSSIBLE))
            # Slicer loads only the highest bids of a series. So its other files bid as much, and go to Slicer's loader.
            others = [path for path in files if not any(path in paths for paths in sure)]
            if sure and others:
                for loadable in reversed(slicers_own().examineFiles(others)):
                    loadable.confidence = _SURE
                    loadables.insert(0, loadable)  # what is loaded last is what is shown
            return loadables

        def load(self, loadable: Any) -> Any:
            if not hasattr(loadable, "is_ceus"):
                return slicers_own().load(loadable)
            return bool(_load(lambda loader: loader.load_cine(list(loadable.files))))

    return CEUSPerfusionPlugin
