import numpy as np
import pytest

from par3d_model import Cloud

pytest.importorskip("rclpy")
from node_client import header, rigid
from par3d_ros.cloud_messages import to_message
from par3d_ros.parameters import Parameters
from par3d_ros.received import Received
from par3d_ros.snapshot import Snapshot, read_view

POINTS = Cloud([(0, 0, 1), (0, 0, 0), (0.1, 0, 1)], [(1, 2, 3)] * 3)
LEFT, RIGHT = rigid(move=(0, 1, 0)), rigid((np.pi, 0, 0), (0, -1, 2))


def snapshot(*views, is_map=False, **settings):
    """Each view is a frame, its pose and a cloud."""
    parameters = Parameters(fixed_frame="base", **settings)
    arrived = [
        Received(frame, to_message(header(frame, 1), cloud), is_map, 1.0, poses={frame: pose})
        for frame, pose, cloud in views
    ]
    return Snapshot([read_view(each, parameters) for each in arrived], [], parameters)


def test_each_point_keeps_its_sensor_and_a_zero_stays_unmeasured():
    views = ("base", np.eye(4), POINTS), ("left", LEFT, POINTS), ("right", RIGHT, POINTS)
    fused = snapshot(*views, viewpoint=(5, 5, 5))
    assert np.allclose(fused.cloud.xyz[::3], [(0, 0, 1), (0, 1, 1), (0, -1, 1)], atol=1e-6)
    assert np.isnan(fused.cloud.xyz[1::3]).all()
    eyes = fused.sensors.origins[fused.sensors.of_point]
    assert np.array_equal(eyes, np.repeat([(5, 5, 5), (0, 1, 0), (0, -1, 2)], 3, axis=0))
    assert snapshot(*views).viewpoint.tolist() == [0, 1, 0]


def test_one_camera_without_colour_leaves_none():
    assert snapshot(("left", LEFT, POINTS), ("right", RIGHT, Cloud(POINTS.xyz))).cloud.rgb is None


def test_only_a_still_camera_on_a_still_scene_shows_the_same(sample):
    noise = np.random.default_rng(0).normal(1, 0.001, (len(sample), 1))
    view, again = ("left", LEFT, sample), ("left", LEFT, Cloud(sample.xyz * noise, sample.rgb))
    first = snapshot(view)
    assert snapshot(again).shows_same_as(first)
    for other in (
        snapshot(("left", rigid(move=(0.003, 0, 0)) @ LEFT, sample)),
        snapshot(("right", LEFT, sample)),
        snapshot(view, ("right", RIGHT, sample)),
        snapshot(view, up=(0, 1, 1)),
        snapshot(again, is_map=True),
    ):
        assert not other.shows_same_as(first)
    assert not snapshot(again, encode_ahead=False).shows_same_as(snapshot(view, encode_ahead=False))
