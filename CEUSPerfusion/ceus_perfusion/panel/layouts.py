"""Our layouts: the cine's panes and one or four maps, or three planes of a volume, over the plot and the table.

Nothing here needs more than Slicer bundles, as it is imported at start-up.
"""

from typing import NamedTuple

import slicer

B_MODE = "CEUSBMode"
CONTRAST = "CEUSContrast"
CINE_VIEWS = (B_MODE, CONTRAST)
MAP_VIEWS = ("CEUSMap", "CEUSMap2", "CEUSMap3", "CEUSMap4")
IN_3D = "CEUS3D"
PLOT = "CEUSPlot"
TABLE = "CEUSTable"

VIEW_GROUP = 67  # Slicer links the views of one group
_MAP_COLOUR = "#7fc8a0"


class Layout(NamedTuple):
    maps: int  # a volume has three planes through one map
    has_b_mode: bool

    @property
    def is_of_volume(self) -> bool:
        return self.maps == 3


# Saved scenes know a layout by its number.
_NUMBERS = {
    Layout(1, has_b_mode=True): 6731,
    Layout(4, has_b_mode=True): 6732,
    Layout(3, has_b_mode=True): 6733,
    Layout(1, has_b_mode=False): 6734,
    Layout(4, has_b_mode=False): 6735,
    Layout(3, has_b_mode=False): 6736,
}


def register() -> None:
    """Before a scene that was saved in one of them is opened."""
    if manager := slicer.app.layoutManager():
        node = manager.layoutLogic().GetLayoutNode()
        for layout, number in _NUMBERS.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, _description(layout))


def shown() -> Layout | None:
    """None while it is one of Slicer's own."""
    manager = slicer.app.layoutManager()  # there is none without a main window
    return next((layout for layout, number in _NUMBERS.items() if manager and manager.layout == number), None)


def show(layout: Layout) -> None:
    register()
    manager = slicer.app.layoutManager()
    manager.layoutLogic().GetLayoutNode().RemoveAllMaximizedViewNodes()
    manager.setLayout(_NUMBERS[layout])


def _description(layout: Layout) -> str:
    panes = [_slice(CONTRAST, "Contrast", "#e8b060")]
    if layout.has_b_mode:
        panes.insert(0, _slice(B_MODE, "B-mode", "#8fb8d8"))
    maps = [_slice(tag, f"Map {number}", _MAP_COLOUR) for number, tag in enumerate(MAP_VIEWS[: layout.maps], 1)]
    if layout.is_of_volume:
        rows = [_row([*panes, _view("View", IN_3D, viewlabel="3D")]), _row(maps)]
    elif layout.maps == 1:
        rows = [_row([*panes, *maps], size=560)]
    elif layout.has_b_mode:
        rows = [_row([*panes, maps[0]]), _row(maps[1:])]
    else:
        two_by_two = _item(_layout("vertical", [_row(maps[:2]), _row(maps[2:])]), size=1000)
        rows = [_row([*panes, two_by_two], size=1000, split="true")]
    results = [_view("PlotView", PLOT, viewlabel="Plot"), _view("TableView", TABLE, viewlabel="Table")]
    return _layout("vertical", [*rows, _row(results, size=440, split="true")], split="true")


def _layout(direction: str, items: list[str], split: str = "false") -> str:
    return f'<layout type="{direction}" split="{split}">{"".join(items)}</layout>'


def _item(content: str, size: int = 500) -> str:
    return f'<item splitSize="{size}">{content}</item>'


def _row(items: list[str], size: int = 500, split: str = "false") -> str:
    return _item(_layout("horizontal", items, split), size)


def _view(kind: str, tag: str, **defaults: str) -> str:
    properties = [f'<property name="{name}" action="default">{each}</property>' for name, each in defaults.items()]
    return _item(f'<view class="vtkMRML{kind}Node" singletontag="{tag}">{"".join(properties)}</view>')


def _slice(tag: str, label: str, colour: str) -> str:
    return _view("Slice", tag, orientation="Axial", viewlabel=label, viewcolor=colour, viewgroup=str(VIEW_GROUP))
