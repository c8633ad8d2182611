"""A ScanNet scan from its mesh, segments, aggregation and axis alignment."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import trimesh
from pydantic import Field

from par3d_model.errors import ConfigError
from par3d_training.datasets.prepared import LabelledScene
from par3d_training.datasets.records import Record, Text, json_record, read_text, record, table_rows
from par3d_training.datasets.scannet200 import CLASS_OF_ID

LABEL_TABLE = "scannetv2-labels.combined.tsv"
SUFFIXES = ("_vh_clean_2.ply", "_vh_clean_2.0.010000.segs.json", ".aggregation.json", ".txt")
_EYE_HEIGHT = 1.5


class _Label(Record):
    id: int
    raw_category: Text


class _ScanName(Record):
    scan: str = Field(pattern=r"^scene\d{4}_\d\d$")


class _Segments(Record):
    segIndices: list[int]


class _Group(Record):
    objectId: int = Field(ge=0, lt=2**15 - 1)
    segments: frozenset[int]
    label: str


class _Aggregation(Record):
    segGroups: list[_Group]


def read_classes(path: Path) -> dict[str, str]:
    """The ScanNet200 class of each of the annotators' labels that has one."""
    labels = (record(_Label, row, place) for place, row in table_rows(path, _Label))
    return {each.raw_category: CLASS_OF_ID[each.id] for each in labels if each.id in CLASS_OF_ID}


def read_scan_list(path: Path) -> tuple[str, ...]:
    names = (
        record(_ScanName, {"scan": each}, f"{path}, '{each}'") for each in read_text(path).split()
    )
    if not (found := tuple(dict.fromkeys(each.scan for each in names))):
        raise ConfigError(f"{path} lists no scans.")
    return found


def scan_files(scannet: Path, name: str) -> list[Path]:
    return [scannet / "scans" / name / f"{name}{suffix}" for suffix in SUFFIXES]


def read_scan(files: list[Path], classes: dict[str, str]) -> tuple[LabelledScene, dict[int, int]]:
    """The scene, and the object number of each `objectId` that has points."""
    mesh_file, segments_file, aggregation_file, info_file = files
    mesh = _read_mesh(mesh_file).apply_transform(_read_alignment(info_file))
    segments = json_record(_Segments, segments_file).segIndices
    if len(segments) != len(mesh.vertices):
        raise ConfigError(
            f"{segments_file} is for {len(segments)} vertices, and {mesh_file.name} has "
            f"{len(mesh.vertices)}. Fetch both again."
        )
    segment_ids, superpoint = np.unique(segments, return_inverse=True)
    groups = json_record(_Aggregation, aggregation_file).segGroups
    owner, numbers = _owners(groups, segment_ids)
    categories = [""] * (max(numbers.values(), default=0) + 1)
    for group in groups:
        if numbers.get(group.objectId) == group.objectId + 1:
            categories[group.objectId + 1] = classes.get(group.label, "")
    low, high = mesh.bounds
    scene = LabelledScene(
        xyz=np.asarray(mesh.vertices, np.float32),
        viewpoint=np.append((low + high)[:2] / 2, low[2] + _EYE_HEIGHT),
        instance=owner[superpoint],
        categories=np.array(categories),
        rgb=np.asarray(mesh.visual.vertex_colors[:, :3]),  # type: ignore[union-attr]
        normals=_normals(mesh),
        superpoint=superpoint.astype(np.int32),
    )
    return scene, numbers


def _owners(groups: list[_Group], segment_ids: np.ndarray) -> tuple[np.ndarray, dict[int, int]]:
    """A contested segment goes to the later object, as in the benchmark. An object that is listed
    twice, as all in scene0217_00 are, keeps its first number."""
    owner, numbers = np.zeros(len(segment_ids), np.int16), {}
    first: dict[frozenset[int], int] = {}
    for group in groups:
        numbers[group.objectId] = first.setdefault(group.segments, group.objectId + 1)
        owner[np.isin(segment_ids, list(group.segments))] = numbers[group.objectId]
    return owner, {key: number for key, number in numbers.items() if number in owner}


def _read_mesh(path: Path) -> trimesh.Trimesh:
    try:
        mesh = trimesh.load(path, process=False)
    except (ValueError, TypeError, LookupError) as error:
        raise ConfigError(f"{path} is damaged ({error}). Fetch it again.") from error
    is_whole = isinstance(mesh, trimesh.Trimesh) and len(mesh.faces) > 0
    if not is_whole or mesh.visual.kind != "vertex":  # type: ignore[attr-defined]
        raise ConfigError(f"{path} is not a mesh with coloured vertices. Fetch it again.")
    assert isinstance(mesh, trimesh.Trimesh)
    if not np.isfinite(mesh.vertices).all() or mesh.faces.max() >= len(mesh.vertices):
        raise ConfigError(f"{path} has vertices or faces out of range. Fetch it again.")
    return mesh


def _read_alignment(path: Path) -> np.ndarray:
    if "=" not in (text := read_text(path)):
        raise ConfigError(f"{path} has no `key = value` lines. Fetch it again.")
    for line in text.splitlines():
        key, _, value = line.partition("=")
        if key.strip().lower() == "axisalignment":
            try:
                matrix = np.array(value.split(), float).reshape(4, 4)
            except ValueError as error:
                raise ConfigError(f"{path}: axisAlignment is not 16 numbers.") from error
            if not np.isclose(np.linalg.det(matrix), 1, atol=0.01):
                raise ConfigError(f"{path}: axisAlignment is not a rotation and a shift.")
            return matrix
    return np.eye(4)


def _normals(mesh: trimesh.Trimesh) -> np.ndarray:
    """Weighted by area, as for the pretrained encoders. Zero where a vertex has no face."""
    sums = mesh.faces_sparse @ mesh.triangles_cross
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-20)).astype(np.float32)
