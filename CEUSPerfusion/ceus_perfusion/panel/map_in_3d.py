"""The map that is shown, in the 3D view. Its model is made anew from the map, and is never saved."""

from typing import Any

import slicer
import vtk

from ..scene import display
from ..scene.surfaces import map_surface
from . import views


class MapIn3D:
    def __init__(self) -> None:
        self._model: Any = None
        self._made_of: object = None

    def show(self, volume: Any) -> None:
        """None takes it away."""
        if self._model and (volume is None or not self._model.GetScene()):
            if self._model.GetScene():
                slicer.mrmlScene.RemoveNode(self._model)
            self._model = self._made_of = None
        if volume is None:
            return
        is_new = self._model is None
        if is_new:
            self._model = _new_model()
        made_of = volume.GetID(), volume.GetImageData().GetMTime()
        if made_of != self._made_of:
            self._made_of = made_of
            self._model.SetAndObservePolyData(map_surface(volume))
        shown = self._model.GetDisplayNode()
        with slicer.util.NodeModify(shown):
            shown.SetActiveScalar("value", vtk.vtkAssignAttribute.CELL_DATA)
            shown.SetAndObserveColorNodeID(volume.GetDisplayNode().GetColorNodeID())
            shown.SetScalarRange(*display.range_of(volume))
        if is_new:
            views.look_into(volume, self._model.GetPolyData().GetBounds())


def _new_model() -> Any:
    model = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode", "CEUS map in 3D")
    model.CreateDefaultDisplayNodes()
    shown = model.GetDisplayNode()
    for node in (model, shown):
        node.SaveWithSceneOff()
    model.HideFromEditorsOn()
    # Before it has values, the data's own range is none, and VTK logs an error.
    shown.SetScalarRangeFlag(shown.UseManualScalarRange)
    shown.SetScalarRange(0, 1)
    shown.SetScalarVisibility(True)
    shown.SetBackfaceCulling(False)
    shown.SetAmbient(0.5)  # so that a face's colour depends little on its direction
    shown.SetDiffuse(0.5)
    shown.SetViewNodeIDs([f"vtkMRMLViewNode{views.IN_3D}"])
    return model
