"""A recipe: the model, its data and each stage's schedule, read from YAML."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from par3d_model.config import ModelConfig, Settings, Vocabulary
from par3d_model.errors import ConfigError
from par3d_model.settings_files import read_values, validated
from par3d_training.datasets.scannet200 import THINGS
from par3d_training.scenepart.catalogue import VOCABULARY

BUNDLED_RECIPES = Path(__file__).parent / "recipes"
SCANNET200 = Vocabulary(objects=("background", "other", *THINGS), parts=("none",), colours=())


class Schedule(Settings):
    steps: NonNegativeInt = 0
    epochs: NonNegativeFloat = 0
    """Sets `steps` where they are not given."""
    batches: PositiveInt = 1
    """In a step, over all processes. Each process accumulates the gradients of its share."""
    learning_rate: PositiveFloat
    optimizer: Literal["adamw", "muon"] = "adamw"
    """`muon` takes the hidden layers' matrices, and leaves the rest to AdamW."""
    weight_decay: NonNegativeFloat = 0.05
    betas: tuple[NonNegativeFloat, NonNegativeFloat] = (0.9, 0.98)
    warmup_steps: NonNegativeInt = 100
    warmup_share: float = Field(default=0.0, ge=0, lt=1)
    """Of the steps, in place of `warmup_steps`."""
    decay: Literal["linear", "cosine", "polynomial"] = "linear"
    decay_share: float = Field(default=1.0, gt=0, le=1)
    """The rate holds until this last share of the steps, so a run can be extended before then."""
    gradient_clip: PositiveFloat = 1.0
    save_seconds: NonNegativeFloat = 60
    checks: NonNegativeInt = 1
    """How often a stage that has a validation check runs it, the last time at its end."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Schedule:
        if not (self.steps or self.epochs):
            raise ValueError("give steps or epochs")
        return self

    def over(self, epoch: int) -> Schedule:
        """Counted in steps, for data that has `epoch` batches."""
        steps = self.steps or math.ceil(self.epochs * epoch / self.batches)
        if not steps:
            raise ConfigError("This stage draws its data afresh, so give it steps, not epochs.")
        warmup = math.ceil(self.warmup_share * steps) or self.warmup_steps
        return self.model_copy(update={"steps": steps, "warmup_steps": warmup})


class Stage0(Schedule):
    """Supervised pretraining of the encoder."""

    voxels_per_step: PositiveInt = 7000
    reuse: PositiveInt = 2
    """Each crop serves this many times, turned, because drawing it costs more than learning it."""


class Inspection(Schedule):
    """The inspector, on things cut out of generated scenes."""

    layouts: PositiveInt = 20_000
    """Tabletops and rooms that are drawn once. Each takes about a quarter of a megabyte."""
    specimens_per_step: PositiveInt = 64


class Stage1(Schedule):
    """The query decoder, over the frozen encoder."""

    layouts: PositiveInt = 3000
    """Tabletops and rooms that are encoded once and then reused."""
    contrastive_weight: NonNegativeFloat = 0.1
    preservation_weight: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 0.1


class Mix(Settings):
    """How many times an epoch holds each prepared dataset."""

    scanrefer: NonNegativeInt = 3
    nr3d: NonNegativeInt = 1
    multi3drefer: NonNegativeInt = 1
    scanqa: NonNegativeInt = 1
    sqa3d: NonNegativeInt = 1
    scan2cap: NonNegativeInt = 1
    scenepart: NonNegativeInt = 1


class TaskShares(Settings):
    """How often 3DMIT draws each task for a generated scene. On scans, 0 leaves a task out."""

    conversation: NonNegativeFloat = 16
    question: NonNegativeFloat = 6
    choice: NonNegativeFloat = 58
    caption: NonNegativeFloat = 2
    grounding: NonNegativeFloat = 18

    @model_validator(mode="after")
    def _has_a_task(self) -> TaskShares:
        if not any(share for _, share in self):
            raise ValueError("give some task a share above 0")
        return self


class Stage2(Schedule):
    """Instruction tuning, over the frozen encoder and decoder. It is 3DMIT's only stage."""

    ideal_scenes: bool = False
    """Learn from the truth instead of from detections. That needs no trained encoder, and makes a
    good `--init` for a short run on detections."""
    scenes_per_step: PositiveInt = 3
    """In each of a step's batches."""
    tokens_per_scene: int = Field(256, ge=160)
    """Instructions are packed behind each scene's tokens up to this length."""
    mask_weight: NonNegativeFloat = 0.3
    meaning_weight: NonNegativeFloat = 0.5
    """Of the loss on the description that a state gives, word by word."""
    mix: Mix = Mix()
    """For a model that draws masks, which takes one example with each scene, and for 3DMIT."""
    tasks: TaskShares = TaskShares()
    guide_weight: NonNegativeFloat = 0
    """Of 3DMIT's loss on which objects a few heads attend to. The paper has none."""
    renames: bool = True
    """Swap the classes and colours of 3DMIT's generated scenes about, in many lessons."""
    sampled_tokens: NonNegativeInt = 0
    """So many random tokens stand for the vocabulary in 3DMIT's loss. Zero takes all of it."""
    checkpointing: bool = False
    """Compute the LLM's activations again in the backward pass, instead of keeping them."""
    fsdp: bool = False
    """Shard the LLM's frozen layers over the processes."""


class Recipe(Settings):
    model: ModelConfig
    seed: NonNegativeInt = 0
    pretrained_encoder: str | None = None
    """A checkpoint of Utonia, Sonata or Concerto, which stays frozen. Its own config takes the
    place of `model.encoder`."""
    scenes: PositiveInt = 600
    """Whole scenes that stage 2 reads once and then reuses."""
    stage0: Stage0 = Stage0(steps=80_000, learning_rate=0.002)
    """A model that draws masks has no stage 0."""
    inspector: Inspection = Inspection(steps=50_000, learning_rate=0.002)
    """For a model that has one."""
    stage1: Stage1
    stage2: Stage2

    @field_validator("model", mode="before")
    @classmethod
    def _with_vocabulary(cls, model: object) -> object:
        """Unless it is given, the vocabulary is the generator's, or ScanNet200's to draw masks."""
        if not isinstance(model, dict):
            return model
        return {"vocabulary": SCANNET200 if model.get("draws_masks") else VOCABULARY} | model


def read_recipe(name: str) -> Recipe:
    """A bundled recipe by name, or a YAML file."""
    return validated(Recipe, _values(name, Path(), ()), name)


def _values(name: str, beside: Path, extended_by: tuple[Path, ...]) -> Any:
    """A recipe that `extends` another gives only what differs from it."""
    bundled = {file.stem: file for file in BUNDLED_RECIPES.glob("*.yaml")}
    path = bundled.get(name, beside / name)
    if not path.suffix and not path.exists():
        raise ConfigError(
            f"There is no recipe '{name}'. Give a file, or one of {', '.join(sorted(bundled))}."
        )
    if path.resolve() in extended_by:
        raise ConfigError(f"{path} extends itself. Name another recipe in `extends`.")
    values = read_values(path)
    if not isinstance(values, dict) or "extends" not in values:
        return values
    base = _values(str(values.pop("extends")), path.parent, (*extended_by, path.resolve()))
    return _merged(base, values)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {name: _merged(base.get(name), each) for name, each in changes.items()}
