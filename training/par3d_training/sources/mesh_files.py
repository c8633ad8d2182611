"""The named groups of triangles in an OBJ, PLY or glTF file."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from par3d_model.cloud_files.ply import read_ply
from par3d_model.errors import CloudError, ConfigError
from par3d_training.datasets.records import read_text
from par3d_training.scenepart.meshes import Piece

_NEIGHBOURS = 10


def read_groups(path: Path, label_field: str = "label") -> dict[str, Piece]:
    """By OBJ group, PLY label or glTF node. What has none is under the empty name."""
    readers: dict[str, Callable[[], dict[str, Piece]]] = {
        ".obj": lambda: _obj(path),
        ".ply": lambda: _ply(path, label_field),
        ".gltf": lambda: gltf_groups(path.read_bytes(), "gltf", path),
        ".glb": lambda: gltf_groups(path.read_bytes(), "glb", path),
    }
    if path.suffix.lower() not in readers:
        raise ConfigError(f"Cannot read {path}. Convert it to one of {', '.join(readers)}.")
    try:
        groups = readers[path.suffix.lower()]()
    except (ValueError, TypeError, LookupError, CloudError) as error:
        raise ConfigError(f"{path} is malformed ({error}). Export it again.") from error
    if not groups or not all(np.isfinite(each.vertices).all() for each in groups.values()):
        raise ConfigError(f"{path} has no faces, or vertices that are not numbers.")
    return groups


def joined(pieces: list[Piece]) -> Piece:
    starts = np.cumsum([0, *(len(each.vertices) for each in pieces[:-1])])
    faces = [each.faces + start for each, start in zip(pieces, starts, strict=True)]
    return Piece(np.concatenate([each.vertices for each in pieces]), np.concatenate(faces))


def _piece(vertices: np.ndarray, faces: np.ndarray) -> Piece:
    used, renumbered = np.unique(faces, return_inverse=True)
    return Piece(vertices[used], renumbered.reshape(-1, 3))


def _obj(path: Path) -> dict[str, Piece]:
    """Read here because trimesh renames groups after their objects and materials."""
    vertices: list[tuple[float, float, float]] = []
    groups: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    name = ""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        keyword, *values = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                vertices.append((float(values[0]), float(values[1]), float(values[2])))
            elif keyword in ("g", "o"):
                name = " ".join(values)
            elif keyword == "f":
                groups[name] += _fan(
                    [int(each.partition("/")[0]) for each in values], len(vertices)
                )
        except (ValueError, IndexError) as error:
            raise ConfigError(f"{path}, line {number} is malformed: {line[:60]}") from error
    points = np.array(vertices)
    return {name: _piece(points, np.array(faces)) for name, faces in groups.items()}


def _fan(corners: list[int], vertices: int) -> list[tuple[int, int, int]]:
    """OBJ counts from 1, or back from the latest vertex."""
    if len(corners) < 3 or not all(0 < abs(each) <= vertices for each in corners):
        raise ValueError
    first, *rest = (each - 1 if each > 0 else vertices + each for each in corners)
    return [(first, second, third) for second, third in pairwise(rest)]


def _ply(path: Path, field: str) -> dict[str, Piece]:
    with path.open("rb") as file:
        records = read_ply(file)
    points = np.column_stack([records[axis] for axis in "xyz"]).astype(float)
    labels = records[field] if field in (records.dtype.names or ()) else None
    mesh = trimesh.load(path, process=False, skip_materials=True, fix_texture=False)
    if isinstance(mesh, trimesh.Trimesh):
        faces = np.asarray(mesh.faces)
        if field in (element := mesh.metadata["_ply_raw"]["face"])["properties"]:
            labels = element["data"][field]
        elif labels is not None:  # where a face's corners differ, the label that two of them have
            labels = np.median(labels[faces], 1)
    else:
        points, faces = _patches(points)
        labels = None if labels is None else labels.repeat(2)
    if labels is None:
        return {"": _piece(points, faces)}
    if (labels := np.ravel(labels)).size != len(faces):
        raise ConfigError(f"{path} has labelled faces that are not triangles. Triangulate it.")
    return {f"{each:g}": _piece(points, faces[labels == each]) for each in np.unique(labels)}


def _patches(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A surface for a bare cloud: a square at each point, in the plane of its neighbours."""
    distances, near = KDTree(points).query(points, _NEIGHBOURS)
    offsets = points[near] - points[near].mean(1, keepdims=True)
    axes = np.linalg.svd(offsets, full_matrices=False)[2][:, :2] * distances[:, 4, None, None]
    corners = points[:, None] + np.concatenate([axes, -axes], 1)
    faces = 4 * np.arange(len(points))[:, None] + (0, 1, 2, 0, 2, 3)
    return corners.reshape(-1, 3), faces.reshape(-1, 3)


def gltf_groups(content: bytes, kind: str, path: Path | None = None) -> dict[str, Piece]:
    """`path` is where to look for its buffers."""
    resolver = trimesh.resolvers.FilePathResolver(str(path)) if path else None
    try:
        scene = trimesh.load_scene(
            io.BytesIO(content), kind, resolver, skip_materials=True, merge_primitives=True
        )
    except Exception as error:  # trimesh has no error of its own for a damaged file
        raise ValueError("it is not whole glTF, or a file that it names is missing") from error
    groups = {}
    for node in sorted(scene.graph.nodes_geometry, key=str):
        matrix, name = scene.graph[node]
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces):
            groups[str(node)] = Piece(
                trimesh.transform_points(mesh.vertices, matrix), np.asarray(mesh.faces)
            )
    return groups
