"""Maps for every DICOM cine in a folder. A mask named like its cine, such as a.png for a.dcm, is its ROI.

Slicer --no-splash --no-main-window --python-script batch.py CINES RESULTS
python batch.py CINES RESULTS     (with slicer-core)
"""

import sys
from pathlib import Path

import slicer

try:
    from CEUSPerfusion import CEUSPerfusionLogic
except ImportError:  # outside desktop Slicer
    from ceus_perfusion.scene import CEUSPerfusionLogic
from ceus_perfusion import InputError


def run(cines: Path, results: Path) -> int:
    logic = CEUSPerfusionLogic()
    failures = 0
    for cine in sorted(cines.glob("*.dcm")):
        masks = [mask for mask in map(cine.with_suffix, (".nrrd", ".png")) if mask.exists()]
        try:
            study = logic.load_cine(cine)
            roi = logic.load_roi(study, masks[0]) if masks else None
            logic.export_maps(study, results / cine.stem, roi)
        except InputError as error:
            print(error, file=sys.stderr)
            failures += 1
        logic.scene.Clear(False)
    return 1 if failures else 0


status = run(*map(Path, sys.argv[1:3]))
if hasattr(slicer, "app"):
    slicer.util.exit(status)
else:
    sys.exit(status)
