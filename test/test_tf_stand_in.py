"""The stand-in against worked answers, and against tf2 itself where that is installed."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

pytest.importorskip("tf2_msgs.msg")
from rclpy.time import Time

from node_client import rigid, transform
from par3d_ros import tf_stand_in
from par3d_ros.poses import from_transform


@pytest.fixture(params=["stand-in", "tf2_ros"])
def tf(request):
    return tf_stand_in if request.param == "stand-in" else pytest.importorskip("tf2_ros")


def look_up(buffer, target, source, seconds):
    return from_transform(buffer.lookup_transform(target, source, Time(seconds=seconds)).transform)


def swinging_arm(tf):
    """The camera is 1 m along an arm that turns a quarter and rises 2 m between seconds 1 and 3."""
    buffer = tf.Buffer()
    buffer.set_transform_static(transform("arm", "camera", rigid(move=(1, 0, 0))), "")
    buffer.set_transform(transform("base", "arm", rigid((0, 0, np.pi / 2), (0, 0, 2)), 3), "")
    buffer.set_transform(transform("/base", "/arm", rigid(), 1), "")
    return buffer


def test_it_interpolates_along_the_arc(tf):
    buffer = swinging_arm(tf)
    assert np.allclose(look_up(buffer, "base", "camera", 2)[:3, 3], (0.5**0.5, 0.5**0.5, 1))
    assert np.allclose(look_up(buffer, "base", "camera", 1)[:3, 3], (1, 0, 0))
    assert np.allclose(look_up(buffer, "base", "camera", 0)[:3, 3], (0, 1, 2))
    assert buffer.lookup_transform("base", "camera", Time()).header.stamp.sec == 3


@pytest.mark.parametrize(("source", "seconds"), [("camera", 0.5), ("camera", 3.035), ("moon", 2)])
def test_it_never_guesses(tf, source, seconds):
    with pytest.raises(tf.TransformException):
        look_up(swinging_arm(tf), "base", source, seconds)


def test_it_keeps_ten_seconds_and_all_that_is_static(tf):
    buffer = swinging_arm(tf)
    for seconds in (11.5, 12):
        buffer.set_transform(transform("base", "arm", rigid(), seconds), "")
    assert np.allclose(look_up(buffer, "base", "camera", 3)[:3, 3], (0, 1, 2))
    with pytest.raises(tf.TransformException):
        look_up(buffer, "base", "camera", 2)
    buffer.clear()
    assert np.allclose(look_up(buffer, "camera", "arm", 99)[:3, 3], (-1, 0, 0))
    with pytest.raises(tf.TransformException):
        look_up(buffer, "base", "camera", 12)


def test_broken_transforms_are_dropped(tf):
    buffer = swinging_arm(tf)
    lost, unturned = (transform("base", "arm", rigid(), 2) for _ in range(2))
    lost.transform.translation.x, unturned.transform.rotation.w = float("nan"), 0.0
    for each in (lost, unturned, transform("arm", "arm", rigid(), 2)):
        buffer.set_transform(each, "")
    assert np.isclose(look_up(buffer, "base", "camera", 2)[2, 3], 1)


def test_a_loop_is_an_error(tf):
    buffer = swinging_arm(tf)
    buffer.set_transform_static(transform("camera", "base", rigid()), "")
    buffer.set_transform_static(transform("world", "moon", rigid()), "")
    with pytest.raises(tf.TransformException):
        look_up(buffer, "moon", "camera", 2)


def test_any_two_frames_of_a_random_tree_agree_with_their_world_poses(tf):
    random, buffer, world = np.random.default_rng(0), tf.Buffer(), [np.eye(4)]
    for child in range(1, 20):
        parent, move = int(random.integers(child)), random.normal(size=3)
        turn = Rotation.from_quat(random.normal(size=4)).as_rotvec()
        world.append(world[parent] @ rigid(turn, move))
        if random.random() < 0.3:
            buffer.set_transform_static(transform(f"f{parent}", f"f{child}", rigid(turn, move)), "")
            continue
        spin, speed = random.normal(0, 0.2, (2, 3))
        for offset in (-1, 3):  # steady motion, which passes through that pose at second 5
            pose = rigid(turn, move + offset * speed) @ rigid(offset * spin)
            buffer.set_transform(transform(f"f{parent}", f"f{child}", pose, 5 + offset), "")
    for target, source in random.integers(20, size=(100, 2)):
        expected = np.linalg.inv(world[target]) @ world[source]
        assert np.allclose(look_up(buffer, f"f{target}", f"f{source}", 5), expected, atol=1e-6)
