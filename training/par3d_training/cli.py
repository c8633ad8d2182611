"""`par3d-train`: train, export and evaluate a model."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from pathlib import Path

from par3d_model.errors import Par3dError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par3d-train", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    train = commands.add_parser("train", help="train or resume the stages of a recipe")
    export = commands.add_parser("export", help="write a run as a model folder")
    evaluate = commands.add_parser("evaluate", help="score a model on unseen generated scenes")
    sample = commands.add_parser("sample", help="write a generated scene as a PLY file")
    for command in (train, export):
        command.add_argument("recipe", help="a YAML file, or a bundled recipe: mini")
        command.add_argument("--run", type=Path, required=True, help="the folder for checkpoints")
        command.add_argument("--init", help="a model folder to start from, or 'bundled'")
    for command in (train, evaluate):
        command.add_argument("--props", type=Path, help="a folder of .glb meshes for clutter")
    for command in (train, export, evaluate):
        command.add_argument(
            "--device", help="cpu, cuda or cuda:N; by default a GPU if there is one"
        )
    train.add_argument("--stages", type=int, nargs="+", choices=(0, 1, 2), default=(0, 1, 2))
    train.add_argument(
        "--workers", type=int, default=1, help="processes that draw stage 0's scenes"
    )
    export.add_argument("--out", type=Path, required=True, help="the model folder to write")
    evaluate.add_argument("--model", help="a model folder; by default the bundled model")
    evaluate.add_argument("--commands", type=int, default=1000, help="commands that have a target")
    evaluate.add_argument("--split", choices=("validation", "test"), default="test")
    sample.add_argument("--out", type=Path, required=True, help="the file to write")
    sample.add_argument("--seed", type=int, default=0)
    return parser


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    # Read when PyTorch loads. Training cycles through more matrix shapes than the default holds.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "8192")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        _run(args)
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


def _run(args: argparse.Namespace) -> None:
    if args.command == "sample":
        from par3d_training.scenepart.sample import write_sample

        write_sample(args.out, args.seed)
        return

    import torch

    from par3d_model.network.devices import choose_device
    from par3d_training.recipe import read_recipe
    from par3d_training.runs import Run

    if args.command == "evaluate":
        from par3d_model import Perceiver
        from par3d_training.evaluation import evaluate, report

        perceiver = Perceiver.load(args.model, device=args.device)
        print(report(evaluate(perceiver, args.commands, args.split, args.props)))
        return
    run = Run(read_recipe(args.recipe), args.run, choose_device(args.device), args.init)
    if args.command == "export":
        run.export(args.out)
        print(f"Wrote {args.out}")
        return
    torch.set_flush_denormal(True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the workers would live on
    for stage in sorted(args.stages):
        run.train(stage, args.props, args.workers)
