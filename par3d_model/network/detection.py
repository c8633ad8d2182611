"""From overlapping query masks to distinct objects."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.network.elements import Elements
from par3d_model.network.query_decoder import Queries, QueryDecoder
from par3d_model.network.vision import Vision

_MIN_VOXELS = 15
_MAX_QUERIES = 256
_MIN_NAMED = 0.1  # below this chance of having a name, nobody can ask for it
_MOST_BACKGROUND = 0.55
_PART_VOXELS = 12.0  # about the least that shows a part


@dataclass(frozen=True)
class Detections:
    """K objects among one grid's E elements, the surest first."""

    owner: Tensor
    """(E,) each element's object, or -1."""
    states: Tensor
    """(K, D) mean decoder features."""
    words: Tensor
    """(K, objects + parts + colours) how well each word of the vocabulary fits, 0 to 1."""
    quality: Tensor
    """(K,) the expected IoU."""
    memory: Tensor
    """(layers, M, 2 D) the decoder's keys and values: each superpoint's, or each object's."""


@torch.no_grad()
def detect(network: Vision, elements: Elements, limit: int) -> Detections:
    decoder, vocabulary = network.decoder, network.config.vocabulary
    queries = decoder(elements)
    members = _distinct_masks(decoder, queries, elements)
    weights = members * elements.volumes
    # An object is classified by all of its superpoints together.
    shares = elements.pool(members.T.float()).T * elements.superpoint_volumes()
    shares = functional.normalize(shares, p=1, dim=1)
    classes = shares @ queries.classes.softmax(1)
    named = (classes[:, 2:].sum(1) > _MIN_NAMED) & (classes[:, 0] < _MOST_BACKGROUND)
    kept = torch.nonzero(named & (weights.sum(1) >= _MIN_VOXELS))[:limit, 0]
    members, weights, shares, classes = members[kept], weights[kept], shares[kept], classes[kept]

    parts = classes.new_zeros(len(kept), len(vocabulary.parts))
    colours = classes.new_zeros(len(kept), len(vocabulary.colours))
    if elements.beliefs.shape[1]:
        shown = (part_beliefs(network, elements) > 0.5).any(1).float()
        parts = 1 - torch.exp(-(weights @ shown) / _PART_VOXELS)
        colours = decoder.main_colour.names(weights, elements.beliefs)
    numbers = torch.arange(1, len(kept) + 1, device=kept.device)
    return Detections(
        owner=(members * numbers[:, None]).sum(0) - 1,
        states=shares @ queries.states,
        words=torch.cat([classes, parts, colours], 1),
        quality=shares @ queries.quality.sigmoid(),
        memory=shares @ queries.memory if network.config.part_instances else queries.memory,
    )


def part_beliefs(network: Vision, elements: Elements) -> Tensor:
    """(E, levels, parts)."""
    objects, parts, colours = network.config.vocabulary.sizes
    return elements.beliefs[:, objects:-colours].unflatten(1, (-1, parts))


def _distinct_masks(decoder: QueryDecoder, queries: Queries, elements: Elements) -> Tensor:
    """(K, E) disjoint masks: each query is dropped if surer ones already cover it."""
    objectness = 1 - queries.classes.softmax(1)[:, 0]
    scores = objectness * queries.quality.sigmoid()
    order = torch.argsort(scores, descending=True, stable=True)
    order = order[objectness[order] > 0.3][:_MAX_QUERIES]
    logits = decoder.masks(queries, order, elements)
    masks, superpoint = (logits > 0).cpu().numpy(), elements.superpoint.cpu().numpy()
    covered, kept = masks[:0].any(axis=0), []
    for row, (mask, query) in enumerate(zip(masks, order.tolist(), strict=True)):
        own = superpoint == query
        if (mask & covered).sum() < 0.4 * mask.sum() and (own & covered).sum() < 0.5 * own.sum():
            kept.append(row)
            covered |= mask
    best = functional.pad(logits[kept], (0, 0, 1, 0)).max(0).indices
    return best == torch.arange(1, len(kept) + 1, device=best.device)[:, None]
