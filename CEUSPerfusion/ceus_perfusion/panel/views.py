"""The layout: B-mode, contrast and one or four maps, linked, over the plot and the table.

Nothing here needs more than Slicer bundles, as it is imported at start-up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import qt
import slicer

B_MODE = "CEUSBMode"
CONTRAST = "CEUSContrast"
CINE_VIEWS = (B_MODE, CONTRAST)
MAP_VIEWS = ("CEUSMap", "CEUSMap2", "CEUSMap3", "CEUSMap4")
IN_3D = "CEUS3D"
_PLOT = "CEUSPlot"
_TABLE = "CEUSTable"

_ONE_MAP = 6731
_FOUR_MAPS = 6732
_VOLUME = 6733
# The axes of a volume's column, row and slice that run across and down a view. The others cut along the slices.
_CUTS = {MAP_VIEWS[1]: (0, 2), MAP_VIEWS[2]: (2, 1)}
_PROBE_ORIENTATION = "Probe"
_MAP_COLOUR = "#7fc8a0"


def _view(kind: str, tag: str, **defaults: str) -> str:
    properties = "".join(
        f'<property name="{name}" action="default">{each}</property>' for name, each in defaults.items()
    )
    return f'<item splitSize="500"><view class="vtkMRML{kind}Node" singletontag="{tag}">{properties}</view></item>'


def _slice(tag: str, label: str, colour: str) -> str:
    return _view("Slice", tag, orientation="Axial", viewlabel=label, viewcolor=colour, viewgroup="67")


def _row(height: int, views: Sequence[str], split: str = "false") -> str:
    return f'<item splitSize="{height}"><layout type="horizontal" split="{split}">{"".join(views)}</layout></item>'


def _descriptions() -> dict[int, str]:
    maps = [_slice(tag, f"Map {number}", _MAP_COLOUR) for number, tag in enumerate(MAP_VIEWS, 1)]
    first = [_slice(B_MODE, "B-mode", "#8fb8d8"), _slice(CONTRAST, "Contrast", "#e8b060"), maps[0]]
    results = [_view("PlotView", _PLOT, viewlabel="Plot"), _view("TableView", _TABLE, viewlabel="Table")]
    rows = {
        _ONE_MAP: _row(560, first) + _row(440, results, "true"),
        _VOLUME: _row(500, [*first[:2], _view("View", IN_3D, viewlabel="3D")])
        + _row(500, maps[:3])
        + _row(440, results, "true"),
        _FOUR_MAPS: _row(500, first) + _row(500, maps[1:]) + _row(440, results, "true"),
    }
    return {layout: f'<layout type="vertical" split="true">{items}</layout>' for layout, items in rows.items()}


def register_layouts() -> None:
    """Before a scene that was saved in one of them is opened."""
    if manager := slicer.app.layoutManager():
        node = manager.layoutLogic().GetLayoutNode()
        for layout, description in _descriptions().items():
            if not node.IsLayoutDescription(layout):
                node.AddLayoutDescription(layout, description)


def layout_is_ours() -> bool:
    manager = slicer.app.layoutManager()  # there is none without a main window
    return manager is not None and manager.layout in (_ONE_MAP, _FOUR_MAPS, _VOLUME)


def shows_volume() -> bool:
    """Whether the map views are three planes through one map."""
    return slicer.app.layoutManager().layout == _VOLUME


def map_views() -> Sequence[str]:
    """Those of the layout that is shown."""
    if shows_volume():
        return MAP_VIEWS[:3]
    return MAP_VIEWS if slicer.app.layoutManager().layout == _FOUR_MAPS else MAP_VIEWS[:1]


def open_layout(four_maps: bool | None = None, is_volume: bool = False) -> None:
    """By default with as many maps as it has now."""
    register_layouts()
    manager = slicer.app.layoutManager()
    if four_maps is None:
        four_maps = manager.layout == _FOUR_MAPS
    manager.layoutLogic().GetLayoutNode().RemoveAllMaximizedViewNodes()
    of_a_plane = _FOUR_MAPS if four_maps else _ONE_MAP
    manager.setLayout(_VOLUME if is_volume else of_a_plane)
    if is_volume:
        view = _view_in_3d()
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0, 0, 0)
        view.SetBackgroundColor2(0, 0, 0)
    for widget in slice_widgets().values():
        widget.sliceView().cornerAnnotation().VisibilityOff()  # the names of the layers would cover the tissue
        # A cine has one slice, and the slider would make the window too wide for a laptop.
        widget.sliceController().sliceOffsetSlider().hide()
        widget.mrmlSliceCompositeNode().SetDoPropagateVolumeSelection(False)  # other data is not shown under our ROIs


def leave_layout() -> None:
    """For the one that Slicer starts in."""
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutInitialView)


def slice_widgets() -> dict[str, Any]:
    """Those that exist, by their tags."""
    widgets = {tag: slicer.app.layoutManager().sliceWidget(tag) for tag in (*CINE_VIEWS, *MAP_VIEWS)}
    return {tag: widget for tag, widget in widgets.items() if widget}


def show_panes(b_mode: Any, contrast: Any, under_maps: Any, has_scale: bool) -> None:
    """None empties the views."""
    for tag, widget in slice_widgets().items():
        volume = {B_MODE: b_mode, CONTRAST: contrast}.get(tag, under_maps)
        composite = widget.mrmlSliceCompositeNode()
        composite.SetBackgroundVolumeID(volume.GetID() if volume else None)
        composite.SetLabelVolumeID(None)
        if tag in CINE_VIEWS:
            composite.SetForegroundVolumeID(None)
        composite.SetLinkedControl(True)
        composite.SetHotLinkedControl(True)
        composite.SetInteractionFlagsModifier(0)  # zoom and pan are linked, but never the volumes
        view = widget.mrmlSliceNode()
        if volume and shows_volume():
            _cut_along(view, volume, *_CUTS.get(tag, (0, 1)))
        else:
            view.SetOrientationToAxial()
        view.SetRulerType(view.RulerTypeThin if has_scale else view.RulerTypeNone)
    _fit_panes()
    qt.QTimer.singleShot(100, _fit_panes)  # new views get their size only from the event loop


def _directions(volume: Any) -> np.ndarray:
    """Of its columns, rows and slices in the scene, one to a column."""
    directions = np.zeros((3, 3))
    volume.GetIJKToRASDirections(directions)
    return directions


def _cut_along(view: Any, volume: Any, across: int, down: int) -> None:
    """Along the probe's own axes, however the volume lies in the scene."""
    right, below = _directions(volume).T[[across, down]]
    axes = np.column_stack([right, -below, np.cross(right, -below)])
    # As a named orientation, which a saved scene restores without complaint.
    if view.HasSliceOrientationPreset(_PROBE_ORIENTATION):
        view.RemoveSliceOrientationPreset(_PROBE_ORIENTATION)
    view.AddSliceOrientationPreset(_PROBE_ORIENTATION, slicer.util.vtkMatrixFromArray(axes))
    view.SetOrientation(_PROBE_ORIENTATION)


def cut_through(ras: Sequence[float]) -> None:
    """Move every plane to a point."""
    for widget in slice_widgets().values():
        widget.mrmlSliceNode().JumpSliceByOffsetting(*ras)


def _view_in_3d() -> Any:
    return slicer.mrmlScene.GetSingletonNode(IN_3D, "vtkMRMLViewNode")


def look_into(volume: Any, bounds: Sequence[float]) -> None:
    """Turn the 3D view to the corner of a volume's first voxel, with the probe above, and fit it to these bounds."""
    ends = np.reshape(bounds, (3, 2))
    directions = _directions(volume)
    camera = slicer.modules.cameras.logic().GetViewActiveCameraNode(_view_in_3d())
    camera.SetFocalPoint(ends.mean(axis=1))
    camera.SetPosition(ends.mean(axis=1) - directions @ [1.2, 1.0, 1.8] * np.ptp(ends, axis=1).max())
    camera.SetViewUp(-directions[:, 1])
    camera.ResetClippingRange()


def _fit_panes() -> None:
    """All to the reference frame, as a frame whose motion is undone lies elsewhere."""
    widgets = slice_widgets()
    under_maps = MAP_VIEWS[0] in widgets and widgets[MAP_VIEWS[0]].sliceLogic().GetBackgroundLayer().GetVolumeNode()
    for widget in widgets.values() if under_maps else ():
        width, height, _slices = widget.mrmlSliceNode().GetDimensions()
        widget.sliceLogic().FitSliceToVolume(under_maps, width, height)


def map_in(tag: str) -> Any:
    widget = slice_widgets().get(tag)
    return widget.sliceLogic().GetForegroundLayer().GetVolumeNode() if widget else None


def show_map(tag: str, volume: Any, opacity: float) -> None:
    if widget := slice_widgets().get(tag):
        composite = widget.mrmlSliceCompositeNode()
        composite.SetForegroundOpacity(opacity)
        composite.SetForegroundVolumeID(volume.GetID() if volume else None)


def keep_to_views(shown_by: Any, tags: Sequence[str]) -> None:
    """Show a display node in these of our views, and in Slicer's own."""
    view_ids = [f"vtkMRMLSliceNode{tag}" for tag in (*tags, "Red", "Green", "Yellow")]
    if list(shown_by.GetViewNodeIDs()) != view_ids:
        shown_by.SetViewNodeIDs(view_ids)


def plot_node() -> Any:
    return slicer.mrmlScene.GetSingletonNode(_PLOT, "vtkMRMLPlotViewNode")


def plot_view() -> Any:
    widget = plot_node() and slicer.app.layoutManager().viewWidget(plot_node())
    return widget.plotView() if widget else None


def chart_shown() -> Any:
    return plot_node().GetPlotChartNode() if plot_node() else None


def show_chart(chart: Any) -> None:
    if plot_view() and chart is not chart_shown():
        plot_node().SetPlotChartNodeID(chart.GetID() if chart else None)


def fit_plot() -> None:
    if plot := plot_view():
        plot.renderWindow().Render()  # a series' bounds are known only once it is drawn
        plot.fitToContent()


def _table_node() -> Any:
    return slicer.mrmlScene.GetSingletonNode(_TABLE, "vtkMRMLTableViewNode")


def table_view() -> Any:
    widget = _table_node() and slicer.app.layoutManager().viewWidget(_table_node())
    return widget.tableView() if widget else None


def table_shown() -> Any:
    return _table_node().GetTableNode() if _table_node() else None


def show_table(table: Any) -> None:
    if view := table_view():
        _table_node().SetTableNodeID(table.GetID() if table else None)
        view.verticalHeader().hide()
        view.verticalHeader().defaultSectionSize = view.fontMetrics().height() + 6
        view.resizeColumnsToContents()
        if (
            view.horizontalHeader().length() > view.width - view.verticalScrollBar().sizeHint.width()
        ):  # the numbers matter more than the ends of long titles
            view.setColumnWidth(0, min(view.columnWidth(0), view.width * 2 // 5))
