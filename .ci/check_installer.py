"""Resolves the panel's own pip call, in a fresh Slicer on each platform, without installing anything."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.utils import canonicalize_name

from ceus_perfusion.requirements import constraints, unmet_requirements

# Slicer for macOS is built for Intel, also where it runs on Apple's processors.
PLATFORMS = {
    "Windows": ("win32", "AMD64", ["win_amd64"]),
    "Linux": ("linux", "x86_64", [f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)] + ["manylinux2014_x86_64"]),
    "macOS": ("darwin", "x86_64", ["macosx_14_0_x86_64"]),
}


def bundled() -> dict[str, str]:
    lines = Path(__file__).with_name("slicer-bundled.txt").read_text("utf-8").splitlines()
    pins = (line.split("==") for line in lines if not line.startswith("#"))
    return {canonicalize_name(name): version for name, version in pins}


def resolve(system: str, machine: str, tags: list[str]) -> dict[str, str]:
    unmet = unmet_requirements(bundled(), {"sys_platform": system, "platform_machine": machine})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "constraints.txt"
        path.write_text(constraints(bundled(), unmet), "utf-8")
        as_slicer_calls_it = ["install", *map(str, unmet), "-c", str(path)]
        elsewhere = ["--only-binary", ":all:", "--target", folder, *(f"--platform={tag}" for tag in tags)]
        command = [sys.executable, "-m", "pip", *as_slicer_calls_it, *elsewhere, "--dry-run", "-q", "--report", "-"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return {canonicalize_name(each["metadata"]["name"]): each["metadata"]["version"] for each in report["install"]}


if __name__ == "__main__":
    for name, platform in PLATFORMS.items():
        added = {package: version for package, version in resolve(*platform).items() if package not in bundled()}
        print(f"{name}:", ", ".join(f"{package} {version}" for package, version in sorted(added.items())))
