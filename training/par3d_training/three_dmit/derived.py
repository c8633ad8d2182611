"""3DMIT's instruction set, derived from the prepared ScanQA and ScanRefer with no other LLM."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from random import Random

from par3d_model.conversation import REMEMBERED_TURNS
from par3d_training.batches import grouped
from par3d_training.datasets.annotations import own_words
from par3d_training.datasets.prepared import Dataset, Example, Prepared
from par3d_training.datasets.scannet200 import STUFF
from par3d_training.evaluation.exact_match import cleaned, is_refined_match
from par3d_training.recipe import Mix
from par3d_training.scenepart.instruction import Instruction, answered
from par3d_training.three_dmit.choices import OPTIONS, Choice
from par3d_training.three_dmit.items import Query, Sample, shown

_LOCATE = (
    "{} and locate its position with the coordinate of center x, y, z and its length, width and "
    "height."
)
_KINDS = ("how many", "^where", "colou?r", "shape", "material|made of", "(what|which) side")
_CHOICE_SHARE = 11_895 / 25_563  # of the training questions, in the paper's Table 1
_TRIES = 60
_CAPTIONED_KINDS, _CAPTIONED_OBJECTS = 8, 2
_CONVERSATIONS = 5  # about each scan


def validation_queries(data: Prepared) -> list[Query]:
    """The same for every model."""
    questions = _questions(data.examples("scanqa", "validation"))
    groundings = map(_grounding, data.examples("scanrefer", "validation"))
    return [*questions, *_choices(Random(0), questions, 1), *groundings]


def training_samples(data: Prepared, mix: Mix, seed: int) -> list[Sample]:
    rng, questions = Random(seed), _questions(_training(data, mix, "scanqa"))
    descriptions = _training(data, mix, "scanrefer")
    queries = [*questions, *_choices(rng, questions, _CHOICE_SHARE)] * mix.scanqa
    queries += [*map(_grounding, descriptions)] * mix.scanrefer
    samples = [Sample(each.scene, each.task, (each.turn,)) for each in queries]
    asked = grouped(questions, lambda each: each.scene)
    for scene, described in grouped(descriptions, lambda each: each.scene).items():
        categories = data.categories(scene)
        samples.append(Sample(scene, "caption", (_caption(rng, categories, described),)))
        for _ in range(_CONVERSATIONS):
            turns = _conversation(rng, categories, described, asked.get(scene, []))
            samples.append(Sample(scene, "conversation", turns))
    return samples


def _training(data: Prepared, mix: Mix, dataset: Dataset) -> list[Example]:
    return data.training_examples(dataset) if getattr(mix, dataset) else []


def _questions(examples: list[Example]) -> list[Query]:
    """Each once, although it is prepared for training once with each answer."""
    return [
        Query(scene=each.scene, task="question", command=own_words(each), answers=each.references)
        for each in examples
        if each.reply == each.references[0]
    ]


def _grounding(example: Example) -> Query:
    command = _LOCATE.format(own_words(example).rstrip(". "))
    return Query(scene=example.scene, task="grounding", command=command, target=example.objects[0])


def _kind(question: Query) -> str:
    text = question.command.lower()
    return next((each for each in _KINDS if re.search(rf"\b({each})\b", text)), "")


def _choices(rng: Random, questions: list[Query], share: float) -> Iterator[Query]:
    """A question is left out if the whole split has too few other answers."""
    kinds = grouped(questions, _kind)
    for each in questions:
        if rng.random() < share and (wrong := _wrong(rng, each, kinds[_kind(each)], questions)):
            choice = Choice.drawn(rng, each.command, each.answers[0], wrong)
            yield Query(scene=each.scene, task="choice", command=choice.query, choice=choice)


def _wrong(rng: Random, question: Query, *pools: list[Query]) -> list[str] | None:
    """Answers from the first pool, then the next. Each is drawn as often as it is right, or else
    the commonest option would give itself away."""
    found: dict[str, str] = {}
    for pool in pools:
        for _ in range(_TRIES):
            if not is_refined_match(answer := rng.choice(pool).answers[0], question.answers):
                found.setdefault(cleaned(answer), answer)
            if len(found) == OPTIONS - 1:
                return list(found.values())
    return None


def _caption(rng: Random, categories: list[str], described: list[Example]) -> Instruction:
    """The commonest kinds of object, and what ScanRefer says of a few."""
    counts = Counter(each for each in categories if each and each not in STUFF)
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(_CAPTIONED_KINDS))
    objects = list(grouped(described, lambda each: each.objects).values())
    chosen = rng.sample(objects, min(len(objects), _CAPTIONED_OBJECTS))
    sentences = [f"This room has: {listed}."] * bool(listed)
    sentences += [own_words(rng.choice(each)) for each in chosen]
    return answered("Describe the scene.", " ".join(sentences))


def _conversation(
    rng: Random, categories: list[str], described: list[Example], questions: list[Query]
) -> tuple[Instruction, ...]:
    """Some questions, then an object to find, and a question about "it"."""
    count = min(len(questions), rng.randrange(REMEMBERED_TURNS))
    turns, example = [each.turn for each in rng.sample(questions, count)], rng.choice(described)
    turns.append(shown(f"Find this: {own_words(example)}", example.objects[0]))
    if category := categories[example.objects[0]]:
        turns.append(answered("What is it?", category))
    return tuple(turns)
