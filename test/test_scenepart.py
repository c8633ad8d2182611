"""The generator's shapes, layouts and sensors."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import ConvexHull, Delaunay

from par3d_training.scenepart import layouts
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.facts import scene_graph
from par3d_training.scenepart.meshes import block, bounds, turn
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Thing, collide
from par3d_training.scenepart.scenes import generate
from par3d_training.scenepart.sensors import active_stereo, structured_light, time_of_flight
from par3d_training.scenepart.stock import Stock

BUILT = [name for name, kind in CATEGORIES.items() if kind.build]


def test_a_seed_gives_one_scene_and_splits_share_none():
    first, again, other = (generate(split, 4, Stock()) for split in ("train", "train", "test"))
    assert np.array_equal(first.xyz, again.xyz)
    assert np.array_equal(first.piece, again.piece)
    assert not np.array_equal(first.xyz[:100], other.xyz[:100])


def test_at_least_35_categories_have_parts():
    assert sum(bool(kind.parts + kind.details) for kind in CATEGORIES.values()) >= 35


@pytest.mark.parametrize("name", BUILT)
def test_shapes_vary_and_have_the_parts_that_they_declare(name):
    kind = CATEGORIES[name]
    shapes = [kind.build(np.random.default_rng(seed)) for seed in range(60)]
    sizes = np.array([np.subtract(*bounds(each)[::-1]) for each in shapes])
    low, high = (0.2, 2.7) if kind.large else (0.04, 0.6)
    assert low < sizes.max(axis=1).min() < sizes.max() < high
    assert np.std(np.log(sizes[:, 0] / sizes[:, 2])) > 0.05
    pieces = [piece for each in shapes for piece in each]
    assert {piece.part for piece in pieces} == set(kind.parts or ["body"])
    assert {piece.detail for piece in pieces} - {""} == set(kind.details)


def test_boxes_collide_when_sampled_points_say_so():
    rng = np.random.default_rng(0)
    unit = rng.uniform(-1, 1, (20_000, 3))
    for _ in range(200):
        a, b = np.hstack(
            [rng.uniform(0, 1, (2, 3)), rng.uniform(0.1, 0.5, (2, 3)), rng.uniform(0, 6, (2, 1))]
        )
        local = np.abs(((unit * a[3:6]) @ turn("z", a[6]).T + a[:3] - b[:3]) @ turn("z", b[6]))
        depth = (b[3:6] - local).min(axis=1).max()
        if abs(depth) > 0.04:
            assert collide(a[None], b[None]) == (depth > 0)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_in_a_layout_is_inside_anything_else_or_floats(seed):
    rng = np.random.default_rng(seed)
    layout = (
        layouts.room(rng, Stock(), 15) if seed % 2 else layouts.tabletop(rng, Stock(), 14, True)[0]
    )
    assert len(layout.things) >= 8
    for first, second in combinations(layout.things, 2):
        (low, high), (other_low, other_high) = bounds(first.pieces), bounds(second.pieces)
        if (low < other_high).all() and (other_low < high).all():
            vertices = np.concatenate([piece.vertices for piece in second.pieces])
            for piece in first.pieces:
                planes = ConvexHull(piece.vertices, qhull_options="QJ").equations
                assert (vertices @ planes[:, :3].T + planes[:, 3]).max(axis=1).min() > -0.001
    for thing in layout.things:
        if thing.support >= 0:
            tops = [piece.vertices[:, 2].max() for piece in layout.things[thing.support].pieces]
            assert np.abs(bounds(thing.pieces)[0][2] - np.array(tops)).min() < 0.001


def test_a_scene_graph_links_parts_to_hosts_and_things_to_supports():
    capture = generate("train", 0, Stock())
    graph, labels = scene_graph(capture), capture.labels
    for fact in graph.facts:
        assert (capture.instance == fact.instance).sum() >= 30
        for part in fact.parts:
            numbers = labels.detail_instance if part.is_fine else labels.part_instance
            assert set(capture.instance[numbers[capture.piece] == part.number]) == {fact.instance}
    stood = [(a, b) for a, relation, b in graph.edges() if relation == "on"]
    assert len(stood) >= 4
    for upper, lower in stood:
        base, top = (capture.xyz[capture.instance == each] for each in (upper, lower))
        assert np.median(base[:, 2]) > np.median(top[:, 2]) - 0.03
        assert Delaunay(top[::7, :2]).find_simplex(base[:, :2]).max() >= 0 or len(top) < 5000


@pytest.mark.parametrize("sensor", [structured_light, active_stereo, time_of_flight])
def test_a_sensor_measures_a_floor_with_millimetres_of_error(sensor):
    rng = np.random.default_rng(0)
    camera = Camera(np.array([0, -0.6, 0.8]), np.zeros(3), 500, 160, 120)
    floor = Thing("background", [block(5, 5, 1).moved(offset=(0, 0, -1))], draw_finish(rng))
    perfect = Renderer([floor]).view(rng, camera)
    heights = [
        camera.rays()[..., 2] * depth + 0.8
        for depth in (perfect.depth, sensor(rng, perfect, camera)[0])
    ]
    assert np.abs(heights[0]).max() < 1e-4
    assert 0.0002 < np.nanstd(heights[1]) < 0.006
