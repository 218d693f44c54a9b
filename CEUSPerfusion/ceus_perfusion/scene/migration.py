"""Brings a study that an earlier version saved up to today's format."""

import json

import numpy as np

from ..errors import InputError
from . import inputs, nodes, playback
from .nodes import Kind
from .record import FORMAT_VERSION, Fact
from .results import Provenance, Result
from .study import Study

# Version 1 stored every setting. These were its defaults, beside None; they must follow today's.
_DEFAULTS_OF_VERSION_1 = {
    "interval": 1.0,
    "exclude": [],
    "include": [],
    "out_of_plane": "drop",
    "baseline": "auto",
    "as_published": False,
    "compare_models": False,
    "hot_spot": 2.0,
    "seed": 0,
}


def migrate(study: Study) -> None:
    version = study.stored(Fact.FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise InputError(f"{study.name} was saved by a later CEUSPerfusion. Upgrade the extension to open it.")
    if version == 1:
        _keep_chosen_settings(study)
        _mark_results(study)
        if study.is_whole:  # one whose frames were deleted must not keep the others from opening
            _convert_matrices(study)
            study.store(Fact.OUTLINED_FROM, inputs.digest_of_scribbles(study))
        study.store(Fact.FORMAT_VERSION, FORMAT_VERSION)


def _keep_chosen_settings(study: Study) -> None:
    stored = study.stored(Fact.SETTINGS, {})
    chosen = {name: value for name, value in stored.items() if value != _DEFAULTS_OF_VERSION_1.get(name)}
    study.store(Fact.SETTINGS, chosen)


def _mark_results(study: Study) -> None:
    """They stay as they are, and the study warns of each until it is computed again."""
    signs = {
        Result.CURVES: (nodes.CURVES_TABLE, []),
        Result.MAPS: (nodes.of_map("status"), _take(study, "maps_warnings")),
        Result.LESION: (nodes.FEATURES_TABLE, _take(study, "lesion_warnings")),
        Result.SCORE: (nodes.MALIGNANCY_MAP, []),
    }
    marked = {result: Provenance(1, "", warnings) for result, (key, warnings) in signs.items() if study.get(key)}
    study.store(Fact.RESULTS, marked)


def _convert_matrices(study: Study) -> None:
    """Version 1 kept a 2 x 3 matrix of (x, y) for each frame, and showed it by a node that takes no field."""
    matrices = np.array(_take(study, "matrices"))
    if not matrices.size:
        return
    was_corrected = playback.is_corrected(study)
    for key in study.keys(Kind.PLAYBACK):
        study.get(key).SetAndObserveTransformNodeID(None)
    study.discard(nodes.CORRECTION)

    def track(points: np.ndarray) -> np.ndarray:
        homogeneous = np.column_stack([points[:, ::-1], np.ones(len(points))])
        return (homogeneous @ matrices.transpose(0, 2, 1))[..., ::-1]

    playback.store_displacements(study, playback.displacements_of(track, study.cine.contrast.shape))
    playback.show_frame(study, corrected=was_corrected)


def _take(study: Study, parameter: str) -> list:
    """A list that version 1 stored, which is then removed."""
    text = study.node.GetParameter(parameter)
    study.node.UnsetParameter(parameter)
    return json.loads(text) if text else []
