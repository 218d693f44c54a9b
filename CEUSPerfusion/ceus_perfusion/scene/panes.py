"""A cine's panes as sequences, and the cine made again from them. The rest of the screen never enters the scene."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..progress import Progress
from ..reading.cine import Cine, Frames, Pane
from ..reading.cines.frames import as_rgb
from ..reading.screen.tint import Tint, find_tint
from ..threads import in_threads
from ..workflows.analysis import Analysis
from .steps import Steps
from .study import Study
from .volumes import array_of, ijk_to_ras, images_of, set_pixels, show_as_pane

MAX_BYTES = 8 * 2**30
_BYTES_PER_STEP = 24 * 2**20
_TIE_S = 1e-6  # items at one index value would overwrite each other


class _PaneFrames(Frames):
    def __init__(self, shape: tuple[int, int], panes: Sequence[Pane], pixels: Sequence[Sequence[np.ndarray]]) -> None:
        self.shape, self.count, self._panes = shape, len(pixels[0]), dict(zip(panes, pixels, strict=True))

    def stream(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        for index in indices:
            frame = np.zeros(self.shape, np.uint8)
            for pane, pixels in self._panes.items():
                pane.crop(frame)[:] = pixels[index]
            yield frame

    def stream_panes(self, indices: Iterable[int], panes: Sequence[Pane]) -> Iterator[list[np.ndarray]]:
        if not self._panes.keys() >= set(panes):
            return super().stream_panes(indices, panes)
        return ([self._panes[pane][index] for pane in panes] for index in indices)

    def colour(self, index: int) -> np.ndarray:
        return as_rgb(next(self.stream([index])))


class _SceneAnalysis(Analysis):
    """Takes from the scene what only the file could tell."""

    def __init__(self, cine: Cine, study: Study) -> None:
        super().__init__(cine)
        self._study, self._facts = study, study.stored("source")
        self.digest, self.simulated = self._facts["digest"], self._facts["simulated"]

    def find_tint(self, colour_bar: tuple[int, int, int, int] | None) -> Tint:
        stored = self._facts["tint"]
        if stored and list(colour_bar or ()) == stored["colour_bar"]:
            return Tint(np.array(stored["levels"], np.float32), stored["source"], None, tuple(stored["warnings"]))
        return find_tint(self._file("the colour bar"), colour_bar)

    def header(self) -> Any:
        return self._file("the DICOM header").frames.header()

    def _file(self, what: str) -> Cine:
        if self._study.source is None:
            raise InputError(f"A scene does not hold {what}. Give the cine's file again, by attach_source.")
        return self._study.source


def source_facts(source: Analysis, colour_bar: tuple[int, int, int, int] | None) -> dict[str, Any]:
    tint = None
    if any(pane.role == "contrast" for pane in source.cine.panes):
        found = source.find_tint(colour_bar)
        tint = {
            "levels": found.levels.tolist(),
            "source": found.source,
            "warnings": found.warnings,
            "colour_bar": colour_bar or [],
        }
    return {"digest": source.digest, "simulated": source.simulated, "tint": tint}


def check_fits(cine: Cine) -> None:
    if (size := cine.frames.count * sum(pane.area for pane in cine.panes)) > MAX_BYTES:
        raise InputError(
            f"{cine.name} needs {size / 2**30:.0f} GiB in a scene, and the limit is {MAX_BYTES // 2**30}. "
            "Analyse it with the ceus-perfusion command, which streams."
        )


def publish_stills(study: Study, cine: Cine, reference: np.ndarray) -> None:
    """The reference frame of each pane: the first picture, and what ROIs are drawn on."""
    for index, pane in enumerate(cine.panes):
        still = study.ensure(f"still {index}", "vtkMRMLScalarVolumeNode")
        still.SetName(f"{study.name} {_title(cine, index)} reference frame")
        show_as_pane(study, set_pixels(still, cine.picture(pane, reference), ijk_to_ras(cine, pane)), pane)
    study.discard(*study.roles("still")[len(cine.panes) :])
    study.store("pane roles", [pane.role for pane in cine.panes])


def fill_sequences(cine: Cine) -> Steps[list[Any]]:
    """One sequence per pane, not yet in the scene. Frames are decoded and added a few at a time."""
    count, sequences, volume = cine.frames.count, [], slicer.vtkMRMLScalarVolumeNode()
    for _ in cine.panes:
        sequence = slicer.vtkMRMLSequenceNode()
        sequence.SetIndexName("frame" if cine.times_s is None else "time")
        sequence.SetIndexUnit("" if cine.times_s is None else "s")
        sequence.SetNumericIndexValueTolerance(_TIE_S / 4)
        sequences.append(sequence)
    values = np.arange(count) if cine.times_s is None else cine.times_s
    values = np.maximum.accumulate(values - _TIE_S * np.arange(count)) + _TIE_S * np.arange(count)
    size = int(np.clip(_BYTES_PER_STEP // sum(pane.area for pane in cine.panes), 2, 60))
    geometries = [ijk_to_ras(cine, pane) for pane in cine.panes]

    def decode(indices: np.ndarray) -> list[list[np.ndarray]]:
        return [[cine.picture(pane, frame) for pane in cine.panes] for frame in cine.frames.stream(indices.tolist())]

    for start in range(0, count, size):
        indices = np.arange(start, min(start + size, count))

        def work(progress: Progress, indices: np.ndarray = indices) -> Any:
            progress("Loading frames", indices[0] / count)
            return [
                frame for half in in_threads(decode, np.array_split(indices, min(2, len(indices)))) for frame in half
            ]

        for index, pictures in zip(indices, (yield work), strict=True):
            for sequence, geometry, picture in zip(sequences, geometries, pictures, strict=True):
                volume.SetName(f"frame {index}")
                set_pixels(volume, picture, geometry)
                sequence.SetDataNodeAtValue(volume, f"{values[index]:.6f}".rstrip("0").rstrip("."))
    return sequences


def publish_cine(study: Study, cine: Cine, sequences: list[Any], facts: dict[str, Any]) -> None:
    study.discard("browser", *study.roles("playback"), *study.roles("sequence"), "screen")
    times_s = None if cine.times_s is None else cine.times_s.tolist()
    described = {
        "times_s": times_s,
        "panes": [asdict(pane) for pane in cine.panes],
        "reference_frame": cine.reference_frame,
    }
    study.store("cine", described | {"sources": dict(cine.sources), "warnings": cine.warnings})
    study.store("source", facts)
    screen = study.ensure("screen", "vtkMRMLScalarVolumeNode", "scanned area", hidden=True)
    set_pixels(
        screen, cine.scanned.astype(np.uint8) + 2 * cine.overlay.astype(np.uint8), ijk_to_ras(cine, cine.panes[0])
    )
    browser = study.ensure("browser", "vtkMRMLSequenceBrowserNode")
    with slicer.util.NodeModify(browser):
        for index, (pane, sequence) in enumerate(zip(cine.panes, sequences, strict=True)):
            sequence.SetName(f"{study.name} {_title(cine, index)} sequence")
            study.adopt(f"sequence {index}", study.scene.AddNode(sequence))
            proxy = study.ensure(f"playback {index}", "vtkMRMLScalarVolumeNode", _title(cine, index))
            proxy.CopyContent(sequence.GetNthDataNode(cine.reference_frame))
            show_as_pane(study, proxy, pane)
            browser.AddSynchronizedSequenceNode(sequence)
            browser.AddProxyNode(proxy, sequence, False)
            browser.SetOverwriteProxyName(sequence, False)
        browser.SetPlaybackRateFps(10 if times_s is None or len(times_s) < 2 else (len(times_s) - 1) / np.ptp(times_s))
        browser.SetSelectedItemNumber(cine.reference_frame)
    study.analysis = restore(study)


def restore(study: Study) -> Analysis:
    stored, screen = study.stored("cine"), study.get("screen")
    sequences = [study.get(f"sequence {index}") for index in range(len(study.stored("pane roles", [])))]
    if not (stored and screen and all(sequences)):
        raise InputError(f"Frames of {study.name} are missing from the scene. Load the cine again.")
    panes = tuple(
        Pane(**pane | {"spacing_mm": pane["spacing_mm"] and tuple(pane["spacing_mm"])}) for pane in stored["panes"]
    )
    pixels = [[array_of(image) for image in images_of(sequence)] for sequence in sequences]
    times_s, areas = None if stored["times_s"] is None else np.array(stored["times_s"]), array_of(screen.GetImageData())
    if times_s is not None and any(len(each) != len(times_s) for each in pixels):
        raise InputError(f"The sequences of {study.name} no longer have {len(times_s)} frames. Load the cine again.")
    frames = _PaneFrames((areas.shape[0], areas.shape[1]), panes, pixels)
    masks = (areas & 1).astype(bool), (areas & 2).astype(bool)
    cine = Cine(
        frames,
        times_s,
        panes,
        stored["reference_frame"],
        *masks,
        stored["sources"],
        tuple(stored["warnings"]),
        study.name,
    )
    return _SceneAnalysis(cine, study)


def _title(cine: Cine, index: int) -> str:
    return {"b-mode": "B-mode", "contrast": "contrast"}.get(cine.panes[index].role, f"pane {index + 1}")
