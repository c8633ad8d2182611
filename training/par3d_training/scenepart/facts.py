"""The scene graph: what a capture shows of each named thing, which instructions must fit."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from par3d_model.geometry.relations import RELATIONS, Extents
from par3d_model.geometry.voxels import voxelize
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.catalogue import OBJECTS, PARTS
from par3d_training.scenepart.paint import COLOURS

VISIBLE_POINTS = 30
_VOXEL = 0.007
MAIN_COLOUR_SHARE = 0.55


@dataclass(frozen=True)
class PartFact:
    number: int
    """As in `Labels.part_instance` or `Labels.detail_instance`."""
    name: str
    parent: int
    """The number of the coarse part that it lies in; its own if it is one."""
    parent_name: str
    colour: str | None

    @property
    def is_fine(self) -> bool:
        return self.parent != self.number


@dataclass(frozen=True)
class Fact:
    instance: int
    category: str
    colour: str | None
    """None where the capture does not show one main colour."""
    parts: tuple[PartFact, ...] = ()
    """Those that are visible."""
    hidden: tuple[str, ...] = ()
    """The names of those that are not."""
    supports: tuple[int, ...] = ()
    """What it stands on, then what that stands on."""

    def named(self, names: tuple[str, ...]) -> list[PartFact]:
        return [part for part in self.parts if part.name in names]


@dataclass(frozen=True)
class SceneGraph:
    facts: tuple[Fact, ...]
    coloured: bool
    objects: Extents
    """With a row for each instance number."""
    parts: Extents
    """With a row for each part number."""

    @cached_property
    def leads(self) -> np.ndarray:
        return self.objects.leads

    @cached_property
    def gaps(self) -> np.ndarray:
        return self.objects.gaps

    @cached_property
    def relations(self) -> np.ndarray:
        """As `Extents.relations`, but what stands on what is known, not measured."""
        relations = self.objects.relations
        relations[:2] = -9
        for fact in self.facts:
            relations[0, fact.instance, fact.supports] = relations[
                1, fact.supports, fact.instance
            ] = 9
        return relations

    def edges(self) -> list[tuple[int, str, int]]:
        """What is on, under or next to what."""
        seen = {fact.instance for fact in self.facts}
        found = np.argwhere(self.relations[:3] >= 1).tolist()
        return [(a, RELATIONS[kind], b) for kind, a, b in found if {a, b} <= seen]

    def description(self, fact: Fact) -> str:
        names = {each.instance: each.category for each in self.facts}
        parts = ", ".join(sorted({part.name for part in fact.parts}))
        place = [f"on the {names[host]}" for host in fact.supports[:1] if host in names]
        head = " ".join([*filter(None, [fact.colour]), fact.category, *place])
        return f"{head}, showing its {parts}" if parts else head

    def as_values(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        rows = {
            name: getattr(self, name).rows.astype(float).round(4).tolist()
            for name in ("objects", "parts")
        }
        return {"facts": [asdict(fact) for fact in self.facts], "coloured": self.coloured, **rows}

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> SceneGraph:
        facts = [
            Fact(
                **each
                | {"parts": tuple(PartFact(**part) for part in each["parts"])}
                | {name: tuple(each[name]) for name in ("hidden", "supports")}
            )
            for each in values["facts"]
        ]
        rows = (np.array(values[name], np.float32) for name in ("objects", "parts"))
        return cls(tuple(facts), values["coloured"], *map(Extents, rows))


def scene_graph(capture: Capture) -> SceneGraph:
    """Of the named things and the parts that have at least `VISIBLE_POINTS` points."""
    labels = capture.labels
    points = np.bincount(capture.piece, minlength=len(labels.instance))

    def colour(pieces: np.ndarray) -> str | None:
        shares = np.bincount(labels.colour[pieces] + 1, points[pieces])
        best = int(shares.argmax())
        return (
            COLOURS[best - 1] if best and shares[best] >= MAIN_COLOUR_SHARE * shares.sum() else None
        )

    facts = []
    for instance in np.unique(labels.instance[labels.category > OBJECTS.index("other")]).tolist():
        own = np.flatnonzero(labels.instance == instance)
        if points[own].sum() < VISIBLE_POINTS:
            continue
        parts, hidden = [], set()
        for numbers, names in (
            (labels.part_instance, labels.part),
            (labels.detail_instance, labels.detail),
        ):
            for number in np.setdiff1d(numbers[own], 0).tolist():
                pieces = own[numbers[own] == number]
                name, parent = PARTS[names[pieces[0]]], int(labels.part_instance[pieces[0]])
                if points[pieces].sum() < VISIBLE_POINTS:
                    hidden.add(name)
                else:
                    parts.append(
                        PartFact(
                            number, name, parent, PARTS[labels.part[pieces[0]]], colour(pieces)
                        )
                    )
        supports = [int(labels.support[own[0]])]
        while supports[-1]:
            supports.append(int(labels.support[labels.instance == supports[-1]][0]))
        category = OBJECTS[labels.category[own[0]]]
        facts.append(
            Fact(
                instance,
                category,
                colour(own),
                tuple(parts),
                tuple(sorted(hidden)),
                tuple(supports[:-1]),
            )
        )
    return SceneGraph(tuple(facts), capture.rgb is not None, *_extents(capture))


def _extents(capture: Capture) -> tuple[Extents, Extents]:
    things = capture[np.flatnonzero(capture.piece)]
    voxels, labels = voxelize(things.xyz, _VOXEL), capture.labels
    sight, piece = voxels.centroids - capture.viewpoint, voxels.any_point(things.piece)
    count = int(max(labels.part_instance.max(), labels.detail_instance.max())) + 1
    coarse, fine = (
        Extents.of(sight, np.where(numbers, numbers, -1)[piece], count).rows
        for numbers in (labels.part_instance, labels.detail_instance)
    )
    return Extents.of(sight, labels.instance[piece], int(labels.instance.max()) + 1), Extents(
        coarse + fine
    )
