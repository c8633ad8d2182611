"""What the inspector is shown, and how the reader keeps commands apart."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from par3d_model.geometry.specimens import OWN_PATCHES, take_specimens
from par3d_model.geometry.surface import Surface
from par3d_model.network.reader import Reader


def box_on_a_floor(rng, half, yaw, place):
    """Rows of a surface, the box's first. The floor reaches a metre to each side."""
    on_box = rng.uniform(-1, 1, (4000, 3))
    on_box[np.arange(4000), rng.integers(3, size=4000)] = rng.choice([-1, 1], 4000)
    floor = rng.uniform((-1, -1, -half[2]), (1, 1, -half[2]), (20_000, 3))
    xyz = Rotation.from_euler("z", yaw).apply(np.vstack([on_box * half, floor])) + place
    return np.hstack([xyz, np.tile((0, 0, 1, 0.2, 0.4, 0.6), (len(xyz), 1))]).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_a_specimen_is_the_same_wherever_its_object_stands(seed):
    rng = np.random.default_rng(seed)
    half, place = rng.uniform((0.3, 0.1, 0.1), (0.5, 0.2, 0.6)), rng.normal(0, 5, 3)
    rows = box_on_a_floor(rng, half, rng.uniform(0, 7), place)
    found = take_specimens(Surface(rows, place + np.array([0, 0, 2]), 0.01, 2.0), [np.arange(4000)])
    own, around = np.split(found.patches[0], [OWN_PATCHES])
    np.testing.assert_allclose(found.centres[0], place, atol=0.01)
    np.testing.assert_allclose(found.traits[0, :9], [*half, 0, 0, 2, 0.2, 0.4, 0.6], atol=0.025)
    np.testing.assert_allclose(np.abs(own[..., :3] / half).max(axis=2), 1, atol=0.2)
    assert own[..., :3].var(axis=1).sum(axis=1).mean() < 0.25 * own[..., :3].var(axis=(0, 1)).sum()
    np.testing.assert_allclose(around[..., 2], -half[2], atol=1e-3)
    assert (np.abs(around[..., :2]) < half[:2] + 0.08).all()


def test_a_lone_voxel_has_no_surroundings():
    rows = np.array([[1, 2, 3, 0, 0, 1, 0, 0, 0]], np.float32)
    found = take_specimens(Surface(rows, np.zeros(3), 0.005, 1.0), [np.arange(1)])
    assert np.isfinite(found.traits).all()
    assert not found.patches[0, OWN_PATCHES:].any()


def test_the_reader_gives_each_command_what_it_gets_alone():
    torch.manual_seed(0)
    reader, lengths = Reader(12, 16, 5), [1, 7, 2, 4]
    commands = [torch.randn(length, 12) for length in lengths]
    together = reader(torch.cat(commands), torch.repeat_interleave(torch.tensor(lengths)), 4)
    for states, found in zip(commands, together, strict=True):
        torch.testing.assert_close(reader(states, torch.zeros(len(states), dtype=int), 1)[0], found)
