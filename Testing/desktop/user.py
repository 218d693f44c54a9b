"""A user at the mouse and keyboard, inside desktop Slicer. Events are real: xdotool sends them through the X server."""

import subprocess
import time
from pathlib import Path

import numpy as np
import qt
import slicer
from PIL import ImageGrab

_log_read = 0
_ON_CLOSING_TWO_SEGMENTATIONS = "so per-segment subject hierarchy node cannot be created"  # also without our module


def panel():
    return slicer.modules.CEUSPerfusionWidget.panel


def pause(seconds=0.15):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()


def settle(limit_s=300):
    """Until the panel has been idle for a moment."""
    deadline = time.monotonic() + limit_s
    quiet = 0
    while quiet < 3:
        assert time.monotonic() < deadline, "the panel stayed busy"
        pause(0.08)
        quiet = 0 if panel().runner.busy else quiet + 1


def xdotool(*arguments):
    subprocess.run(["xdotool", *map(str, arguments)], check=True, env=slicer.util.startupEnvironment())
    pause(0.02)


def find(name):
    panel()  # it may still be building
    return slicer.modules.CEUSPerfusionWidget.parent.findChild(qt.QWidget, name)


def point_at(widget, point=None):
    place = widget.mapToGlobal(point or widget.rect.center())
    xdotool("mousemove", place.x(), place.y())


def reveal(name):
    """Opens whatever tab or fold hides the widget, and scrolls to it."""
    widget = parent = find(name)
    tabs = find("tabs")
    for index in range(tabs.count):
        if tabs.widget(index).isAncestorOf(widget):
            tabs.currentIndex = index
    while parent := parent.parentWidget():
        if getattr(parent, "collapsed", False):
            parent.collapsed = False
        if isinstance(parent, qt.QScrollArea):
            pause()
            parent.ensureWidgetVisible(widget)
    return widget


def click(name):
    widget = reveal(name)
    pause()
    assert widget.enabled, widget.toolTip
    point_at(widget)
    xdotool("click", 1)


def type_in(name, text, then="Return"):
    click(name)
    xdotool("key", "ctrl+a")
    xdotool("type", "--delay", 1, "--", text)
    if then:
        xdotool("key", then)
        settle()


def choose(name, data):
    box = reveal(name)
    box.currentIndex = box.findData(data) if box.findData(data) >= 0 else box.findText(data)
    box.activated(box.currentIndex)
    settle()


def messages():
    return find("messages").toPlainText()


def answer(button, said=None):
    """Clicks a button of the message box that is about to open, and adds its text to ``said``."""
    dialog = slicer.app.activeModalWidget()
    if not (dialog and dialog.inherits("QMessageBox")):
        qt.QTimer.singleShot(100, lambda: answer(button, said))
        return
    if said is not None:
        said.append(dialog.text)
    dialog.button(button).click()


def picture(folder, name):
    """Our views must show something."""
    pause(0.5)
    screen = ImageGrab.grab()
    screen.save(folder / f"{name}.png")
    for tag in ("CEUSContrast", "CEUSMap"):
        widget = slicer.app.layoutManager().sliceWidget(tag)
        if not (widget and widget.visible and panel().study):
            continue
        view = widget.sliceView()
        corner = view.mapToGlobal(qt.QPoint(0, 0))
        shown = screen.crop((corner.x(), corner.y(), corner.x() + view.width, corner.y() + view.height))
        assert np.mean(shown) > 5, f"{tag} is black"


def answer_with(path):
    """Chooses the path in the file dialog that is about to open."""
    dialog = slicer.app.activeModalWidget()
    if not isinstance(dialog, qt.QFileDialog):
        qt.QTimer.singleShot(100, lambda: answer_with(path))
    else:
        dialog.findChild(qt.QLineEdit, "fileNameEdit").text = str(path)
        dialog.accept()


def open_with(button, path):
    answer_with(path)
    click(button)
    pause(1)
    settle()


def hover(view, row, column):
    widget = slicer.app.layoutManager().sliceWidget(view)
    to_ras = slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
    row_mm, column_mm = panel().study.cine.panes[-1].spacing_mm or (1, 1)
    x, y = np.linalg.solve(to_ras, [-column * column_mm, -row * row_mm, 0, 1])[:2]
    point_at(widget.sliceView(), qt.QPoint(round(x), widget.sliceView().height - 1 - round(y)))


def stroke(view, points, waits=True):
    hover(view, *points[0])
    xdotool("mousedown", 1)
    for point in points:
        hover(view, *point)
    xdotool("mouseup", 1)
    if waits:
        settle()


def ring(row, column, radius_px, corners=24):
    angles = np.linspace(0, 2 * np.pi, corners + 1)
    return np.column_stack([row + radius_px * np.sin(angles), column + radius_px * np.cos(angles)])


def complaints():
    """Warnings and errors in Slicer's log since this was last asked."""
    global _log_read
    lines = Path(slicer.app.currentLogFile()).read_text("utf-8").splitlines()
    fresh = lines[_log_read:]
    _log_read = len(lines)
    return [
        line
        for line in fresh
        if line.startswith(("[WARNING]", "[ERROR]", "[CRITICAL]"))
        and not line.rstrip().endswith(" -")
        and _ON_CLOSING_TWO_SEGMENTATIONS not in line
    ]
