"""Find what an LLM state refers to, among the detected objects and parts.

The state gives a soft description: which classes and colours fit, which order or relation narrows
them down, and which part is meant. Counting and comparing are then arithmetic on probabilities,
which a small LLM would be very slow to learn by attention.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import ModelConfig, Vocabulary
from par3d_model.geometry.relations import ORDERS, RELATIONS
from par3d_model.network.instances import PART_QUALITY_CHANNELS, Instances
from par3d_model.network.mlp import mlp
from par3d_model.network.reader import Reader

NO_COLOUR = "no colour"
PART_ORDERS = ("left", "top", "right", "bottom")
_MIDDLES = ("middle across", "middle up")
_COUNTED = 12
_SUREST = 3
_TINY = 1e-5


def slots(vocabulary: Vocabulary) -> dict[str, tuple[str, ...]]:
    """The words that each slot of a description can hold, in the order of the head's outputs."""
    colours = (*vocabulary.colours, NO_COLOUR)
    return {
        "classes": vocabulary.objects,
        "colours": colours,
        "anchor_classes": vocabulary.objects,
        "anchor_colours": colours,
        "orders": (*ORDERS, *_MIDDLES, "handled", "rather on", "closest to", "farthest from"),
        "relations": RELATIONS,
        "parts": vocabulary.parts,
        "parents": vocabulary.parts,
        "part_orders": (*PART_ORDERS, *_MIDDLES),
        "anchor_parts": vocabulary.parts,
    }


@dataclass(frozen=True)
class Pointing:
    """For Q states."""

    description: Tensor
    """(Q, words of all slots) logits."""
    objects: Tensor
    """(Q, K) probabilities."""
    parts: Tensor
    """(Q, P) probabilities that a part is meant, if its host is."""
    anchor_parts: Tensor
    """(Q, P) likewise, for the part that it is compared with."""


class Reasoning(nn.Module):
    def __init__(self, llm_width: int, config: ModelConfig) -> None:
        super().__init__()
        vocabulary, reader_width = config.vocabulary, config.language.reader_width
        self.sizes = {name: len(words) for name, words in slots(vocabulary).items()}
        self.word_sizes = objects, parts, colours = vocabulary.sizes
        self.handle = objects + vocabulary.parts.index("handle")
        self.hidden = nn.Sequential(nn.LayerNorm(llm_width), nn.Linear(llm_width, 384), nn.GELU())
        self.head = nn.Linear(384, sum(self.sizes.values()))
        self.head.bias.data.fill_(-1.5)
        words = self.head.out_features
        self.reader = Reader(llm_width, reader_width, words) if reader_width else None
        self.part_validity = mlp(PART_QUALITY_CHANNELS + parts + 1, 32, 1)
        self.calibration = nn.Parameter(torch.zeros(4, 2))
        self.rivalry = nn.Parameter(torch.tensor([0.1, 0.6])) if config.weighs_rivals else None
        self.summary_width = 3 * (_SUREST + _COUNTED) + 2 * objects + parts + 2 * colours + 3

    def mentions(self, states: Tensor, commands: Tensor, count: int) -> Tensor:
        """As `Reader` gives them; zero without one."""
        if self.reader is None:
            return states.new_zeros(count, self.head.out_features)
        return self.reader(states, commands, count)

    def forward(
        self, states: Tensor, mentions: Tensor, instances: Instances, prior: Tensor
    ) -> Pointing:
        """`mentions` are of each state's command. `prior` is (Q, K) logits that an object could be
        meant at all."""
        description = 2 * (self.head(self.hidden(states)) + mentions)
        gates = dict(
            zip(self.sizes, description.sigmoid().split([*self.sizes.values()], -1), strict=True)
        )
        classes, _, colours = instances.words.split(self.word_sizes, -1)
        colours = torch.cat([colours, 1 - colours.sum(-1, keepdim=True)], -1)
        kin, anchors = (
            self._fit(0, gates[f"{role}classes"], classes)
            * self._fit(1, gates[f"{role}colours"], colours)
            for role in ("", "anchor_")
        )
        plausible = (prior + 4).sigmoid()
        seen = (gates["classes"] @ classes.mT) * (gates["colours"] @ colours.mT)
        kin = self._among_rivals(kin * plausible, seen.detach() * plausible.detach())
        anchors = anchors.detach()
        leads, relations, gaps = instances.pairs.split([len(ORDERS) // 2, len(RELATIONS), 1], -3)
        anchored = _any(anchors, torch.ones_like(gaps))
        # A relation to something that is not there narrows nothing down.
        related = _any(anchors, (4 * relations).sigmoid())
        kin = kin * _passes(gates["relations"], anchored * (1 - related))

        rivals = kin.detach()
        handled = instances.words[..., None, :, self.handle]
        handle_lead = 1.3 * (handled[..., None, :] - handled[..., None])
        outranked = [_outranked(rivals, leads), _any(rivals, _ahead(handle_lead))]
        on = related[..., :1, :]
        outranked.append((1 - on) * _any(rivals * on[..., 0, :], torch.ones_like(gaps)))
        distances = functional.normalize(anchors**2, p=1, dim=-1) @ gaps[..., 0, :, :].clamp(min=0)
        closer = (distances[..., None] - distances[..., None, :]) / (
            0.02 + 0.1 * distances[..., None]
        )
        closer = closer * anchored
        outranked += [
            (_ahead(way) @ rivals[..., None] ** 2).mT.clamp(max=1) for way in (closer, -closer)
        ]
        objects = kin * _passes(gates["orders"], torch.cat(outranked, -2))

        parts = instances.parts
        cues = [parts.quality, parts.names, 4 * parts.names.amax(-1, keepdim=True) - 3]
        valid = (4 * self.part_validity(torch.cat(cues, -1)) + 2).sigmoid().mT
        named = (
            self._fit(2, gates["parts"], parts.names)
            * self._fit(3, gates["parents"], parts.parents)
            * valid
        )
        chosen = named * _passes(gates["part_orders"], _outranked(named.detach(), parts.leads))
        return Pointing(
            description, objects, chosen, self._fit(2, gates["anchor_parts"], parts.names) * valid
        )

    def _among_rivals(self, chances: Tensor, seen: Tensor) -> Tensor:
        """People mostly ask for what is there, so the best fit gains and the others lose.

        `seen` is how well each fits before calibration, which flattens the differences.
        """
        if self.rivalry is None:
            return chances
        best = functional.pad(seen, (0, 1)).amax(-1, keepdim=True)
        gain, loss = 4 * self.rivalry
        behind = ((seen + _TINY) / (best + _TINY)).log()
        return (chances.logit(_TINY) + gain + loss.abs() * behind).sigmoid()

    def _fit(self, kind: int, wanted: Tensor, chances: Tensor) -> Tensor:
        """The calibrated chance that each thing is one of the wanted words."""
        slope, shift = 4 * self.calibration[kind]
        return ((wanted @ chances.mT).logit(_TINY) * (1.5 + slope).abs() + shift).sigmoid() * (
            chances.sum(-1) > 0
        )[..., None, :]

    @torch.no_grad()
    def summary(self, pointing: Pointing, instances: Instances) -> Tensor:
        """(Q, summary_width): how many things were found, and what they are like."""
        parts = instances.parts
        hosts = parts.host[..., None, :].expand_as(pointing.parts)
        on_host = functional.pad(pointing.objects, (0, 1)).gather(-1, hosts)
        found = torch.minimum(pointing.parts, on_host)
        having = torch.zeros_like(pointing.objects).scatter_reduce(-1, hosts, found, "amax")
        columns = []
        for chances in (pointing.objects, having, found):
            count = (chances > 0.5).sum(-1).clamp(max=_COUNTED - 1)
            surest = functional.pad(chances, (0, _SUREST)).topk(_SUREST).values
            columns += [8 * functional.one_hot(count, _COUNTED), 16 * surest - 8]
        areas, places = parts.places[..., None, :, 0], parts.places[..., 1:]
        here, there = (
            functional.normalize((each * on_host) ** 2 * areas, p=1, dim=-1, eps=1e-6)
            for each in (pointing.parts, pointing.anchor_parts)
        )
        columns += [
            8 * _mean(pointing.objects, instances.words),
            8 * _mean(having, instances.words[..., : self.word_sizes[0]]),
            8 * here @ parts.colours,
            8 * functional.normalize((here - there) @ places, dim=-1, eps=0.003),
        ]
        return torch.cat(columns, -1)


def _mean(chances: Tensor, values: Tensor) -> Tensor:
    return functional.normalize(chances**2, p=1, dim=-1, eps=0.1) @ values


def _ahead(leads: Tensor) -> Tensor:
    """Things that tie are both still in the running."""
    return ((8 * leads - 4).sigmoid() - 0.02).clamp(min=0) / 0.98


def _any(chances: Tensor, pairs: Tensor) -> Tensor:
    """(Q, M, K): whether each thing has any of the (Q, K) chosen in its (M, K, K) pairs."""
    sure = (4 * chances - 1.5).clamp(0, 1)
    return torch.einsum("...qj,...mkj->...qmk", sure, pairs).clamp(max=1)


def _outranked(rivals: Tensor, leads: Tensor) -> Tensor:
    """Whether a rival is ahead in each order, then in each opposite; then whether it is at an end
    of the first order, and of the second."""
    ahead, behind = (_any(rivals, _ahead(way)) for way in (leads, -leads))
    at_an_end = (ahead - behind).abs()[..., :2, :]
    return torch.cat([ahead, behind, at_an_end], -2)


def _passes(gates: Tensor, failures: Tensor) -> Tensor:
    """(Q, K) for (Q, M) tests that apply, and (Q, M, K) things that fail them."""
    return (1 - gates[..., None] * failures).clamp(min=_TINY).log().sum(-2).exp()
