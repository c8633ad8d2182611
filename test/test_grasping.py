"""Grasps on solids whose every side is known, although the planner sees only one."""

import numpy as np
import pytest

from checks import assert_holds
from par3d_model import Cloud, ConfigError, Gripper
from par3d_model.grasping.gripper import load_gripper
from par3d_model.grasping.planner import is_too_sparse, plan_grasps
from par3d_model.upright_cloud import make_upright
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.layout import Thing
from par3d_training.scenepart.meshes import block, cylinder, turn
from par3d_training.scenepart.paint import surrounding_materials

CAMERA = Camera(np.array([0.05, -0.5, 0.45]), np.array([0, 0, 0.04]), 500, 320, 260)
FRANKA = Gripper()


def view(*pieces):
    """A cloud, and each point's piece. The table is piece 0."""
    rng, table = np.random.default_rng(0), block(3, 3, 0.02).moved(offset=(0, 0, -0.02))
    seen = Renderer([Thing("other", "grey", [table, *pieces], surrounding_materials(rng))]).view(
        rng, CAMERA
    )
    xyz = (CAMERA.rays() * seen.depth[..., None] + CAMERA.position).reshape(-1, 3)
    return make_upright(Cloud(xyz), (0, 0, 1), CAMERA.position), seen.piece.ravel()


def plan(cloud, held, whole=None, avoided=None, gripper=FRANKA):
    whole = held if whole is None else whole
    return plan_grasps(cloud, gripper, whole, held, held & False if avoided is None else avoided)


def hand_points(grasp):
    low, high = FRANKA.boxes(grasp.width).transpose(1, 0, 2)
    inside = np.random.default_rng(0).uniform(low, high, (2000, *low.shape)).reshape(-1, 3)
    return inside @ grasp.pose[:3, :3].T + grasp.pose[:3, 3]


@pytest.mark.parametrize("yaw", np.random.default_rng(0).uniform(0, np.pi, 6))
def test_a_box_is_held_across_its_narrow_side_within_the_friction_cone(yaw):
    rotation = turn("z", yaw)
    cloud, piece = view(block(0.16, 0.04, 0.07).moved(rotation))
    grasps = plan(cloud, piece == 1)
    assert [each.score for each in grasps] == sorted((each.score for each in grasps), reverse=True)
    assert abs(grasps[0].pose[:3, 1] @ rotation[:, 1]) > np.cos(np.radians(25))
    for grasp in grasps:
        assert_holds(grasp.pose, grasp.width, cloud.xyz, piece == 1)
        assert hand_points(grasp)[:, 2].min() > 0
    local = np.abs((hand_points(grasps[0]) - (0, 0, 0.035)) @ rotation)
    assert not (local < (0.08, 0.02, 0.035)).all(axis=1).any()


@pytest.mark.parametrize("radius", [0.012, 0.02, 0.032])
def test_no_finger_enters_the_hidden_back_of_a_cylinder(radius):
    cloud, piece = view(cylinder(radius, 0, 0.16))
    grasps = plan(cloud, piece == 1)
    assert grasps
    for grasp in grasps:
        x, y, z = hand_points(grasp).T
        assert not ((np.hypot(x, y) < radius - 0.002) & (z < 0.158)).any()


def test_nothing_is_offered_for_a_block_wider_than_the_gripper():
    cloud, piece = view(block(0.11, 0.11, 0.11).moved(turn("z", 0.6)))
    assert not plan(cloud, piece == 1)
    assert plan(cloud, piece == 1, gripper=Gripper(max_opening=0.14))


def test_nothing_is_offered_for_a_thing_that_is_boxed_in():
    walls = [
        block(0.2, 0.1, 0.05).moved(
            turn("z", side * np.pi / 2), turn("z", side * np.pi / 2) @ (0, 0.072, 0)
        )
        for side in range(4)
    ]
    cloud, piece = view(block(0.04, 0.04, 0.05), *walls)
    assert not plan(cloud, piece == 1)


def test_nothing_is_offered_for_a_card_on_the_table():
    cloud, piece = view(block(0.08, 0.05, 0.003))
    assert not plan(cloud, piece == 1)


def test_an_avoided_part_is_not_between_the_fingers():
    ends = [block(0.1, 0.025, 0.03).moved(offset=(x, 0, 0)) for x in (-0.05, 0.05)]
    cloud, piece = view(*ends)
    grasps = plan(cloud, piece == 1, whole=piece > 0, avoided=piece == 2)
    assert grasps
    for grasp in grasps:
        local = np.abs((cloud.xyz[piece == 2] - grasp.pose[:3, 3]) @ grasp.pose[:3, :3])
        assert not (local < (0.009, grasp.width / 2, 0.009)).all(axis=1).any()


@pytest.mark.parametrize(("spacing", "sparse"), [(0.001, False), (0.006, False), (0.015, True)])
def test_a_finger_must_not_fit_between_points(spacing, sparse):
    assert is_too_sparse(spacing * np.indices((20, 20, 1), np.float32).reshape(3, -1).T) == sparse


def test_a_gripper_in_millimetres_is_refused(tmp_path):
    (tmp_path / "hand.yaml").write_text("max_opening: 85\n")
    with pytest.raises(ConfigError, match="max_opening"):
        load_gripper(tmp_path / "hand.yaml")
