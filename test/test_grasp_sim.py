"""The simulator against statics worked out by hand, and the planner in it."""

import numpy as np
import pytest

pytest.importorskip("mujoco")

from grasp_sim import methods
from grasp_sim.hulls import decompose
from grasp_sim.meshes import RULES, read_mesh
from grasp_sim.shapes import Shape
from grasp_sim.trials import Trial, list_trials, set_up
from grasp_sim.world import Body, Outcome, World
from par3d_model import Grasp
from par3d_training.scenepart.meshes import block, sweep


def from_above(x, height=0.02, width=0.06):
    pose = np.diag([1.0, -1, -1, 1])
    pose[:3, 3] = x, 0, height
    return Grasp(pose, width, 1)


@pytest.mark.parametrize(
    ("mass", "grasp", "outcome"),
    [
        (0.03, from_above(0), Outcome.HELD),
        (5.5, from_above(0), Outcome.HELD),  # 2 x 40 N x 0.8 carries 6.5 kg
        (6.8, from_above(0), Outcome.DROPPED),
        (1.5, from_above(-0.1), Outcome.DROPPED),  # 1.5 Nm twists it out
        (0.1, from_above(0.06), Outcome.WRONG_PART),
        (0.1, from_above(0, height=0.045), Outcome.MISSED),
        (0.1, from_above(0, width=0.02), Outcome.BLOCKED),
    ],
)
def test_a_bar_is_held_only_where_statics_allow(tmp_path, mass, grasp, outcome):
    handle = block(0.15, 0.03, 0.03, "handle").moved(offset=(-0.045, 0, 0))
    head = block(0.09, 0.03, 0.03).moved(offset=(0.075, 0, 0))
    bar = Shape("bar", [handle, head], {}, "handle", mass)
    assert World([Body(bar, decompose(bar, tmp_path), np.eye(4))]).attempt(grasp).outcome is outcome


def test_hulls_leave_a_rings_hole_open(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 40)
    ring = sweep(0.03 * np.stack([np.cos(angles), np.sin(angles)], 1), 0.01, 0.01, "handle")
    for hull in decompose(Shape("ring", [ring], {}, "handle"), tmp_path).hulls:
        x, y, z = (hull.vertices[:, None] / 2 + hull.vertices / 2).T
        assert np.hypot(np.hypot(x, z) - 0.03, y).max() < 0.008


def test_half_of_the_trials_are_on_meshes():
    sources = [trial.source for trial in list_trials()]
    assert (len(sources), sources.count("generated")) == (304, 152)


def test_each_mesh_has_a_part_and_a_rest(test_data):
    for name in RULES:
        shape = read_mesh(test_data / "meshes" / name)
        assert {piece.part for piece in shape.pieces} == {shape.part, "body"}


def test_the_planner_lifts_most_things_and_opens_drawers(tmp_path):
    outcomes = []
    for subject in ("mug", "hammer", "knife", "bottle", "drawer", "jug", "screwdriver", "spoon"):
        setup = set_up(Trial(subject, 0, seed=99), tmp_path, tmp_path)
        grasp = methods.with_true_masks(setup)
        outcomes.append(isinstance(grasp, Grasp) and setup.world.attempt(grasp).outcome)
    assert outcomes.count(Outcome.HELD) >= 6
