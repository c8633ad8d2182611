"""The planner's quick collision checks, against every point and the gripper's plain boxes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from par3d_model import Gripper
from par3d_model.grasping.halves import in_halves
from par3d_model.grasping.obstacles import GROUND, HELD, OTHER, clumped
from par3d_model.grasping.sweep import AMPLE, miss_points, palm_depths

HAND, MARGIN, POSES = Gripper(), 0.0015, 400


def scattered(seed):
    """Dense lumps and lone points around a small thing to hold, and poses that are aimed at it."""
    rng = np.random.default_rng(seed)
    lumps = rng.normal(0, 0.09, (12, 1, 3)) + rng.normal(0, 0.004, (12, 100, 3))
    groups = {
        HELD: rng.uniform(-0.003, 0.003, (200, 3)),
        OTHER: np.vstack([*lumps, rng.normal(0, 0.15, (40, 3))]),
        GROUND: rng.normal(0, 0.1, (300, 3)),
    }
    points = np.vstack(list(groups.values())).astype(np.float32)
    kinds = np.repeat(np.array(list(groups), np.uint8), [len(each) for each in groups.values()])
    rotations = Rotation.random(POSES, random_state=seed).as_matrix()
    return points[kinds != GROUND], clumped(points, kinds), np.ascontiguousarray(rotations)


def room(local, boxes):
    """From (N, 3) points to the nearest of some boxes, along the axis that parts them most."""
    return np.maximum(boxes[:, None, 0] - local, local - boxes[:, None, 1]).max(axis=2).min()


@pytest.mark.parametrize("seed", range(3))
def test_a_path_is_given_only_if_it_misses_every_point(seed):
    solid, obstacles, rotations = scattered(seed)
    origins, spans = np.zeros((POSES, 3)), np.full(POSES, 0.06)
    openings = np.full((POSES, 1), 0.066)
    rows = miss_points(*obstacles, rotations, origins, spans, openings, HAND.swept(0.0))
    boxes, given = HAND.swept(0.066), rows[:, 0].astype(int)
    fingers, palm = (
        np.array([room(solid @ each, some) for each in rotations]) for some in np.split(boxes, [4])
    )
    is_clear = np.minimum(fingers, palm) >= MARGIN
    assert 0 < is_clear.sum() < POSES / 2
    assert is_clear[given].all()
    assert len(given) > 0.8 * is_clear.sum()  # the rest would close on a lump
    assert np.allclose(rows[:, 3], np.minimum(palm[given], AMPLE), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_try_is_cut_short_only_where_the_palm_would_hit(seed):
    solid, obstacles, rotations = scattered(seed)
    seeds = np.random.default_rng(seed).normal(0, 0.02, (POSES, 2, 3))
    depth, shift, shut = 0.02, 0.03, HAND.swept(0.0)
    depths = np.full((POSES, 2), depth)
    limits = palm_depths(obstacles.blockers, rotations, seeds, depths, shut, shift)
    assert (limits < depth).sum() > 100
    for turn, place in np.argwhere(limits < depth):
        for aside in (-shift, shift):
            local = (solid - seeds[turn, place]) @ rotations[turn] - (0, aside, depth)
            assert room(local, shut[4:]) < MARGIN + 1e-6


@pytest.mark.parametrize("count", [0, 5, 64, 301])
def test_two_threads_give_the_rows_of_one(count):
    repeats = np.random.default_rng(count).integers(4, size=count)

    def rows_of(some):
        items = enumerate(np.arange(count)[some])
        rows = [(place, item, row) for place, item in items for row in range(repeats[item])]
        return np.reshape(rows, (-1, 3))

    np.testing.assert_array_equal(in_halves(rows_of, count), rows_of(slice(None)))
