"""Accuracy against the simulator's truth and the paper's pipeline, and figures from the real clips."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from published import published_maps, registered

from ceus_perfusion import read_cine
from ceus_perfusion.kinetics import Status
from ceus_perfusion.settings import Settings
from ceus_perfusion.simulation import Phantom, Scanner
from ceus_perfusion.workflows.analysis import Analysis
from ceus_perfusion.workflows.lesion import lesion_panes, measure_lesion
from ceus_perfusion.workflows.maps import compute_maps
from ceus_perfusion.workflows.outlining import outline_in
from ceus_perfusion.workflows.roi_curves import roi_curves

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDER = tempfile.TemporaryDirectory()
CINE = Path(FOLDER.name) / "cine.dcm"


def maps_of(analysis, mask=None, **settings):
    return compute_maps(roi_curves(analysis, {} if mask is None else {"roi": mask}, None, Settings(**settings)))


def analysed(scanner, reference_frame=None, **settings):
    """The maps, the truth, and the lesion without its blurred edge."""
    cine = read_cine(scanner.write_dicom(CINE), reference_frame=reference_frame)
    phantom, frame = scanner.phantom, cine.reference_frame
    return maps_of(Analysis(cine), phantom.lesion(frame), **settings), phantom.truth(frame), phantom.lesion(frame, 0.9)


def motion_error_px(maps, phantom):
    centre, frame = [phantom.shape[1] / 2, phantom.shape[0] / 2, 1], maps.curves.analysis.cine.reference_frame
    true = np.array(
        [phantom.motion(each) @ np.linalg.solve(phantom.motion(frame), centre) for each in range(phantom.frames)]
    )
    errors = np.hypot(*(maps.curves.aligned.motion.matrices @ centre - true[:, :2]).T)
    return f"mean {errors.mean():.2f} px, worst {errors.max():.2f} px"


def against_the_paper():
    scanner = Scanner(Phantom(frames=900, seed=11))
    maps, truth, core = analysed(scanner)
    theirs = published_maps(CINE, maps.curves.analysis.cine.reference_frame, core)
    for name, values in theirs.items():
        ours, paper = (np.nanmedian(np.abs(each - truth[name][core])) for each in (maps.maps[name][core], values))
        print(f"{name}: median error {ours:.3g}, the paper's {paper:.3g} ({paper / ours:.1f}x)")
    print("motion:", motion_error_px(maps, scanner.phantom))
    fan = Scanner(Phantom(frames=300, fps=5, shape=(400, 400), breathing_px=15, seed=12), fan=True)
    print("motion, 15 px behind a fan edge:", motion_error_px(analysed(fan)[0], fan.phantom))


def linear_scale_and_error_bars():
    linear = Scanner(Phantom(dynamic_range=50, seed=13), tinted=True)
    for scanner, settings in (
        (linear, {"dynamic_range": 50, "model": "lognormal", "smooth": 0}),
        (Scanner(Phantom(seed=14)), {}),
    ):
        maps, truth, core = analysed(scanner, **settings)
        errors = {name: np.abs(maps.maps[name] - values)[core] for name, values in truth.items()}
        relative = {name: f"{np.nanmedian(errors[name] / truth[name][core]):.1%}" for name in ("peak", "auc")}
        covered = {
            name: f"{np.mean(error <= 1.96 * maps.maps[f'{name}_se'][core]):.0%}" for name, error in errors.items()
        }
        print(
            f"{maps.curves.settings.scale}: median error {relative}, "
            f"ttp {np.nanmedian(errors['ttp']):.2f} s; covered {covered}"
        )


def out_of_plane():
    phantom, astray = Phantom(seed=15), (*range(120, 140), *range(260, 290), *range(450, 460))
    clean, _, core = analysed(Scanner(phantom), 200)
    maps = analysed(Scanner(phantom, out_of_plane=astray), 200)[0]
    dropped = ~maps.curves.aligned.used
    change = np.median(np.abs(maps.maps["auc"] / clean.maps["auc"] - 1)[core])
    print(
        f"dropped {dropped[list(astray)].mean():.0%} out of plane, "
        f"{np.delete(dropped, astray).mean():.1%} good; AUC moved {change:.1%}"
    )


def lesions():
    dice, distances_mm, finite = [], [], []
    for seed in range(20, 28):
        phantom = Phantom(frames=240, fps=4, malignant=seed % 2 == 0, seed=seed)
        analysis = Analysis(read_cine(Scanner(phantom).write_dicom(CINE)))
        frame = analysis.cine.reference_frame
        strokes, true = phantom.scribbles(frame), phantom.lesion(frame)
        outlines = {
            key: outline_in(analysis, pane, strokes == 1, strokes == 2, Settings())
            for key, pane in lesion_panes(analysis.cine).items()
        }
        lesion = measure_lesion(analysis, outlines, Settings())
        dice += [2 * (each & true).sum() / (each.sum() + true.sum()) for each in outlines.values()]
        spot = lesion.tracked.hot_spot
        distances_mm.append(
            phantom.spacing_mm * np.hypot(*np.subtract((spot.row, spot.column), phantom.hot_spot(frame)))
        )
        finite.append(np.isfinite(list(lesion.features.values.values())).sum())
    print(
        f"8 lesions: least Dice {min(dice):.3f}, hot spot within {max(distances_mm):.2f} mm, "
        f"at least {min(finite)} features"
    )


def real_clips():
    masks = [cv2.imread(str(path), 0) > 0 for path in sorted((DATA / "liver-breathing-masks").iterdir())]
    centroids = np.array([np.argwhere(mask).mean(axis=0)[::-1] for mask in masks])
    for frame in (20, 12, 16, 25):
        cine = read_cine(DATA / "liver-breathing", fps=1, reference_frame=frame)
        b_mode, point = [cine.b_mode.crop(cine.grey(index)) for index in range(len(masks))], [*centroids[frame], 1]
        followed = maps_of(Analysis(cine), masks[frame]).curves.aligned.motion.matrices @ point
        theirs = (np.array(registered(b_mode, b_mode[frame])) @ point)[:, :2]
        errors = [np.hypot(*(each - centroids).T).mean() for each in (followed, theirs, centroids[frame])]
        print("liver, frame {}: ours {:.1f} px, pyStackReg {:.1f}, uncorrected {:.1f}".format(frame, *errors))
    for name in ("breast-bolus-a", "breast-bolus-b", "breast-dual-pane", "liver-breathing"):
        timing = {"times": DATA / f"{name}.times.csv"} if "bolus" in name else {"fps": 1}
        analysis = Analysis(read_cine(DATA / name, **timing))
        maps = [maps_of(analysis, model=model) for model in ("emg", "gamma-variate")]
        mean = np.mean(
            [
                analysis.cine.contrast.crop(frame)
                for frame in analysis.cine.frames.stream(range(analysis.cine.frames.count))
            ],
            axis=0,
        )
        bright = mean > np.quantile(mean, 0.7)
        quality = [
            f"{np.nanmean(each.maps['adj_r2']):.2f} (brightest 30%: {np.nanmean(each.maps['adj_r2'][bright]):.2f})"
            for each in maps
        ]
        print(
            f"{name}: adjusted R2 emg {quality[0]}, gamma variate {quality[1]}; "
            f"{maps[0].curves.aligned.used.mean():.0%} of frames kept"
        )
        if name == "breast-bolus-a":
            for label, settings in {
                "grey": {},
                "linear, unpooled": {"dynamic_range": 60, "smooth": 0},
                "linear": {"dynamic_range": 60},
            }.items():
                print(
                    f"  spikes among the brightest, {label}: "
                    f"{np.mean(maps_of(analysis, **settings).maps['status'][bright] == Status.SPIKE):.0%}"
                )


if __name__ == "__main__":
    for part in (against_the_paper, linear_scale_and_error_bars, out_of_plane, lesions, *[real_clips] * DATA.is_dir()):
        part()
