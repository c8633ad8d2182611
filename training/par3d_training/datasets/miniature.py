"""Stand-ins for all eight datasets: a few generated rooms, in the official file formats.

They try the pipeline before the real datasets are fetched. Scores on them mean nothing.
"""

from __future__ import annotations

import csv
import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
import trimesh
from numpy.random import Generator

from par3d_model.errors import ConfigError
from par3d_training.datasets.scannet import LABEL_TABLE, scan_files
from par3d_training.datasets.scannet200 import CLASS_OF_ID
from par3d_training.scenepart import dataset
from par3d_training.scenepart.examiner import Examiner
from par3d_training.scenepart.facts import VISIBLE_POINTS, scene_graph
from par3d_training.scenepart.meshes import slab, turn
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Layout, Surface, Thing
from par3d_training.scenepart.references import UnclearError
from par3d_training.scenepart.sampling import sample_surfaces
from par3d_training.scenepart.stock import Stock

_SCANS = {"train": ("scene9000_00", "scene9001_00"), "val": ("scene9002_00", "scene9003_00")}
_FURNITURE = ("table", "chair", "chair", "chest of drawers")
_LABELS = {"chest of drawers": "dresser", "background": "floor"}
_MARK = "MINIATURE"
_FEWEST_VERTICES = 26
_EVERY = 15  # of a held-out scene's items; the rarest kind has that many


def write_miniature(folder: Path, seed: int = 0) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise ConfigError(f"{folder} is not empty, and may hold real data. Give another folder.")
    _write(folder / _MARK, f"{__doc__}")
    rng, utterances = np.random.default_rng(seed), []
    rows = [f"{number}\t{name}\t{name}\n" for number, name in CLASS_OF_ID.items()]
    _write(folder / "scannet" / LABEL_TABLE, "".join(["id\traw_category\tcategory\n", *rows]))
    for split, names in _SCANS.items():
        _write(folder / "scannet" / f"scannetv2_{split}.txt", "\n".join(names) + "\n")
        records: dict[str, list] = defaultdict(list)
        for name in names:
            room = _room(rng)
            _write_scan(rng, folder, name, room)
            for key, found in _annotations(name, room).items():
                records[key] += found
        _write_annotations(folder, split, records)
        utterances += records["nr3d"]
    (folder / "nr3d").mkdir(exist_ok=True)
    with (folder / "nr3d" / "nr3d.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, utterances[0])
        writer.writeheader()
        writer.writerows(utterances)
    _write_scenepart(rng, folder / "scenepart", seed)


def _write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def _room(rng: Generator) -> Layout:
    """A table with a mug on it, two chairs and a chest of drawers."""
    while True:
        floor = slab((-1.6, 1.6), (-1.6, 1.6), (-0.02, 0))
        room = Layout(np.full(2, 1.6), backdrop=[Thing("background", [floor], draw_finish(rng))])
        for name in _FURNITURE:
            room.put_on(rng, Stock().draw(rng, name), Surface(np.zeros(3), room.half, 0.0))
        for top in room.surfaces[:1]:
            room.put_on(rng, Stock().draw(rng, "mug"), top)
        if (
            len(room.things) > len(_FURNITURE)
            and sum(len(each.pieces) for each in room.things) < 60
        ):
            return room


def _write_scan(rng: Generator, folder: Path, name: str, room: Layout) -> None:
    """Each piece is a segment. The detector finds every object but the first."""
    meshes: list[trimesh.Trimesh] = []
    segments: list[int] = []
    groups: list[dict[str, Any]] = []
    for number, thing in enumerate(room.things + room.backdrop):
        own = []
        for piece in thing.pieces:
            mesh = trimesh.Trimesh(piece.vertices, piece.faces)
            while len(mesh.vertices) < _FEWEST_VERTICES * (
                1 + 9 * (thing.category == "background")
            ):
                mesh = mesh.subdivide()
            colour = thing.finish.materials[piece.paint][:3].clip(0, 1) * 255
            mesh.visual = trimesh.visual.ColorVisuals(mesh, vertex_colors=colour.astype(np.uint8))
            own.append(len(segments))
            segments += [own[-1]] * len(mesh.vertices)
            meshes.append(mesh)
        label = _LABELS.get(thing.category, thing.category)
        groups.append({"id": number, "objectId": number, "segments": own, "label": label})
    alignment = np.eye(4)
    alignment[:3] = np.column_stack([turn("z", rng.uniform(0, 6)), rng.uniform(-2, 2, 3)])
    mesh_file, segments_file, aggregation_file, info_file = scan_files(folder / "scannet", name)
    numbers = " ".join(f"{each:.6f}" for each in alignment.flat)
    _write(info_file, f"axisAlignment = {numbers}\nsceneType = Office\n")
    trimesh.util.concatenate(meshes).apply_transform(np.linalg.inv(alignment)).export(mesh_file)
    _write(segments_file, {"sceneId": name, "segIndices": segments})
    _write(aggregation_file, {"sceneId": f"scannet.{name}", "segGroups": groups})
    found = [
        {
            "label": each["label"],
            "segments": np.isin(segments, each["segments"]).nonzero()[0].tolist(),
        }
        for each in groups[1:]
    ]
    (folder / "mask3d").mkdir(exist_ok=True)
    torch.save(found, folder / "mask3d" / f"{name}.pt")


def _annotations(scan: str, room: Layout) -> dict[str, list[dict[str, Any]]]:
    table, mug = (each.finish.colours["main"] for each in (room.things[0], room.things[-1]))
    about, number = {"scene_id": scan}, int(scan[5:9])
    described = [
        (0, "table", f"this is a {table} table. it has a mug on it."),
        (3, "dresser", "a dresser with drawers. it stands on the floor."),
    ]
    return {
        "scanrefer": [
            about | {"object_id": str(key), "object_name": name, "ann_id": "0", "description": text}
            for key, name, text in described
        ],
        "nr3d": [{"utterance": f"The {mug} mug, on the table", "scan_id": scan, "target_id": 4}],
        "multi3drefer": [
            about | {"ann_id": key, "description": text, "object_ids": ids, "eval_type": kind}
            for key, (text, ids, kind) in enumerate(
                [("a chair.", [1, 2], "mt"), ("a made bed.", [], "zt_wo_d")]
            )
        ],
        "scanqa": [
            about
            | {"question_id": f"{scan}-0", "question": "What is on the table?"}
            | {"answers": ["mug", f"{mug} mug"], "object_ids": [4], "object_names": ["mug"]}
        ],
        "questions": [
            about
            | {"situation": "I am facing the table.", "alternative_situation": []}
            | {"question": "How many chairs are there?", "question_id": number}
        ],
        "annotations": [about | {"question_id": number, "answers": [{"answer": "two"}]}],
    }


def _write_annotations(folder: Path, split: str, records: dict[str, list]) -> None:
    for key, stem in (
        ("scanrefer", "ScanRefer_filtered"),
        ("multi3drefer", "multi3drefer"),
        ("scanqa", "ScanQA_v1.0"),
    ):
        _write(folder / key / f"{stem}_{split}.json", records[key])
    # SQA3D divides ScanNet's validation scans between its own validation and test.
    shares = (
        {"train": slice(None)} if split == "train" else {"val": slice(1), "test": slice(1, None)}
    )
    for name, share in shares.items():
        for key, stem in (("questions", "questions"), ("annotations", "sqa_annotations")):
            path = folder / "sqa3d" / f"v1_balanced_{stem}_{name}_scannetv2.json"
            _write(path, {key: records[key][share]})


def _write_scenepart(rng: Generator, folder: Path, seed: int) -> None:
    manifest = dataset.Manifest(seed=seed, train=2, validation=1, test=1, instructions=24)
    _write(folder / dataset.MANIFEST, manifest.model_dump_json(indent=2))
    for split in dataset.SPLITS:
        for index in range(getattr(manifest, split)):
            sample = _sample(rng, manifest.instructions // manifest.train * (split == "train"))
            dataset.write_points(dataset.sample_path(folder, split, index), sample.capture)
            dataset.write_words(
                dataset.sample_path(folder, split, index), sample.graph, sample.items
            )


def _sample(rng: Generator, training_items: int) -> dataset.Sample:
    while True:
        capture = sample_surfaces(rng, _room(rng), 0.2, VISIBLE_POINTS)
        graph, words = scene_graph(capture), Random(rng.random())
        if training_items:
            return dataset.Sample(
                capture, graph, dataset.training_items(words, graph, training_items)
            )
        with suppress(UnclearError):
            return dataset.Sample(capture, graph, Examiner(words, graph, ()).items()[::_EVERY])
