"""A run folder: a checkpoint and curves for each stage, and the encoded scenes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch

from par3d_model.errors import ConfigError
from par3d_model.model_folder import find_model, read_weights, save_model, set_weights
from par3d_model.network.devices import fast_dtype
from par3d_model.network.par3d import Par3d
from par3d_model.network.vision import Vision
from par3d_training import checkpoints, stage0, stage1, stage2
from par3d_training.recipe import Recipe
from par3d_training.scenepart.catalogue import VOCABULARY
from par3d_training.scenepart.stock import Stock
from par3d_training.trainer import CHECKPOINT, Task, train

STAGES = (0, 1, 2)
Network = TypeVar("Network", bound=Vision)


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    folder: Path
    device: torch.device
    init: str | None = None
    """A model that supplies the weights of every stage that has no checkpoint here."""

    def train(self, stage: int, props: Path | None, workers: int) -> None:
        schedule = (self.recipe.stage0, self.recipe.stage1, self.recipe.stage2)[stage]
        train(
            self.task(stage, props, workers),
            schedule,
            self.folder / f"stage{stage}",
            self.recipe.seed,
            workers,
        )

    def task(self, stage: int, props: Path | None, workers: int) -> Task:
        """Stages 0 and 1 load no LLM."""
        recipe, caches = self.recipe, self.folder / "scenes"
        if recipe.model.vocabulary != VOCABULARY or not recipe.model.voxels.coarse_size:
            raise ConfigError(
                "To train, leave model.vocabulary out of the recipe, and set model.part_instances "
                "and model.voxels.coarse_size as the bundled recipe does."
            )
        torch.manual_seed(recipe.seed)
        vision = self._restored(Vision(recipe.model), min(stage, 1) + 1, needed=stage)
        if stage == 0:
            return stage0.task(vision.backbone.train(), recipe, Stock(props, unlabelled=True))
        if stage == 1:
            return stage1.task(vision, recipe, Stock(props, unlabelled=True), caches, workers)
        scenes = stage2.read_scenes(vision, recipe, Stock(props), caches, workers)
        network = Par3d(recipe.model, fast_dtype(self.device))
        return stage2.task(self._restored(network, len(STAGES), needed=stage), recipe, scenes)

    def export(self, folder: Path) -> None:
        save_model(self._restored(Par3d(self.recipe.model), len(STAGES), len(STAGES)), folder)

    def _restored(self, network: Network, stages: int, needed: int) -> Network:
        """With the checkpoints of the first `stages`, of which the first `needed` must exist."""
        if self.init is not None:
            source = find_model(None if self.init == "bundled" else self.init)
            modules = tuple(f"{name}." for name, _ in network.named_children())
            weights = read_weights(source)
            set_weights(
                network,
                {name: weights[name] for name in weights if name.startswith(modules)},
                source,
            )
        for stage in range(stages):
            path = self.folder / f"stage{stage}" / CHECKPOINT
            if path.exists():
                checkpoint = checkpoints.load(path)
                beneath = [network.backbone, network.decoder][:stage]
                if stage and checkpoint["frozen"] != checkpoints.fingerprint(beneath):
                    raise ConfigError(
                        f"{path} was trained over other weights than the earlier stages now have. "
                        f"Give the same --init, or move {path.parent} away and train it again."
                    )
                set_weights(network, checkpoint["weights"], path)
            elif stage < needed and self.init is None:
                raise ConfigError(f"{path} is missing. Train stage {stage} first, or give --init.")
        return network.eval().to(self.device)
