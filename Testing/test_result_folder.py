import csv
import errno
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import contents

from ceus_perfusion import InputError
from ceus_perfusion.reading.tables.table import read_table
from ceus_perfusion.writing import folder
from ceus_perfusion.writing.tables import write_table


def write(out, text, *names, command="maps"):
    with folder.result_folder(out, command, {}) as staged:
        for name in names:
            staged.path(name).write_text(text)


@pytest.fixture
def out(tmp_path):
    write(tmp_path / "out", "old", "maps/a", "maps/stale", "gone/b")
    (tmp_path / "out" / "maps" / "notes").write_text("the user's")
    return tmp_path / "out"


def test_a_new_run_leaves_nothing_stale_and_touches_nothing_else(out):
    write(out, "new", "maps/a")
    assert {name: text for name, text in contents(out).items() if name != "summary.json"} == {
        "maps/a": b"new",
        "maps/notes": b"the user's",
    }
    assert sorted(path.name for path in out.iterdir()) == ["maps", "summary.json"]


@pytest.mark.parametrize(("name", "command"), [("maps/notes", "maps"), ("maps/a", "train")])
def test_a_users_file_or_another_jobs_results_are_never_replaced(out, name, command):
    before = contents(out)
    with pytest.raises(InputError, match="another --out"):
        write(out, "new", name, command=command)
    assert contents(out) == before


def test_a_summary_cannot_point_outside_its_folder(out):
    (outside := out.parent / "thesis").write_text("mine")
    summary = json.loads((out / "summary.json").read_text())
    (out / "summary.json").write_text(json.dumps(summary | {"files": ["../thesis", str(outside), *summary["files"]]}))
    write(out, "new", "maps/a")
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("moves_before", range(7))
def test_a_fault_or_a_kill_at_any_move_leaves_the_earlier_results(out, monkeypatch, fault, moves_before):
    before, move, moves, killed = contents(out), folder._move, [], out.parent / "killed"

    def failing(source, target):
        moves.append(source)
        if len(moves) == moves_before + 1:
            shutil.copytree(out, killed)
            raise fault
        move(source, target)

    monkeypatch.setattr(folder, "_move", failing)
    with pytest.raises((KeyboardInterrupt, InputError)):
        write(out, "new", "maps/a", "c")
    assert contents(out) == before
    with pytest.raises(ZeroDivisionError), folder.result_folder(killed, "maps", {}):
        raise ZeroDivisionError
    assert contents(killed) == before


def test_a_later_format_is_refused(out):
    (out / "summary.json").write_text(
        (out / "summary.json").read_text().replace('"format_version": 1', '"format_version": 2')
    )
    with pytest.raises(InputError, match="Upgrade"):
        folder.read_summary(out)


@given(st.lists(st.text("=+-@'\",;a1é ", min_size=1).map(lambda text: text.strip() + "x"), min_size=1, max_size=4))
def test_users_text_is_no_formula_and_reads_back_unchanged(tmp_path_factory, cases):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, {"case": cases, "patient": ["007"] * len(cases), "value": [-1.5] * len(cases)})
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in csv.reader(path.read_text("utf-8").splitlines()))
    assert (read_table(path).text("case"), read_table(path).numbers("value")[0]) == (cases, -1.5)
