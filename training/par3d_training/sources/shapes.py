"""Labelled shapes from 3DCoMPaT, PartNet, 3D-FUTURE and users' own files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from par3d_model.errors import ConfigError
from par3d_training.datasets.records import Record, Text, json_record, json_rows, read_json, record
from par3d_training.scenepart.meshes import Piece, turn
from par3d_training.scenepart.props import UNLABELLED
from par3d_training.sources.mesh_files import gltf_groups, joined, read_groups
from par3d_training.sources.names import furniture_name, part_name, thing_name, words

Y_UP = turn("x", np.pi / 2)
"""Turns y up and front +z into z up and front -y."""
_NUMBERED = re.compile(r"(.*?)([ _.-]*\d+)*")


@dataclass(frozen=True)
class Found:
    """A shape that has not been read yet."""

    category: str
    place: str
    read: Callable[[], list[Piece]]


def own_shape(path: Path, label_field: str, renamed: dict[str, str]) -> list[Piece]:
    """A group `door_2/handle` is the fine part `handle` of a second coarse part `door`."""
    groups, pieces = read_groups(path, label_field), []
    numbers: dict[str, int] = {}
    for group, piece in groups.items():
        label = renamed.get(group, group) or "body"
        levels = [words(each) for each in label.split("/")]
        names = [_unnumbered(each) for each in levels]
        if len(names) > 2 or not all(names) or {"none", UNLABELLED} & set(names):
            raise ConfigError(
                f"{path}: '{label}' does not name a part. Under `parts`, map it to a name such as "
                "handle, or door/handle."
            )
        unit, item = (numbers.setdefault(each, len(numbers)) for each in (levels[0], levels[-1]))
        pieces.append(replace(piece, part=names[0], unit=unit).fine("".join(names[1:]), item))
    if renamed and list(groups) == [""]:
        raise ConfigError(f"{path} has no groups and no field '{label_field}' for `parts` to name.")
    return pieces


def _unnumbered(label: str) -> str:
    match = _NUMBERED.fullmatch(label)
    return match[1] if match else label


class _CompatMetadata(Record):
    classes: list[Text]
    hier_coarse: dict[str, dict[str, Text]]


def compat_shapes(models: Path, metadata: Path) -> Iterator[Found]:
    """Of 3DCoMPaT++ or 3DCoMPaT200. `models` is the archive, or a folder of its glTF files."""
    values = {name: read_json(metadata / f"{name}.json") for name in _CompatMetadata.model_fields}
    tables = record(_CompatMetadata, values, str(metadata))
    for name, content in _gltf_files(models):
        code = Path(name).name[:2]
        if code not in tables.hier_coarse or int(code, 16) >= len(tables.classes):
            raise ConfigError(f"{metadata} has no class {code} for {name}. Give its own metadata.")
        label = tables.classes[int(code, 16)]
        read = partial(_compat_shape, content, label, tables.hier_coarse[code])
        yield Found(thing_name(label), f"{models}: {name}", read)


def _gltf_files(models: Path) -> list[tuple[str, Callable[[], bytes]]]:
    if models.is_dir():
        return [(file.name, file.read_bytes) for file in sorted(models.rglob("*.gltf"))]
    try:
        archive = ZipFile(models)
    except BadZipFile as error:
        raise ConfigError(f"{models} is neither a folder nor a whole zip archive.") from error
    names = sorted(name for name in archive.namelist() if name.endswith(".gltf"))
    return [(name, partial(archive.read, name)) for name in names]


def _compat_shape(content: Callable[[], bytes], label: str, coarse: dict[str, str]) -> list[Piece]:
    wholes = defaultdict(list)
    for item, (node, piece) in enumerate(gltf_groups(content(), "gltf").items()):
        name = node.partition(".")[0]
        while name and name not in coarse:  # a node's name ends in numbers
            name = name.rpartition("_")[0]
        if not name:
            raise ConfigError(f"hier_coarse.json does not give a {label} the part '{node}'.")
        part, detail = (part_name(each, (label,)) for each in (coarse[name], name))
        wholes[part].append(replace(piece.moved(Y_UP), part=part).fine(detail, item))
    return [piece for pieces in wholes.values() for piece in _units(pieces)]


def _units(pieces: list[Piece]) -> list[Piece]:
    """3DCoMPaT does not tell coarse parts apart. Each fine part that has its coarse part's name is
    taken for one, and the others join the nearest."""
    cores = [each.vertices.mean(0) for each in pieces if each.detail == each.part] or [np.zeros(3)]
    return [
        replace(
            each,
            unit=int(np.linalg.norm(each.vertices.mean(0) - np.array(cores), axis=1).argmin()),
            detail="" if each.detail == each.part else each.detail,
        )
        for each in pieces
    ]


class _PartNetMeta(Record):
    model_cat: Text


class _Node(Record):
    name: Text
    children: tuple[_Node, ...] = ()
    objs: tuple[str, ...] = ()

    def leaves(self) -> list[_Node]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


def partnet_shapes(folder: Path) -> Iterator[Found]:
    for path in sorted(folder.glob("*/meta.json")):
        label = json_record(_PartNetMeta, path).model_cat
        yield Found(
            thing_name(label), str(path.parent), partial(_partnet_shape, path.parent, label)
        )


def _partnet_shape(folder: Path, label: str) -> list[Piece]:
    """Coarse parts are the first level at which the tree branches, and fine parts its leaves."""
    place, values = next(json_rows(folder / "result_after_merging.json"))
    root = record(_Node, values, place)
    hosts, pieces = [label, thing_name(label), root.name], []
    while len(root.children) == 1 and root.children[0].children:
        root = root.children[0]
        hosts.append(root.name)
    for unit, whole in enumerate(root.children):
        part = part_name(whole.name, tuple(hosts))
        for item, leaf in enumerate(each for each in whole.leaves() if each.objs):
            files = [folder / "objs" / f"{stem}.obj" for stem in leaf.objs]
            piece = joined([each for file in files for each in read_groups(file).values()])
            detail = part_name(leaf.name, tuple(hosts))
            is_fine = detail not in (part, "other")
            piece = replace(piece.moved(Y_UP), part="body" if part == "other" else part, unit=unit)
            pieces.append(piece.fine(detail * is_fine, item))
    return pieces


class _FutureModel(Record):
    model_id: Text
    category: str | None = None


def future_shapes(folder: Path) -> dict[str, Found]:
    """By model id. They are in metres, and have no parts."""
    rows = (
        record(_FutureModel, row, place) for place, row in json_rows(folder / "model_info.json")
    )
    return {
        each.model_id: Found(furniture_name(each.category), str(path), partial(_future_shape, path))
        for each in rows
        if each.category
        for path in [folder / each.model_id / "raw_model.obj"]
    }


def _future_shape(path: Path) -> list[Piece]:
    return [replace(joined(list(read_groups(path).values())).moved(Y_UP), part=UNLABELLED)]
