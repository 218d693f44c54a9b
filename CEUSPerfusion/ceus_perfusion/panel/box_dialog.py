"""Drag a box on the whole screen. It is shown in a dialog and not in a view, so that it never enters the scene."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from PIL import Image
from slicer.i18n import tr as _

_LARGEST_PX = 1000, 620  # fits a laptop's screen


class _Canvas(qt.QLabel):
    def __init__(self, rgb: np.ndarray) -> None:
        super().__init__()
        picture = Image.fromarray(rgb)
        picture.thumbnail(_LARGEST_PX)
        with tempfile.TemporaryDirectory() as folder:  # PythonQt cannot make an image from bytes
            picture.save(Path(folder) / "screen.bmp")
            self.setPixmap(qt.QPixmap(str(Path(folder) / "screen.bmp")))
        self.setFixedSize(*picture.size)
        self.setCursor(qt.QCursor(qt.Qt.CrossCursor))
        self.screen_px_per_px = rgb.shape[1] / picture.width
        self.band = qt.QRubberBand(qt.QRubberBand.Rectangle, self)

    def mousePressEvent(self, event: Any) -> None:
        self.corner = qt.QPoint(event.pos().x(), event.pos().y())

    def mouseMoveEvent(self, event: Any) -> None:
        self.band.setGeometry(qt.QRect(self.corner, event.pos()).normalized().intersected(self.rect))
        self.band.show()


def ask_box(title: str, rgb: np.ndarray) -> tuple[int, ...] | None:
    dialog = qt.QDialog(slicer.util.mainWindow())
    canvas = _Canvas(rgb)
    dialog.windowTitle = title
    buttons = qt.QDialogButtonBox()
    buttons.standardButtons = qt.QDialogButtonBox.Ok | qt.QDialogButtonBox.Cancel
    buttons.connect("accepted()", dialog.accept)
    buttons.connect("rejected()", dialog.reject)
    column = qt.QVBoxLayout(dialog)
    for widget in (qt.QLabel(_("Drag a box around it.")), canvas, buttons):
        column.addWidget(widget)
    accepted = dialog.exec_() and not canvas.band.isHidden()
    box = canvas.band.geometry
    scale = canvas.screen_px_per_px
    dialog.deleteLater()
    return tuple(int(each * scale) for each in (box.x(), box.y(), box.width(), box.height())) if accepted else None
