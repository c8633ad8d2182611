"""A run folder: a checkpoint and curves for each stage, and the encoded scenes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import torch

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError, ModelError
from par3d_model.model_folder import (
    find_model,
    new_network,
    read_config,
    read_weights,
    save_model,
    set_weights,
)
from par3d_model.network.base_llm import llava_projector
from par3d_model.network.devices import fast_dtype
from par3d_model.network.par3d import Par3d
from par3d_model.network.scene_llm import SceneLlm
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.network.vision import Vision
from par3d_training import (
    checkpoints,
    inspection,
    stage0,
    stage1,
    stage1_drawing,
    stage2,
    stage2_drawing,
)
from par3d_training.datasets.prepared import Prepared
from par3d_training.growth import grown
from par3d_training.pretrained import PretrainedEncoder, read_encoder
from par3d_training.recipe import Recipe
from par3d_training.scenepart.catalogue import VOCABULARY
from par3d_training.scenepart.stock import Stock
from par3d_training.three_dmit import generated, scannet
from par3d_training.three_dmit.scans import open_scans
from par3d_training.trainer import CHECKPOINT, Task, train
from par3d_training.tuning import TUNED

Network = TypeVar("Network", bound=Vision)
WithLlm = TypeVar("WithLlm", Par3d, ThreeDmit)


def _stage_name(stage: int | str) -> str:
    """Of its folder, and of its schedule in a recipe."""
    return f"stage{stage}" if str(stage).isdigit() else str(stage)


def _learned_in(stage: str, network: Vision) -> set[str]:
    modules = {"stage0": ("backbone",), "inspector": ("inspector",), "stage1": ("decoder",)}
    return {
        name
        for name, parameter in network.named_parameters()
        if parameter.requires_grad and name.startswith(modules.get(stage, TUNED))
    }


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    folder: Path
    device: torch.device
    init: str | None = None
    """A model that supplies the weights of every stage that has no checkpoint here."""
    data: Path | None = None
    """The prepared datasets, for a model that draws masks or for 3DMIT."""
    features: Path | None = None
    """3DMIT's precomputed ones."""
    instructions: Sequence[Path] = ()
    """Training lists in the format of 3DMIT's release."""

    @property
    def stages(self) -> dict[str, tuple[str, ...]]:
        """The recipe's stages in order, each with the frozen modules that it builds on."""
        if self.recipe.model.three_dmit:
            frozen = ("backbone", "decoder") if self.recipe.model.has_encoder else ()
            return {"stage2": (*frozen, *["inspector"] * bool(self.recipe.model.inspector))}
        encoder = ("backbone.encoder",) if self.recipe.pretrained_encoder else ()
        if self.recipe.model.draws_masks:
            return {"stage1": encoder, "stage2": ("backbone", "decoder")}
        inspector: dict[str, tuple[str, ...]] = (
            {"inspector": ()} if self.recipe.model.inspector else {}
        )
        vision = ("backbone", "decoder", *inspector)
        return {"stage0": encoder, **inspector, "stage1": ("backbone",), "stage2": vision}

    @cached_property
    def encoder(self) -> PretrainedEncoder | None:
        name = self.recipe.pretrained_encoder
        return read_encoder(name) if name else None

    @property
    def model(self) -> ModelConfig:
        return self.encoder.within(self.recipe.model) if self.encoder else self.recipe.model

    def in_order(self, stages: list[int | str] | None) -> list[str]:
        """The names of some stages, or of all."""
        names = set(map(_stage_name, stages or self.stages))
        if unknown := names - self.stages.keys():
            raise ConfigError(f"This recipe has no {min(unknown)}, only {', '.join(self.stages)}.")
        return [name for name in self.stages if name in names]

    def train(self, stage: int | str, props: Path | None, workers: int) -> None:
        name, task = _stage_name(stage), self.task(stage, props, workers)
        train(task, getattr(self.recipe, name), self.folder / name, self.recipe.seed, workers)

    def task(self, stage: int | str, props: Path | None, workers: int) -> Task:
        """Only stage 2 loads the LLM."""
        (name,) = self.in_order([stage])
        recipe = self.recipe.model_copy(update={"model": self.model})
        torch.manual_seed(recipe.seed)
        vision = self._restored(Vision(recipe.model), name)
        frozen = self._fingerprint(vision, name)
        if recipe.model.three_dmit:
            task = self._three_dmit(vision, recipe, props, workers)
        elif self.features or self.instructions:
            raise ConfigError("--features and --instructions are for 3DMIT's recipes only.")
        elif recipe.model.draws_masks:
            task = self._on_prepared_data(name, vision, recipe)
        else:
            task = self._on_generated_scenes(name, vision, recipe, props, workers)
        learned = {key: each for key, each in task.parameters.items() if each.requires_grad}
        return replace(task, parameters=learned, frozen=frozen)

    def export(self, folder: Path) -> None:
        # The base LLM is not saved, so its precision does not matter.
        save_model(self._restored(new_network(self.model, torch.bfloat16), None), folder)

    def _on_generated_scenes(
        self, name: str, vision: Vision, recipe: Recipe, props: Path | None, workers: int
    ) -> Task:
        if recipe.model.vocabulary != VOCABULARY or not recipe.model.voxels.coarse_size:
            raise ConfigError(
                "To train, leave model.vocabulary out of the recipe, and set model.part_instances "
                "and model.voxels.coarse_size as the bundled recipe does."
            )
        caches = self.folder / "scenes"
        if name == "stage0":
            return stage0.task(vision.backbone.train(), recipe, Stock(props, unlabelled=True))
        if name == "inspector":
            return inspection.task(vision, recipe, Stock(props, unlabelled=True), caches, workers)
        if name == "stage1":
            return stage1.task(vision, recipe, Stock(props, unlabelled=True), caches, workers)
        scenes = stage2.read_scenes(vision, recipe, Stock(props), caches, workers)
        return stage2.task(self._with_llm(Par3d), recipe, scenes)

    def _on_prepared_data(self, name: str, vision: Vision, recipe: Recipe) -> Task:
        if self.data is None:
            raise ConfigError("This recipe needs --data: a folder from `par3d-train prepare`.")
        if name == "stage1":
            return stage1_drawing.task(vision, recipe, Prepared(self.data))
        return stage2_drawing.task(self._with_llm(Par3d), recipe, Prepared(self.data))

    def _three_dmit(self, vision: Vision, recipe: Recipe, props: Path | None, workers: int) -> Task:
        if self.data or self.features or self.instructions or not recipe.model.has_encoder:
            scans = open_scans(recipe.model, self.data, self.features)
            samples = scannet.gather(recipe, self.data, self.instructions)
            seen = scannet.read_scenes(vision, scans, samples, self.folder / "scenes", workers)
            return scannet.task(self._with_llm(ThreeDmit), recipe, samples, seen)
        if recipe.model.vocabulary != VOCABULARY:
            raise ConfigError("Give --data. Generated scenes need the generator's own vocabulary.")
        scenes = generated.read_scenes(
            vision, recipe, Stock(props), self.folder / "scenes", workers
        )
        return generated.task(self._with_llm(ThreeDmit), recipe, scenes)

    def _with_llm(self, kind: type[WithLlm]) -> WithLlm:
        network, language = kind(self.model, fast_dtype(self.device)), self.model.language
        if getattr(network.projector, "llava", None):
            found = llava_projector(language)
            weights = {f"projector.llava.{name}": each for name, each in found.items()}
            set_weights(network, weights, Path(language.base))
        return self._restored(network, "stage2")

    def _restored(self, network: Network, training: str | None) -> Network:
        """With the checkpoints up to that of the stage in `training`, which alone may be absent."""
        given = self._initialise(network)
        if self.model.three_dmit and (
            lacking := {key for key in network.own_weights() if not key.startswith(TUNED)} - given
        ):
            raise ConfigError(
                f"3DMIT builds on a trained encoder and decoder, and lacks {min(lacking)}. "
                "Give an --init that has them, such as `--init bundled`."
            )
        for name in self.stages:
            if name == "stage2" and not isinstance(network, SceneLlm):
                break
            path = self.folder / name / CHECKPOINT
            if path.exists():
                checkpoint = checkpoints.load(path)
                if self.stages[name] and checkpoint["frozen"] != self._fingerprint(network, name):
                    raise ConfigError(
                        f"{path} was trained over other weights than the earlier stages now have. "
                        f"Give the same --init, or move {path.parent} away and train it again."
                    )
                set_weights(network, checkpoint["weights"], path)
            elif name != training and not _learned_in(name, network) <= given:
                stage = name.replace("stage", "stage ")
                raise ConfigError(
                    f"{path} is missing. Train {stage} first, or give an --init that has it."
                )
            if name == training:
                break
        return network.eval().to(self.device)

    def _initialise(self, network: Vision) -> set[str]:
        """Gives the names of the weights that `init` supplies."""
        if self.encoder:
            frozen = network.backbone.encoder.requires_grad_(False)
            wanted = frozen.state_dict(prefix="backbone.encoder.")
            if missing := wanted.keys() - self.encoder.weights.keys():
                raise ModelError(f"{self.encoder.path} lacks {min(missing)}. Fetch it again.")
            set_weights(network, self.encoder.weights, self.encoder.path)
        if self.init is None:
            return set()
        source = find_model(None if self.init == "bundled" else self.init)
        modules = tuple(f"{name}." for name, _ in network.named_children())
        known = read_config(source)
        if bool(known.three_dmit) != bool(self.model.three_dmit):  # they share only their vision
            modules = tuple(name for name in modules if not name.startswith(TUNED))
        weights = grown(read_weights(source), known.vocabulary, network)
        weights = {name: each for name, each in weights.items() if name.startswith(modules)}
        set_weights(network, weights, source)
        return set(weights)

    def _fingerprint(self, network: Vision, stage: str) -> str:
        return checkpoints.fingerprint([network.get_submodule(each) for each in self.stages[stage]])
