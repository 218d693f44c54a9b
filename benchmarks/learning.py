"""Speed and honesty of the two recipes.

python benchmarks/learning.py lesion      # the nested recipe beside one un-nested pass of scikit-learn
python benchmarks/learning.py voxel       # 88,208 pixels, seven classifiers, both sets
python benchmarks/learning.py scaling     # ten times the cases
python benchmarks/learning.py noise       # three classes, copied rows and id columns, where there is nothing to find
python benchmarks/learning.py coverage    # how often the AUROC's interval holds the trained model's true AUROC
python benchmarks/learning.py TABLE.csv   # the lesion recipe on a real table, over five seeds
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ceus_perfusion as ceus
from ceus_perfusion.learning.diagnostics import brier_score
from ceus_perfusion.learning.metrics import AUROC, auroc
from ceus_perfusion.learning.pairs import PairTrainer, class_scores
from ceus_perfusion.learning.recipes import RECIPES
from ceus_perfusion.learning.samples import Samples
from ceus_perfusion.learning.trial import run_trial
from ceus_perfusion.learning.validation import FOLDS, Validator

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from feature_tables import VOXEL_FEATURES, cohort, lesion_features, saved

PLANTED = 3  # features that differ between the classes
# Recipe, features, rows of a patient, share of positive patients, cohorts in each cell.
COVERAGE_DESIGNS = [("lesion", 20, 1, 0.5, 800), ("lesion", 86, 1, 0.3, 300), ("voxel", 10, 20, 0.5, 200)]


def timed(name, work):
    wall = time.perf_counter()
    cpu = time.process_time()
    result = work()
    print(f"{name}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
    return result


def trained_and_saved(table, recipe, folder):
    training = ceus.train_model(table, recipe)
    training.save(folder / "out")
    return training


def plain_pass(values, malignant):
    """The paper's selection, once, on all cases."""
    from sklearn.feature_selection import RFE
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import LeaveOneOut, cross_val_predict
    from sklearn.preprocessing import scale
    from sklearn.svm import SVC

    svm = SVC(kernel="linear", class_weight="balanced")
    values = scale(values)
    rank = RFE(svm, n_features_to_select=1).fit(values, malignant).ranking_
    scores = [
        cross_val_predict(svm, values[:, rank <= count], malignant, cv=LeaveOneOut(), method="decision_function")
        for count in range(1, len(rank) + 1)
    ]
    return max(roc_auc_score(malignant, each) for each in scores)


def lesion(folder):
    columns = cohort(lesion_features(), 119, malignant_share=0.72)
    table = saved(folder / "lesions.csv", columns)
    training = timed("nested, three sets, intervals, report", lambda: trained_and_saved(table, "lesion", folder))
    values = np.column_stack([columns[name] for name in lesion_features()])
    leaked = timed("one un-nested pass", lambda: plain_pass(values, np.array(columns["label"]) == "malignant"))
    print(f"AUROC on this noise: nested {training.model.auroc[0]:.2f}, un-nested {leaked:.2f}")


def voxel(folder):
    columns = cohort(VOXEL_FEATURES, 25, 3529, ["emg_auc", "curve_sd"], 1.0, between_patients=0.5, malignant_share=0.44)
    table = saved(folder / "voxels.csv", {name: column[:88_208] for name, column in columns.items()})
    timed("voxel recipe", lambda: trained_and_saved(table, "voxel", folder))


def scaling(folder):
    for recipe, names, patients, rows in ("lesion", lesion_features(), 119, 1), ("voxel", VOXEL_FEATURES, 25, 350):
        for times in 1, 10:
            table = saved(folder / "table.csv", cohort(names, times * patients, rows, names[:3], 1.0, 0.5))
            timed(f"{recipe}, {times * patients} patients", lambda: trained_and_saved(table, recipe, folder))  # noqa: B023


def noise(folder):
    rows = np.arange(60)
    variants = {
        "two classes": lambda table: table,
        "three classes": lambda table: table.assign(label=rows // 20),
        "id columns": lambda table: table.assign(PatientID=8841000 + 7 * rows, dossier=3 * rows),
        "rows copied within a patient": lambda table: pd.concat([table, table.assign(case=table.case + "b")]),
        "rows copied to other patients": lambda table: pd.concat(
            [table, table.assign(case=table.case + "b", patient=table.patient + "b")]
        ),
    }
    tables = [pd.DataFrame(cohort([f"f{index}" for index in range(20)], len(rows), seed=seed)) for seed in range(30)]
    for name, changed in variants.items():
        try:
            value, low, high = np.transpose([ceus.train_model(changed(each), "lesion").model.auroc for each in tables])
        except ceus.InputError as refusal:
            print(f"{name}: refused. {refusal}")
        else:
            print(f"{name}: mean AUROC {value.mean():.2f}; {np.mean((low <= 0.5) & (high >= 0.5)):.0%} cover 0.5")


class Population:
    """Normal features. Half of a pixel's variance is its patient's."""

    def __init__(self, recipe, features, rows, positive_share, seed):
        self.recipe = RECIPES[recipe]
        self.features = features
        self.rows = rows
        self.positive_share = positive_share
        self.random = np.random.default_rng(seed)

    def draw(self, patients, effect, rows):
        patient = np.repeat(np.arange(patients), rows)
        positive = patient < self.positive_share * patients
        of_patients = self.random.normal(size=(patients, self.features))[patient]
        values = (of_patients + self.random.normal(size=of_patients.shape)) / np.sqrt(2)
        values[positive, :PLANTED] += effect
        return Samples.of(values, positive, patient)

    def true_auroc(self, training, outside):
        """Of the model that ``train`` would save."""
        pairs = PairTrainer(training, self.recipe.select).train(self.recipe.classifiers[0], 0)
        return float(auroc(class_scores(pairs, outside.values)[:, 1], outside.positive, outside.weight))

    def effect_for(self, wanted, patients):
        """At which the trained models' true AUROC is about as wanted, by bisection."""
        low, high = 0.0, 2.0
        for _ in range(7):
            effect = (low + high) / 2
            outside = self.draw(2000, effect, 1)
            reached = np.mean([self.true_auroc(self.draw(patients, effect, self.rows), outside) for _ in range(30)])
            low, high = (effect, high) if reached < wanted else (low, effect)
        return (low + high) / 2

    def interval(self, samples):
        kind = self.recipe.classifiers[0]
        folds = samples.folds(FOLDS, self.random)
        trial = run_trial(Validator(self.recipe.select, 0), samples, folds, [kind], self.recipe.of_pixels)
        return trial.metrics[kind][AUROC].interval


@threadpool_limits.wrap(1)
def coverage(folder):
    for seed, (recipe, features, rows, positive_share, cohorts) in enumerate(COVERAGE_DESIGNS):
        print(f"{recipe}, {features} features, {positive_share:.0%} positive, {cohorts} cohorts in each line")
        population = Population(recipe, features, rows, positive_share, seed)
        for patients in 40, 120:
            for wanted in 0.5, 0.75, 0.9:
                effect = 0 if wanted == 0.5 else population.effect_for(wanted, patients)
                found = []
                for _ in range(cohorts):
                    samples = population.draw(patients, effect, rows)
                    truth = population.true_auroc(samples, population.draw(4000, effect, 1)) if effect else 0.5
                    found.append([truth, *population.interval(samples)])
                truth, low, high = np.transpose(found)
                covered = np.mean((low <= truth) & (truth <= high))
                print(
                    f"  {patients} patients, true AUROC {truth.mean():.2f}: {covered:.1%} covered, "
                    f"{np.mean(truth < low):.1%} too hopeful, mean width {np.mean(high - low):.2f}",
                    flush=True,
                )


def real(table):
    for seed in range(5):
        study = ceus.train_model(table, "lesion", seed=seed).computed.study
        brier = brier_score(study.probability, study.samples)
        print("seed {}: AUROC {:.3f} ({:.2f} to {:.2f}), Brier {:.3f}".format(seed, *study.model.auroc, brier))


if __name__ == "__main__":
    runs = {run.__name__: run for run in (lesion, voxel, scaling, noise, coverage)}
    for name in sys.argv[1:] or runs:
        if name in runs:
            with tempfile.TemporaryDirectory() as scratch:
                runs[name](Path(scratch))
        else:
            real(Path(name))
