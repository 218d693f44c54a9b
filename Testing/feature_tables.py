"""Feature tables with known truth, laid out as a cohort writes them."""

import numpy as np

from ceus_perfusion.learning.samples import Samples
from ceus_perfusion.writing.tables import write_table

MARKERS = ("wash_in", "wash_out", "ttp", "tmsp", "auc", "msi")
VOXEL_FEATURES = [f"{model}_{marker}" for model in ("emg", "gamma_variate") for marker in MARKERS]
VOXEL_FEATURES += [f"curve_{name}" for name in ("mean", "median", "max", "sd")]


def lesion_features(bmode=38, contrast=38, overlap=2, tic=8):
    counts = {"bmode": bmode, "contrast": contrast, "overlap": overlap, "tic": tic}
    return [f"{prefix}_{index}" for prefix, count in counts.items() for index in range(count)]


def cohort(names, patients=40, rows=1, planted=(), effect=2.0, between_patients=0.0, malignant_share=0.5, seed=0):
    """Noise of SD 1, an offset of SD ``between_patients`` per patient, and ``effect`` in malignant planted cells."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rows)
    malignant = patient < round(malignant_share * patients)
    columns = {
        "case": [f"case{each}" for each in patient],
        "patient": [f"{each:03}" for each in patient],
        "label": ["malignant" if each else "benign" for each in malignant],
    }
    if rows > 1:
        columns["row"], columns["column"] = np.divmod(np.tile(np.arange(rows), patients), int(rows**0.5))
    for name in names:
        offset = between_patients * random.normal(size=patients)[patient]
        columns[name] = random.normal(size=len(patient)) + offset + effect * malignant * (name in planted)
    return columns


def drawn(patients=60, features=12, rows=1, planted=0, effect=1.5, seed=0):
    """As arrays. Every third patient is positive."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rows)
    values = random.normal(size=(len(patient), features))
    values[:, :planted] += effect * (patient % 3 == 0)[:, None]
    return Samples.of(values, patient % 3 == 0, patient)


def folds_of(samples):
    return samples.folds(10, np.random.default_rng(0))


def of_both_classes(scores):
    return np.column_stack([-scores, scores])


def saved(path, columns, **constants):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = len(next(iter(columns.values())))
    write_table(path, columns | {name: [value] * rows for name, value in constants.items()})
    return path
