"""Room plans from 3D-FRONT's houses, and from MiDiffusion's arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random
from zipfile import BadZipFile

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from par3d_model.errors import ConfigError
from par3d_training.datasets.records import Record, Text, json_record
from par3d_training.scenepart.library import Placement, Plan, Plans, Triple, digest
from par3d_training.scenepart.meshes import bounds, turn
from par3d_training.sources.names import furniture_name
from par3d_training.sources.shapes import Y_UP, Found

_SCALES = (1e-5, 5)
_WIDEST = 24.0  # metres that a dataset's coordinates can span
_TEST_SHARE, _VALIDATION_SHARE = 0.125, 0.05


class _Furniture(Record):
    uid: str
    jid: str
    valid: bool | None = None


class _Mesh(Record):
    uid: str
    type: str | None = None
    xyz: list[float]
    faces: list[int]


class _Child(Record):
    ref: str
    pos: Triple
    rot: tuple[float, float, float, float]
    scale: Triple


class _Room(Record):
    children: list[_Child]


class _Scene(Record):
    room: list[_Room]


class _House(Record):
    furniture: list[_Furniture]
    mesh: list[_Mesh]
    scene: _Scene


def front_plans(
    folder: Path, models: dict[str, Found], note: Callable[[str], None]
) -> Iterator[Plan]:
    """`models` are 3D-FUTURE's, which give each placement its category and its box."""
    box = cache(lambda jid: bounds(models[jid].read()))
    for path in tqdm(sorted(folder.glob("*.json")), "houses", mininterval=5):
        try:
            house = json_record(_House, path)
            jids = {
                each.uid: each.jid for each in house.furniture if each.valid and each.jid in models
            }
            floors = {each.uid: each for each in house.mesh if each.type == "Floor"}
            for room in house.scene.room:
                things = [each for each in room.children if each.ref in jids]
                floor = [
                    _triangles(floors[each.ref]) for each in room.children if each.ref in floors
                ]
                scales = np.array([each.scale for each in things])
                if floor and things and _SCALES[0] <= scales.min() <= scales.max() <= _SCALES[1]:
                    placements = [
                        _placed(each, models[jids[each.ref]].category, *box(jids[each.ref]))
                        for each in things
                    ]
                    yield _centred(path.stem, np.concatenate(floor), placements)
        except (ConfigError, OSError, ValueError, IndexError) as error:
            note(f"{path}: {error}")


def _triangles(mesh: _Mesh) -> np.ndarray:
    return np.reshape(mesh.xyz, (-1, 3))[np.reshape(mesh.faces, (-1, 3))] @ Y_UP.T


def _placed(child: _Child, category: str, low: np.ndarray, high: np.ndarray) -> Placement:
    """A model is scaled, then turned, then moved."""
    scale = np.array(child.scale)[[0, 2, 1]]
    x, y, _ = Y_UP @ Rotation.from_quat(child.rot).apply((1, 0, 0))
    yaw = float(np.arctan2(y, x))
    centre = turn("z", yaw) @ (scale * (low + high) / 2) + Y_UP @ child.pos
    extent = scale * (high - low)
    return Placement(category=category, centre=centre.tolist(), extent=extent.tolist(), yaw=yaw)


class _Statistics(Record):
    class_labels: list[Text]


def array_plans(folder: Path) -> Iterator[Plan]:
    """Every .npz file with the fields of ThreedFront's `boxes.npz`."""
    classes = json_record(_Statistics, folder / "dataset_stats.txt").class_labels
    for path in sorted(folder.rglob("*.npz")):
        try:
            with np.load(path, allow_pickle=False) as arrays:
                corners = arrays["floor_plan_vertices"] - arrays["floor_plan_centroid"]
                floor = corners[arrays["floor_plan_faces"]] @ Y_UP.T
                columns = (
                    arrays[name] for name in ("class_labels", "translations", "sizes", "angles")
                )
                placements = [
                    Placement(
                        category=furniture_name(classes[labels.argmax()]),
                        centre=(Y_UP @ centre).tolist(),
                        extent=(2 * np.abs(half[[0, 2, 1]])).tolist(),
                        yaw=angle.item(),
                    )
                    for labels, centre, half, angle in zip(*columns, strict=True)
                ]
            yield _centred(digest(floor.round(2).tobytes()), floor, placements)
        except (ValueError, LookupError, EOFError, BadZipFile) as error:
            raise ConfigError(f"{path} does not hold a layout as plain arrays: {error}") from error


def _centred(house: str, floor: np.ndarray, placements: list[Placement]) -> Plan:
    low, high = floor.min((0, 1)), floor.max((0, 1))
    origin = np.append((low + high)[:2] / 2, low[2])
    moved = [
        each.model_copy(update={"centre": tuple((each.centre - origin).tolist())})
        for each in placements
    ]
    return Plan(house=house, floor=(floor - origin).round(4).tolist(), placements=tuple(moved))


def usable(plan: Plan, categories: set[str]) -> Plan | None:
    """Without what there is no shape for. None if too little is left, or the room is too wide."""
    kept = tuple(
        each for each in plan.placements if each.category in categories and min(each.extent) > 0.005
    )
    reach = [
        np.abs(plan.floor).max(),
        *(max(map(abs, each.centre)) + max(each.extent) for each in kept),
    ]
    fits = len(kept) > 1 and max(reach) < _WIDEST / 2
    return plan.model_copy(update={"placements": kept}) if fits else None


def divided(plans: list[Plan]) -> Plans:
    houses = sorted({each.house for each in plans})
    if len(houses) < 3:
        raise ConfigError(
            f"The usable plans are of {len(houses)} houses. Each split needs its own."
        )
    Random(0).shuffle(houses)
    test, validation = (
        max(1, round(share * len(houses))) for share in (_TEST_SHARE, _VALIDATION_SHARE)
    )
    splits = dict.fromkeys(houses[:test], "test") | dict.fromkeys(
        houses[test:][:validation], "validation"
    )
    mixed = Random(0).sample(plans, len(plans))
    return Plans(
        **{
            split: tuple(each for each in mixed if splits.get(each.house, "train") == split)
            for split in Plans.model_fields
        }
    )
