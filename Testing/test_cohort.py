import shutil
import subprocess
import sys
import time

import joblib
import numpy as np
import pytest
from results import Result, contents, refusal, run

from ceus_perfusion.errors import Cancelled
from ceus_perfusion.workflows.cohort import run_cohort
from ceus_perfusion.workflows.demo import simulate_cohort
from ceus_perfusion.writing.case_folder import folder_name

TABLES = ("markers.csv", "lesions.csv", "voxels.csv", "failures.csv")


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Four simulated cases in cines/, analysed in out/."""
    folder = tmp_path_factory.mktemp("cohort")
    simulate_cohort(4, folder / "cines")
    run("cohort", folder / "cines" / "manifest.csv", out=folder / "out")
    return folder


def test_the_tables_hold_each_lesion_and_each_of_its_pixels(done):
    cohort, case = Result(done / "out"), Result(done / "out" / "cases" / "sim002" / "lesion")
    assert cohort.table("lesions").label.tolist() == ["malignant", "benign"] * 2
    voxels = cohort.table("voxels").query("case == 'sim002'")
    np.testing.assert_array_equal(voxels[["row", "column"]], np.argwhere(case.image("contrast_mask")))
    assert 6 < voxels.emg_ttp.median() < 10, "counted from the lesion's arrival"


def test_only_what_changed_is_redone_and_a_bad_case_stops_no_other(done, tmp_path):
    shutil.copytree(done, tmp_path, dirs_exist_ok=True)
    manifest, out = tmp_path / "cines" / "manifest.csv", tmp_path / "out"
    (out / "cases" / "sim001" / "maps" / "maps" / "ttp.nrrd").unlink()
    shutil.copy(tmp_path / "cines" / "sim002" / "scribbles.nrrd", tmp_path / "cines" / "sim002" / "same.nrrd")
    manifest.write_text(
        manifest.read_text().replace("sim002/scribbles", "sim002/same").replace("sim004/cine", "sim004/doe_jane")
    )
    assert [each.state for each in run_cohort(manifest, out).outcomes] == [
        "analysed",
        "unchanged",
        "unchanged",
        "failed",
    ]
    result = run("cohort", manifest, "--hot-spot", 3, out=out, status=1)
    assert result.table("lesions").hot_spot.tolist() == [3] * 3
    assert result.table("failures").case.tolist() == ["sim004"]
    assert not any(b"doe_jane" in content or str(tmp_path).encode() in content for content in contents(out).values())


def test_a_bad_manifest_is_refused_before_any_case_starts(done, tmp_path, capsys):
    text = (done / "cines" / "manifest.csv").read_text()
    (tmp_path / "bad.csv").write_text(text.replace("sim003,sim003", "sim001,sim003"))
    assert "duplicate" in refusal(capsys, "cohort", tmp_path / "bad.csv", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_ten_kills_at_random_moments_change_nothing(done, tmp_path):
    command = [sys.executable, "-m", "ceus_perfusion", "cohort", done / "cines" / "manifest.csv", "--out", tmp_path]
    for delay_s in np.sort(np.random.default_rng(0).uniform(0.4, 2.6, 10)):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            time.sleep(delay_s)
            process.kill()
    run(*command[3:5], out=tmp_path)
    assert tables(tmp_path) == tables(done / "out")
    assert contents(tmp_path).keys() == contents(done / "out").keys()


@pytest.mark.filterwarnings("ignore:.*tasks")
def test_a_cancelled_cohort_stops_writing_and_goes_on_later(done, tmp_path):
    def cancel(stage, fraction):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_cohort(done / "cines" / "manifest.csv", tmp_path, progress=cancel, jobs=2)
    assert not [*tmp_path.glob("*.csv"), *tmp_path.rglob(".ceus*")]
    states = [each.state for each in run_cohort(done / "cines" / "manifest.csv", tmp_path).outcomes]
    assert set(states) == {"unchanged", "analysed"} and tables(tmp_path) == tables(done / "out")


def test_the_same_call_runs_on_a_dask_cluster(done, tmp_path):
    from dask.distributed import Client

    with (
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client,
        joblib.parallel_config("dask"),
    ):
        run_cohort(done / "cines" / "manifest.csv", tmp_path)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 4
    assert tables(tmp_path) == tables(done / "out")


def test_any_case_id_gets_a_folder_of_its_own_inside_the_cohort():
    names = [folder_name(case) for case in ("007", "../x", "a/b", "a\\b", "a_b", "CON", "..", "x.", "x" * 300)]
    assert names[0] == "007" and len(set(names)) == len(names)
    assert all(
        name.strip(". ") == name and len(name) < 80 and not set(name) & set("/\\") and name != "CON" for name in names
    )
