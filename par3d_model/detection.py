"""From overlapping query masks to distinct objects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.encoding import Encoding
from par3d_model.network.elements import Elements
from par3d_model.network.query_decoder import Queries, QueryDecoder
from par3d_model.network.vision import Vision
from par3d_model.second_look import SecondLook

_MIN_VOXELS = 15
_MAX_MASKS = 128
_MIN_OBJECTNESS = 0.3
_MOST_SHARED = 0.4
_MIN_NAMED = 0.1  # below this chance of having a name, nobody can ask for it
_MOST_BACKGROUND = 0.55
_PART_VOXELS = 12.0  # about the least that shows a part


@dataclass(frozen=True)
class Detections:
    """K objects among one grid's E elements, the surest first."""

    owner: Tensor
    """(E,) each element's object, or -1."""
    part_beliefs: Tensor
    """(E, levels, parts) probabilities."""
    part_centres: Tensor
    """As `Elements.part_centres`."""
    states: Tensor
    """(K, D) mean decoder features."""
    words: Tensor
    """(K, objects + parts + colours) how well each word of the vocabulary fits, 0 to 1."""
    quality: Tensor
    """(K,) the expected IoU."""
    memory: Tensor
    """(layers, M, 2 D) the decoder's keys and values: each superpoint's, or each object's."""


@torch.no_grad()
def detect(
    network: Vision, encoding: Encoding, limit: int, given: Tensor | None = None
) -> Detections:
    """Find at most `limit` objects, or else describe the `given` (K, E) masks."""
    decoder, elements = network.decoder, encoding.elements
    objects, parts, colours = network.config.vocabulary.sizes
    queries = decoder(elements)
    members = _distinct_masks(decoder, queries, elements) if given is None else given
    shares, classes, look = _classify(network, encoding, queries, members)
    if look and given is None and len(np.unique(wholes := look.wholes(classes))) < len(members):
        members = torch.stack([members[wholes == each].any(0) for each in np.unique(wholes)])
        shares, classes, look = _classify(network, encoding, queries, members)
    is_named = (classes[:, 2:].sum(1) > _MIN_NAMED) & (classes[:, 0] < _MOST_BACKGROUND)
    kept = torch.nonzero(is_named | (given is not None))[:limit, 0]
    part_beliefs = elements.beliefs[:, objects:-colours].unflatten(1, (-1, parts))
    part_centres = elements.part_centres
    if look:
        part_beliefs, part_centres = look.parts(kept, part_beliefs, part_centres)
    members, shares = members[kept], shares[kept]

    words = classes.new_zeros(len(kept), parts + colours)
    if elements.beliefs.shape[1]:
        weights, shown = members * elements.volumes, (part_beliefs > 0.5).any(1).float()
        words[:, :parts] = 1 - torch.exp(-(weights @ shown) / _PART_VOXELS)
        words[:, parts:] = decoder.main_colour.names(weights, elements.beliefs)
    numbers = torch.arange(1, len(kept) + 1, device=kept.device)
    return Detections(
        owner=(members * numbers[:, None]).sum(0) - 1,
        part_beliefs=part_beliefs,
        part_centres=part_centres,
        states=shares @ queries.states,
        words=torch.cat([classes[kept], words], 1),
        quality=shares @ queries.quality.sigmoid(),
        memory=shares @ queries.memory if network.config.part_instances else queries.memory,
    )


def _classify(
    network: Vision, encoding: Encoding, queries: Queries, members: Tensor
) -> tuple[Tensor, Tensor, SecondLook | None]:
    """For (K, E) masks: each superpoint's share of each, and their classes by all of those."""
    elements = encoding.elements
    shares = elements.pool(members.T.float()).T * elements.superpoint_volumes()
    shares = functional.normalize(shares, p=1, dim=1)
    classes = shares @ queries.classes.softmax(1)
    if network.inspector is None or not len(members):
        return shares, classes, None
    look = SecondLook.take(network.inspector, encoding, members)
    return shares, look.classes(classes), look


def _distinct_masks(decoder: QueryDecoder, queries: Queries, elements: Elements) -> Tensor:
    """(K, E) disjoint masks: each query is dropped if surer ones already cover it."""
    objectness = 1 - queries.classes.softmax(1)[:, 0]
    # A decoder that draws masks is not trained to rate them.
    quality = queries.quality.sigmoid() if decoder.position is None else 1
    order = torch.argsort(objectness * quality, descending=True, stable=True)
    waiting = order[objectness[order] > _MIN_OBJECTNESS].cpu().numpy()
    superpoint, keys = elements.superpoint.cpu().numpy() + 1, decoder.keys(elements)
    sizes, covered = np.bincount(superpoint), np.zeros(len(superpoint), bool)
    kept = [keys.new_zeros(len(superpoint))]
    while len(waiting) and len(kept) <= _MAX_MASKS:
        query, waiting = torch.from_numpy(waiting[:1]).to(order), waiting[1:]
        logits = decoder.masks(queries, query, elements, keys)[0]
        mask = (logits > 0).cpu().numpy()
        if (mask & covered).sum() < _MOST_SHARED * mask.sum():
            kept.append(logits)
            covered |= mask
        spoken_for = np.bincount(superpoint[covered | mask], minlength=len(sizes)) >= sizes / 2
        waiting = waiting[~spoken_for[waiting + 1]]
    best = torch.stack(kept).max(0).indices
    members = best == torch.arange(1, len(kept), device=best.device)[:, None]
    return members[(members * elements.volumes).sum(1) >= _MIN_VOXELS]
