"""A simulated liver exam through ``maps``, judged against the curves that it was drawn from."""

import numpy as np

import ceus_perfusion as ceus
from ceus_perfusion.simulation import Scanner, liver_phantom
from ceus_perfusion.simulation.curves import LIVER, LIVER_LESIONS

KINDS = {"fnh": 1, "hcc": 2, "metastasis": 2}  # and their patterns


def true_db(kind, times_s):
    """The lesion over the liver. The simulator delays tissue by 1.5 s on average."""
    lesion, liver = (1 + each.peak_over_baseline * each(times_s - 1.5) for each in (LIVER_LESIONS[kind], LIVER))
    return 10 * np.log10(lesion / liver)


def judge_liver(folder, kind, **phantom):
    """Levels are errors in dB."""
    phantom = liver_phantom(kind, **phantom)
    cine = ceus.read_cine(Scanner(phantom).write_dicom(folder / "liver.dcm"))
    roi = phantom.lesion(cine.reference_frame, 0.9)
    reference = phantom.normal_tissue(cine.reference_frame)
    result = ceus.perfusion_maps(cine, roi, reference_roi=reference, dynamic_range=phantom.dynamic_range)
    found = result.markers.iloc[0]

    fine_s = np.arange(12, 300, 0.1)
    under_s = fine_s[true_db(kind, fine_s) < -1]
    verdict = {
        "pattern_right": np.mean(result.maps["pattern"][roi] == KINDS[kind]),
        "true_onset": under_s[0] if under_s.size else np.nan,
        "onset": found.washout_onset,
        "not_before": found.washout_not_before,
        "arterial": found.arterial_db - true_db(kind, fine_s).max(),
    }
    for time_s in (60, 120, 180, 300):
        near_s = phantom.times_s[np.abs(phantom.times_s - time_s) <= 10]
        verdict[f"at_{time_s}s"] = found[f"relative_db_{time_s}s"] - true_db(kind, near_s).mean()
    return verdict
