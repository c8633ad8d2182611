"""A run folder: a checkpoint and curves for each stage, and the encoded scenes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch

from par3d_model.errors import ConfigError
from par3d_model.model_folder import find_model, read_weights, save_model, set_weights
from par3d_model.network.devices import fast_dtype
from par3d_model.network.par3d import Par3d
from par3d_training import checkpoints, stage0, stage1, stage2
from par3d_training.encoded_scenes import EncodedScenes
from par3d_training.recipe import Recipe
from par3d_training.scenepart.labels import VOCABULARY
from par3d_training.trainer import CHECKPOINT, train

STAGES = (0, 1, 2)


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    folder: Path
    device: torch.device
    init: str | None = None
    """A model that supplies the weights of every stage that has no checkpoint here."""

    def train(self, stage: int, props: Path | None, workers: int) -> None:
        if self.recipe.model.vocabulary != VOCABULARY:
            raise ConfigError(f"The recipe's vocabulary must be the generator's: {VOCABULARY}")
        network = self.network(finished=stage, resuming=True)
        if stage == 0:
            task = stage0.task(network.backbone.train(), self.recipe, props)
        else:
            scenes = EncodedScenes(network, self.recipe, props, self.folder)
            task = (stage1 if stage == 1 else stage2).task(network, self.recipe, scenes)
        schedule = (self.recipe.stage0, self.recipe.stage1, self.recipe.stage2)[stage]
        train(task, schedule, self.folder / f"stage{stage}", self.recipe.seed, workers)

    def export(self, folder: Path) -> None:
        save_model(self.network(finished=len(STAGES)), folder)

    def network(self, finished: int, resuming: bool = False) -> Par3d:
        """The network after the first `finished` stages, and with `resuming` part of the next."""
        torch.manual_seed(self.recipe.seed)
        network = Par3d(self.recipe.model, fast_dtype(self.device)).eval()
        if self.init is not None:
            source = find_model(None if self.init == "bundled" else self.init)
            set_weights(network, read_weights(source), source)
        for stage in range(finished + resuming):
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
            elif stage < finished and self.init is None:
                raise ConfigError(f"{path} is missing. Train stage {stage} first, or give --init.")
        return network.to(self.device)
