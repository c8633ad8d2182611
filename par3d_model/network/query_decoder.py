"""The query decoder: one query for each superpoint, refined by distance-biased self-attention."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import DecoderConfig
from par3d_model.network.colours import MainColour
from par3d_model.network.elements import Elements
from par3d_model.network.mlp import mlp

_LENGTH = 0.05  # metres; the unit of distances inside the decoder
_SHAPE_CHANNELS = 5
_ROOM_SCALE = 2  # a model that draws masks has whole rooms on one grid, and attends further


@dataclass(frozen=True)
class Queries:
    """M decoded superpoints."""

    encoded: Tensor
    """(M, C) pooled encoder features: the paper's F_e."""
    states: Tensor
    """(M, D) decoder features: the paper's F_d."""
    memory: Tensor
    """(layers, M, 2 D) each layer's keys and values, which the LLM's queries attend to."""
    centres: Tensor
    """(M, 3) metres; the centre of each query's object."""
    classes: Tensor
    """(M, object classes) logits."""
    quality: Tensor
    """(M,) the logit of the expected IoU of each query's mask."""
    rows: list[Tensor]
    """(M, D) before the first layer and after each, without the output norm."""


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.falloff_head = nn.Linear(width, heads)
        self.falloff_head.bias.data.copy_(torch.linspace(-1, 3, heads))
        self.out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, 3 * width, width))

    def remember(self, rows: Tensor) -> Tensor:
        return self.key_value(self.norm(rows))

    def forward(self, rows: Tensor, memory: Tensor, distances: Tensor | None = None) -> Tensor:
        """Rows of `memory` that are all zero are padding."""
        normed = self.norm(rows)
        query, key, value = (
            each.unflatten(-1, (self.heads, -1)).transpose(-3, -2)
            for each in (self.query(normed), *memory.chunk(2, -1))
        )
        logits = query @ key.mT * key.shape[-1] ** -0.5
        if distances is None:
            logits = logits - 1e4 * ~memory.any(-1)[..., None, None, :]
        else:
            logits = (
                logits - functional.softplus(self.falloff_head(normed)).T[..., None] * distances
            )
        rows = rows + self.out((logits.softmax(-1) @ value).transpose(-3, -2).flatten(-2))
        return rows + self.feed_forward(rows)


class QueryDecoder(nn.Module):
    def __init__(
        self,
        config: DecoderConfig,
        features: int,
        beliefs: int,
        classes: int,
        colours: int,
        draws: bool = False,
    ) -> None:
        """With `draws`, nothing votes for centres: features carry their position instead, and a
        mask is the product of a state and the `keys`."""
        super().__init__()
        width, self.refines_classes = config.width, config.refines_classes
        self.feature_norm = nn.LayerNorm(features)
        self.embed = mlp(features + beliefs + _SHAPE_CHANNELS, width, width)
        self.layers = nn.ModuleList(DecoderLayer(width, config.heads) for _ in range(config.layers))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, classes + 4)
        self.position = mlp(3, width, features) if draws else None
        if draws:
            self.mask_key = mlp(features, width, width)
        else:
            self.mask_query = mlp(width, width, width // 2 + 2)
            self.mask_key = mlp(features + beliefs, width, width // 2)
            self.main_colour = MainColour(colours)
        # The preservation loss compares F_d with F_e, whose widths differ.
        self.to_encoder = nn.Linear(width, features)

    def describe(self, features: Tensor, beliefs: Tensor) -> Tensor:
        return torch.cat([self.feature_norm(features), 3 * beliefs], 1)

    def forward(self, elements: Elements) -> Queries:
        encoded = elements.pool(elements.features)
        centres = elements.pool(elements.centres)
        beliefs = elements.pool(elements.beliefs)
        described = self.describe(encoded, beliefs)
        distances = _distances(centres, centres)
        if self.position is not None:
            described = described + self.position(elements.sights())
            distances = distances / _ROOM_SCALE
        rows = [self.embed(torch.cat([described, _shapes(elements, centres)], 1))]
        memory = []
        for layer in self.layers:
            assert isinstance(layer, DecoderLayer)
            memory.append(layer.remember(rows[-1]))
            rows.append(layer(rows[-1], memory[-1], distances))
        states = self.norm(rows[-1])
        outputs = self.head(states)
        centres = centres + outputs[:, :3] * (0.1 * _LENGTH)
        classes = outputs[:, 4:]
        if self.refines_classes:
            classes = 0.3 * classes + (beliefs[:, : classes.shape[1]] + 1e-4).log()
        return Queries(encoded, states, torch.stack(memory), centres, classes, outputs[:, 3], rows)

    def classify(self, states: Tensor) -> Tensor:
        """The class logits of any layer's states."""
        return self.head(states)[:, 4:]

    def keys(self, elements: Elements) -> Tensor:
        """(E, width) what masks are drawn on."""
        if self.position is None:
            return self.mask_key(self.describe(elements.features, elements.beliefs))
        return self.mask_key(
            self.feature_norm(elements.features) + self.position(elements.sights())
        )

    def masks(self, queries: Queries, chosen: Tensor, elements: Elements, keys: Tensor) -> Tensor:
        """(chosen queries, E) logits: likeness of features, less distance between centre votes."""
        if self.position is not None:
            return queries.states[chosen] @ keys.T
        query = self.mask_query(queries.states[chosen])
        distances = _distances(queries.centres[chosen], elements.centres)
        falloff = 4 * functional.softplus(query[:, :1] + 1)
        return query[:, 2:] @ keys.T + 4 * (query[:, 1:2] + 1) - falloff * distances

    def follow(self, rows: Tensor, memory: Tensor) -> Tensor:
        """Decode the LLM's segmentation queries against a scene that is already decoded."""
        return self.norm(self.trace(rows, memory)[-1])

    def trace(self, rows: Tensor, memory: Tensor, distances: Tensor | None = None) -> list[Tensor]:
        """As `Queries.rows`, for further queries."""
        traced = [rows]
        for layer, remembered in zip(self.layers, memory.unbind(-3), strict=True):
            traced.append(layer(traced[-1], remembered, distances))
        return traced

    def prompted(self, queries: Queries, elements: Elements, chosen: Tensor) -> Tensor:
        """(1, D) the state of a mask prompt: one more query, the mean of the (M,) chosen."""
        centre = elements.centres[chosen].mean(0, keepdim=True)
        distances = _distances(centre, elements.centres) / _ROOM_SCALE
        first = queries.rows[0][chosen].mean(0, keepdim=True)
        return self.norm(self.trace(first, queries.memory, distances)[-1])


def _distances(first: Tensor, second: Tensor) -> Tensor:
    origin = first.detach().mean(0)  # keeps the expanded square accurate far from the origin
    first, second = (first - origin) / _LENGTH, (second - origin) / _LENGTH
    squares = first.square().sum(1, keepdim=True) + second.square().sum(1) - 2 * first @ second.T
    return (squares.clamp(min=0) + 0.01).sqrt()


def _shapes(elements: Elements, centres: Tensor) -> Tensor:
    """Each superpoint's size, its place on its object, and how well its votes agree."""
    to_centre = (elements.centres - elements.positions) / _LENGTH
    own_centre = functional.pad(centres, (0, 0, 0, 1))[elements.superpoint]
    scatter = (elements.centres - own_centre).norm(dim=1, keepdim=True) * (5 / _LENGTH)
    reach = to_centre[:, :2].norm(dim=1, keepdim=True)
    each = torch.cat([reach, to_centre[:, 2:], to_centre[:, 2:].abs(), scatter], 1)
    return torch.cat([elements.pool(each), elements.superpoint_volumes().log()[:, None] / 2 - 2], 1)
