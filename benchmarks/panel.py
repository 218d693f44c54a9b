"""How quickly the panel answers, and how long the window ever freezes. In desktop Slicer:

Slicer --additional-module-paths CEUSPerfusion --python-script benchmarks/panel.py FOLDER/clean.dcm   # from speed.py

A freeze is the main thread's processor time between two turns of the event loop, with Slicer's own drawing.
"""

import sys
import time
from pathlib import Path

import numpy as np
import qt
import slicer

CINE = Path(sys.argv[1])


def timed(label, action, is_over):
    """By the clock, and in processor time of all threads."""
    turns_s = [time.thread_time()]
    loop = qt.QEventLoop()

    def on_turn():
        turns_s.append(time.thread_time())
        if is_over():
            loop.quit()

    timer = qt.QTimer()
    timer.connect("timeout()", on_turn)
    timer.start(1)
    started_s = time.perf_counter()
    processor_s = time.process_time()
    action()
    loop.exec_()
    timer.stop()
    print(
        f"{label:36}{time.perf_counter() - started_s:6.2f} s, {time.process_time() - processor_s:5.2f} s of processor, "
        f"{turns_s[-1] - turns_s[0]:.2f} s on the main thread; longest freeze {1000 * np.diff(turns_s).max():4.0f} ms"
    )


def repeated(label, action, values):
    """The main thread's processor time for each, before Slicer draws."""
    times_s = []
    for value in values:
        started_s = time.thread_time()
        action(value)
        times_s.append(time.thread_time() - started_s)
        slicer.app.processEvents()
    print(f"{label:36}{1000 * np.median(times_s):6.0f} ms, at most {1000 * max(times_s):.0f}")


def rest():
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(500, loop.quit)
    loop.exec_()


def main():
    window = slicer.util.mainWindow()
    window.showFullScreen()
    rest()
    timed(
        "opening the module",
        lambda: slicer.util.selectModule("CEUSPerfusion"),
        lambda: not slicer.modules.CEUSPerfusionWidget._steps,
    )
    from ceus_perfusion.scene import lesion, perfusion, segments

    panel = slicer.modules.CEUSPerfusionWidget.panel
    logic = panel.logic

    def job(label, action):
        """Until the panel is idle, with what follows the action."""
        rest()
        timed(label, lambda: panel.session.do(action), lambda: not panel.runner.busy)

    job("loading", lambda: panel.session.load(logic.loader.load_cine(CINE)))
    study = panel.study
    rows, columns = np.indices(study.cine.contrast.shape)
    middle_row, middle_column = (side // 2 for side in rows.shape)
    from_middle_px = np.hypot(rows - middle_row, columns - middle_column)
    roi = segments.put(study, segments.Role.ROI)

    def draw(radius_px):
        return lambda: segments.overwrite(study, roi, from_middle_px < radius_px)

    job("a lesion's curve", draw(70))
    job("the curve after a small edit", draw(71))
    job("its maps", lambda: perfusion.compute_maps(study))
    job("both after a small edit", draw(72))
    job("both after another", draw(71))
    job("after an edit that moves the box", draw(84))
    job("four maps", window.findChild(qt.QCheckBox, "Four maps").click)
    repeated("a hovered pixel", lambda step: logic.pixel_curve(study, middle_row, middle_column + step), range(-20, 20))
    repeated("a frame", study.get("browser").SetSelectedItemNumber, range(20))
    if CINE.with_suffix(".png").exists():
        job("outlines", lambda: logic.load_scribbles(study, CINE.with_suffix(".png")))
    job("features", lambda: lesion.measure_lesion(study))
    slicer.mrmlScene.Clear(False)
    slicer.util.exit(0)


qt.QTimer.singleShot(0, main)
