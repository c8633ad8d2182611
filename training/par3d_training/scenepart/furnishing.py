"""Scenes as in the paper: a library's room plans, filled with its shapes and sampled whole."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np
from numpy.random import Generator

from par3d_model.replies import Intent, Reply
from par3d_training.scenepart import layouts, wording
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.facts import SceneGraph
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.library import Library, Placement, Plan, StoredShape
from par3d_training.scenepart.meshes import Piece, bounds, moved, pick
from par3d_training.scenepart.paint import backdrop_finish, draw_finish
from par3d_training.scenepart.placement import Layout, Shape, Thing
from par3d_training.scenepart.sampling import sample_surfaces
from par3d_training.scenepart.stock import Stock

_SPACING = 0.02
_BEST_FITS = 5
_SMALL_THINGS = (12, 25)


def furnished(
    rng: Generator, library: Library, plan: Plan, stock: Stock
) -> tuple[Capture, dict[int, str]]:
    """The cloud, and the descriptions of those of its objects that have one."""
    layout, descriptions = furnish(rng, library, plan)
    layouts.strew(rng, stock, layout, int(rng.integers(*_SMALL_THINGS)), floor_share=0)
    return sample_surfaces(rng, layout, _SPACING), descriptions


def furnish(rng: Generator, library: Library, plan: Plan) -> tuple[Layout, dict[int, str]]:
    corners = np.reshape(plan.floor, (-1, 3))
    floor = Piece(corners, np.arange(len(corners)).reshape(-1, 3))
    backdrop = [Thing("background", [floor], backdrop_finish(rng, "wood"))]
    layout, descriptions, boxes = Layout(np.full(2, np.inf), backdrop=backdrop), {}, []
    sets: dict[tuple, tuple[Thing, str]] = {}
    for each in plan.placements:
        key = each.category, *np.round(each.extent, 2)  # chairs of one size are a matching set
        if key not in sets:
            sets[key] = _fitted(rng, library, each)
        thing, description = sets[key]
        layout.put(Shape(thing), np.subtract(each.centre, (0, 0, each.extent[2] / 2)), each.yaw)
        # The plan is trusted, even where it tucks a chair's box into a table's.
        boxes.append(layout.boxes)
        layout.boxes = layout.boxes[:0]
        if description:
            descriptions[len(layout.things)] = description
    layout.half, layout.boxes = np.abs(corners[:, :2]).max(0), np.concatenate(boxes)
    return layout, descriptions


def _fitted(rng: Generator, library: Library, placement: Placement) -> tuple[Thing, str]:
    """One of the shapes whose proportions fit best, stretched to fill the box."""

    def misfit(shape: StoredShape) -> float:
        return float(np.log(np.divide(placement.extent, shape.extent)).std())

    kind, description = CATEGORIES[placement.category], ""
    if entry := library.entries.get(kind.name):
        shape = pick(rng, *sorted(entry.shapes, key=misfit)[:_BEST_FITS])
        pieces, description = library.painted(rng, shape), shape.description
    else:
        assert kind.build
        pieces = kind.build(rng)
    low, high = bounds(pieces)
    pieces = moved(pieces, np.diag(placement.extent / (high - low)))
    return Thing(kind.name, pieces, draw_finish(rng, kind.finish), kind.large), description


def described(rng: Random, graph: SceneGraph, descriptions: dict[int, str]) -> list[Instruction]:
    """For each description, a command that asks for the things that have it."""
    fits: dict[str, tuple[int, ...]] = {}
    for fact in graph.facts:
        if text := descriptions.get(fact.instance):
            fits[text] = (*fits.get(text, ()), fact.instance)
    show = Instruction("", Reply(Intent.SHOW))
    return [
        replace(show, command=rng.choice(wording.SHOW.trained).format(text), targets=targets)
        for text, targets in fits.items()
    ]
