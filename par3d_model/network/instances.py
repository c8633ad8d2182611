"""From overlapping query masks to distinct objects, which become the LLM's scene tokens."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.network.elements import Elements
from par3d_model.network.query_decoder import Queries, QueryDecoder

LAYOUT_CHANNELS = 14
_MIN_VOXELS = 15
_MAX_QUERIES = 256
_MIN_NAMED = 0.1  # below this chance of having a name, nobody can ask for it
_PART_VOXELS = 12.0  # about the least that shows a part


@dataclass(frozen=True)
class Instances:
    """K detected objects, the surest first."""

    owner: Tensor
    """(E,) each element's object, or -1."""
    states: Tensor
    """(K, D) mean decoder features."""
    words: Tensor
    """(K, objects + parts + colours) how well each word of the vocabulary fits, 0 to 1."""
    layout: Tensor
    """(K, LAYOUT_CHANNELS) quality, size, and position as seen from the viewpoint."""
    memory: Tensor
    """The decoder's keys and values."""

    def __len__(self) -> int:
        return len(self.states)


@torch.no_grad()
def detect(decoder: QueryDecoder, elements: Elements, config: ModelConfig) -> Instances:
    queries = decoder(elements)
    members = _distinct_masks(decoder, queries, elements)
    weights = members * elements.volumes
    # An object is classified by all of its superpoints together.
    shares = elements.pool(members.T.float()).T * elements.superpoint_volumes()
    shares = functional.normalize(shares, p=1, dim=1)
    classes = shares @ queries.classes.softmax(1)
    named = (classes[:, 2:].sum(1) > _MIN_NAMED) & (weights.sum(1) >= _MIN_VOXELS)
    kept = torch.nonzero(named)[: config.language.scene_tokens, 0]
    members, weights, shares, classes = members[kept], weights[kept], shares[kept], classes[kept]

    vocabulary = config.vocabulary
    parts = classes.new_zeros(len(kept), len(vocabulary.parts))
    colours = classes.new_zeros(len(kept), len(vocabulary.colours))
    if elements.beliefs.shape[1]:
        part_beliefs, colour_beliefs = elements.beliefs[:, classes.shape[1] :].split(
            [parts.shape[1], colours.shape[1]], 1
        )
        parts = 1 - torch.exp(-(weights @ (part_beliefs > 0.5).float()) / _PART_VOXELS)
        colours = decoder.main_colour(weights, elements.beliefs).softmax(1) * colour_beliefs.any()
    numbers = torch.arange(1, len(kept) + 1, device=kept.device)
    quality = shares @ queries.quality.sigmoid()
    return Instances(
        owner=(members * numbers[:, None]).sum(0) - 1,
        states=shares @ queries.states,
        words=torch.cat([classes, parts, colours], 1),
        layout=_layout(elements, weights, classes, colours, quality),
        memory=queries.memory,
    )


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


def _layout(
    elements: Elements, weights: Tensor, classes: Tensor, colours: Tensor, quality: Tensor
) -> Tensor:
    if not len(weights):
        return weights.new_zeros(0, LAYOUT_CHANNELS)
    volumes, share = weights.sum(1), functional.normalize(weights, p=1, dim=1)
    sight = elements.positions - elements.viewpoint
    centres = share @ sight
    spread = (share @ sight.square() - centres.square()).clamp(min=1e-6)
    ahead = centres.mean(0)
    leftward = torch.atan2(
        ahead[0] * centres[:, 1] - ahead[1] * centres[:, 0], centres[:, :2] @ ahead[:2]
    )
    distance = centres.norm(dim=1)
    # Order among objects of one kind, which a small LLM is poor at working out for itself.
    kind, colour = classes.argmax(1), colours.argmax(1)
    alike = kind[:, None] == kind
    extremes = [
        ~(alike & (measure > measure[:, None])).any(1)
        for measure in (leftward, -leftward, -distance, distance)
    ]
    columns = [
        quality,
        volumes.log() / 2 - 3,
        spread[:, :2].sum(1).log() / 2 + 3,
        spread[:, 2].log() / 2 + 3.5,
        leftward * 2,
        distance.log(),
        (centres[:, 2] - ahead[2]).clamp(-0.3, 0.3) * 5,
        *extremes,
        alike.sum(1) > 1,
        alike.sum(1).clamp(max=6) / 2,
        (alike & (colour[:, None] == colour)).sum(1) > 1,
    ]
    return torch.stack([column.float() for column in columns], 1)
