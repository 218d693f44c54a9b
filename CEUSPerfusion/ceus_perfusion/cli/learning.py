"""The ``train`` and ``predict`` commands."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import LearningSettings, names_of
from .command import add_command, announce, progress_bar, settings_in


def add_to(commands: Any) -> None:
    purpose = "validate a recipe's classifiers and save one"
    train = add_command(commands, "train", purpose, _train, names_of(LearningSettings))
    train.add_argument(
        "table", type=Path, metavar="TABLE", help="a cohort's lesions.csv, voxels.csv or markers.csv, or any such table"
    )
    train.add_argument("--recipe", choices=("lesion", "voxel"), required=True, help="one row per lesion, or per pixel")

    purpose = "score a feature table or an analysed case's folder, and validate the model on any labels"
    predict = add_command(commands, "predict", purpose, _predict)
    predict.add_argument("model_file", type=Path, metavar="MODEL", help="a model.ceus that train wrote")
    predict.add_argument("input", type=Path, metavar="INPUT", help="a feature table, or a folder under cases/")
    predict.add_argument(
        "--covariate",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a clinical value that the input lacks, such as age=54; give it once for each",
    )


def _train(arguments: Namespace) -> int:
    from ..api.learning import train_model
    from ..writing.folder import check_own_folder

    check_own_folder(arguments.out, "train")
    with progress_bar() as progress:
        result = train_model(arguments.table, arguments.recipe, progress=progress, **settings_in(arguments))
        result.save(arguments.out, progress)
    return announce(result.warnings, arguments.out)


def _predict(arguments: Namespace) -> int:
    from ..api.learning import predict
    from ..writing.folder import check_own_folder

    check_own_folder(arguments.out, "predict")
    covariates = dict(map(_name_and_value, arguments.covariate))
    with progress_bar() as progress:
        result = predict(arguments.model_file, arguments.input, covariates=covariates, progress=progress)
        result.save(arguments.out)
    return announce(result.warnings, arguments.out)


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--covariate is {text!r}. Give NAME=VALUE, such as age=54.")
    return name.strip(), value
