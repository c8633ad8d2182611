"""`par3d-train`: make data, and train, export, calibrate and evaluate a model."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import Any

from par3d_model.errors import Par3dError

_FEATURES = "the folder of 3DMIT's precomputed features"
_FILES: dict[str, Any] = {"type": Path, "nargs": "+", "default": (), "metavar": "JSON"}


def _count(text: str) -> int:
    if not text.isdigit():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par3d-train", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    dataset = commands.add_parser("dataset", help="write or resume the ScenePart dataset")
    sheet = commands.add_parser("sheet", help="draw some scenes with their commands and masks")
    train = commands.add_parser("train", help="train or resume the stages of a recipe")
    export = commands.add_parser("export", help="write a run as a model folder")
    calibrate = commands.add_parser("calibrate", help="set a model's confidence floor for grasps")
    evaluate = commands.add_parser("evaluate", help="score a model on unseen generated scenes")
    sample = commands.add_parser("sample", help="write a generated scene as a PLY file")
    for command in (train, export):
        command.add_argument(
            "recipe",
            help="a YAML file, or a bundled recipe: mini, paper, robot, 3dmit, 3dmit-small",
        )
        command.add_argument("--run", type=Path, required=True, help="the folder for checkpoints")
        command.add_argument("--init", help="a model folder to start from, or 'bundled'")
    for command in (dataset, sheet, train, calibrate, evaluate):
        command.add_argument("--props", type=Path, help="a folder of .glb meshes for clutter")
    for command in (train, export, calibrate, evaluate):
        command.add_argument(
            "--device", help="cpu, cuda or cuda:N; by default a GPU if there is one"
        )
    for command in (sheet, calibrate, evaluate):
        command.add_argument(
            "--dataset", type=Path, help="by default, its scenes are generated afresh"
        )
    for command, what in (
        (dataset, "folder"),
        (sheet, ".png file"),
        (export, "model folder"),
        (sample, "file"),
    ):
        command.add_argument("--out", type=Path, required=True, help=f"the {what} to write")
    for command in (dataset, sample):
        command.add_argument("--seed", type=_count, default=0)
    for command in (sheet, evaluate):
        command.add_argument("--split", choices=("validation", "test"), default="test")
    dataset.add_argument(
        "--splits",
        nargs="+",
        choices=("test", "validation", "train"),
        default=("test", "validation", "train"),
    )
    dataset.add_argument(
        "--scenes",
        type=_count,
        nargs=3,
        metavar=("TRAIN", "VALIDATION", "TEST"),
        help="by default 660 40 100",
    )
    dataset.add_argument("--instructions", type=_count, help="for training; by default 200000")
    dataset.add_argument(
        "--rewrite", metavar="LLM", help="a chat model's folder or hub id, to reword some"
    )
    dataset.add_argument("--workers", type=_count, default=os.cpu_count(), help="processes")
    train.add_argument("--stages", nargs="+", metavar="STAGE", help="by default all, in order")
    train.add_argument("--data", type=Path, help="the prepared datasets, for the papers' recipes")
    train.add_argument("--features", type=Path, help=_FEATURES)
    train.add_argument("--instructions", **_FILES, help="3DMIT's own training lists")
    train.add_argument("--workers", type=_count, default=1, help="processes that draw scenes")
    calibrate.add_argument("--model", type=Path, required=True, help="the model folder to change")
    evaluate.add_argument("--model", help="a model folder; by default the bundled model")
    limit = evaluate.add_mutually_exclusive_group()
    limit.add_argument("--scenes", type=_count, help="stop after this many")
    limit.add_argument(
        "--commands", type=_count, help="stop after the scene that brings this many Seg commands"
    )
    evaluate.add_argument(
        "--whole-objects", action="store_true", help="3DMIT's tasks; a 3DMIT model has no others"
    )
    evaluate.add_argument(
        "--true-objects", action="store_true", help="give 3DMIT the true masks, not its decoder's"
    )
    evaluate.add_argument(
        "--worst", type=Path, default=Path("out/worst.png"), help="the picture of the worst cases"
    )
    for command in (dataset, sheet, train, export, calibrate, evaluate):
        command.add_argument("--library", type=Path, help="more objects: the folder from `collect`")
    _add_data_commands(commands)
    return parser


def _add_data_commands(commands: argparse._SubParsersAction) -> None:
    collect = commands.add_parser("collect", help="convert meshes and room plans to a library")
    collect.add_argument("sources", type=Path, help="the YAML file that lists them")
    collect.add_argument("--out", type=Path, required=True, help="the folder to write")
    miniature = commands.add_parser("miniature", help="write tiny stand-ins for the datasets")
    miniature.add_argument("--out", type=Path, required=True, help="the folder to write")
    miniature.add_argument("--seed", type=_count, default=0)
    prepare = commands.add_parser("prepare", help="check and convert the downloaded datasets")
    prepare.add_argument("raw", type=Path, help="the folder of downloads")
    prepare.add_argument("--out", type=Path, required=True, help="the folder to write")
    prepare.add_argument("--datasets", nargs="+", metavar="NAME", help="by default all eight")
    prepare.add_argument("--workers", type=_count, default=os.cpu_count(), help="processes")
    prepare.add_argument("--skip-bad-records", action="store_true", help="list them, and go on")
    tables = commands.add_parser("tables", help="score a model as in its paper's tables")
    tables.add_argument("--model", help="a model folder; by default the bundled model")
    tables.add_argument("--data", type=Path, help="the folder from `prepare`")
    tables.add_argument("--features", type=Path, help=_FEATURES)
    tables.add_argument("--benchmark", **_FILES, help="3DMIT's own, in place of the prepared ones")
    tables.add_argument("--true-objects", action="store_true", help="show 3DMIT the labelled ones")
    tables.add_argument("--out", type=Path, required=True, help="the folder for predictions")
    tables.add_argument("--device", help="cpu, cuda or cuda:N; by default a GPU if there is one")


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # Read when PyTorch loads. Training cycles through more matrix shapes than the default holds.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "8192")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if library := getattr(args, "library", None):  # read when the generator's catalogue loads
        os.environ["PAR3D_LIBRARY"] = str(library.resolve())
    try:
        from par3d_training import actions

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the workers would live on
        getattr(actions, args.command)(args)
    except (Par3dError, OSError) as error:
        print(f"par3d-train: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        print(f"par3d-train: {error}. Install the [training] extra.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("par3d-train: interrupted. The same command resumes.", file=sys.stderr)
        return 130
    return 0
