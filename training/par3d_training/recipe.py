"""A recipe: the model, its data and each stage's schedule, read from YAML."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from par3d_model.config import ModelConfig, Settings
from par3d_model.settings_files import read_settings
from par3d_training.scenepart.catalogue import VOCABULARY

BUNDLED_RECIPES = Path(__file__).parent / "recipes"


class Schedule(Settings):
    steps: PositiveInt
    learning_rate: PositiveFloat
    optimizer: Literal["adamw", "muon"] = "adamw"
    """`muon` takes the hidden layers' matrices, and leaves the rest to AdamW."""
    weight_decay: NonNegativeFloat = 0.05
    warmup_steps: NonNegativeInt = 100
    decay: Literal["linear", "cosine", "polynomial"] = "linear"
    decay_share: float = Field(1.0, gt=0, le=1)
    """The rate holds until this last share of the steps, so a run can be extended before then."""
    gradient_clip: PositiveFloat = 1.0


class Stage0(Schedule):
    """Supervised pretraining of the encoder."""

    voxels_per_step: PositiveInt = 7000
    reuse: PositiveInt = 2
    """Each crop serves this many times, turned, because drawing it costs more than learning it."""


class Stage1(Schedule):
    """The query decoder, over the frozen encoder."""

    layouts: PositiveInt = 3000
    """Tabletops and rooms that are encoded once and then reused."""
    contrastive_weight: NonNegativeFloat = 0.1
    preservation_weight: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 0.1


class Stage2(Schedule):
    """Instruction tuning, over the frozen encoder and decoder."""

    ideal_scenes: bool = False
    """Learn from the truth instead of from detections. That needs no trained encoder, and makes a
    good `--init` for a short run on detections."""
    scenes_per_step: PositiveInt = 3
    tokens_per_scene: int = Field(256, ge=160)
    """Instructions are packed behind each scene's tokens up to this length."""
    mask_weight: NonNegativeFloat = 0.3
    meaning_weight: NonNegativeFloat = 0.5
    """Of the loss on the description that a state gives, word by word."""


class Recipe(Settings):
    model: ModelConfig
    seed: NonNegativeInt = 0
    scenes: PositiveInt
    """Whole scenes that stage 2 reads once and then reuses."""
    stage0: Stage0
    stage1: Stage1
    stage2: Stage2

    @field_validator("model", mode="before")
    @classmethod
    def _with_vocabulary(cls, model: object) -> object:
        """Unless it is given, the vocabulary is the generator's."""
        return {"vocabulary": VOCABULARY} | model if isinstance(model, dict) else model


def read_recipe(name: str) -> Recipe:
    """A bundled recipe by name, or a YAML file."""
    bundled = {file.stem: file for file in BUNDLED_RECIPES.glob("*.yaml")}
    return read_settings(Recipe, bundled.get(name, Path(name)))
