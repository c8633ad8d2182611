"""Measures that share no code with the product."""

import numpy as np

from par3d_model.geometry import on_device
from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_training.batches import each_array


def assert_same_tables(xyz, config, device):
    """PyTorch's voxels and pyramid on a device are exactly Numba's."""
    asked = xyz, config.voxels.size, config.voxels.budget
    expected = encoder_input(voxelize(*asked), None, np.ones(3), config)
    found = encoder_input(
        on_device.voxelize(*asked, device), None, np.ones(3), config, False, device
    )
    assert all(level.neighbours.device.type == device.type for level in found.levels)
    assert np.array_equal(found.features, expected.features)
    np.testing.assert_equal(vars(found.voxels), vars(expected.voxels))
    for ours, theirs in zip(found.levels, expected.levels, strict=True):
        tables = each_array(vars(ours), lambda table: table.cpu().numpy())
        np.testing.assert_equal(tables, vars(theirs))


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def assert_holds(pose, width, xyz, target):
    """The Franka Hand's pads close on the target, and its fingers and palm touch nothing."""
    assert np.allclose(pose[:3, :3].T @ pose[:3, :3], np.eye(3), atol=1e-5)
    assert np.linalg.det(pose[:3, :3]) > 0
    assert 0 < width <= 0.08 + 1e-6
    x, y, z = ((xyz - pose[:3, 3]) @ pose[:3, :3]).T
    beside_fingers = (abs(x) < 0.00875) & (z > -0.0375) & (z < 0.009)
    held = beside_fingers & (abs(y) < width / 2)
    fingers = beside_fingers & ~held & (abs(y) < width / 2 + 0.015)
    palm = (abs(x) < 0.031) & (abs(y) < 0.102) & (z > -0.1) & (z < -0.0375)
    assert (held & target).sum() >= 5
    assert target[held].mean() > 0.5
    assert (fingers | palm).sum() <= 2  # flying pixels
