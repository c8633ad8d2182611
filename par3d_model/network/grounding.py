"""Between the LLM's states and the scene: masks one way, and what was found the other way."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.network.instances import LAYOUT_CHANNELS, Instances
from par3d_model.network.mlp import mlp
from par3d_model.network.query_decoder import QueryDecoder

_HIDDEN = 256
_COUNTED = 8


def described_width(state_width: int, words: int) -> int:
    return state_width + words + LAYOUT_CHANNELS


def describe(instances: Instances) -> Tensor:
    return torch.cat([0.2 * instances.states, 4 * instances.words, 2 * instances.layout], -1)


class Grounding(nn.Module):
    """The segmentation MLP, and the keys that its decoded queries are compared with."""

    def __init__(
        self, llm_width: int, width: int, words: int, element_width: int, summary_width: int | None
    ) -> None:
        """Without a `summary_width`, [PART] draws its own mask and `summary` informs the reply."""
        super().__init__()
        self.segmentation_mlp = nn.Sequential(
            nn.LayerNorm(llm_width), mlp(llm_width, _HIDDEN, width)
        )
        self.object_key = mlp(described_width(width, words), _HIDDEN, width)
        if summary_width is None:
            self.part_key = mlp(element_width, width, width)
        self.attribute_query = nn.Sequential(
            nn.LayerNorm(llm_width), mlp(llm_width, _HIDDEN, words + LAYOUT_CHANNELS + 1)
        )
        self.verdict = mlp(llm_width + (summary_width or _COUNTED + words), _HIDDEN, llm_width)

    def _queries(self, decoder: QueryDecoder, states: Tensor, instances: Instances) -> Tensor:
        """Equations 6 and 7: (Q, LLM width) states to (Q, D) queries."""
        return decoder.follow(4 * self.segmentation_mlp(states), instances.memory)

    def object_logits(self, decoder: QueryDecoder, states: Tensor, instances: Instances) -> Tensor:
        """(Q, K): an [OBJ] mask is a set of detected objects."""
        if not len(instances):
            return states[..., :0]
        described = describe(instances)
        decoded = self._queries(decoder, states, instances) @ self.object_key(described).mT
        # "Red and a mug and leftmost" is linear in the words and layout, so is learned far sooner.
        attributes = described[..., instances.states.shape[-1] :]
        direct = self.attribute_query(states) @ functional.pad(attributes, (0, 1), value=4).mT
        return decoded / 2 + direct

    def part_logits(
        self, decoder: QueryDecoder, states: Tensor, instances: Instances, elements: Tensor
    ) -> Tensor:
        """(Q, E): a [PART] mask is a set of elements, as `decoder.describe` gives them."""
        return self._queries(decoder, states, instances) @ self.part_key(elements).T / 2

    def summary(self, object_logits: Tensor, instances: Instances) -> Tensor:
        chances = object_logits.detach().sigmoid()
        counts = functional.pad(chances, (0, _COUNTED)).topk(_COUNTED).values
        found = functional.normalize(chances, p=1, dim=1, eps=0.5) @ instances.words
        return torch.cat([16 * counts - 8, 8 * found], 1)

    def informed(self, states: Tensor, summaries: Tensor) -> Tensor:
        """States that predict a reply, with a summary of what fits their command added.

        A reply says whether nothing, one thing or several fit. A small LLM is very slow to learn
        that by attention, so it is told.
        """
        inputs = torch.cat([functional.layer_norm(states, states.shape[1:]), summaries], 1)
        return states + states.detach().std(1, keepdim=True) * self.verdict(inputs)
