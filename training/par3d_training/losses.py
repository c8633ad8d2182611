"""The losses of the paper's section 3."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional


def mask_loss(logits: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    """Binary cross-entropy plus Dice for each row; zero `weights` leave elements out."""
    weights = torch.ones_like(logits) if weights is None else weights
    entropy = functional.binary_cross_entropy_with_logits(
        logits, targets, weights, reduction="none"
    )
    predicted, targets = logits.sigmoid() * weights, targets * weights
    dice = 1 - (2 * (predicted * targets).sum(1) + 1) / (predicted.sum(1) + targets.sum(1) + 1)
    return entropy.sum(1) / weights.sum(1).clamp(min=1) + dice


def part_contrastive_loss(features: Tensor, parts: Tensor, temperature: float) -> Tensor:
    """Equation 4, averaged over the anchors. `parts` is each superpoint's part mask, or -1."""
    features, parts = functional.normalize(features[parts >= 0], dim=1), parts[parts >= 0]
    others = ~torch.eye(len(parts), dtype=torch.bool, device=parts.device)
    positives = (parts[:, None] == parts) & others
    anchors = positives.any(1)
    similarity = features[anchors] @ features.T / temperature
    everything, same_part = (
        similarity.masked_fill(~among[anchors], -torch.inf).logsumexp(1)
        for among in (others, positives)
    )
    return (everything - same_part).sum() / anchors.sum().clamp(min=1)


def preservation_loss(decoded: Tensor, encoded: Tensor) -> Tensor:
    """Equation 5."""
    return 1 - functional.cosine_similarity(decoded, encoded.detach()).mean()
