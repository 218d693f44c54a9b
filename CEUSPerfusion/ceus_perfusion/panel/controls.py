"""A control for any setting, made from its description."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from .. import parsing
from ..settings import DEFAULTS, DESCRIPTIONS
from .wording import in_panel_words


class _SteadyComboBox(qt.QComboBox):
    def wheelEvent(self, event: Any) -> None:
        """Scrolling a tab past it must not change a setting."""
        event.ignore()


class Control:
    def __init__(self, name: str) -> None:
        about = DESCRIPTIONS[name]
        self.name = name
        self.label = f"{_(about.title)} ({about.unit})" if about.unit else _(about.title)
        if about.choices:
            self.widget = narrow(_SteadyComboBox())
            if getattr(DEFAULTS, name) is None:
                usual = DEFAULTS.for_maps().model if name == "model" else None
                self.widget.addItem(_("default: {}").format(usual) if usual else _("default"), "")
            for choice in about.choices:
                self.widget.addItem(choice, choice)
        elif about.parse is parsing.flag:
            self.widget = qt.QCheckBox()
        else:
            self.widget = qt.QLineEdit()
            self.widget.placeholderText = _("automatic") if "Default" in about.help else _("not given")
        self.widget.objectName = name
        self.widget.toolTip = in_panel_words(_(about.help))
        self.show(getattr(DEFAULTS, name))

    @property
    def value(self) -> Any:
        if isinstance(self.widget, qt.QComboBox):
            return self.widget.currentData
        return self.widget.checked if isinstance(self.widget, qt.QCheckBox) else self.widget.text

    def on_change(self, slot: Callable[[], None]) -> None:
        """Only when the user makes it."""
        if isinstance(self.widget, qt.QComboBox):
            self.widget.connect("activated(int)", slot)
        elif isinstance(self.widget, qt.QCheckBox):
            self.widget.connect("clicked()", slot)
        else:
            self.widget.connect("editingFinished()", lambda: self._on_typed(slot))

    def show(self, value: Any) -> None:
        if isinstance(self.widget, qt.QComboBox):
            self.widget.currentIndex = self.widget.findData("" if value is None else str(value))
        elif isinstance(self.widget, qt.QCheckBox):
            self.widget.checked = value
        else:
            show_text(self.widget, _as_typed(value))

    def mark(self, is_wrong: bool) -> None:
        style = "border: 2px solid #d03020" if is_wrong else ""
        if self.widget.styleSheet != style:
            self.widget.styleSheet = style

    def _on_typed(self, slot: Callable[[], None]) -> None:
        if self.widget.modified:
            self.widget.modified = False
            slot()


def show_text(edit: Any, text: str) -> None:
    """Never under the user's fingers."""
    if edit.text != text and not (edit.hasFocus() and edit.modified):
        edit.text = text


def narrow(widget: Any) -> Any:
    """Its text must not widen the panel."""
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
    return widget


def line_edit(name: str, tip: str, placeholder: str = "") -> Any:
    edit = qt.QLineEdit()
    edit.objectName = name
    edit.toolTip = tip
    edit.placeholderText = placeholder
    return edit


def combo_box(name: str, tip: str, *items: str) -> Any:
    box = narrow(qt.QComboBox())
    box.objectName = name
    box.toolTip = tip
    box.maxVisibleItems = 24
    box.addItems(list(items))
    return box


def check_box(text: str, tip: str) -> Any:
    box = qt.QCheckBox(text)
    box.objectName = text
    box.toolTip = tip
    return box


def plain_label() -> Any:
    """Users' text, such as an ROI's name, must not be taken for markup."""
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = True
    label.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Minimum)
    return label


def _as_typed(value: Any) -> str:
    match value:
        case None:
            return ""
        case tuple():
            return " ".join(map(_as_typed, value))
        case float():
            return f"{value:.10g}"
    return str(value)
