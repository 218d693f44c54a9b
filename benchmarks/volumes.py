"""Simulated breathing volumes: accuracy, speed beside a SciPy loop and SimpleITK, memory, and growth with length.

python benchmarks/volumes.py FOLDER [accuracy] [speed] [large] [scaling]   # FOLDER keeps the series; large takes 9 GB
QUANTUS=CHECKOUT python benchmarks/volumes.py FOLDER quantus   # of TUL-Dev/QuantUS-Plugins-CEUS, at 60ba894
"""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import nrrd
import numpy as np
import SimpleITK as sitk
from published import scipy_loop

import ceus_perfusion as ceus
from ceus_perfusion.kinetics import Status
from ceus_perfusion.settings import DEFAULTS
from ceus_perfusion.simulation.volume_phantom import DYNAMIC_RANGE_DB, VolumePhantom
from ceus_perfusion.workflows.analysis import Analysis
from ceus_perfusion.writing.volume_series import write_volume_series

FOLDER = Path(sys.argv[1])
USUAL = VolumePhantom(shape=(64, 96, 80), spacing_mm=(0.8, 0.5, 0.6), seed=11)
ENHANCED_S = 13  # until then, contrast alone shows nothing to follow
# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


@dataclass(frozen=True)
class Doubled(VolumePhantom):
    """Simulated at half its size, which takes an eighth of the time. A speckle is then two voxels wide."""

    def __post_init__(self):
        halved = {"shape": tuple(side // 2 for side in self.shape), "spacing_mm": np.multiply(self.spacing_mm, 2)}
        object.__setattr__(self, "half", VolumePhantom(self.frames, self.fps, seed=self.seed, **halved))

    def volumes(self, frame):
        return tuple(volume.repeat(2, 2).repeat(2, 1).repeat(2, 0) for volume in self.half.volumes(frame))


def files(name, phantom):
    contrast, b_mode = FOLDER / f"{name}.nrrd", FOLDER / f"{name}_b_mode.nrrd"
    if not contrast.exists():
        write_volume_series(phantom, contrast, b_mode)
    return contrast, b_mode


def timed_maps(label, name, phantom):
    """The whole volume, from file to written maps. Returns the seconds by the clock, and those of all cores."""
    contrast, b_mode = files(name, phantom)
    shutil.rmtree(FOLDER / "maps", ignore_errors=True)
    options = ["--b-mode", b_mode, "--dynamic-range", str(DYNAMIC_RANGE_DB), "--out", FOLDER / "maps"]
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "ceus_perfusion", "maps", contrast, *options]
    wall_s, cpu_s, megabytes = map(float, subprocess.check_output(command, text=True).split())
    print(f"{label:40}{wall_s:7.1f} s, {cpu_s:.1f} s of CPU, {megabytes:.0f} MB", flush=True)
    return wall_s, cpu_s


def accuracy():
    cases = {
        "plain": VolumePhantom(seed=21),
        "deep breaths that bend": VolumePhantom(seed=22, breath_mm=5, bend_mm=1),
        "noisy, 3 frames lost": VolumePhantom(seed=23, looks=1.5, lost=(40, 41, 42)),
        "one volume a second": VolumePhantom(seed=24, frames=70, fps=0.99),
    }
    for label, phantom in cases.items():
        contrast, b_mode = files(f"seed{phantom.seed}", phantom)
        for anatomy in (b_mode, None):
            cine = ceus.read_cine(contrast, b_mode=anatomy)
            frame = cine.reference_frame
            result = ceus.perfusion_maps(cine, phantom.tumour(frame), dynamic_range=DYNAMIC_RANGE_DB)
            used = result.computed.curves.aligned.used
            points = np.argwhere(phantom.tumour(frame))[::20]
            errors = np.linalg.norm(result.track(points) - phantom.track(points, frame), axis=2).mean(axis=1)
            living = phantom.tumour(frame, 0.85) & ~phantom.core(frame, 1.3)
            is_dead = result.maps["status"] == Status.NO_ENHANCEMENT
            print(
                f"{label:24}{'B-mode' if anatomy else 'contrast':9} motion {errors[used].mean():.2f} voxel "
                f"({errors[used & (phantom.times_s > ENHANCED_S)].mean():.2f} once enhanced); median error of ttp "
                f"{np.nanmedian(np.abs(result.maps['ttp'][living] - phantom.truth['ttp'])):.2f} s, of peak "
                f"{np.nanmedian(np.abs(result.maps['peak'][living] / phantom.truth['peak'] - 1)):.1%}; dead: "
                f"{is_dead[phantom.core(frame, 0.8)].mean():.1%} of the core, {is_dead[living].mean():.1%} of the rim; "
                f"dropped {np.flatnonzero(~used).tolist()}",
                flush=True,
            )


def speed():
    wall_s, cpu_s = timed_maps(f"maps, {USUAL.frames} volumes of 80 x 96 x 64", "usual", USUAL)
    cine = ceus.read_cine(files("usual", USUAL)[0], b_mode=files("usual", USUAL)[1])
    voxels = np.argwhere(USUAL.scanned)
    some = tuple(np.random.default_rng(0).choice(voxels, 400, replace=False).T)
    curves = np.array([volume[some] for volume in cine.frames.stream(range(USUAL.frames))], float).T
    started = time.process_time()
    scipy_loop(USUAL.times_s, curves)
    loop_s = (time.process_time() - started) / len(curves) * len(voxels)
    print(f"SciPy's loop over {len(voxels):,} voxels, from 400: {loop_s:.0f} s of CPU, ", end="")
    print(f"{loop_s / wall_s:.0f} times ours by the clock and {loop_s / cpu_s:.0f} times by CPU")
    _registrations(cine)


def _registrations(cine):
    reference = cine.reference_frame
    points = np.argwhere(USUAL.tumour(reference))[::200]
    truth = USUAL.track(points, reference)
    started = time.process_time()
    ours = Analysis(cine).aligned([], DEFAULTS.for_maps(), lambda *_: None).motion.track(points)
    our_s = (time.process_time() - started) / USUAL.frames

    def image(values):
        made = sitk.GetImageFromArray(values)
        made.SetSpacing(USUAL.spacing_mm[::-1])
        return made

    def b_mode(frame):
        return image(cine.b_mode.crop(cine.grey(frame)).astype(np.float32))

    frames = range(1, USUAL.frames, 16)
    mask = image(USUAL.scanned.astype(np.uint8))
    theirs = []
    started = time.process_time()
    for frame in frames:
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsCorrelation()
        method.SetMetricFixedMask(mask)
        method.SetMetricMovingMask(mask)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(0.1, 1)
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(1.0, 0.01, 100)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetShrinkFactorsPerLevel([4, 2, 1])
        method.SetSmoothingSigmasPerLevel([1, 0.5, 0])
        start = sitk.Euler3DTransform((np.multiply(USUAL.shape, USUAL.spacing_mm)[::-1] / 2).tolist())
        method.SetInitialTransform(start)
        found = method.Execute(b_mode(reference), b_mode(frame))
        theirs.append([found.TransformPoint(point[::-1].tolist())[::-1] for point in points * USUAL.spacing_mm])
    their_s = (time.process_time() - started) / len(frames)
    for name, tracks, cpu_s in (
        ("ours", ours[frames], our_s),
        ("SimpleITK's rigid", np.divide(theirs, USUAL.spacing_mm), their_s),
    ):
        error = np.linalg.norm(tracks - truth[frames], axis=2).mean()
        print(f"registration, {name}: {1000 * cpu_s:.0f} ms of CPU a volume, {error:.2f} voxel")


def quantus():
    """Its own code for 3D maps, which corrects no motion, timed on some of its windows."""
    sys.path.insert(0, os.environ["QUANTUS"])
    sys.modules["radiomics"] = SimpleNamespace(featureextractor=None)  # it is imported, but curves do not use it
    from src.curve_quantification.transforms import fit_lognormal_curve
    from src.data_objs.image import UltrasoundImage
    from src.data_objs.seg import CeusSeg
    from src.time_series_analysis.curves_paramap.framework import CurvesParamapAnalysis

    image = UltrasoundImage("simulated")
    image.intensities_for_analysis = nrrd.read(str(files("usual", USUAL)[0]))[0]
    image.pixdim = USUAL.spacing_mm
    image.frame_rate = 1 / USUAL.fps
    mask = CeusSeg()
    mask.seg_mask = USUAL.scanned.T.astype(np.uint8)
    axes = ("ax", "sag", "cor")
    sizes = {f"{axis}_vox_len": 3 for axis in axes} | {f"{axis}_vox_ovrlp": 0 for axis in axes}
    analysis = CurvesParamapAnalysis(image, mask, ["tic"], **sizes)
    count = len(analysis.windows)
    analysis.windows = analysis.windows[:: count // 40]
    started = time.process_time()
    analysis.compute_curves()
    for curve in analysis.curves:
        fit_lognormal_curve(analysis.time_arr, np.array(curve["TIC"]))
    cpu_s = (time.process_time() - started) / len(analysis.windows) * count
    print(f"QuantUS, {count:,} windows of 3 mm, from {len(analysis.windows)}: {cpu_s:.0f} s of CPU")


def large():
    phantom = Doubled(frames=180, fps=1.5, shape=(128, 192, 256), spacing_mm=(0.5, 0.4, 0.3), seed=12)
    timed_maps("maps, 180 volumes of 256 x 192 x 128", "large", phantom)


def scaling():
    small = VolumePhantom(seed=13)
    timed_maps("maps, 90 volumes of 56 x 64 x 40", "short", small)
    timed_maps("ten times the rate", "fast", replace(small, frames=900, fps=15))
    timed_maps("ten times the duration", "long", replace(small, frames=900))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for part in sys.argv[2:] or ("accuracy", "speed", "large", "scaling"):
        globals()[part]()
