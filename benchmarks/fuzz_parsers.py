"""Damages good files at random. Each must then be read or refused: quickly, quietly, and never with a crash.

python benchmarks/fuzz_parsers.py [SECONDS] [SEED]
"""

import json
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random

import nrrd
import numpy as np
import openpyxl
import roifile
import SimpleITK
import tifffile
from PIL import Image

from ceus_perfusion import InputError, read_cine
from ceus_perfusion.reading import Box
from ceus_perfusion.reading.masks.rois import read_mask, read_scribbles
from ceus_perfusion.reading.screen.tint import find_tint
from ceus_perfusion.reading.tables.curves import read_curves
from ceus_perfusion.reading.tables.manifest import read_manifest
from ceus_perfusion.reading.tables.table import read_table
from ceus_perfusion.writing.images import write_image

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from scanner_files import EXACT, LOSSY, region, write_dicom, write_video
from screens import AMBER

SLOW_S = 2.0
PIECES = [b"\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\1\0", b"0", b"-1", b"99999999", b"1e999", b"nan", b'"',
          b"\n", b",", b";", b"\t", b":", b" ", b"#", b"|", b"-----", "²".encode(), "٣".encode()]  # fmt: skip
TABLES = {
    "curves.csv": "Title\n\nframe;Time (ms);a;b (dB)\n1;0;1,5;2\n2;100;-;3\n3;200;1.234,5;4\nMean;;2;3\n",
    "clock.csv": "time\ta\n0:01.5\t1\n0:02\t2\n1:00:03\t3\n",
    "manifest.csv": 'case,patient,cine,roi,label,fps,exclude\na,007,x\\a|b,m.png,B,10,"1,3-4"\nb,8,c,n.png,1,,\n',
    "features.csv": ",patient,label,x,y\n0,'=a,benign,1e-3,5%\n1,b,M,,2\n",
}


def use_cine(path: Path) -> None:
    cine = read_cine(path)
    assert all(frame.shape == cine.frames.shape for frame in cine.frames.stream(range(cine.frames.count)))
    assert cine.times_s is None or np.isfinite(cine.times_s).all()
    find_tint(cine)


def use_features(path: Path) -> None:
    table = read_table(path)
    for name in table.names:
        assert len(table.numbers(name) if table.is_numeric(name) else table.text(name)) == len(table)


def samples(folder: Path) -> dict[Path, Callable[[Path], object]]:
    grey = np.random.default_rng(0).integers(256, size=(3, 16, 20), dtype=np.uint8)
    header = {"SequenceOfUltrasoundRegions": [region(Box(0, 0, 10, 16)), region(Box(10, 0, 10, 16))],
              "FrameTimeVector": [0, 40, 50], "AcquisitionDateTime": "20240101120000"}  # fmt: skip
    cines = [write_dicom(folder / f"{kind}.dcm", AMBER[grey], kind, **header) for kind in EXACT + LOSSY]
    cines += [write_video(folder / "cine.avi", AMBER[grey], "MJPG"), write_video(folder / "cine.mp4", AMBER[grey])]
    for name in ("cine.nrrd", "cine.nii", "cine.nii.gz", "cine.tif"):
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(grey), folder / name)
        cines.append(folder / name)
    cines.append(folder / "imagej.tif")
    tifffile.imwrite(cines[-1], grey, imagej=True, metadata={"axes": "TYX", "finterval": 0.5, "unit": "mm"})
    uses: dict[Path, Callable[[Path], object]] = dict.fromkeys(cines, use_cine)

    cine, labels = read_cine(folder / "cine.nrrd"), grey[0] % 3
    Image.fromarray(labels).save(folder / "mask.png")
    Image.fromarray(AMBER[labels * 99]).save(folder / "mask.bmp")
    write_image(folder / "mask.nrrd", labels, (0.1, 0.2), cine.reference_frame)
    segments = {"Segment0_ID": "a", "Segment0_Name": "inside", "Segment1_ID": "b", "Segment1_LabelValue": "2",
                "Segmentation_ReferenceImageExtentOffset": "0 0 0", "encoding": "raw"}  # fmt: skip
    nrrd.write(str(folder / "mask.seg.nrrd"), labels.T, segments)
    tifffile.imwrite(folder / "mask.tif", labels, photometric="miniswhite")
    corners = [[2, 2], [12, 3], [9, 11]]
    roifile.ImagejRoi.frompoints(corners).tofile(folder / "mask.roi")
    roifile.roiwrite(folder / "mask.zip", [roifile.ImagejRoi.frompoints(corners, name=name) for name in "12"])
    shapes = [{"label": "inside", "points": corners}, {"label": "2", "points": corners[:2], "shape_type": "circle"}]
    (folder / "mask.json").write_text(json.dumps({"shapes": shapes, "imageHeight": 16, "imageWidth": 20}))
    for path in folder.glob("mask.*"):
        uses[path] = lambda path: [read(path, cine, cine.contrast) for read in (read_mask, read_scribbles)]

    for (name, text), use in zip(TABLES.items(), (read_curves, read_curves, read_manifest, use_features), strict=True):
        for copy in range(4):  # text parses quickly, so it is drawn more often
            uses[folder / f"{copy}{name}"] = use
            (folder / f"{copy}{name}").write_text(text, "utf-8" if copy else "utf-16")
    book = openpyxl.Workbook()
    for row in (["time_s", "a"], [0, 1], [1, 2]):
        book.active.append(row)
    book.save(folder / "curves.xlsx")
    return uses | {folder / "curves.xlsx": read_curves}


def damaged(content: bytes, random: Random) -> bytes:
    data = bytearray(content)
    for _ in range(random.choice((1, 1, 2, 4))):
        place = random.randrange(min(len(data), random.choice((400, 1200, len(data)))) or 1)
        piece = random.choice([*PIECES, *(random.randbytes(1) for _ in range(8))])
        numbers = [match.span() for match in re.finditer(rb"\d+", data[:1200])] or [(0, 0)]
        spans = [(place, place + len(piece))] * 6 + [(place, place), (place, place + 9), random.choice(numbers)]
        start, end = random.choice([*spans, (place, len(data))])
        data[start:end] = piece
    return bytes(data)


def main(seconds: float = 150, seed: float = 0) -> int:
    random, counts, faults = Random(seed), Counter[str](), set[str]()
    kept = Path(tempfile.mkdtemp(prefix="fuzz-"))
    uses, end = samples(kept), time.process_time() + seconds
    warnings.simplefilter("error", RuntimeWarning)
    while (start := time.process_time()) < end:
        sample = random.choice(sorted(uses))
        path, fault = kept / f"damaged-{sample.name}", ""
        path.write_bytes(damaged(sample.read_bytes(), random))
        try:
            uses[sample](path)
            counts["read"] += 1
        except InputError as refusal:
            counts["refused"] += 1
            fault = "a refusal names the patient" if "DOE" in str(refusal) else ""
            if sample.suffix == ".csv" and refusal.__cause__:  # no library parses text for us, so the slip is ours
                fault = f"{refusal.__cause__!r} behind a refusal"
        except Exception as error:
            ours = [step for step in traceback.extract_tb(error.__traceback__) if "site-packages" not in step.filename]
            fault = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
        fault = fault or (f"{sample.name} is slow" if time.process_time() - start > SLOW_S else "")
        if fault and fault not in faults:
            faults.add(fault)
            print(fault, path.rename(kept / f"fault{len(faults)}-{sample.name}"), flush=True)
    print(f"{counts['read']:,} read, {counts['refused']:,} refused, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
