"""Grasps on solids whose every side is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from checks import assert_holds
from par3d_model import Cloud, Cone, ConfigError, Gripper
from par3d_model.grasping.gripper import GRIPPERS, load_gripper
from par3d_model.grasping.planner import is_too_sparse
from par3d_model.grasping.shadows import FREE, LIKELY_SOLID, NO_RETURN
from par3d_model.grasping.surroundings import survey
from par3d_model.upright_cloud import make_upright
from par3d_training.scenepart.meshes import block, cylinder, turn
from solids import CAMERA, FRANKA, hand_points, plan, view


def state(shadows, place):
    at = np.array([place], float)
    return shadows.shares(np.eye(3)[None], at, np.zeros(1), 0 * at).argmax()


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


@pytest.mark.parametrize("yaw", [0, 0.2, 0.4, 0.6, 0.8, 1.1, 1.4])
def test_nothing_is_offered_for_a_block_wider_than_the_gripper(yaw):
    cloud, piece = view(block(0.11, 0.11, 0.11).moved(turn("z", yaw)))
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
    for side in (20, 500):
        xyz = spacing * np.indices((side, side, 1), np.float32).reshape(3, -1).T
        everything = np.ones(len(xyz), bool)
        assert is_too_sparse(xyz, everything, everything) == sparse


def test_a_flat_handle_is_pinched_just_over_a_noisy_table():
    cloud, piece = view(block(0.14, 0.018, 0.008).moved(turn("z", 0.7)))
    cloud.xyz[:, 2] += np.random.default_rng(0).normal(0, 0.001, len(piece))
    best = plan(cloud, piece == 1)[0]
    assert 0.0005 < hand_points(best)[:, 2].min() < 0.005
    assert abs(best.pose[:3, 1] @ turn("z", 0.7)[:, 1]) > 0.95


def test_a_handle_is_held_at_the_end_that_is_near_the_weight():
    head = block(0.06, 0.1, 0.05).moved(offset=(0.13, 0, 0))
    cloud, piece = view(block(0.2, 0.025, 0.025), head)
    assert 0.02 < plan(cloud, piece == 1, whole=piece > 0)[0].pose[0, 3] < 0.095


def test_a_stray_scrap_of_the_mask_is_not_grasped():
    """It is the better place: on top of the object's centre."""
    scrap = block(0.02, 0.015, 0.025).moved(offset=(0, 0, 0.06))
    handle = block(0.1, 0.02, 0.02).moved(offset=(0.11, 0, 0.03))
    cloud, piece = view(block(0.12, 0.12, 0.06), scrap, handle)
    grasps = plan(cloud, piece >= 2, whole=piece > 0)
    assert grasps
    assert all(grasp.pose[0, 3] > 0.06 for grasp in grasps)


def test_a_low_neighbour_is_not_taken_for_the_support():
    book = block(0.3, 0.2, 0.012).moved(offset=(0, 0.16, 0))
    bar = cylinder(0.012, -0.1, 0.1).moved(turn("y", np.pi / 2), (0, 0, 0.012))
    cloud, piece = view(bar, book)
    support = survey(cloud, FRANKA, piece == 1, piece == 1, piece < 0).support
    assert abs(support.heights(np.zeros(3))) < 0.001


def test_a_hole_in_the_depth_is_not_taken_for_free_space():
    """Something black lies beside the middle of the bar."""
    black = block(0.05, 0.03, 0.02).moved(offset=(0, -0.03, 0))
    cloud, piece = view(block(0.14, 0.02, 0.02), black)
    cloud.xyz[piece == 2] = np.nan
    shadows = survey(cloud, FRANKA, piece == 1, piece == 1, piece < 0).shadows
    assert [state(shadows, (x, -0.03, 0.01)) for x in (0, 0.06)] == [NO_RETURN, FREE]


def test_grasps_are_varied_and_their_whole_approach_is_clear():
    shelf = block(0.3, 0.2, 0.01).moved(offset=(0, 0.06, 0.22))
    cloud, piece = view(cylinder(0.02, 0, 0.1), shelf, cameras=(replace(CAMERA, height=520),))
    grasps = plan(cloud, piece == 1)
    assert len(grasps) >= 5
    for index, grasp in enumerate(grasps):
        assert np.allclose(grasp.pose[:3, 3] - grasp.pre_grasp[:3, 3], 0.08 * grasp.pose[:3, 2])
        for share in np.linspace(0, 1, 4):
            x, y, z = hand_points(grasp, pose=grasp.pose * share + grasp.pre_grasp * (1 - share)).T
            assert not ((abs(x) < 0.15) & (abs(y - 0.06) < 0.1) & (abs(z - 0.225) < 0.005)).any()
        for other in grasps[:index]:
            step = np.linalg.inv(other.pose) @ grasp.pose
            assert np.linalg.norm(step[:3, 3]) > 0.01 or np.abs(step.diagonal()).min() < 0.9


def test_fingers_that_open_wider_than_the_palm_have_a_clear_way_too():
    """Two rails lie over the bar: further apart than the palm is wide, but not the fingers."""
    gripper = Gripper(palm_size=(0.02, 0.02, 0.04))
    rails = [block(0.3, 0.012, 0.004).moved(offset=(0, y, 0.11)) for y in (-0.034, 0.034)]
    bar, down = block(0.14, 0.04, 0.04), Cone((0, 0, -1), 0)
    for others in ([], rails):
        cloud, piece = view(bar, *others)
        assert bool(plan(cloud, piece == 1, gripper=gripper, approach=down)) == (not others)


@pytest.mark.parametrize(
    ("axis", "degrees"), [((0, 0, -1), 0), ((0, 1, 0), 10), ((1, 1, -1), 25), ((0, 0, 1), 180)]
)
def test_grasps_keep_to_a_cone_in_the_clouds_own_frame(axis, degrees):
    upright, piece = view(cylinder(0.02, 0, 0.2))
    frame = Rotation.random(random_state=degrees).as_matrix()
    cloud = make_upright(Cloud(upright.xyz @ frame.T), frame[:, 2], frame @ CAMERA.position)
    grasps = plan(cloud, piece == 1, approach=Cone(frame @ axis, np.radians(degrees)))
    assert grasps
    for grasp in grasps:
        cosine = grasp.pose[:3, 2] @ frame @ axis / np.linalg.norm(axis)
        assert cosine >= np.cos(np.radians(degrees)) - 1e-9
        assert_holds(grasp.pose, grasp.width, upright.xyz @ frame.T, piece == 1)


def test_nothing_is_offered_from_under_the_table():
    cloud, piece = view(cylinder(0.02, 0, 0.1))
    assert not plan(cloud, piece == 1, approach=Cone((0, 0, 1), 0.5))


@pytest.mark.parametrize(
    ("axis", "angle"), [((0, 0, 0), 1), ((0, 1), 1), ((0, 0, 1), 45), ((0, 0, 1), np.nan)]
)
def test_a_bad_cone_is_named(axis, angle):
    with pytest.raises(ConfigError, match="approach"):
        Cone(axis, angle)


def test_a_second_camera_clears_the_space_behind_a_thin_board():
    """From the front alone, the board might be a block."""
    board = block(0.25, 0.01, 0.25)
    front, back = (
        replace(CAMERA, position=np.array([0, y, 0.12]), target=np.array([0, 0, 0.12]))
        for y in (-0.6, 0.6)
    )
    states = []
    for cameras in ((front,), (back,), (front, back)):
        cloud, piece = view(board, cameras=cameras)
        shadows = survey(cloud, FRANKA, piece == 1, piece == 1, piece < 0).shadows
        states.append(state(shadows, (0, 0.04, 0.12)))
    assert states == [LIKELY_SOLID, FREE, FREE]


@pytest.mark.parametrize("yaw", [0, 0.5, -0.4])
def test_a_handle_on_a_large_upright_face_is_pulled_away_from_it(yaw):
    rotation = turn("z", yaw)
    cabinet = block(0.6, 0.4, 0.35).moved(rotation, rotation @ (0, 0.2, 0))
    handle = block(0.12, 0.012, 0.012).moved(rotation, rotation @ (0, -0.03, 0.2))
    camera = replace(CAMERA, position=np.array([0.05, -0.7, 0.5]), target=np.array([0, 0, 0.2]))
    cloud, piece = view(cabinet, handle, cameras=(camera,))
    best = plan(cloud, piece == 2, whole=piece > 0)[0]
    assert np.allclose(best.pull, -rotation[:, 1], atol=0.02)
    assert best.pose[:3, 2] @ best.pull < -0.8
    assert_holds(best.pose, best.width, cloud.xyz, piece == 2)


@pytest.mark.parametrize("host", [cylinder(0.13, 0, 0.2), block(0.1, 0.26, 0.2)])
def test_a_handle_on_a_pot_or_a_carton_is_lifted(host):
    cloud, piece = view(host, block(0.06, 0.03, 0.012).moved(offset=(0, -0.15, 0.15)))
    assert plan(cloud, piece == 2, whole=piece > 0)[0].pull is None


@pytest.mark.parametrize("name", GRIPPERS)
def test_each_bundled_gripper_holds_a_bar(name):
    gripper = load_gripper(name)
    cloud, piece = view(block(0.15, 0.03, 0.06))
    best = plan(cloud, piece == 1, gripper=gripper)[0]
    x, y, z = hand_points(best, gripper).T
    assert z.min() > 0
    assert not ((abs(x) < 0.075) & (abs(y) < 0.015) & (z < 0.06)).any()
    assert 0.03 < best.width <= gripper.max_opening
    assert np.allclose(best.wrist[:3, :3], best.pose[:3, :3])
    assert np.allclose(best.pre_grasp_wrist - best.wrist, best.pre_grasp - best.pose)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_a_few_points_give_no_grasp_and_no_error(count):
    cloud = make_upright(Cloud(np.random.default_rng(0).random((count, 3))), (0, 0, 1), (0, 0, 2))
    assert not plan(cloud, np.isfinite(cloud.xyz[:, 0]), gripper=FRANKA)
