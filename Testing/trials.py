"""A simulated trial through ``cohort`` and ``stats``, and its truth, worked out without either."""

import numpy as np
import pandas as pd
from results import run

from ceus_perfusion.simulation.trial import ARMS, trial_exams
from ceus_perfusion.writing.trial_folder import write_trial


def true_log_ratios(exams):
    """Exams by readers: the peak of each reader's ROI over the reference's, with no bubbles and no noise."""
    rows = {}
    for exam in exams:
        phantom = exam.phantom
        masks = {reader: phantom._radius <= scale for reader, scale in exam.outline_scales.items()}
        masks["reference"] = (phantom._radius > 1.3) & (phantom._radius <= 1.7)
        frames = np.array([phantom.enhancement(frame) for frame in range(20, 60)])
        peaks = pd.Series({name: frames[:, mask].mean(axis=1).max() for name, mask in masks.items()})
        rows[exam.arm, exam.patient, exam.visit] = np.log(peaks.drop("reference") / peaks["reference"])
    return pd.DataFrame(rows).T


def run_trial(folder, patients_per_arm, seed, *options):
    """What was found, each with its interval, and what is true."""
    exams = list(trial_exams(patients_per_arm, seed))
    run("cohort", write_trial(exams, folder / "trial"), *options, out=folder / "cohort")
    result = run("stats", folder / "cohort" / "markers.csv", "--by", "arm", out=folder / "stats")
    effect = result.table("groups").query("marker == 'peak_ratio' and visit == 'week 6' and group == 'drug'")
    agreement = result.table("repeatability").query("marker == 'peak_ratio'")
    found = dict.fromkeys(
        ("effect in these patients", "effect on blood volume"),
        effect[["difference", "difference_low", "difference_high"]].to_numpy()[0],
    )
    found["icc"] = agreement[["icc", "icc_low", "icc_high"]].to_numpy()[0]

    ratios = true_log_ratios(exams)
    by_visit = ratios.mean(axis=1).unstack()
    changes = by_visit["week 6"] - by_visit["baseline"]
    between_readers = ((ratios.A - ratios.B) ** 2).mean() / 2
    between_exams = ratios.A.cov(ratios.B)
    truth = {
        "effect in these patients": np.expm1(changes["drug"].mean() - changes["placebo"].mean()),
        "effect on blood volume": ARMS["drug"][-1] - 1,
        "icc": between_exams / (between_exams + between_readers),
    }
    return found, truth
