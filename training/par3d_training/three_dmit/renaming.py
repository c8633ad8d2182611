"""A scene with its classes and colours swapped about, in its features and its facts alike.

Otherwise the LLM learns a few hundred scenes by heart, and hardly meets the rare classes.
"""

from __future__ import annotations

from dataclasses import replace
from random import Random

from par3d_training.scenepart.catalogue import CATEGORIES, VOCABULARY
from par3d_training.scenepart.facts import SceneGraph
from par3d_training.three_dmit.seen import Seen


def renamed(rng: Random, seen: Seen, graph: SceneGraph) -> tuple[Seen, SceneGraph]:
    """Furniture stays furniture."""
    classes: dict[str, str] = {}
    for large in (False, True):
        classes |= _shuffled(
            rng, [name for name, kind in CATEGORIES.items() if kind.large == large]
        )
    colours = _shuffled(rng, [*VOCABULARY.colours])
    features = seen.percept.objects.clone()
    words = features[:, -sum(VOCABULARY.sizes) :].split(VOCABULARY.sizes, 1)
    for columns, names, swaps in (
        (words[0], VOCABULARY.objects, classes),
        (words[2], VOCABULARY.colours, colours),
    ):
        columns[:, [names.index(swaps.get(name, name)) for name in names]] = columns.clone()
    facts = (
        replace(fact, category=classes[fact.category], colour=fact.colour and colours[fact.colour])
        for fact in graph.facts
    )
    percept = replace(seen.percept, objects=features)
    return replace(seen, percept=percept), replace(graph, facts=tuple(facts))


def _shuffled(rng: Random, names: list[str]) -> dict[str, str]:
    return dict(zip(names, rng.sample(names, len(names)), strict=True))
