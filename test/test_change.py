"""A ray-cast table with a ball on it, seen again and again through fresh noise."""

import numpy as np
import pytest

from par3d_model.geometry.change import glance, has_changed, successors

ROWS, COLUMNS = np.indices((240, 320)).reshape(2, -1)
RAYS = np.column_stack([(COLUMNS - 160) / 525, (ROWS - 120) / 525, np.ones(len(ROWS))])
DOWN, TABLE, RADIUS = np.array([0, 0.7, 0.714]), 0.5, 0.02
BALL = np.array([0, 0, (TABLE - RADIUS) / DOWN[2]])


def shot(seed, shift=(0, 0, 0), radius=RADIUS, table=TABLE, stain=0.0, has_table=True):
    """Points, colours and the ball's mask. `stain` places a flat dark patch on the table."""
    random, centre, squares = np.random.default_rng(seed), BALL + shift, (RAYS**2).sum(axis=1)
    along = RAYS @ centre / squares
    inside = along**2 - (centre @ centre - radius**2) / squares
    on_ball = inside > 0
    depth = np.where(on_ball, along - np.sqrt(abs(inside)), table / (RAYS @ DOWN))
    is_dark = ~on_ball & (abs(RAYS[:, 0] * depth - 0.1 - stain) < 0.02)
    depth += random.normal(0, 0.002, len(depth)) * depth**2
    holes = (random.random((40, 54)) < 0.02)[ROWS // 6, COLUMNS // 6]
    depth[holes | ~(on_ball | has_table)] = np.nan
    rgb = np.where(is_dark, 60, 160)[:, None] + random.normal(0, 5, RAYS.shape)
    return (RAYS * depth[:, None]).astype(np.float32), rgb.astype(np.uint8), on_ball


def changed(first, second):
    glances = glance(*first[:2]), glance(*second[:2])
    assert has_changed(*glances) == has_changed(*glances[::-1])
    return has_changed(*glances)


def test_noise_holes_point_order_and_outliers_are_no_change():
    for seed in range(1, 10):
        xyz, rgb, _ = shot(seed)
        xyz[:3] = [(3e38, 0, 3e38), (0, 900, 0), (0, 0, -5)]
        order = np.random.default_rng(seed).permutation(len(xyz))
        assert not changed(shot(0), (xyz[order], rgb[order]))


def test_a_centimetre_in_any_direction_is_a_change():
    for seed, direction in enumerate(np.random.default_rng(0).normal(size=(20, 3)), start=1):
        assert changed(shot(0), shot(seed, 0.01 * direction / np.linalg.norm(direction)))


@pytest.mark.parametrize("change", [{"radius": 0}, {"table": TABLE + 0.01}, {"stain": 0.01}])
def test_a_thing_gone_a_camera_raised_or_a_flat_thing_slid_is_a_change(change):
    assert changed(shot(0), shot(1, **change))


def test_a_thing_against_nothing_is_still_followed():
    assert changed(shot(0, has_table=False), shot(1, (0.01, 0, 0), has_table=False))
    assert changed(shot(0, has_table=False), shot(1, (0.1, 0, 0), has_table=False))


def test_a_mask_carries_over_to_the_next_cloud():
    (before, _, ball), (after, _, _) = shot(0), shot(1)
    ball_before, ball_after = (ball & np.isfinite(each[:, 0]) for each in (before, after))
    new, old = successors(before, after[::-1], ball_before)
    carried = np.zeros(len(after), bool)
    carried[new] = ball_before[old]
    assert (carried[::-1] != ball_after).sum() < 0.03 * ball_after.sum()
