"""How quickly the panel answers, and how long the window ever freezes. In desktop Slicer:

Slicer --additional-module-paths CEUSPerfusion --python-script benchmarks/panel.py FOLDER/clean.dcm   # from speed.py
"""

import sys
import time
from pathlib import Path

import numpy as np
import qt
import slicer

CINE = Path(sys.argv[1])


def timed(label, panel, action):
    """Until the panel is idle, with what follows the action. A freeze is the main thread's CPU time in one call."""
    freezes_s = [0.0]

    def measured(call):
        def slot():
            started_s = time.thread_time()
            call()
            freezes_s.append(time.thread_time() - started_s)

        return slot

    session = panel.session
    for timer, call in ((panel.runner._timer, panel.runner._tick), (session._settling, session._on_settled)):
        timer.disconnect("timeout()")
        timer.connect("timeout()", measured(call))
    started_s = time.perf_counter()
    session.do(action)
    while panel.runner.busy or session._settling.isActive():
        slicer.app.processEvents()
    print(
        f"{label:36}{time.perf_counter() - started_s:6.2f} s, of which {sum(freezes_s):.2f} s on the main thread; "
        f"longest freeze {1000 * max(freezes_s):4.0f} ms"
    )


def repeated(label, action, values):
    """The main thread's CPU time for each, before Slicer draws."""
    times_s = []
    for value in values:
        started_s = time.thread_time()
        action(value)
        times_s.append(time.thread_time() - started_s)
        slicer.app.processEvents()
    print(f"{label:36}{1000 * np.median(times_s):6.0f} ms, at most {1000 * max(times_s):.0f}")


def main():
    slicer.util.mainWindow().showFullScreen()
    started_s = time.perf_counter()
    slicer.util.selectModule("CEUSPerfusion")
    print(f"{'opening the module':36}{time.perf_counter() - started_s:6.2f} s")
    from ceus_perfusion.scene import lesion, perfusion, segments

    panel = slicer.modules.CEUSPerfusionWidget.panel
    logic = panel.logic
    slicer.app.processEvents()
    timed("loading", panel, lambda: panel.session.load(logic.loader.load_cine(CINE)))
    study = panel.study
    rows, columns = np.indices(study.cine.contrast.shape)
    middle_row, middle_column = (side // 2 for side in rows.shape)
    roi = segments.put(study, segments.Role.ROI)

    def draw(radius_px):
        return lambda: segments.overwrite(study, roi, np.hypot(rows - middle_row, columns - middle_column) < radius_px)

    timed("a lesion's curve", panel, draw(70))
    timed("the curve after a small edit", panel, draw(71))
    timed("its maps", panel, lambda: perfusion.compute_maps(study))
    timed("both after a small edit", panel, draw(72))
    timed("after an edit that moves the box", panel, draw(84))
    repeated("a hovered pixel", lambda step: logic.pixel_curve(study, middle_row, middle_column + step), range(-20, 20))
    repeated("a frame", study.get("browser").SetSelectedItemNumber, range(20))
    if CINE.with_suffix(".png").exists():
        timed("outlines", panel, lambda: logic.load_scribbles(study, CINE.with_suffix(".png")))
    timed("features", panel, lambda: lesion.measure_lesion(study))
    slicer.mrmlScene.Clear(False)
    slicer.util.exit(0)


qt.QTimer.singleShot(0, main)
