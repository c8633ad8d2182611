"""3DMIT: frozen scene and object features, projected straight into an LLM's prompt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig, Task, ThreeDmitConfig
from par3d_model.network.attributes import AttributeEncoder
from par3d_model.network.decoding import Generated, unaided
from par3d_model.network.language import Prefix
from par3d_model.network.mlp import llava_layers, mlp
from par3d_model.network.neighbours import Neighbours
from par3d_model.network.percept import Percept
from par3d_model.network.scene_llm import SceneLlm
from par3d_model.object_replies import DRAFTS, spoken

_STATE_DROPOUT = 0.5

Turn = tuple[str, str]
"""A command, and what the LLM said to it."""


class Projectors(nn.Module):
    """The paper's attribute encoder E_a, and its projectors P_s, P_o and P_L."""

    def __init__(self, own: ThreeDmitConfig, scene: int, objects: int, llm_width: int) -> None:
        super().__init__()
        width = own.width
        self.scene = nn.Sequential(nn.Linear(scene, width), nn.LayerNorm(width))
        self.features = nn.Identity() if objects == width else nn.Linear(objects, width)
        self.attributes = AttributeEncoder(width, own.from_viewpoint)
        self.objects = nn.Sequential(
            nn.LayerNorm(width),
            mlp(width, 2 * width, 2 * width),
            nn.GELU(),
            nn.Dropout(own.dropout),
            nn.Linear(2 * width, width),
        )
        self.object_norm = nn.LayerNorm(width)
        self.llm = nn.Linear(width, llm_width)
        self.llm.weight.data *= 0.1  # near the scale of an LLM's own embeddings
        self.llava = llava_layers(own.image_width, llm_width) if own.image_width else None

    def scene_tokens(self, percept: Percept) -> Tensor:
        return self.llm(self.scene(percept.scene))

    def object_tokens(self, percept: Percept) -> Tensor:
        fused = self.features(percept.objects) + self.attributes(percept)
        return self.llm(self.object_norm(fused + self.objects(fused)))


class IdLabels(nn.Module):
    """Marks each object's token with the two digits of its id."""

    def __init__(self, digits: Tensor) -> None:
        """`digits` are the LLM's (10, width) embeddings of them."""
        super().__init__()
        digits = 1.5 * (digits - digits.mean(0))
        self.units = nn.Embedding.from_pretrained(digits.clone(), freeze=False)
        self.tens = nn.Embedding.from_pretrained(torch.randn_like(digits) * digits.std(), False)

    def forward(self, count: int) -> Tensor:
        ids = torch.arange(count, device=self.units.weight.device)
        return self.tens(ids // 10) + self.units(ids % 10)


class ThreeDmit(SceneLlm):
    words: Tensor | None

    def __init__(self, config: ModelConfig, llm_dtype: torch.dtype = torch.float32) -> None:
        super().__init__(config, llm_dtype, map(spoken, DRAFTS))
        assert config.three_dmit
        self.own, language = config.three_dmit, self.language
        if files := self.own.precomputed:
            words, widths = None, (files.scene, files.objects)
        else:
            words, (objects, parts, _) = self.word_embeddings(), config.vocabulary.sizes
            words[objects : objects + parts] = 0  # they would drown the object's own name
            widths = self.backbone.width, config.decoder.width + len(words)
        self.register_buffer("words", words, persistent=False)
        self.projector = Projectors(self.own, *widths, language.width)
        self.labels, self.neighbours = None, None
        if self.own.marks_neighbours and words is not None:
            classes = len(config.vocabulary.objects)
            self.neighbours = Neighbours(classes, language.width, float(words[:classes].std()))
        if self.own.labels_objects:
            digits = [language.text_ids(str(digit))[-1] for digit in range(10)]
            self.labels = IdLabels(language.embed(digits).detach().float())

    def prompt(self, percept: Percept, task: Task, blind: bool = False) -> Tensor:
        """(tokens, LLM width): all that comes before the dialogue. `blind` blanks the 3D tokens."""
        own, language = self.own, self.language
        opening = f"{getattr(own.system_messages, task)}{own.scene_lead_in}"
        sections = [(opening, self.projector.scene_tokens(percept))]
        if self.projector.llava is not None:
            sections.append((own.image_lead_in, self.projector.llava(percept.images)))
        sections.append((own.object_lead_in, self._object_tokens(percept)))
        pieces = []
        for text, tokens in sections:
            pieces += [language.embed(language.text_ids(text)).to(tokens), tokens * (not blind)]
        return torch.cat(pieces)

    def read(self, prompt: Tensor, turns: Sequence[Turn] = ()) -> Prefix:
        language, ids = self.language, []
        for command, reply in turns:
            ids += [
                *language.command_ids(command),
                *language.text_ids(spoken(reply)),
                language.end_id,
            ]
        return language.read_scene(torch.cat([prompt, language.embed(ids).to(prompt)]))

    def replies(self, prefix: Prefix, commands: list[str]) -> list[Generated]:
        said = self.greedy.generate(
            prefix, commands, unaided, self.config.language.max_reply_tokens
        )
        return [replace(each, text=each.text.strip()) for each in said]

    def _object_tokens(self, percept: Percept) -> Tensor:
        if self.words is None:
            tokens = self.projector.object_tokens(percept)
        else:
            states, words = percept.objects.tensor_split([-len(self.words)], 1)
            # Or the LLM memorises objects by their decoder states.
            states = functional.dropout(states, _STATE_DROPOUT, self.projector.training)
            weighed = replace(percept, objects=torch.cat([0.2 * states, 4 * words], 1))
            # As long as a word. Left free, it grows tenfold, and drowns all that is added to it.
            length = self.words.norm(dim=1).amax()
            tokens = length * functional.normalize(self.projector.object_tokens(weighed))
            # Our counterpart of ULIP-2's features, which come aligned with text.
            tokens = tokens + words @ self.words
            if self.neighbours is not None:
                classes = words[:, : len(self.config.vocabulary.objects)]
                tokens = tokens + self.neighbours(percept.boxes, classes)
        if self.labels is not None:
            tokens = tokens + self.labels(len(tokens))
        return self.own.object_gain * tokens
