from random import Random

import numpy as np
import pytest

from par3d_model.replies import Intent
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.facts import Fact, visible_facts
from par3d_training.scenepart.instructions import draw_instruction
from par3d_training.scenepart.labels import OBJECTS
from par3d_training.scenepart.layout import CATEGORIES, Thing
from par3d_training.scenepart.meshes import block
from par3d_training.scenepart.paint import surrounding_materials
from par3d_training.scenepart.references import Describer
from par3d_training.scenepart.scenes import generate, scene_rng
from par3d_training.scenepart.sensors import active_stereo, structured_light
from par3d_training.scenepart.wording import PARTS_OF


def test_a_seed_gives_one_scene_and_splits_share_none():
    first, again, other = (generate(scene_rng(split, 3)) for split in ("train", "train", "test"))
    assert np.array_equal(first.xyz, again.xyz)
    assert np.array_equal(first.part, again.part)
    assert not np.array_equal(first.xyz[:100], other.xyz[:100])


@pytest.mark.parametrize("name", CATEGORIES)
def test_shapes_vary_and_have_the_parts_that_commands_name(name):
    shapes = [CATEGORIES[name].build(np.random.default_rng(seed)) for seed in range(40)]
    sizes = np.array(
        [np.ptp(np.vstack([piece.vertices for piece in each]), axis=0) for each in shapes]
    )
    assert 0.04 < sizes.max(axis=1).min() < sizes.max() < 0.55
    assert np.std(np.log(sizes[:, 0] / sizes[:, 2])) > 0.05
    assert set(PARTS_OF[name]) <= {piece.part for each in shapes for piece in each}


def test_every_category_is_seen():
    seen = {
        fact.category
        for index in range(30)
        for fact in visible_facts(generate(scene_rng("train", index)))
    }
    assert seen == set(OBJECTS[2:])


@pytest.mark.parametrize("sensor", [structured_light, active_stereo])
def test_a_sensor_measures_a_floor_with_millimetres_of_error(sensor):
    rng, camera = (
        np.random.default_rng(0),
        Camera(np.array([0, -0.6, 0.8]), np.zeros(3), 500, 160, 120),
    )
    floor = Thing(
        "background", "grey", [block(5, 5, 1).moved(offset=(0, 0, -1))], surrounding_materials(rng)
    )
    perfect = Renderer([floor]).view(rng, camera)
    heights = [
        camera.rays()[..., 2] * depth + 0.8
        for depth in (perfect.depth, sensor(rng, perfect, 500, 0.002)[0])
    ]
    assert np.abs(heights[0]).max() < 1e-4
    assert 0.0003 < np.nanstd(heights[1]) < 0.006


def test_instructions_agree_with_a_worked_scene():
    facts = [
        Fact(1, "mug", "red", ("body", "handle"), 0.3, 1.0),
        Fact(2, "mug", "blue", ("body", "handle"), -0.3, 0.6),
        Fact(3, "knife", "black", ("handle", "blade"), 0.0, 0.8),
    ]
    describer = Describer(Random(0), facts, True, ["zebra"])
    expected = {
        "grasp the mug": (Intent.AMBIGUOUS, (1, 2), None),
        "grasp a mug": (Intent.GRASP_ANY, (1, 2), None),
        "grasp the red mug by the handle": (Intent.GRASP, (1,), "handle"),
        "find the blue mug": (Intent.SHOW, (2,), None),
        "grasp the left mug": (Intent.GRASP, (1,), None),
        "pick up the knife": (Intent.GRASP, (3,), "handle"),
        "grab the hammer": (Intent.ABSENT, (), None),
        "don't touch the mug": (Intent.ANSWER, (), None),
    }
    drawn = {}
    for _ in range(2_000_000):  # until the rarest of these wordings has come up
        each = draw_instruction(describer)
        drawn.setdefault(each.command, set()).add((each.reply.intent, each.targets, each.part))
        if expected.keys() <= drawn.keys():
            break
    assert {command: drawn.get(command) for command in expected} == {
        command: {label} for command, label in expected.items()
    }
