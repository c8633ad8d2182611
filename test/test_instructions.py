"""Instructions against a scene worked out by hand, and against the model's own arithmetic."""

from random import Random

import numpy as np
import pytest
import torch

from par3d_model.config import DecoderConfig
from par3d_model.geometry.relations import Extents
from par3d_model.network.reasoning import Reasoning, slots
from par3d_model.replies import Intent
from par3d_training.ideal_scenes import idealised
from par3d_training.matching import Matched
from par3d_training.recipe import read_recipe
from par3d_training.scenepart import wording, words
from par3d_training.scenepart.catalogue import VOCABULARY
from par3d_training.scenepart.facts import Fact, PartFact, SceneGraph, scene_graph
from par3d_training.scenepart.instructions import draw_instruction
from par3d_training.scenepart.references import Describer
from par3d_training.scenepart.rewriting import means_the_same
from par3d_training.scenepart.scenes import generate
from par3d_training.scenepart.speaker import Speaker
from par3d_training.scenepart.stock import Stock

PLAIN = {
    "grasp {}",
    "find {}",
    "open {}",
    "don't touch {}",
    "left {}",
    "big {}",
    "top {}",
    "bottom {}",
}


def boxes(*rows):
    """Each row is a centre, then half sizes. The viewpoint looks along x, so y is left."""
    cube = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    points = np.concatenate([row[:3] + cube * row[3:] for row in np.array([(0,) * 6, *rows])])
    return Extents.of(points, np.arange(len(points)) // 400, len(rows) + 1)


def coarse(number, name):
    return PartFact(number, name, number, name, "black")


def worked_scene():
    drawers = (coarse(5, "drawer"), coarse(6, "drawer"))
    pulls = (PartFact(7, "handle", 5, "drawer", "grey"), PartFact(8, "handle", 6, "drawer", "grey"))
    facts = (
        Fact(1, "mug", "red", (coarse(1, "handle"),), supports=(4,)),
        Fact(2, "mug", "blue", (coarse(2, "handle"),)),
        Fact(3, "knife", "black", (coarse(3, "handle"), coarse(4, "blade"))),
        Fact(4, "chest of drawers", "white", drawers + pulls),
    )
    mugs = (2, 0.5, -0.15, 0.04, 0.04, 0.05), (1, -0.3, -0.9, 0.06, 0.06, 0.08)
    knife = (1, 0, -0.9, 0.02, 0.06, 0.01), (1, -0.12, -0.9, 0.02, 0.06, 0.01)
    fronts = [
        (1.8, 0.5, z, 0.01, wide, tall)
        for wide, tall in ((0.3, 0.15), (0.05, 0.01))
        for z in (-0.4, -0.8)
    ]
    objects = boxes(*mugs, (1, -0.06, -0.9, 0.02, 0.12, 0.01), (2, 0.5, -0.6, 0.2, 0.3, 0.4))
    return SceneGraph(facts, True, objects, boxes(*mugs, *knife, *fronts))


def test_instructions_agree_with_a_worked_scene():
    expected = {
        "grasp the mug": ("ambiguous[OBJ]", (1, 2), ()),
        "grasp a mug": ("grasp any[OBJ]", (1, 2), ()),
        "find the blue mug": ("show[OBJ]", (2,), ()),
        "grasp the left mug": ("grasp[OBJ]", (1,), ()),
        "find the big mug": ("show[OBJ]", (2,), ()),
        "grasp the knife": ("grasp[OBJ][PART]", (3,), (3,)),
        "grasp the hammer": ("absent", (), ()),
        "open the drawer": ("ambiguous[OBJ][PART]", (4,), (7, 8)),
        "open the bottom drawer": ("grasp[OBJ][PART]", (4,), (8,)),
        "find the top drawer": ("show[OBJ][PART]", (4,), (5,)),
        "don't touch the mug": (wording.DECLINE, (), ()),
        "how many mugs are there": ("two", (), ()),
        "how many things have a handle": ("four", (), (1, 2, 3, 7, 8)),
        "where is the blade of the knife relative to its handle": ("right", (), (4,)),
    }
    rng, drawn = Random(0), {}
    describer = Describer(rng, worked_scene(), Speaker(rng))
    describer.speaker.say = lambda phrases, *blanks, **named: rng.choice(
        [each for each in phrases.trained if each in PLAIN] or phrases.trained
    ).format(*blanks, **named)
    for _ in range(1_000_000):  # until the rarest of these wordings has come up
        each = draw_instruction(describer)
        if (command := each.command.lower().rstrip("?")) in expected:
            drawn.setdefault(command, set()).add((str(each.reply), each.targets, each.parts))
            if len(drawn) == len(expected):
                break
    assert drawn == {command: {label} for command, label in expected.items()}


def test_held_out_phrasings_are_not_trained():
    tables = [
        *vars(wording).values(),
        *vars(words).values(),
        *words.ORDERS.values(),
        *words.RELATIONS.values(),
    ]
    tables = [each for each in tables if isinstance(each, wording.Phrases)]
    held_out = {phrase for table in tables for phrase in table.held_out}
    assert len(held_out) > 40
    assert not held_out & {phrase for table in tables for phrase in table.trained}


@pytest.mark.parametrize("index", [0, 3])
@torch.no_grad()
def test_the_model_s_arithmetic_finds_what_a_true_description_fits(index):
    """The generator picks targets by rules, and `Reasoning` by products of probabilities."""
    graph = scene_graph(generate("train", index, Stock()))
    stored = idealised(graph, DecoderConfig(), 0, noise=0)
    for tensors in (stored["instances"], stored["parts"]):
        tensors |= {
            name: each.float() for name, each in tensors.items() if each.is_floating_point()
        }
    scene, rng = Matched.from_stored(stored), Random(0)
    asked = [draw_instruction(Describer(rng, graph, Speaker(rng))) for _ in range(1500)]
    asked = [each for each in asked if each.meaning]
    columns = [(slot, word) for slot, names in slots(VOCABULARY).items() for word in names]
    told = torch.tensor(
        [[word in each.meaning.get(slot, ()) for slot, word in columns] for each in asked]
    )
    reasoning = Reasoning(len(columns), read_recipe("mini").model)
    reasoning.hidden = reasoning.head = torch.nn.Identity()
    reasoning.part_validity[-1].bias += 5
    pointing = reasoning(told * 16.0 - 8, torch.zeros(1), scene.instances, torch.zeros(1, 1))
    hosts, agree = scene.identity[scene.instances.parts.host], []
    for each, objects, parts in zip(asked, pointing.objects, pointing.parts, strict=True):
        on_described = (parts > 0.5).numpy() & np.isin(hosts, each.described)
        found = set(scene.identity[(objects > 0.5).numpy()]), set(scene.part_identity[on_described])
        agree.append(found == (set(each.described), set(each.parts)))
    assert {each.reply.intent for each in asked} == set(Intent)
    assert np.mean(agree) > 0.97


@pytest.mark.parametrize(
    ("rewording", "is_same"),
    [
        ("Would you mind grabbing the handle of the red mug?", True),
        ("Grab the handle of the blue mug.", False),
        ("Grab the mug of the red handle.", False),
        ("Do not grab the handle of the red mug.", False),
        ("Find the handle of the red mug.", False),
        ("Can I grab the handle of the red mug?", False),
        ("Grab the handle of a red mug.", False),
    ],
)
def test_a_rewording_is_kept_only_if_it_means_the_same(rewording, is_same):
    assert means_the_same("grab the handle of the red mug", rewording) == is_same
