"""What a model is made of. A model folder stores this as config.json."""

from __future__ import annotations

from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

Curve = Literal["z", "z-trans", "hilbert", "hilbert-trans"]
Task = Literal["conversation", "question", "choice", "caption", "grounding"]
"""Chooses 3DMIT's system message. A conversation may hold any of the others, and grasps."""


class Settings(BaseModel):
    """Immutable, validated on construction, and strict about unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderConfig(Settings):
    """A Point Transformer V3. Fields that Utonia's checkpoints have keep their names."""

    in_channels: PositiveInt
    enc_channels: tuple[PositiveInt, ...]
    enc_depths: tuple[PositiveInt, ...]
    enc_num_head: tuple[NonNegativeInt, ...]
    """Zero leaves attention out of that stage."""
    enc_patch_size: tuple[PositiveInt, ...]
    order: tuple[Curve, ...] = ("z", "z-trans", "hilbert", "hilbert-trans")
    mlp_ratio: PositiveInt = 4
    rope_base: PositiveFloat | None = None
    mask_token: bool = False

    @model_validator(mode="after")
    def _stages_agree(self) -> EncoderConfig:
        lists = (self.enc_channels, self.enc_depths, self.enc_num_head, self.enc_patch_size)
        if len({len(each) for each in lists}) != 1:
            raise ValueError("the enc_* lists need one entry for each stage")
        multiple = 6 if self.rope_base else 1
        for width, heads in zip(self.enc_channels, self.enc_num_head, strict=True):
            if heads and width % (heads * multiple):
                raise ValueError(f"width {width} is not a multiple of {multiple} x {heads} heads")
        return self


class VoxelConfig(Settings):
    """How a cloud becomes the encoder's input."""

    size: PositiveFloat = 0.005
    """The finest voxel, in metres."""
    coarse_size: PositiveFloat | None = None
    """The voxel of a first pass, which finds furniture and the places that need the finest grid.
    None encodes everything in one pass."""
    budget: PositiveInt = 150_000
    """Voxels grow until a pass has no more than this."""
    coordinate_scale: PositiveFloat = 40.0
    """Network units in one metre."""
    inputs: Literal["local", "utonia"] = "local"
    """`local` is colour and neighbourhood shape; `utonia` is position, colour and normal."""

    def scale(self, coarse: bool) -> float:
        """How many times the finest voxel a grid's voxel is."""
        return (self.coarse_size or self.size) / self.size if coarse else 1.0


class Vocabulary(Settings):
    """Names of the classes that the heads predict, in order."""

    objects: tuple[str, ...]
    """The first is the background, the second a thing without a name."""
    parts: tuple[str, ...]
    """The first is no part."""
    colours: tuple[str, ...]

    @property
    def sizes(self) -> list[int]:
        return [len(self.objects), len(self.parts), len(self.colours)]


class DecoderConfig(Settings):
    """The query decoder."""

    width: PositiveInt = 96
    layers: PositiveInt = 3
    heads: PositiveInt = 4
    masks: Literal["voxel", "superpoint"] = "voxel"
    refines_classes: bool = False
    """Correct the neck's object classes, instead of learning them afresh."""
    max_superpoints: PositiveInt = 768
    """Attention is quadratic, so only the largest superpoints take part."""


class InspectorConfig(Settings):
    """A small transformer that looks again at each detected object."""

    width: PositiveInt = 128
    layers: PositiveInt = 4
    heads: PositiveInt = 4


class LanguageConfig(Settings):
    """The LLM and its interface to the scene."""

    base: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """A hub id or a folder."""
    revision: str | None = None
    layers: PositiveInt | None = None
    """Keep only the first layers; None keeps all."""
    readout_gain: PositiveFloat = 0.1
    """With `layers`, scales the learned map to the output head. More learns sooner, but noisily."""
    lora_rank: PositiveInt = 16
    lora_alpha: PositiveInt = 32
    lora_dropout: float = Field(default=0.0, ge=0, lt=1)
    lora_targets: tuple[str, ...] | None = None
    """The names of the layers that get an adapter; None means every linear one."""
    scene_tokens: PositiveInt = 48
    """At most this many detected objects, or with `draws_masks` queries, are shown to the LLM."""
    reader_width: PositiveInt | None = None
    """With `part_instances`, of a small network that reads what is meant off the LLM's state at
    every token of the command, and adds that to what [OBJ] and [PART] say."""
    max_reply_tokens: PositiveInt = 24
    cue: str = ""
    """Text that follows the command, in place of the end token."""
    preamble: str = ""
    """With `draws_masks`, text that goes before the scene tokens."""
    projector_inputs: PositiveInt = 1024
    """With `draws_masks`, the width that LLaVA's projector reads."""


class SystemMessages(Settings):
    """One for each `Task`."""

    conversation: str = "Help with this scene."
    question: str = "Answer briefly."
    choice: str = "Choose an option."
    caption: str = "Describe the scene."
    grounding: str = "Give the object's id."


class FeatureWidths(Settings):
    scene: PositiveInt = 1024
    objects: PositiveInt = 1024


class ThreeDmitConfig(Settings):
    """What 3DMIT puts between the frozen encoders and the LLM."""

    precomputed: FeatureWidths | None = None
    """Read features from files. Such a model has no encoder, so cannot observe a cloud."""
    image_width: PositiveInt | None = None
    """With `precomputed`, of the features of each scene's views. None shows the LLM no images."""
    scene_groups: PositiveInt = 256
    """The scene tokens that our own encoder gives."""
    width: PositiveInt = 1024
    dropout: float = Field(default=0.5, ge=0, lt=1)
    from_viewpoint: bool = False
    """Give positions as the observer sees them, and each object's rank by place and by size."""
    labels_objects: bool = False
    """Mark each object's token with its id. Otherwise the LLM has to count to it."""
    marks_neighbours: bool = False
    """Mark each object's token with the classes of what it is on, under and next to. Features from
    files have no classes, so are not marked."""
    object_gain: PositiveFloat = 1.0
    """Scales the objects' tokens. An LLM's first layers add far more than a word's embedding to
    each token, and so bury what a small one holds."""
    writes_boxes: bool = True
    """Train the LLM to write a box after each id. A result's box is always its object's own."""
    system_messages: SystemMessages = SystemMessages()
    scene_lead_in: str = " Scene:"
    image_lead_in: str = " Views:"
    object_lead_in: str = " Objects:"


class ModelConfig(Settings):
    """The whole network."""

    format_version: Literal[1] = 1
    vocabulary: Vocabulary
    encoder: EncoderConfig
    neck_channels: tuple[PositiveInt, ...] | None = None
    """Widths of a top-down path with per-voxel heads, one for each stage but the coarsest.
    None concatenates the stages, as Utonia does."""
    part_instances: bool = False
    """Detect each coarse and fine part, and reason over objects and parts. Otherwise [PART] draws
    its own mask."""
    draws_masks: bool = False
    """As in the paper, the LLM reads the best-scoring queries, and [OBJ] and [PART] each draw a
    mask over superpoints. Otherwise it reads detected objects, and [OBJ] points at them."""
    hierarchical: bool = True
    """Otherwise [OBJ] draws objects and parts alike, as 3D-LLaVA's [SEG] does."""
    weighs_rivals: bool = False
    """With `part_instances`, judge how well an object fits a command beside the best fit."""
    voxels: VoxelConfig = VoxelConfig()
    decoder: DecoderConfig = DecoderConfig()
    inspector: InspectorConfig | None = None
    language: LanguageConfig = LanguageConfig()
    three_dmit: ThreeDmitConfig | None = None
    """Makes the model 3DMIT instead of PAR3D. The fields above then give its frozen encoders."""
    min_grasp_confidence: float = Field(0.9, ge=0, le=1)
    """A more doubtful target gets no grasp."""

    @property
    def has_encoder(self) -> bool:
        return not (self.three_dmit and self.three_dmit.precomputed)

    @model_validator(mode="after")
    def _switches_agree(self) -> ModelConfig:
        if (self.part_instances or self.decoder.refines_classes) and not self.neck_channels:
            raise ValueError("part_instances and decoder.refines_classes need neck_channels")
        if self.draws_masks and (self.neck_channels or self.decoder.masks != "superpoint"):
            raise ValueError("draws_masks needs decoder.masks: superpoint, and no neck_channels")
        if not self.draws_masks and (self.language.preamble or not self.hierarchical):
            raise ValueError("language.preamble and hierarchical: false need draws_masks")
        if self.voxels.coarse_size and not self.part_instances:
            raise ValueError("voxels.coarse_size needs part_instances")
        if self.inspector and not (self.part_instances and self.decoder.masks == "voxel"):
            raise ValueError("inspector needs part_instances and voxel masks")
        if self.three_dmit and self.language.scene_tokens > 100:
            raise ValueError("3DMIT's ids have two digits, so language.scene_tokens is at most 100")
        if self.three_dmit and self.three_dmit.image_width and self.has_encoder:
            raise ValueError("three_dmit.image_width needs three_dmit.precomputed")
        return self
