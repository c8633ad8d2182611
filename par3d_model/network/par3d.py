"""PAR3D: encoder, query decoder, projector, LLM and segmentation MLP."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from par3d_model.config import ModelConfig
from par3d_model.network.decoding import Generated, Inform, Informer, unaided
from par3d_model.network.drawing import Drawing, QueryProjector
from par3d_model.network.grounding import Grounding, describe, described_width
from par3d_model.network.instances import Instances
from par3d_model.network.language import Prefix
from par3d_model.network.mlp import mlp
from par3d_model.network.reasoning import Pointing, Reasoning
from par3d_model.network.scene_llm import SceneLlm
from par3d_model.replies import FORMS


class Projector(nn.Module):
    """Makes each detected object one token in the LLM's embedding space."""

    word_embeddings: Tensor

    def __init__(self, inputs: int, word_embeddings: Tensor) -> None:
        super().__init__()
        self.mlp = mlp(inputs, 256, word_embeddings.shape[1])
        self.register_buffer("word_embeddings", word_embeddings, persistent=False)

    def forward(self, described: Tensor, words: Tensor) -> Tensor:
        return 0.5 * (words @ self.word_embeddings + self.mlp(described))


class Par3d(SceneLlm):
    projector: Projector | QueryProjector
    grounding: Grounding | Drawing
    reasoning: Reasoning | None

    def __init__(self, config: ModelConfig, llm_dtype: torch.dtype = torch.float32) -> None:
        super().__init__(config, llm_dtype, map(str, FORMS))
        width, llm_width = config.decoder.width, self.language.width
        if config.draws_masks:
            self.projector = QueryProjector(config, llm_width)
            self.reasoning, self.grounding = None, Drawing(llm_width, width)
            return
        words = self.word_embeddings()
        self.projector = Projector(described_width(width, len(words)), words)
        self.reasoning = Reasoning(llm_width, config) if config.part_instances else None
        summary = None if self.reasoning is None else self.reasoning.summary_width
        self.grounding = Grounding(
            llm_width, width, len(words), self.backbone.width + self.beliefs, summary
        )

    def scene_tokens(self, instances: Instances, prompt: Tensor | None = None) -> Tensor:
        """A model that draws masks can be given the state of a mask `prompt` too."""
        if isinstance(self.projector, Projector):
            return self.projector(describe(instances), instances.words)
        preamble = self.language.text_ids(self.config.language.preamble)
        tokens = self.projector(instances, prompt)
        return torch.cat([self.language.embed(preamble), tokens]) if preamble else tokens

    def replies(self, prefix: Prefix, instances: Instances, commands: list[str]) -> list[Generated]:
        limit = self.config.language.max_reply_tokens
        return self.greedy.generate(prefix, commands, self.informer(instances), limit)

    def informer(self, instances: Instances) -> Informer:
        """Tells the states of one batch of replies what fits their commands. With `reasoning`, its
        notes are each command's mentions."""
        grounding = self.grounding
        if isinstance(grounding, Drawing):
            return unaided

        def hear(read: list[Tensor]) -> tuple[Inform, Tensor]:
            notes = ends = torch.stack([each[-1] for each in read])
            if self.reasoning is None:
                summaries = grounding.summary(self.object_logits(ends, instances), instances)
            else:
                notes = self.mentions(read)
                summaries = self.reasoning.summary(self.point(ends, notes, instances), instances)

            def inform(states: Tensor, commands: Tensor, places: Tensor) -> Tensor:
                informed = grounding.informed(states, summaries[commands])
                return informed.where((places == 0)[:, None] | (self.reasoning is not None), states)

            return inform, notes

        return hear

    def mentions(self, commands: list[Tensor]) -> Tensor:
        assert self.reasoning is not None
        lengths = torch.tensor([len(each) for each in commands], device=self.device)
        return self.reasoning.mentions(
            torch.cat(commands), torch.repeat_interleave(lengths), len(commands)
        )

    def point(self, states: Tensor, mentions: Tensor, instances: Instances) -> Pointing:
        assert self.reasoning is not None
        return self.reasoning(states, mentions, instances, self.object_logits(states, instances))

    def object_logits(self, states: Tensor, instances: Instances) -> Tensor:
        assert isinstance(self.grounding, Grounding)
        return self.grounding.object_logits(self.decoder, states, instances)

    def part_logits(
        self, states: Tensor, instances: Instances, features: Tensor, beliefs: Tensor
    ) -> Tensor:
        assert isinstance(self.grounding, Grounding)
        elements = self.decoder.describe(features, beliefs)
        return self.grounding.part_logits(self.decoder, states, instances, elements)
