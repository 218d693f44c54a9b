"""Installs what Slicer lacks, on first use and with consent. It changes no package that serves as it is."""

import importlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import qt
import slicer
import slicer.packaging
from slicer.i18n import tr as _

from ..requirements import constraints, installed_versions, unmet_requirements


def missing_packages() -> list[Any]:
    return unmet_requirements(installed_versions())


def ensure_packages(ask: bool = True) -> None:
    """Raises RuntimeError if the user declines, and CalledProcessError if pip fails."""
    installed = installed_versions()
    if unmet := unmet_requirements(installed):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "constraints.txt"
            path.write_text(constraints(installed, unmet), "utf-8")
            slicer.packaging.pip_ensure(
                unmet, constraints=path, prompt_install=ask, requester="CEUS Perfusion", skip_in_testing=False
            )
        importlib.invalidate_caches()


class Installer:
    """Stands in for the panel until its packages are there."""

    def __init__(self, layout: Any, build: Callable[[], None]) -> None:
        self._build = build
        if not missing_packages():
            build()
            return
        self._box = qt.QWidget()
        button = qt.QPushButton(_("Install the missing packages"))
        button.toolTip = _(
            "Adds them to Slicer's Python. A package that is there changes only if its version does not serve."
        )
        button.connect("clicked()", self.offer)
        words = qt.QLabel(_("CEUS Perfusion needs a few Python packages that Slicer does not bundle."))
        words.wordWrap = True
        column = qt.QVBoxLayout(self._box)
        column.addWidget(words)
        column.addWidget(button)
        column.addStretch(1)
        layout.addWidget(self._box)

    def offer(self) -> None:
        if slicer.app.testingEnabled():
            return
        try:
            ensure_packages()
        except (RuntimeError, CalledProcessError):
            return  # declined, or Slicer has shown pip's own account: the button stays
        self._box.hide()
        self._build()
