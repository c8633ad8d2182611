"""3DMIT's lessons from generated scenes, whose dialogues are drawn afresh for each step."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from par3d_model.errors import ConfigError
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.network.vision import Vision
from par3d_training.caches import Cache
from par3d_training.checkpoints import fingerprint
from par3d_training.packing import fill
from par3d_training.recipe import Recipe
from par3d_training.scenepart.catalogue import CATEGORIES, family
from par3d_training.scenepart.facts import SceneGraph, scene_graph
from par3d_training.scenepart.paint import COLOURS
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.scenes import generate
from par3d_training.scenepart.speaker import Speaker, rare_words
from par3d_training.scenepart.stock import Stock
from par3d_training.three_dmit import tuning
from par3d_training.three_dmit.dialogues import draw_dialogue
from par3d_training.three_dmit.lesson import Lesson, worded
from par3d_training.three_dmit.renaming import renamed
from par3d_training.three_dmit.seen import Seen, cache_key, see
from par3d_training.trainer import Task

_LEFT_OUT = 0.15  # of the objects, so that a scene's answers cannot be learned by heart
_RENAMED = {"choice": 0.65, "question": 0.65, "grounding": 0.3}
_TRIES = 200


def read_scenes(network: Vision, recipe: Recipe, stock: Stock, caches: Path, workers: int) -> Cache:
    source = f"3DMIT {recipe.seed} {stock.cache_key} {cache_key(recipe.model)}"

    def read(network: Vision, index: int) -> dict[str, Any]:
        capture = generate("train", index, stock, recipe.seed)
        seen = see(network, capture.upright(), capture.instance)
        return seen.stored() | {"graph": scene_graph(capture).as_values()}

    return Cache(caches / fingerprint([network], source), recipe.scenes, network, read).filled(
        workers
    )


def task(network: ThreeDmit, recipe: Recipe, scenes: Cache) -> Task:
    unknown, stage = rare_words(network.language.tokenizer.get_vocab()), recipe.stage2
    tasks, weights = zip(*stage.tasks, strict=True)

    @cache
    def scene(index: int) -> tuple[Seen, SceneGraph]:
        return Seen.from_stored(stored := scenes[index]), SceneGraph.from_values(stored["graph"])

    def lesson(position: int) -> Lesson:
        rng = Random(f"{recipe.seed} {position}")
        (kind,) = rng.choices(tasks, weights)
        for _ in range(_TRIES):
            with suppress(UnclearError):
                seen, graph = _varied(rng, *scene(rng.randrange(len(scenes))))
                if stage.renames and rng.random() < _RENAMED.get(kind, 0):
                    seen, graph = renamed(rng, seen, graph)
                describer = Describer(rng, graph, Speaker(rng, unknown))
                room = stage.tokens_per_scene - len(seen.percept) - len(seen.percept.scene)
                dialogues = fill(
                    network.language,
                    room,
                    lambda: worded(network, seen, draw_dialogue(describer, kind)),  # noqa: B023
                )
                asked = dialogues[:1] if kind == "caption" else dialogues
                return Lesson(seen, kind, asked, _named(graph))
        raise ConfigError(f"No scene has anything to ask for the task '{kind}'. Raise `scenes`.")

    return tuning.task(network, stage, lesson)


def _named(graph: SceneGraph) -> dict[str, tuple[int, ...]]:
    facts = graph.facts
    named = {name: [each for each in facts if each.category in family(name)] for name in CATEGORIES}
    named |= {name: [each for each in facts if each.colour == name] for name in COLOURS}
    return {name: tuple(each.instance for each in own) for name, own in named.items()}


def _varied(rng: Random, seen: Seen, graph: SceneGraph) -> tuple[Seen, SceneGraph]:
    """With new ids, and some objects left out. Labels about unseen ones would teach guessing."""
    rows = [row for row in range(len(seen.percept)) if rng.random() > _LEFT_OUT]
    seen = seen.of(rng.sample(rows, len(rows)))
    facts = tuple(fact for fact in graph.facts if fact.instance in seen.identity)
    if len(facts) < 3 and rng.random() < 0.8:  # a bare scene teaches little
        raise UnclearError
    return seen, replace(graph, facts=facts)
