"""Default maps of bubble cines against their truth, from the DICOM file on: with breathing, JPEG and tissue echoes."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

import ceus_perfusion as ceus
from ceus_perfusion.simulation import Bolus, BubblePhantom, Scanner, mouse_phantom

USUAL = {"frames": 640, "fps": 8}
CINES = {
    "3 per mm2, 0.13 mm": BubblePhantom(**USUAL, shape=(296, 296), spacing_mm=0.13, seed=61),
    "3 per mm2, 0.25 mm": BubblePhantom(**USUAL, shape=(152, 152), spacing_mm=0.25, seed=62),
    "1.5 per mm2, 0.15 mm": BubblePhantom(**USUAL, lesion_per_mm2=1.5, tissue_per_mm2=0.33, seed=63),
    "6 per mm2, 0.15 mm": BubblePhantom(**USUAL, lesion_per_mm2=6, tissue_per_mm2=1.3, seed=64),
    "benign, 0.15 mm": BubblePhantom(**USUAL, malignant=False, seed=65),
    "mouse": mouse_phantom(seed=66),
}
AMPLITUDES = ("peak", "auc", "wash_in")


def errors(maps, truth, masks, tissues=("viable", "tissue"), small=("vessel", "satellite")):
    """Each pair is the lesion's and the tissue's."""
    found = {}
    for name in ("ttp", *AMPLITUDES):
        wrong = np.abs(maps[name] - truth[name])
        with np.errstate(all="ignore"):
            scaled = wrong if name == "ttp" else 100 * wrong / truth[name]
        found[name] = "/".join(f"{np.nanmedian(scaled[masks[tissue]]):.2g}" for tissue in tissues)
    for name in small:
        found[name] = f"{np.nanmedian(maps['auc'][masks[name]] / truth['auc'][masks[name]]) - 1:+.0%}"
    found["core untimed"] = f"{np.isnan(maps['ttp'][masks['core']]).mean():.0%}"
    perfused = np.any([masks[tissue] for tissue in tissues], axis=0)
    found["others timed"] = f"{np.isfinite(maps['ttp'][perfused]).mean():.1%}"
    return found


def covered(maps, truth, masks):
    """By the 95% intervals, among the perfused pixels."""
    perfused = (masks["viable"] | masks["tissue"]) & np.isfinite(maps["ttp"])
    within = {name: np.abs(maps[name] - truth[name]) <= 1.96 * maps[f"{name}_se"] for name in ("ttp", *AMPLITUDES)}
    return {name: f"{each[perfused].mean():.0%}" for name, each in within.items()}


def mottled(size_px, contrast, noise_sd):
    """A still cine in white noise, whose heights vary smoothly by ``contrast``."""
    random = np.random.default_rng(2)
    mottle = ndimage.gaussian_filter(random.standard_normal((128, 128)), size_px)
    heights = 60 * np.exp(contrast * mottle / mottle.std())
    times_s = np.arange(60.0)
    clean = 60 + heights * Bolus(arrival_s=9, rise_s=8)(times_s)[:, None, None]
    frames = np.rint(random.normal(clean, noise_sd)).clip(0, 255).astype(np.uint8)
    maps = ceus.perfusion_maps(ceus.cine_from_array(frames, times_s, contrast_pane="whole"), motion="none").maps
    wrong = np.abs(maps["peak"] - heights)
    return f"peak {np.nanmedian(wrong / heights):.1%} off, covered {np.mean(wrong <= 1.96 * maps['peak_se']):.0%}"


if __name__ == "__main__":
    for mottle in ((2, 0.3, 12), (3, 0.15, 20)):
        print("mottle", mottle, mottled(*mottle))
    for title, phantom in CINES.items():
        with tempfile.TemporaryDirectory() as folder:
            cine = ceus.read_cine(Scanner(phantom).write_dicom(Path(folder) / "cine.dcm"))
            masks = phantom.masks(cine.reference_frame)
            print(title)
            for dynamic_range in (phantom.dynamic_range, None):
                truth = phantom.truth(cine.reference_frame, grey=dynamic_range is None)
                maps = ceus.perfusion_maps(cine, dynamic_range=dynamic_range).maps
                print("  linear" if dynamic_range else "  grey  ", errors(maps, truth, masks))
                print("    covered", covered(maps, truth, masks))
                in_roi = ceus.perfusion_maps(cine, masks["lesion"], dynamic_range=dynamic_range).maps
                print("    with the lesion as ROI", errors(in_roi, truth, masks, tissues=["viable"], small=[]))
