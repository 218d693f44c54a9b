"""The packaging and the manual agree with the code."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import ceus_perfusion
from ceus_perfusion import __version__
from ceus_perfusion.cli import main
from ceus_perfusion.cli.arguments import build_parser
from ceus_perfusion.kinetics.markers import MARKERS
from ceus_perfusion.kinetics.models import MODELS
from ceus_perfusion.settings import DESCRIPTIONS, option

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def text(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("ceus-perfusion")]
    return [shlex.split(line, comments=True)[1:] for line in lines]


def test_cmake_ships_every_file():
    module = ROOT / "CEUSPerfusion"
    patterns = re.findall(r"(\w+)/(\*\.\w+)", (module / "CMakeLists.txt").read_text())
    shipped = {path for folder, pattern in patterns for path in (module / folder).rglob(pattern)}
    files = [*(module / "Resources").rglob("*.*"), *(module / "ceus_perfusion").rglob("*.*")]
    assert {path for path in files if path.suffix != ".pyc"} == shipped
    assert [path.name for path in module.glob("*.py")] == ["CEUSPerfusion.py"]


def test_help_loads_no_numerical_library():
    code = "import sys, ceus_perfusion.cli as cli; cli.build_parser().format_help(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_manual_names_every_setting_model_and_marker():
    manual = "".join(map(text, PAGES))
    assert [name for name in ceus_perfusion.__all__ if name not in manual] == []
    assert [name for name in DESCRIPTIONS if f"`{option(name)}`" not in manual] == []
    assert [
        name for name in {*MODELS, *MARKERS} - {"baseline", "malignancy"} if f"`{name}`" not in text("methods.md")
    ] == []
    assert f"version: {__version__}" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_pages_links_lead_somewhere_and_its_commands_parse(page):
    assert [link for link in re.findall(r"\]\(([^)#]+)", text(page)) if not (PAGES[page].parent / link).exists()] == []
    assert all(build_parser().parse_args(arguments).command for arguments in commands(page))


def test_the_tutorials_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [main(arguments) for arguments in commands("tutorial.md")] == [0] * 11
    assert "simulated" in (tmp_path / "scored" / "report.html").read_text("utf-8")


def test_the_notebook_runs(tmp_path):
    script = ROOT / "examples" / "notebook.py"
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "probability" in done.stdout and (tmp_path / "ttp.png").is_file()


def test_the_manuals_python_runs(tmp_path):
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 0
    code = "\n".join(block for page in sorted(PAGES) for block in blocks(page, "python"))
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "cohort" / "lesions.csv").is_file() and (tmp_path / "maps" / "report.html").is_file()
