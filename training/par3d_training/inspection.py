"""Teach the inspector each specimen's class and parts. It needs no other trained weights."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.devices import fast_precision
from par3d_model.network.inspector import Inspector
from par3d_model.network.vision import Vision
from par3d_training.caches import Cache
from par3d_training.checkpoints import fingerprint
from par3d_training.recipe import Recipe
from par3d_training.scenepart.captures import UNKNOWN
from par3d_training.scenepart.scenes import scene_rng
from par3d_training.scenepart.stock import Stock
from par3d_training.specimens import draw_specimens
from par3d_training.trainer import Task

_LABELLED_VOXELS = 64
_LAYOUTS_IN_A_FILE = 20


def task(network: Vision, recipe: Recipe, stock: Stock, caches: Path, workers: int) -> Task:
    assert network.inspector is not None
    stage, voxels = recipe.inspector, recipe.model.voxels
    each_file = min(stage.layouts, _LAYOUTS_IN_A_FILE)
    source = f"{each_file} {recipe.seed} {stock.cache_key} {voxels} {recipe.model.vocabulary}"

    def draw(_: Vision, index: int) -> dict[str, Tensor]:
        return draw_specimens(scene_rng("inspector", index, recipe.seed), stock, voxels, each_file)

    count = math.ceil(stage.layouts / each_file)
    cache = Cache(caches / fingerprint([], source), count, network, draw).filled(workers)
    files = [cache[index] for index in range(count)]
    specimens = {name: torch.cat([file.pop(name) for file in files]) for name in list(files[0])}
    return Task(
        dict(network.inspector.named_parameters("inspector")),
        partial(_sample, specimens, recipe.seed, stage.specimens_per_step),
        partial(_losses, network.inspector),
        samples_in_workers=network.device.type == "cuda",
    )


def _sample(specimens: dict[str, Tensor], seed: int, batch: int, step: int) -> dict[str, Tensor]:
    """Each specimen is mirrored, stretched, turned a little and repainted."""
    rng = np.random.default_rng([seed, step])
    chosen = torch.from_numpy(rng.integers(len(specimens["category"]), size=batch))
    rows = {name: each[chosen] for name, each in specimens.items()}
    some = torch.from_numpy(rng.permutation(rows["voxels"].shape[1])[:_LABELLED_VOXELS])
    rows |= {name: rows[name][:, some] for name in ("voxels", "parts", "to_centres")}

    stretch = np.exp(rng.normal(0, 0.04, (batch, 3)) + rng.normal(0, 0.04, (batch, 1)))
    mirror = np.column_stack([rng.choice([-1, 1], (batch, 2)), np.ones(batch)])
    spin = rng.normal(0, 0.012, (batch, 3, 3))
    turn = (np.eye(3) + spin - spin.transpose(0, 2, 1)) * mirror[:, None]
    paint = np.eye(3)[np.argsort(np.arange(3) + rng.normal(0, 1, (batch, 3)))]
    paint *= rng.uniform(0.7, 1.2, (batch, 1, 1)) * (rng.random((batch, 1, 1)) > 0.04)
    change = np.zeros((batch, 9, 9), np.float32)
    change[:, :3, :3], change[:, 3:6, 3:6], change[:, 6:, 6:] = turn * stretch[:, None], turn, paint
    matrices = torch.from_numpy(change)

    def changed(values: Tensor) -> Tensor:
        width = values.shape[-1]
        return (values.float().flatten(1, -2) @ matrices[:, :width, :width]).view(values.shape)

    rows |= {name: changed(rows[name]) for name in ("patches", "voxels", "to_centres")}
    traits = rows["traits"]
    traits[:, :3] *= torch.from_numpy(stretch)
    traits[:, 3:9] = (traits[:, None, 3:9] @ matrices[:, 3:, 3:])[:, 0]
    return rows


def _losses(inspector: Inspector, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    device = inspector.class_head.weight.device
    batch = {name: each.to(device, non_blocking=True) for name, each in batch.items()}
    traits, parts = batch["traits"], batch["parts"].long()
    with fast_precision(device):
        classes, states = inspector(batch["patches"], traits)
        logits, to_centres = inspector.label(batch["voxels"], states, traits)
    reach = traits[:, None, None, :3].norm(dim=3)
    misses = (to_centres - batch["to_centres"]).square().sum(3).add(1e-8).sqrt() / reach
    losses = {
        "objects": functional.cross_entropy(classes, batch["category"], label_smoothing=0.02),
        "parts": functional.cross_entropy(
            logits.flatten(0, 2), parts.flatten(), ignore_index=UNKNOWN
        ),
        "centres": (misses * (parts > 0)).mean(),
    }
    total = losses["objects"] + 3 * losses["parts"] + 8 * losses["centres"]
    return {
        "loss": total,
        **losses,
        "accuracy": (classes.argmax(1) == batch["category"]).float().mean(),
    }
