"""The ``train`` and ``predict`` commands."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..settings import (
    LearningSettings,
    Settings,
    names_of,
)
from .command import add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    train = add_command(
        commands, "train", "validate a recipe's classifiers and save one", _train, names_of(LearningSettings)
    )
    train.add_argument("table", type=Path, metavar="TABLE", help="lesions.csv, voxels.csv or any feature table")
    train.add_argument("--recipe", choices=("lesion", "voxel"), required=True, help="one row per lesion, or per pixel")

    predict = add_command(commands, "predict", "score a feature table or an analysed case's folder", _predict)
    predict.add_argument("model_file", type=Path, metavar="MODEL", help="a model.ceus that train wrote")
    predict.add_argument("input", type=Path, metavar="INPUT", help="a feature table, or a folder under cases/")


def _train(arguments: Namespace) -> int:
    from ..workflows.train import train

    with progress_bar() as progress:
        result = train(arguments.table, arguments.recipe, arguments.out, Settings(**settings_in(arguments)), progress)
    return announce(result.warnings, arguments.out)


def _predict(arguments: Namespace) -> int:
    from ..workflows.predict import predict

    with progress_bar() as progress:
        result = predict(arguments.model_file, arguments.input, arguments.out, progress)
    return announce(result.warnings, arguments.out)
