"""The paper's whole pipeline, at tiny widths on stand-in datasets, in two processes.

It shows that the steps fit together. Nothing is trained enough for its scores to mean anything.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import torch

import loopback_torchrun
from par3d_model import Perceiver, read_cloud
from par3d_model.sample import SAMPLE_CLOUD
from par3d_training import checkpoints
from par3d_training.cli import main
from par3d_training.datasets.prepared import DATASETS, Prepared
from par3d_training.progress import CHECK
from par3d_training.trainer import CHECKPOINT
from tiny_pretrained import write_recipe

STAGES = {
    "stage1": {"epochs": 2, "batches": 4, "checks": 1},
    "stage2": {"steps": 8, "batches": 4, "scenes_per_step": 2, "save_seconds": 0},
}
QUESTION = "how many mugs are there?"


def alone(*words):
    if status := main([*map(str, words)]):
        sys.exit(status)


def in_two(*words):
    program = ["-m", "--", "par3d_training"]
    return [*loopback_torchrun.COMMAND, *program, *map(str, words), "--device", "cpu"]


def kill_once_saved(command, checkpoint):
    """Give no process a chance to tidy up."""
    launcher = psutil.Popen(command)
    try:
        while launcher.poll() is None and not checkpoint.exists():
            time.sleep(0.01)
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [launcher, *launcher.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        launcher.wait()
    return checkpoints.load(checkpoint)["step"]


def weights(run):
    return {
        name: each
        for stage in STAGES
        for name, each in checkpoints.load(run / stage / CHECKPOINT)["weights"].items()
    }


def smoke(folder):
    raw, data, whole, resumed, model = (
        folder / name for name in ("raw", "data", "whole", "resumed", "model")
    )
    recipe = write_recipe(folder, "paper", **STAGES)
    alone("miniature", "--out", raw)
    alone("prepare", raw, "--out", data, "--workers", 1)
    train = ["train", recipe, "--data", data, "--run"]
    subprocess.run(in_two(*train, whole, "--workers", 1), check=True)
    again = in_two(*train, resumed, "--workers", 0)
    killed_at = kill_once_saved(again, resumed / "stage2" / CHECKPOINT)
    subprocess.run(again, check=True)
    first, second = weights(whole), weights(resumed)
    alone("export", recipe, "--run", resumed, "--out", model)
    tables = subprocess.run(
        in_two("tables", "--model", model, "--data", data, "--out", folder / "predictions"),
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    print(tables)
    perceiver, prepared = Perceiver.load(model), Prepared(data)
    trained_on = [prepared.scene_names("scannet200", "train")]
    trained_on += [prepared.examples(name, "train") for name in DATASETS]
    return {
        "processes": checkpoints.load(resumed / "stage2" / CHECKPOINT)["processes"],
        "datasets": sum(map(bool, trained_on)),
        "killed_at_step": killed_at,
        "resume_exact": killed_at < STAGES["stage2"]["steps"]
        and all(torch.equal(first[name], second[name]) for name in first),
        "scannet200_ap": json.loads((resumed / "stage1" / CHECK).read_text())["ap"],
        "table_figures": len(json.loads(tables.splitlines()[-1])),
        "answer": perceiver.ask(perceiver.observe(read_cloud(SAMPLE_CLOUD)), QUESTION).text,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = smoke(Path(scratch))
    print(*(f"{name:16}{value}" for name, value in figures.items()), json.dumps(figures), sep="\n")
    sys.exit(not figures["resume_exact"])
