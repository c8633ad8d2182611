"""Orders, relations and part instances, on arrangements worked out by hand."""

import numpy as np
import pytest

from par3d_model.geometry.modes import vote_modes
from par3d_model.geometry.relations import ORDERS, RELATIONS, Extents
from par3d_training.scenepart.meshes import turn

# Seen along x from the origin: centres, then half sizes.
THINGS = {
    "table": (1.2, 0, -0.85, 0.4, 0.7, 0.35),
    "mug": (1.0, 0.2, -0.45, 0.04, 0.04, 0.05),
    "bottle": (1.0, 0.08, -0.38, 0.04, 0.04, 0.12),
    "bowl": (1.45, -0.5, -0.47, 0.08, 0.08, 0.03),
    "bag": (1.2, 0, -1.1, 0.1, 0.1, 0.1),
}


@pytest.mark.parametrize("yaw", [0, 1, 2.5, 4])
def test_a_table_reads_the_same_from_any_heading(yaw):
    cube = np.random.default_rng(0).uniform(-1, 1, (900, 3))
    points = np.concatenate([row[:3] + cube * row[3:] for row in np.array([*THINGS.values()])])
    extents = Extents.of(points @ turn("z", yaw).T, np.arange(len(points)) // 900, len(THINGS))
    relations, leads, row = extents.relations, extents.leads, list(THINGS).index
    for sentence, holds in {
        ("mug", "on", "table"): True,
        ("table", "under", "bowl"): True,
        ("bag", "on", "table"): False,
        ("mug", "on", "bottle"): False,
        ("mug", "next to", "bottle"): True,
        ("mug", "next to", "bowl"): False,
        ("mug", "left of", "bottle"): True,
        ("bowl", "left of", "bottle"): False,
        ("bowl", "behind", "mug"): True,
    }.items():
        margin = relations[RELATIONS.index(sentence[1]), row(sentence[0]), row(sentence[2])]
        assert margin >= 1 if holds else margin <= -1, sentence
    assert leads[ORDERS.index("tall"), row("mug"), row("bottle")] >= 1
    assert leads[ORDERS.index("top"), row("bag"), row("mug")] >= 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_stacked_drawers_are_told_apart_though_their_votes_scatter(count):
    rng = np.random.default_rng(count)
    drawer = rng.integers(count, size=3000)
    centres = np.array([0, 0, 0.16]) * drawer[:, None]
    positions = centres + rng.uniform(-1, 1, (3000, 3)) * (0.35, 0.005, 0.08)
    modes = vote_modes(positions, centres + rng.normal(0, (0.04, 0.01, 0.015), (3000, 3)), 0.02)
    table = np.bincount(drawer * count + modes).reshape(-1)
    assert modes.max() + 1 == count
    assert np.sort(table)[-count:].sum() > 0.99 * 3000
