"""For torchrun: save each stage's gradients on some batches, as the processes agree on them."""

import json
import sys
from pathlib import Path

import torch

from par3d_training import processes
from par3d_training.recipe import read_recipe
from par3d_training.runs import Run
from par3d_training.trainer import Gradients

if __name__ == "__main__":
    jobs, device = json.loads(Path(sys.argv[1]).read_text()), processes.start("cpu")
    for job in jobs:
        out, recipe = Path(job["out"]), read_recipe(job["recipe"])
        task = Run(recipe, out, device, job["init"], Path(job["data"])).task(job["stage"], None, 0)
        own = processes.share(job["batches"])
        Gradients(task, recipe.seed).of([(number, task.sample(number)) for number in own])
        found = {name: each.grad for name, each in task.parameters.items()}
        torch.save(found, out / f"{processes.rank()}.pt")
