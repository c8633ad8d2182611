"""The bundled model, on a generated scene that it was not trained on."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from checks import assert_holds, iou
from par3d_model import Cloud, CloudError, CommandError, ConfigError, Status
from par3d_model.geometry.voxels import voxelize

HANDLE = "grasp the mug handle"


def assert_on_handle(result, xyz, labels):
    assert result.status is Status.OK
    assert iou(result.object_mask, labels > 0) > 0.75
    assert iou(result.part_mask, labels == 2) > 0.5
    assert not (result.part_mask & ~result.object_mask).any()
    assert_holds(result.grasps[0].pose, result.grasps[0].width, xyz, labels == 2)


@pytest.mark.parametrize("command", [HANDLE, "  Please pick up the MUG by its handle.\n"])
def test_grasps_the_handle(perceiver, scene, sample, sample_labels, command):
    result = perceiver.ask(scene, command)
    assert_on_handle(result, sample.xyz, sample_labels)
    (target,) = result.targets
    local = (sample.xyz[target.object_mask] - target.box.pose[:3, 3]) @ target.box.pose[:3, :3]
    assert np.allclose(np.abs(local).max(axis=0), target.box.size / 2, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_any_frame_and_order_of_points_serves(perceiver, sample, sample_labels, seed):
    rng = np.random.default_rng(seed)
    rotation, shift = Rotation.random(random_state=seed).as_matrix(), rng.uniform(-20, 20, 3)
    order = rng.permutation(len(sample))
    xyz, labels = sample.xyz[order] @ rotation.T + shift, sample_labels[order]
    xyz[::40], labels[::40] = (np.nan, np.inf, 0)[seed], 0
    scene = perceiver.observe(Cloud(xyz, sample.rgb[order]), rotation[:, 2], shift)
    result = perceiver.ask(scene, HANDLE)
    assert not result.object_mask[::40].any()
    assert_on_handle(result, np.nan_to_num(xyz, posinf=0), labels)


def test_needs_no_colour(perceiver, sample, sample_labels):
    assert_on_handle(
        perceiver.ask(perceiver.observe(Cloud(sample.xyz)), HANDLE), sample.xyz, sample_labels
    )


def test_a_large_wall_does_not_coarsen_the_handle(perceiver, sample, sample_labels):
    wall = np.random.default_rng(0).uniform((3, -1, -0.5), (3, 1, 1.5), (500_000, 3))
    cloud = Cloud(np.vstack([sample.xyz, wall]), np.pad(sample.rgb, ((0, len(wall)), (0, 0))))
    scene = perceiver.observe(cloud, up=(0, 0, 1))
    assert scene.encoding.voxel_size == 0.005
    assert_on_handle(perceiver.ask(scene, HANDLE), cloud.xyz, np.pad(sample_labels, (0, len(wall))))


def test_the_same_input_gives_the_same_output(perceiver, scene, sample):
    perceiver.ask(scene, "find the bowl")
    first, second = (perceiver.ask(each, HANDLE) for each in (scene, perceiver.observe(sample)))
    assert first.summary() == second.summary()
    assert np.array_equal(first.labels, second.labels)


@pytest.mark.parametrize(
    "command", ["grab the hammer", "pick up the trombone", "grasp the mug's blade"]
)
def test_what_is_missing_is_not_found(perceiver, scene, sample, command):
    result = perceiver.ask(scene, command)
    assert result.status is Status.NOT_FOUND
    assert not (result.found or result.grasps or result.object_mask.any())
    assert result.part_mask.shape == (len(sample),)


@pytest.mark.parametrize(
    "command",
    [
        "find the mug handle",
        "stop",
        "don't touch the mug",
        "do not grasp the mug",
        "pick up everything except the mug",
        "is there a mug?",
        "grasp [OBJ][PART]",
    ],
)
def test_only_a_request_gives_a_grasp(perceiver, scene, command):
    assert not perceiver.ask(scene, command).grasps


def test_two_mugs_are_ambiguous_until_one_is_singled_out(perceiver, sample, sample_labels):
    beside = sample.xyz @ Rotation.from_euler("z", 75, degrees=True).as_matrix().T
    cloud = Cloud(np.vstack([sample.xyz, beside]), np.vstack([sample.rgb] * 2))
    scene = perceiver.observe(cloud, up=(0, 0, 1))
    result = perceiver.ask(scene, "grasp the mug")
    assert (result.status, len(result.targets), result.grasps) == (Status.AMBIGUOUS, 2, [])
    assert perceiver.ask(scene, "grasp a mug").status is Status.OK
    left = perceiver.ask(scene, "grasp the mug on the left")
    assert iou(left.object_mask, np.pad(sample_labels > 0, (len(sample), 0))) > 0.75


def test_a_coarse_cloud_gives_no_grasp(perceiver, sample):
    voxels = voxelize(sample.xyz, 0.013)
    scene = perceiver.observe(Cloud(voxels.centroids, voxels.mean(sample.rgb).astype(np.uint8)))
    assert perceiver.ask(scene, "grasp the mug").status in (Status.TOO_SPARSE, Status.NOT_FOUND)


@pytest.mark.parametrize("count", [1, 2, 50, 5000])
def test_noise_holds_no_mug(perceiver, count):
    scene = perceiver.observe(Cloud(np.random.default_rng(0).uniform(0.2, 1, (count, 3))))
    assert perceiver.ask(scene, HANDLE).status is Status.NOT_FOUND


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xyz: xyz[:0], "empty"),
        (lambda xyz: xyz * np.nan, "NaN"),
        (lambda xyz: xyz * 1000, "millimetres"),
    ],
)
def test_a_bad_cloud_is_named(perceiver, sample, change, message):
    with pytest.raises(CloudError, match=message):
        perceiver.observe(Cloud(change(sample.xyz)))


@pytest.mark.parametrize("up", [(0, 0, 0), (0, 1), (0, np.nan, 1)])
def test_a_bad_up_is_named(perceiver, sample, up):
    with pytest.raises(ConfigError, match="up"):
        perceiver.observe(sample, up)


@pytest.mark.parametrize(
    ("command", "message"), [(" \n", "empty"), ("a" * 501, "limit"), ("mug\udcff", "UTF-8")]
)
def test_a_bad_command_is_named(perceiver, scene, command, message):
    with pytest.raises(CommandError, match=message):
        perceiver.ask(scene, command)


@pytest.mark.parametrize(
    ("name", "paint", "other"),
    [
        ("red", (190, 25, 30), "green"),
        ("green", (40, 150, 60), "blue"),
        ("blue", (30, 70, 190), "yellow"),
        ("yellow", (225, 205, 40), "red"),
    ],
)
def test_a_repainted_mug_answers_to_its_new_colour(
    perceiver, sample, sample_labels, name, paint, other
):
    rgb = np.where(sample_labels[:, None] > 0, paint, sample.rgb)
    scene = perceiver.observe(Cloud(sample.xyz, rgb))
    assert perceiver.ask(scene, "what colour is the mug?").text == name
    assert perceiver.ask(scene, f"grasp the {name} mug").status is Status.OK
    assert perceiver.ask(scene, f"grasp the {other} mug").status is Status.NOT_FOUND
