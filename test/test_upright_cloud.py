import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from par3d_model import Cloud, CloudError, Sensors
from par3d_model.upright_cloud import make_upright
from par3d_training.scenepart import layouts, viewpoints
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.meshes import block
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Thing
from par3d_training.scenepart.sensors import sense
from par3d_training.scenepart.stock import Stock

X_FORWARD = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)])


def degrees_off(rng, things, camera, frame=None):
    """For a noisy view in the optical frame, or in one that is turned from it."""
    depth = sense(rng, Renderer(things).view(rng, camera), camera).depth
    axes = camera.axes if frame is None else camera.axes @ frame.T
    cloud = Cloud((camera.rays() * depth[..., None]).reshape(-1, 3) @ axes)
    return np.degrees(np.arccos(min(make_upright(cloud, None, None).rotation[2] @ axes[2], 1)))


def looking(position, target, *pieces, frame=None):
    rng = np.random.default_rng(0)
    camera = Camera(np.array(position, float), np.array(target, float), 130, 160, 120, 4)
    return degrees_off(rng, [Thing("other", list(pieces), draw_finish(rng))], camera, frame)


def test_gravity_in_generated_rooms():
    errors = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        layout = layouts.room(rng, Stock(), 2)
        camera = viewpoints.across_room(rng, layout, 5)
        errors.append(degrees_off(rng, layout.things + layout.backdrop, camera))
    assert np.mean(np.array(errors) < 5) >= 0.9


@pytest.mark.parametrize("frame", [None, X_FORWARD])
def test_two_walls_show_the_way_up_with_no_floor_in_view(frame):
    walls = block(9, 0.1, 6).moved(offset=(0, 2, 0)), block(0.1, 9, 6).moved(offset=(2, 0, 0))
    assert looking((0, 0, 2), (2, 2, 2.4), *walls, frame=frame) < 3


def test_a_far_wall_is_not_a_floor():
    assert looking((0, 0, 3), (0, 4, 3), block(20, 0.1, 9).moved(offset=(0, 4, 0))) < 3


@pytest.mark.parametrize("back", [0.001, 0.1, 0.7, 2])
@pytest.mark.parametrize("frame", [None, X_FORWARD])
def test_a_lone_table_is_not_a_wall(back, frame):
    assert looking((0, -back, 0.8), (0, 0, 0.1), block(2, 2, 0.1), frame=frame) < 3


@pytest.mark.parametrize("roll", [90, 180])
def test_a_wrist_camera_may_be_turned_over(roll):
    frame = Rotation.from_euler("z", roll, degrees=True).as_matrix()
    things = block(2, 2, 0.1), block(0.15, 0.1, 0.2)
    assert looking((0.1, -0.25, 0.8), (0, 0, 0.1), *things, frame=frame) < 3


@pytest.mark.parametrize("outlier", [(3, 3, 3), (0, 0, -1.5), (500, 0, 0), (3e38, -3e38, 3e38)])
def test_one_outlier_changes_nothing(perceiver, scene, sample, outlier):
    cloud = Cloud(np.vstack([outlier, sample.xyz]), np.vstack([(255, 0, 255), sample.rgb]))
    results = [perceiver.ask(each, "grasp the mug") for each in (scene, perceiver.observe(cloud))]
    assert results[0].grasps
    assert results[0].summary() == results[1].summary()
    assert np.array_equal(np.append(0, results[0].labels), results[1].labels)


def test_a_patch_at_a_depth_cameras_largest_value_is_left_out(sample):
    patch = np.random.default_rng(0).normal((0, 65.535, 0), 0.01, (300, 3))
    upright = make_upright(Cloud(np.vstack([patch, sample.xyz])), (0, 0, 1), None)
    assert np.isnan(upright.xyz[:300]).all()
    assert np.isfinite(upright.xyz[300:]).mean() > 0.999


def test_ten_million_points_are_taken_and_far_more_are_refused_at_once():
    xyz = np.random.default_rng(0).random((10_000_000, 3), np.float32)
    assert np.isfinite(make_upright(Cloud(xyz), (0, 0, 1), None).xyz).all()
    with pytest.raises(CloudError, match="limit of 30,000,000"):
        Cloud(np.broadcast_to(xyz[0], (10**10, 3)))


def test_each_point_keeps_its_sensor_and_the_first_is_the_viewpoint(sample):
    sensors = Sensors([(0, 1, 0), (2, 3, 0)], np.arange(len(sample)) % 2)
    upright = make_upright(sample, (0, 1, 0), None, sensors)
    assert np.allclose(upright.sensor_of(sensors.of_point == 1) @ upright.rotation, (2, 3, 0))
    assert np.allclose(upright.viewpoint[:2], (upright.rotation @ (0, 1, 0))[:2])


@pytest.mark.parametrize(
    ("origins", "of_point"),
    [([(0, 0, 1)], [0, 1]), ([(0, 0, np.nan)], [0, 0]), ([], [0, 0]), ([(0, 0, 1)], [0, 0, 0])],
)
def test_bad_sensors_are_named(origins, of_point):
    with pytest.raises(CloudError, match=r"(?i)sensor"):
        make_upright(Cloud(np.ones((2, 3))), None, None, Sensors(origins, of_point))
