"""How a cohort's time grows with ten times the cases, on threads and on a local Dask cluster."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import joblib
import pandas as pd
from dask.distributed import Client

import ceus_perfusion as ceus
from ceus_perfusion.workflows.demo import simulate_cohort


@contextmanager
def on_dask() -> Iterator[None]:
    """Its workers are threads of this process, so that their processor time is counted."""
    with Client(processes=False, dashboard_address=None), joblib.parallel_config("dask"):
        yield


def timed(manifest: pd.DataFrame, out: Path) -> pd.Series:
    started = pd.Series({"wall_s": time.perf_counter(), "processor_s": time.process_time()})
    assert ceus.analyse_cohort(manifest, out).failures.empty
    return pd.Series({"wall_s": time.perf_counter(), "processor_s": time.process_time()}) - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=4, help="in the smaller cohort")
    few = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate_cohort(10 * few, folder / "cines")
        manifest = pd.read_csv(folder / "cines" / "manifest.csv")
        for column in ("cine", "scribbles"):
            manifest[column] = [str(folder / "cines" / name) for name in manifest[column]]
        timed(manifest[:1], folder / "warm")  # so that imports flatter no ratio
        for name, back_end in (("threads", nullcontext), ("dask", on_dask)):
            with back_end():
                times = pd.DataFrame({n: timed(manifest[:n], folder / f"{name}{n}") for n in (few, 10 * few)})
            print(name, times.assign(ratio=times[10 * few] / times[few]).round(2), sep="\n")
