import csv
import errno
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import contents, run

from ceus_perfusion import InputError
from ceus_perfusion.reading.tables.table import read_table
from ceus_perfusion.writing import folder, staging
from ceus_perfusion.writing.tables import write_table

RELEASED = Path(__file__).parent / "released" / "fit"


def write(out, text, *names, command="maps", source="a cine"):
    with folder.result_folder(out, command, {"input_sha256": source}) as staged:
        for name in names:
            staged.path(name).write_text(text)


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "old", "maps/a", "maps/stale", "gone/b")
    (tmp_path / "out" / "maps" / "notes").write_text("the user's")
    return tmp_path / "out"


def test_a_new_run_leaves_nothing_stale_and_touches_nothing_else(out):
    write(out, "new", "maps/a")
    assert {name: text for name, text in contents(out).items() if not name.endswith(".json")} == {
        "maps/a": b"new",
        "maps/notes": b"the user's",
    }
    assert sorted(path.name for path in out.iterdir()) == ["checksums.json", "maps", "summary.json"]


@pytest.mark.parametrize(("name", "command"), [("maps/notes", "maps"), ("maps/a", "train")])
def test_a_users_file_or_another_jobs_results_are_never_replaced(out, name, command):
    before = contents(out)
    with pytest.raises(InputError, match="another --out"):
        write(out, "new", name, command=command)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["maps/a", "maps/stale", "summary.json"])
def test_an_edited_file_is_neither_replaced_nor_removed(out, name):
    with (out / name).open("a") as file:
        file.write(" ")
    before = contents(out)
    for change in (
        lambda: folder.check_own_folder(out, "maps"),
        lambda: write(out, "new", "maps/a"),
        lambda: folder.remove_results(out),
    ):
        with pytest.raises(InputError, match=f"edited.*{name}"):
            change()
    assert contents(out) == before


def test_an_edit_made_while_a_run_goes_on_is_kept(out):
    with pytest.raises(InputError, match="edited"), folder.result_folder(out, "maps", {"input_sha256": "a cine"}):
        (out / "maps/a").write_text("corrected")
    assert (out / "maps/a").read_text() == "corrected"


def test_a_copied_folder_or_a_deleted_file_is_no_edit(out):
    copy = shutil.copytree(out, out.parent / "copy", copy_function=shutil.copyfile)
    (copy / "maps/a").unlink()
    write(copy, "new", "maps/a")
    assert folder.is_whole(copy)


def test_another_inputs_results_are_replaced_only_when_asked(out):
    with pytest.raises(folder.OtherInputError):
        write(out, "new", "maps/a", source="another cine")
    assert (out / "maps/a").read_text() == "old"
    with folder.replacing_other_input():
        write(out, "new", "maps/a", source="another cine")
    assert (out / "maps/a").read_text() == "new"
    assert (out / "earlier-results/maps/a").read_text() == "old"


def test_a_changed_table_is_taken_and_every_earlier_model_kept(tmp_path):
    for table in "abbc":
        write(tmp_path, table, "model", command="train", source=table)
    models = {name: text for name, text in contents(tmp_path).items() if name.endswith("model")}
    assert models == {"model": b"c", "earlier-results/model": b"a", "earlier-results-2/model": b"b"}


def test_a_cohort_may_grow(tmp_path):
    write(tmp_path, "two cases", "lesions.csv", command="cohort", source="a manifest")
    write(tmp_path, "three cases", "lesions.csv", command="cohort", source="a longer manifest")
    assert (tmp_path / "lesions.csv").read_text() == "three cases"


def test_a_reserved_folder_keeps_other_runs_out_between_its_writes(out, monkeypatch):
    monkeypatch.setattr(staging, "_WAIT_S", 0)
    with ThreadPoolExecutor(1) as other:
        with folder.reserved(out, "maps"):
            write(out, "mine", "maps/a")
            with pytest.raises(InputError, match="another run"):
                other.submit(write, out, "theirs", "maps/a").result()
        assert (out / "maps/a").read_text() == "mine"
        other.submit(write, out, "theirs", "maps/a").result()
    assert (out / "maps/a").read_text() == "theirs"


def test_a_version_1_folder_opens_and_a_rerun_keeps_all_of_it(tmp_path):
    out = shutil.copytree(RELEASED / "result", tmp_path / "out")
    assert folder.is_whole(out) and folder.read_summary(out)["format_version"] == 1
    (out / "markers.csv").write_text("corrected")
    before = contents(out)
    for _ in range(2):
        assert run("fit", RELEASED / "curves.csv", out=out).summary["format_version"] == 2
    assert [contents(kept) for kept in out.glob("earlier-results*")] == [before]


def test_a_summary_cannot_point_outside_its_folder(out):
    (outside := out.parent / "thesis").write_text("mine")
    summary = json.loads((out / "summary.json").read_text())
    (out / "summary.json").write_text(json.dumps(summary | {"files": ["../thesis", str(outside), *summary["files"]]}))
    (out / "checksums.json").unlink()
    write(out, "new", "maps/a")
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("moves_before", range(9))
def test_a_fault_or_a_kill_at_any_move_leaves_the_earlier_results(out, monkeypatch, fault, moves_before):
    before, move, moves, killed = contents(out), staging._move, [], out.parent / "killed"

    def failing(source, target):
        moves.append(source)
        if len(moves) == moves_before + 1:
            shutil.copytree(out, killed)
            raise fault
        move(source, target)

    monkeypatch.setattr(staging, "_move", failing)
    with pytest.raises((KeyboardInterrupt, InputError)):
        write(out, "new", "maps/a", "c")
    assert contents(out) == before
    with pytest.raises(ZeroDivisionError), folder.reserved(killed, "maps"):
        raise ZeroDivisionError
    assert contents(killed) == before


def test_a_later_format_is_refused(out):
    (out / "summary.json").write_text(
        (out / "summary.json").read_text().replace('"format_version": 2', '"format_version": 3')
    )
    with pytest.raises(InputError, match="Upgrade"):
        folder.read_summary(out)


@given(st.lists(st.text("=+-@'\",;a1é ", min_size=1).map(lambda text: text.strip() + "x"), min_size=1, max_size=4))
def test_users_text_is_no_formula_and_reads_back_unchanged(tmp_path_factory, cases):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, {"case": cases, "patient": ["007"] * len(cases), "value": [-1.5] * len(cases)})
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in csv.reader(path.read_text("utf-8").splitlines()))
    assert (read_table(path).text("case"), read_table(path).numbers("value")[0]) == (cases, -1.5)
