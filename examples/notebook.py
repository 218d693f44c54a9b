# %% [markdown]
# # From a cine to a classifier
# Jupyter and VS Code open this file as a notebook. Its cines are simulated, so its model diagnoses nothing.

# %%
from pathlib import Path

import numpy as np
import pandas as pd

import ceus_perfusion as ceus
from ceus_perfusion.workflows.demo import simulate_cohort

simulate_cohort(10, Path("simulated"))
manifest = pd.read_csv("simulated/manifest.csv")
first = manifest.iloc[0]

# %% One case: outline its lesion from two scribbles, and map it.
cine = ceus.read_cine(Path("simulated", first.cine))
lesion = ceus.outline_lesion(cine, Path("simulated", first.scribbles))["contrast"]
result = ceus.perfusion_maps(cine, roi={"lesion": lesion})
print(result.markers[["curve", "peak", "measured_peak", "ttp", "ttp_se", "perfused_fraction", "status"]])

# %% Maps are arrays, with NaN where there is no value.
early = result.maps["ttp"] < np.nanmedian(result.maps["ttp"])
print(f"The earlier half peaks at {result.maps['peak'][early].mean():.0f} grey levels.")
result.figure("ttp").savefig("ttp.png")

# %% Every case, as data frames.
cohort = ceus.analyse_cohort("simulated/manifest.csv")
print(cohort.markers.groupby("label")[["peak", "ttp"]].median())

# %% Validate a classifier, and score a case that is in memory.
training = ceus.train_model(cohort.lesions, "lesion")
print(training.metrics.head())
case = ceus.measure_lesion(cine, scribbles=Path("simulated", first.scribbles))
print(ceus.predict(training.model, case).predictions.iloc[0])
