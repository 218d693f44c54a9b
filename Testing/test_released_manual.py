"""What the released manual showed still runs. What today's manual still shows word for word, other tests run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from results import SCANNER, save_mask

from ceus_perfusion.cli import main
from ceus_perfusion.cli.arguments import build_parser

ROOT = Path(__file__).resolve().parents[1]
_, *PARTS = re.split(r"^# (.+)\n(?=\n```)", (ROOT / "Testing/released/manual.txt").read_text("utf-8"), flags=re.M)
RELEASED = {
    title: re.findall(r"```\w+\n(.*?)```", part, re.S) for title, part in zip(PARTS[::2], PARTS[1::2], strict=True)
}


def commands(title):
    lines = "".join(RELEASED[title]).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("ceus-perfusion")]


def gone_from(pattern, blocks):
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob(pattern))
    return [block for block in blocks if block not in manual]


def run_python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def with_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    assert main(["demo", "--out", str(folder / "demo")]) == 0
    return folder


def test_the_tutorial(request, monkeypatch):
    if not gone_from("docs/tutorial.md", RELEASED["Tutorial"]):
        pytest.skip("today's tutorial holds the same commands")
    monkeypatch.chdir(request.getfixturevalue("with_demo"))
    demo, *rest = commands("Tutorial")
    assert demo == ["demo", "--out", "demo"]
    assert [main(arguments) for arguments in rest] == [0] * 10
    assert Path("scored/predictions.csv").is_file() and Path("change/comparison.csv").is_file()


def test_the_scripts(request, tmp_path):
    changed = gone_from("docs/*.md", RELEASED["Scripts"])
    if not changed:
        pytest.skip("today's manual holds the same scripts")
    shutil.copytree(request.getfixturevalue("with_demo") / "demo" / "input", tmp_path / "demo" / "input")
    run_python("-c", "\n".join(changed), cwd=tmp_path)


def test_the_batch_example(tmp_path):
    (script,) = RELEASED["Batch example"]
    if not gone_from("examples/batch.py", [script]):
        pytest.skip("today's example is the same script")
    (tmp_path / "batch.py").write_text(script, "utf-8")
    SCANNER.write_dicom(tmp_path / "a.dcm")
    save_mask(tmp_path / "a.png", SCANNER.phantom.lesion(0, 0.5))
    run_python("batch.py", ".", "results", cwd=tmp_path)
    assert (tmp_path / "results" / "a" / "maps" / "ttp.nrrd").is_file()


def test_the_commands_on_a_users_own_files_are_still_understood():
    parsed = [build_parser().parse_args(arguments) for arguments in commands("Commands on the user's own files")]
    assert [each.command for each in parsed] == ["maps", "train", "train", "predict"]
