"""What each subcommand of `par3d-train` does."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import islice

import torch

from par3d_model import ConfigError, Perceiver
from par3d_model.model_folder import CONFIG, find_model, read_config
from par3d_model.network.par3d import Par3d
from par3d_model.settings_files import validated
from par3d_training import processes
from par3d_training.answering import ask_network
from par3d_training.checkpoints import whole_or_absent
from par3d_training.datasets import prepare as preparation
from par3d_training.datasets.miniature import write_miniature
from par3d_training.datasets.prepared import Prepared
from par3d_training.evaluation import predictions
from par3d_training.evaluation import tables as paper_tables
from par3d_training.evaluation.answerers import ask_perceiver
from par3d_training.evaluation.benchmark import run_benchmark
from par3d_training.evaluation.calibration import confidence_floor
from par3d_training.evaluation.report import report
from par3d_training.evaluation.sheets import sample_tiles, write_sheet
from par3d_training.evaluation.text_metrics import check_java
from par3d_training.pretrained import TERMS
from par3d_training.recipe import read_recipe
from par3d_training.runs import Run
from par3d_training.scenepart.dataset import (
    Manifest,
    Sample,
    make_sample,
    read_manifest,
    read_split,
    statistics,
    write_dataset,
)
from par3d_training.scenepart.examiner import QA, ROBOT, SEG
from par3d_training.scenepart.props import load_props
from par3d_training.scenepart.rewriting import Rewriter
from par3d_training.scenepart.sample import write_sample
from par3d_training.scenepart.scenes import Split
from par3d_training.scenepart.stock import Stock
from par3d_training.sources import collect as collection
from par3d_training.three_dmit import report as object_report
from par3d_training.three_dmit import tables as three_dmit_tables
from par3d_training.three_dmit.scan_benchmark import ScanBenchmark

_SHEET_SCENES = 6
_INPUTS = ("data", "features", "instructions")


def dataset(args: Namespace) -> None:
    load_props(args.props)  # a bad folder fails now, and the workers inherit a good one
    options = dict(zip(("train", "validation", "test"), args.scenes or (), strict=False))
    options |= {} if args.instructions is None else {"instructions": args.instructions}
    options |= {"seed": args.seed, "props": args.props is not None, "rewriter": args.rewrite}
    manifest, rewriter = (
        validated(Manifest, options, "the options"),
        args.rewrite and Rewriter(args.rewrite),
    )
    write_dataset(args.out, manifest, Stock(args.props), args.splits, args.workers or 1, rewriter)
    figures = statistics(args.out)
    print(*(f"{name:24}{value}" for name, value in figures.items()), json.dumps(figures), sep="\n")


def collect(args: Namespace) -> None:
    print(collection.summary(collection.collect(args.sources, args.out)))


def miniature(args: Namespace) -> None:
    write_miniature(args.out, args.seed)
    print(f"Wrote {args.out}")


def prepare(args: Namespace) -> None:
    wanted = args.datasets or preparation.EVERYTHING
    data = preparation.prepare(args.raw, args.out, args.workers or 1, wanted, args.skip_bad_records)
    print(preparation.summary(data))


def tables(args: Namespace) -> None:
    if read_config(folder := find_model(args.model)).three_dmit:
        given = args.data, args.features, args.benchmark, args.true_objects
        benchmark = ScanBenchmark.open(folder, args.out, *given)
        benchmark.predict(processes.start(args.device))
        processes.wait()
        if processes.is_first():
            print(three_dmit_tables.report(benchmark))
        return
    if args.data is None or args.features or args.benchmark or args.true_objects:
        raise ConfigError("A PAR3D model needs --data, and takes none of the options for 3DMIT.")
    check_java()
    data, model_id = Prepared(args.data), predictions.model_digest(folder)
    perceiver = Perceiver.load(args.model, device=processes.start(args.device))
    answerer: predictions.Answerer = partial(ask_perceiver, perceiver)
    if isinstance(perceiver.network, Par3d) and perceiver.network.config.draws_masks:
        answerer = partial(ask_network, perceiver.network)
    predictions.predict(answerer, data, args.out, model_id, processes.rank(), processes.count())
    processes.wait()
    if processes.is_first():
        print(paper_tables.report(data, args.out))


def _samples(
    args: Namespace, split: Split, limit: int | None = None
) -> tuple[Iterator[Sample], int]:
    manifest = read_manifest(args.dataset) if args.dataset else Manifest()
    count = min(getattr(manifest, split), limit or getattr(manifest, split))
    if not count:
        raise ConfigError(f"{args.dataset} has no {split} scenes. Give another split or dataset.")
    if args.dataset:
        return islice(read_split(args.dataset, split), count), count
    return (make_sample(manifest, Stock(args.props), split, index) for index in range(count)), count


def sheet(args: Namespace) -> None:
    write_sheet(args.out, sample_tiles(_samples(args, args.split, _SHEET_SCENES)[0]))
    print(f"Wrote {args.out}")


def sample(args: Namespace) -> None:
    write_sample(args.out, args.seed)


def _run(args: Namespace) -> Run:
    recipe, device = read_recipe(args.recipe), processes.start(args.device)
    if recipe.pretrained_encoder and processes.is_first():
        print(TERMS, file=sys.stderr)
    given = {name: each for name, each in vars(args).items() if name in _INPUTS}
    return Run(recipe, args.run, device, args.init, **given)


def train(args: Namespace) -> None:
    torch.set_flush_denormal(True)
    run = _run(args)
    for stage in run.in_order(args.stages):
        run.train(stage, args.props, args.workers)


def export(args: Namespace) -> None:
    _run(args).export(args.out)
    print(f"Wrote {args.out}")


def calibrate(args: Namespace) -> None:
    perceiver = Perceiver.load(args.model, device=args.device)
    config = perceiver.network.config
    # Every grasp is then refused as unsure, which gives its confidence without planning it.
    perceiver.network.config = config.model_copy(update={"min_grasp_confidence": 2})
    floor, table = confidence_floor(
        run_benchmark(perceiver, *_samples(args, "validation"), set(ROBOT))
    )
    calibrated = config.model_copy(update={"min_grasp_confidence": floor})
    with whole_or_absent(find_model(args.model) / CONFIG) as file:
        file.write(f"{calibrated.model_dump_json(indent=2)}\n".encode())
    print(table, json.dumps({"min_grasp_confidence": floor}), sep="\n")


def evaluate(args: Namespace) -> None:
    perceiver = Perceiver.load(args.model, device=args.device)
    scenes = -(-args.commands // sum(SEG.values())) if args.commands else args.scenes
    samples, count = _samples(args, args.split, scenes)
    if args.whole_objects or args.true_objects or perceiver.network.config.three_dmit:
        figures = object_report.examine(perceiver, samples, count, args.split, args.true_objects)
        print(object_report.report(figures, args.true_objects))
    else:
        print(report(run_benchmark(perceiver, samples, count, {*SEG, *QA, *ROBOT}, args.worst)))
