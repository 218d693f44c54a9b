"""Writes the repository's public address where Slicer's extension index looks for it."""

import argparse
import json
import re
from pathlib import Path

PICTURES = {"EXTENSION_ICONURL": "CEUSPerfusion.png", "EXTENSION_SCREENSHOTURLS": "docs/images/maps.png"}


def set_address(root: Path, repository: str) -> None:
    entry_path = root / "CEUSPerfusion.json"
    entry = json.loads(entry_path.read_text("utf-8"))
    entry["scm_url"] = f"https://github.com/{repository}.git"
    entry_path.write_text(json.dumps(entry, indent=2) + "\n", "utf-8")

    files = f"https://raw.githubusercontent.com/{repository}/{entry['scm_revision']}"
    addresses = {name: f"{files}/{path}" for name, path in PICTURES.items()}
    addresses["EXTENSION_HOMEPAGE"] = f"https://github.com/{repository}#readme"
    cmake = (root / "CMakeLists.txt").read_text("utf-8")
    for name, address in addresses.items():
        cmake = re.sub(rf'set\({name} ".*"\)', f'set({name} "{address}")', cmake)
    (root / "CMakeLists.txt").write_text(cmake, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", help="OWNER/NAME on GitHub. The index wants NAME to start with Slicer")
    set_address(Path(__file__).resolve().parents[1], parser.parse_args().repository)
