"""Cross-entropy against part of the vocabulary. All of it is a fifth of a small LLM's step."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.language import LanguageModel


def sampled_surprise(
    language: LanguageModel, states: Tensor, labels: Tensor, rivals: Tensor, count: int
) -> Tensor:
    """(R,) for (R, width) states. The labels and `rivals` always compete, and `count` random tokens
    stand for all the rest."""
    size, kept = language.first_grounding_id, torch.cat([labels, rivals])
    drawn = torch.randperm(size, device=labels.device)[:count]
    tokens = torch.cat([kept, drawn]).unique()
    shares = math.log(size / len(drawn)) * ~torch.isin(tokens, kept)
    logits = language.logits(states, tokens) + functional.pad(
        shares, (0, len(language.token_outputs))
    )
    return functional.cross_entropy(logits, torch.searchsorted(tokens, labels), reduction="none")
