from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from par3d_model import Cloud
from par3d_model.geometry.curves import curve_codes
from par3d_model.geometry.neighbours import local_shape, neighbour_table
from par3d_model.geometry.superpoints import superpoints
from par3d_model.geometry.voxels import voxelize
from par3d_model.upright_cloud import make_upright


def sheet(corner, first, second, count=4000):
    steps = np.random.default_rng(0).random((count, 2))
    return (corner + steps @ np.array([first, second], float)).astype(np.float32)


@pytest.mark.parametrize(("seed", "spread"), [(0, 0.01), (1, 0.03), (2, 0.3)])
def test_voxels_match_numpy(seed, spread):
    xyz = np.random.default_rng(seed).normal(0, spread, (40_000, 3)).astype(np.float32)
    xyz[::50, seed] = (np.nan, np.inf, -np.inf)[seed]
    finite = np.isfinite(xyz).all(axis=1)
    cells, inverse = np.unique(
        np.floor(xyz[finite].astype(float) / 0.01), axis=0, return_inverse=True
    )
    voxels = voxelize(xyz, 0.01)
    assert np.array_equal(voxels.cells, cells - cells.min(axis=0))
    assert np.array_equal(voxels.of_point[finite], inverse.ravel())
    assert (voxels.of_point[~finite] == -1).all()
    assert np.allclose(voxels.centroids[7], xyz[voxels.of_point == 7].mean(axis=0))


def test_voxels_grow_no_more_than_the_budget_needs():
    xyz = sheet((0, 0, 0), (1, 0, 0), (0, 1, 0), 50_000)
    voxels = voxelize(xyz, 0.005, budget=1000)
    assert len(voxels) <= 1000 < len(voxelize(xyz, voxels.size / 2**0.5))


def test_neighbours_match_a_dictionary():
    cells = np.unique(np.random.default_rng(0).integers(8, size=(250, 3)), axis=0).astype(np.int32)
    index = {tuple(cell): row for row, cell in enumerate(cells)}
    steps = list(product((-1, 0, 1), repeat=3))
    expected = [[index.get(tuple(cell + step), len(cells)) for step in steps] for cell in cells]
    assert neighbour_table(cells).tolist() == expected


@pytest.mark.parametrize("curve", ["hilbert", "hilbert-trans"])
def test_the_hilbert_curve_moves_one_cell_at_a_time(curve):
    cells = np.indices((8, 8, 8), np.int32).reshape(3, -1).T.copy()
    path = cells[np.argsort(curve_codes(cells, curve))]
    assert (np.abs(np.diff(path, axis=0)).sum(axis=1) == 1).all()


def test_normals_of_a_sphere_face_a_viewer_inside_it():
    directions = np.random.default_rng(0).normal(size=(60_000, 3))
    xyz = 0.1 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    voxels = voxelize(xyz.astype(np.float32), 0.005)
    normals = local_shape(voxels, neighbour_table(voxels.cells), np.array([0.03, 0, 0])).normal
    assert ((normals * voxels.centroids).sum(axis=1) < -0.098).all()


def test_superpoints_part_a_wall_from_the_floor():
    floor, wall = (
        sheet((0.001,) * 3, (0.2, 0, 0), side, 30_000) for side in ((0, 0.2, 0), (0, 0, 0.2))
    )
    voxels = voxelize(np.vstack([floor, wall]), 0.005)
    neighbours = neighbour_table(voxels.cells)
    normals = local_shape(voxels, neighbours, np.ones(3)).normal
    groups = superpoints(voxels.centroids, normals, neighbours, 100)
    on_floor, on_wall = (set(groups[voxels.centroids[:, axis] > 0.02]) for axis in (1, 2))
    assert len(on_floor) == len(on_wall) == 1
    assert on_floor != on_wall


def room():
    """A table at z = 0.75 with a box on it, before a wall that has twice its points."""
    table = sheet((0.4, -0.4, 0.75), (0.6, 0, 0), (0, 0.8, 0))
    box = sheet((0.6, 0, 0.75), (0, 0.1, 0), (0, 0, 0.15), 400)
    return np.vstack([table, box, sheet((1.1, -0.6, 0.75), (0, 1.2, 0), (0, 0, 0.6), 8000)])


@pytest.mark.parametrize("pitch", [5, 30, 55])
def test_gravity_in_an_optical_frame_is_not_the_wall(pitch):
    level = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
    to_camera = Rotation.from_euler("x", pitch, degrees=True).as_matrix() @ level
    upright = make_upright(Cloud((room() - (0, 0, 1.25)) @ to_camera.T), None, (0, 0, 0))
    assert upright.rotation[2] @ to_camera[:, 2] > 0.999


def test_in_a_base_frame_the_table_is_seen_from_above():
    upright = make_upright(Cloud(room()), None, (0, 0, 0))
    assert upright.rotation[2, 2] > 0.999
    assert upright.viewpoint[2] > 1
