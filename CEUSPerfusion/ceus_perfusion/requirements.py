"""What Slicer's Python lacks of our requirements, and the constraints under which pip may add it."""

import importlib.util
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_FILE = Path(__file__).parents[1] / "Resources" / "requirements.txt"
_OPENCV = "opencv-python-headless"
# Other extensions bring OpenCV under other names. All hold the same module, so a second would overwrite the first.
_OTHER_OPENCVS = ("opencv-python", "opencv-contrib-python", "opencv-contrib-python-headless")
_MODULES = {_OPENCV: "cv2", "simpleitk": "SimpleITK"}  # which a build of Slicer may hold without pip knowing


def installed_versions() -> dict[str, str | None]:
    """By canonical name. None is the version of what pip did not install."""
    versions: dict[str, str | None] = {}
    for distribution in distributions():
        metadata = distribution.metadata  # parsed anew at each use
        if name := metadata.get("Name"):
            versions.setdefault(canonicalize_name(name), metadata.get("Version"))  # the first is imported
    for name, module in _MODULES.items():
        if _name_in_use(name, versions) not in versions and importlib.util.find_spec(module):
            versions[name] = None
    return versions


def unmet_requirements(
    installed: Mapping[str, str | None], platform: Mapping[str, str] | None = None
) -> list[Requirement]:
    """Those that are absent, or in a version that does not serve. ``platform`` overrides this machine's markers."""
    unmet = []
    for line in _FILE.read_text("utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate(platform):
            continue
        name = _name_in_use(canonicalize_name(requirement.name), installed)
        version = installed.get(name)
        if name not in installed or (version and not requirement.specifier.contains(version, prereleases=True)):
            unmet.append(Requirement(f"{name}{requirement.specifier}"))
    return unmet


def constraints(installed: Mapping[str, str | None], unmet: list[Requirement]) -> str:
    """A constraints file that holds every other package as it is.

    It also keeps pip to wheels, since users have no compiler, and Slicer passes pip no option but this file.
    """
    changing = {requirement.name for requirement in unmet}
    pins = [f"{name}=={version}" for name, version in installed.items() if version and name not in changing]
    return "\n".join(["--only-binary :all:", *pins, ""])


def _name_in_use(name: str, installed: Mapping[str, str | None]) -> str:
    if name != _OPENCV or name in installed:
        return name
    return next((other for other in _OTHER_OPENCVS if other in installed), name)
