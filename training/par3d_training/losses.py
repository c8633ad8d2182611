"""The losses of the paper's section 3."""

from __future__ import annotations

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

_CLASS_WEIGHT, _NO_OBJECT_WEIGHT = 0.5, 0.1  # OneFormer3D's
_OUTSIDE_COST = 1e6


def mask_loss(logits: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    """Binary cross-entropy plus Dice for each row; zero `weights` leave elements out."""
    weights = torch.ones_like(logits) if weights is None else weights
    entropy = functional.binary_cross_entropy_with_logits(
        logits, targets, weights, reduction="none"
    )
    predicted, targets = logits.sigmoid() * weights, targets * weights
    dice = 1 - (2 * (predicted * targets).sum(1) + 1) / (predicted.sum(1) + targets.sum(1) + 1)
    return entropy.sum(1) / weights.sum(1).clamp(min=1) + dice


def instance_losses(
    classes: Tensor, logits: Tensor, categories: Tensor, masks: Tensor
) -> tuple[Tensor, Tensor]:
    """The two terms of equation 8, for a query on each of M superpoints.

    The queries have (M, classes) and (M, M) logits, in which class 0 is no object. G instances have
    (G,) `categories` and (G, M) `masks`, none empty.
    """
    instances, queries = match_queries(classes, logits, categories, masks)
    wanted = categories.new_zeros(len(classes)).index_put_((queries,), categories[instances])
    weights = functional.pad(
        classes.new_ones(classes.shape[1] - 1), (1, 0), value=_NO_OBJECT_WEIGHT
    )
    each = mask_loss(logits[queries], masks[instances].float())
    entropy = functional.cross_entropy(classes, wanted, weights)
    return _CLASS_WEIGHT * entropy, each.sum() / max(len(each), 1)


@torch.no_grad()
def match_queries(
    classes: Tensor, logits: Tensor, categories: Tensor, masks: Tensor
) -> tuple[Tensor, Tensor]:
    """Instances, and their queries: the cheapest one-to-one choice of a query inside each."""
    targets, chances = masks.float(), logits.sigmoid()
    entropy = (functional.softplus(logits).sum(1) - targets @ logits.T) / logits.shape[1]
    dice = 1 - (2 * targets @ chances.T + 1) / (targets.sum(1)[:, None] + chances.sum(1) + 1)
    costs = entropy + dice - _CLASS_WEIGHT * classes.softmax(1).T[categories]
    rows, columns = linear_sum_assignment(costs.masked_fill(~masks, _OUTSIDE_COST).cpu().numpy())
    return torch.from_numpy(rows).to(masks.device), torch.from_numpy(columns).to(masks.device)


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
