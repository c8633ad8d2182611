"""What PAR3D and 3DMIT share: an LLM on top of the visual backbone."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

from par3d_model.config import ModelConfig
from par3d_model.network.decoding import GreedyDecoder
from par3d_model.network.language import LanguageModel
from par3d_model.network.vision import Vision

_BASE_LLM = "language.llm."


class SceneLlm(Vision):
    def __init__(self, config: ModelConfig, llm_dtype: torch.dtype, drafts: Iterable[str]) -> None:
        """`drafts` are the commonest replies."""
        super().__init__(config)
        self.language = LanguageModel(config.language, llm_dtype)
        self.greedy = GreedyDecoder(self.language, drafts)

    def own_weights(self) -> dict[str, Tensor]:
        """Everything but the base LLM, which is stored by name."""
        return {
            name: tensor
            for name, tensor in self.state_dict().items()
            if not name.startswith(_BASE_LLM) or ".lora_" in name
        }

    @torch.no_grad()
    def word_embeddings(self) -> Tensor:
        """(words, LLM width) for the vocabulary's objects, parts and colours. Starting from the
        LLM's own "red" and "mug" spares it from learning what they mean."""
        vocabulary, language = self.config.vocabulary, self.language
        words = (*vocabulary.objects, *vocabulary.parts, *vocabulary.colours)
        embedded = [language.embed(language.text_ids(f" {word}")) for word in words]
        table = torch.stack([each.float().mean(0) for each in embedded])
        return table - table.mean(0)
