"""Accuracy on the clean cine, against its truth and beside the paper's pipeline."""

import tempfile
from pathlib import Path

import numpy as np
from published import published_maps

from ceus_perfusion import read_cine
from ceus_perfusion.settings import Settings
from ceus_perfusion.simulation import Phantom, Scanner
from ceus_perfusion.workflows.analysis import Analysis
from ceus_perfusion.workflows.maps import compute_maps
from ceus_perfusion.workflows.roi_curves import roi_curves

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
    centre = np.array([phantom.shape]) / 2
    true = phantom.track(centre, maps.curves.analysis.cine.reference_frame)
    errors = np.linalg.norm(maps.curves.aligned.motion.track(centre) - true, axis=2)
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
        (linear, {"dynamic_range": 50}),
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


if __name__ == "__main__":
    for part in (against_the_paper, linear_scale_and_error_bars, out_of_plane):
        part()
