"""The application logic that everything is taken from: Slicer's own, or a new one under slicer-core."""

import tempfile
import weakref
from pathlib import Path
from typing import Any

import slicer

_MODULE_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
}


class Host:
    def __init__(self, application: Any = None) -> None:
        if application is None:
            application = slicer.app.applicationLogic() if hasattr(slicer, "app") else self._core()
        self.application = application
        self.scene = self.application.GetMRMLScene()

    def _core(self) -> Any:
        # The registry owns none of these, and the colour logic logs an error without its folder.
        self._share = tempfile.TemporaryDirectory()
        (Path(self._share.name) / "ColorFiles").mkdir()
        self._logics = {name: getattr(slicer, logic)() for name, logic in _MODULE_LOGICS.items()}
        scene = slicer.vtkMRMLScene()
        application = slicer.vtkSlicerApplicationLogic()
        application.SetMRMLScene(scene)
        application.SetHomeDirectory(self._share.name)
        application.SetShareDirectory(".")
        for name, logic in self._logics.items():
            logic.SetMRMLApplicationLogic(application)
            logic.SetMRMLScene(scene)
            application.SetModuleLogic(name, logic)
        # Items that outlive their nodes would confuse the next scene's hierarchy.
        weakref.finalize(self, lambda: scene.GetSubjectHierarchyNode().RemoveAllItems(False))
        return application
