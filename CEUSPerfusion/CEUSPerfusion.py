"""The names that Slicer looks for. This file is read at start-up, so all else is imported on first use."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from ceus_perfusion.panel import loaders

_SLOW_IMPORTS = (
    "cv2",
    *(f"ceus_perfusion.{part}" for part in ("reading", "kinetics.fit", "api.maps", "scene", "panel.panel")),
)


class CEUSPerfusion(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("CEUS Perfusion")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        # Readers that bid alike are tried in the order that their modules load. Were Sequences before Data, it would
        # open every .mrb scene as a sequence.
        parent.dependencies = ["Data", "Colors", "Plots", "Segmentations", "Sequences", "Tables"]
        parent.contributors = ["The CEUSPerfusion authors"]
        parent.helpText = _(
            "Motion-corrected perfusion maps, lesion features and validated classifiers from contrast-enhanced "
            "ultrasound. Load a cine, draw around the lesion, and compute. Research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The lesion outline was trained on BrEaST (Pawlowska et al. 2024, doi:10.1038/s41597-024-02984-z, "
            "CC BY 4.0), whose masks were drawn by its radiologists."
        )
        slicer.app.connect("startupCompleted()", loaders.register)


class CEUSPerfusionFileReader(loaders.FileReader):
    pass


class CEUSPerfusionWidget(ScriptedLoadableModuleWidget):
    """The panel is built in steps, so that the window does not freeze. Asking for it takes them all at once."""

    _panel: Any = None

    def setup(self) -> None:
        from ceus_perfusion.panel.packages import Installer

        super().setup()
        self._steps: list[Callable[[], Any]] = []
        self._installer = Installer(self.layout, self._begin)

    @property
    def panel(self) -> Any:
        """None while packages are missing."""
        while self._steps:
            self._steps.pop(0)()
        return self._panel

    @property
    def logic(self) -> Any:
        return self.panel.logic

    def _begin(self) -> None:
        self._steps = [*(partial(import_module, name) for name in _SLOW_IMPORTS), self._build]
        qt.QTimer.singleShot(0, self._step)

    def _step(self) -> None:
        if self._steps:
            self._steps.pop(0)()
            qt.QTimer.singleShot(1, self._step)

    def _build(self) -> None:
        from ceus_perfusion.panel.panel import Panel

        self._panel = Panel(self.layout)
        if self.parent.isEntered:
            self._panel.enter()

    def enter(self) -> None:
        if self._panel:
            self._panel.enter()
        elif not self._steps:
            self._installer.offer()

    def exit(self) -> None:
        if self._panel:
            self._panel.exit()

    def cleanup(self) -> None:
        self._steps = []
        if self._panel:
            self._panel.close()


class CEUSPerfusionTest(ScriptedLoadableModuleTest):
    def test_scenarios(self) -> None:
        from ceus_perfusion.panel.packages import ensure_packages

        ensure_packages(ask=not slicer.app.testingEnabled())
        from ceus_perfusion.scene import CEUSPerfusionLogic
        from ceus_perfusion.scene.scenarios import SCENARIOS

        for scenario in SCENARIOS:
            self.delayDisplay(scenario.__name__.replace("_", " "), 100)
            slicer.mrmlScene.Clear(False)
            with tempfile.TemporaryDirectory() as folder:
                scenario(CEUSPerfusionLogic(), Path(folder))
        self.delayDisplay(_("Passed"), 100)


def __getattr__(name: str) -> Any:
    if name != "CEUSPerfusionLogic":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ceus_perfusion.panel.packages import ensure_packages

    ensure_packages()
    from ceus_perfusion.scene import CEUSPerfusionLogic

    return CEUSPerfusionLogic
