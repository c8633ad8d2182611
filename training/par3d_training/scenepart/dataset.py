"""ScenePart on disk: for each scene, its points in an .npz file and its words in a .json file."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from tqdm import tqdm

from par3d_model.config import Settings, Vocabulary
from par3d_model.errors import ConfigError
from par3d_model.replies import parse_reply
from par3d_model.settings_files import read_settings
from par3d_training.checkpoints import whole_or_absent
from par3d_training.forking import FORK
from par3d_training.scenepart.captures import Capture, Labels
from par3d_training.scenepart.catalogue import LIBRARY, VOCABULARY
from par3d_training.scenepart.examiner import SEG, Examiner, Item
from par3d_training.scenepart.facts import SceneGraph, scene_graph
from par3d_training.scenepart.furnishing import described, furnished
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.instructions import draw_instruction
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.scenes import Split, generate, scene_rng
from par3d_training.scenepart.speaker import Speaker
from par3d_training.scenepart.stock import Stock

MANIFEST = "manifest.json"
SPLITS: tuple[Split, ...] = ("test", "validation", "train")
_UNIT = 0.0004  # metres; 16 bits then span 13 m either way
_FEWEST_OBJECTS = (6, 14)  # in a held-out tabletop and room
_REDRAW = 1_000_000  # even, so that a tabletop stays a tabletop
_MOST_REDRAWS = 200


class Manifest(Settings):
    format_version: Literal[1] = 1
    seed: NonNegativeInt = 0
    train: NonNegativeInt = 660
    validation: NonNegativeInt = 40
    test: NonNegativeInt = 100
    instructions: PositiveInt = 200_000
    """Over all training scenes."""
    props: bool = False
    rewriter: str | None = None
    vocabulary: Vocabulary = VOCABULARY
    library: str | None = LIBRARY.digest if LIBRARY else None


@dataclass(frozen=True)
class Sample:
    capture: Capture
    graph: SceneGraph
    items: list[Item]


def make_sample(manifest: Manifest, stock: Stock, split: Split, index: int) -> Sample:
    """A held-out scene is drawn again until it is crowded enough and can supply every test."""
    for number in range(index, _MOST_REDRAWS * _REDRAW, _REDRAW):
        capture, descriptions = _scene(split, number, stock, manifest.seed)
        capture = replace(capture, xyz=np.rint(capture.xyz / _UNIT) * np.float32(_UNIT))
        graph, rng = scene_graph(capture), Random(f"{manifest.seed} {split} {number}")
        if split == "train":
            share = len(range(index, manifest.instructions, manifest.train))
            items = [Item("train", each) for each in described(rng, graph, descriptions)]
            items = items[: share // 10]
            return Sample(capture, graph, items + training_items(rng, graph, share - len(items)))
        if len(graph.facts) >= _FEWEST_OBJECTS[index % 2]:
            with suppress(UnclearError):
                return Sample(capture, graph, Examiner(rng, graph, ()).items())
    raise ConfigError(f"No {split} scene can supply every test. Collect shapes with fine parts.")


def _scene(split: Split, number: int, stock: Stock, seed: int) -> tuple[Capture, dict[int, str]]:
    if not (LIBRARY and LIBRARY.contents.plans):
        return generate(split, number, stock, seed), {}
    plans = getattr(LIBRARY.plans, split)
    plan = plans[sum(divmod(number, _REDRAW)) % len(plans)]
    return furnished(scene_rng(split, number, seed), LIBRARY, plan, stock)


def training_items(rng: Random, graph: SceneGraph, share: int) -> list[Item]:
    describer = Describer(rng, graph, Speaker(rng))
    return [Item("train", draw_instruction(describer)) for _ in range(share)]


def write_dataset(
    folder: Path,
    manifest: Manifest,
    stock: Stock,
    splits: list[Split],
    workers: int,
    rewrite: Callable[[list[Item]], list[Item]] | None = None,
) -> None:
    """Write the scenes that are missing. `rewrite` changes the wording of training items."""
    if not (folder / MANIFEST).exists():
        with whole_or_absent(folder / MANIFEST) as file:
            file.write(manifest.model_dump_json(indent=2).encode())
    elif read_manifest(folder) != manifest:
        raise ConfigError(
            f"{folder} was begun with other options; see its {MANIFEST}. "
            "Give the same, or another folder."
        )
    scenes = [(split, index) for split in splits for index in range(getattr(manifest, split))]
    missing = [each for each in scenes if not sample_path(folder, *each).exists()]
    with FORK.Pool(workers) as pool:
        made = pool.imap_unordered(partial(_make_points, folder, manifest, stock), missing)
        for split, index, graph, items in tqdm(
            made, "scenes", len(scenes), initial=len(scenes) - len(missing), mininterval=5
        ):
            write_words(
                sample_path(folder, split, index),
                graph,
                rewrite(items) if rewrite and split == "train" else items,
            )
        pool.close()  # a worker that is only just starting can miss the signal that ends it
        pool.join()


def sample_path(folder: Path, split: Split, index: int) -> Path:
    return folder / split / f"{index:05}.json"


def _make_points(
    folder: Path, manifest: Manifest, stock: Stock, scene: tuple[Split, int]
) -> tuple[Split, int, SceneGraph, list[Item]]:
    sample = make_sample(manifest, stock, *scene)
    write_points(sample_path(folder, *scene), sample.capture)
    return (*scene, sample.graph, sample.items)


def write_points(path: Path, capture: Capture) -> None:
    arrays: dict[str, Any] = {
        "xyz": np.rint(capture.xyz / _UNIT).astype(np.int16),
        "viewpoint": capture.viewpoint,
        "piece": capture.piece,
        **capture.labels._asdict(),
        **({} if capture.rgb is None else {"rgb": capture.rgb}),
    }
    with whole_or_absent(path.with_suffix(".npz")) as file:
        np.savez(file, **arrays)


def write_words(path: Path, graph: SceneGraph, items: list[Item]) -> None:
    """Last, so that a scene with this file is whole."""
    values = {
        "descriptions": {fact.instance: graph.description(fact) for fact in graph.facts},
        "edges": graph.edges(),
        "graph": graph.as_values(),
        "items": [
            asdict(item.instruction)
            | {"reply": str(item.instruction.reply), "kind": item.kind, "reworded": item.reworded}
            for item in items
        ],
    }
    with whole_or_absent(path) as file:
        file.write(json.dumps(values).encode())


def read_manifest(folder: Path) -> Manifest:
    return read_settings(Manifest, folder / MANIFEST)


def _read_words(path: Path) -> tuple[SceneGraph, list[Item]]:
    values, items = json.loads(path.read_bytes()), []
    for each in values["items"]:
        numbers = {name: tuple(each[name]) for name in ("targets", "parts", "described")}
        meaning = each["meaning"] and {
            slot: tuple(words) for slot, words in each["meaning"].items()
        }
        instruction = Instruction(
            each["command"], parse_reply(each["reply"]), meaning=meaning, **numbers
        )
        items.append(Item(each["kind"], instruction, each["reworded"]))
    return SceneGraph.from_values(values["graph"]), items


def read_split(folder: Path, split: Split) -> Iterator[Sample]:
    for index in range(getattr(read_manifest(folder), split)):
        yield read_sample(folder, split, index)


def read_sample(folder: Path, split: Split, index: int) -> Sample:
    path = sample_path(folder, split, index)
    try:
        with np.load(path.with_suffix(".npz")) as arrays:
            labels = Labels(*(arrays[name] for name in Labels._fields))
            xyz = arrays["xyz"] * np.float32(_UNIT)
            capture = Capture(xyz, arrays.get("rgb"), arrays["viewpoint"], arrays["piece"], labels)
        return Sample(capture, *_read_words(path))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise ConfigError(
            f"{path.with_suffix('')} is missing or damaged ({error}). "
            f"Delete {path.name}, and run `par3d-train dataset` again."
        ) from error


def statistics(folder: Path) -> dict[str, Any]:
    """What is there, how hard the test is, and a digest of its words and labels."""
    counts = {split: sorted((folder / split).glob("*.json")) for split in SPLITS}
    words = {split: [_read_words(path) for path in paths] for split, paths in counts.items()}
    kinds = Counter(
        item.kind for split in ("train", "test") for _, items in words[split] for item in items
    )
    figures: dict[str, Any] = {"scenes": sum(map(len, counts.values())), **kinds}
    if test := words["test"]:
        contested = [
            sum(fact.category == category for fact in graph.facts) > 1
            for graph, items in test
            for item in items
            if item.kind in SEG
            for category in [
                next(
                    fact.category
                    for fact in graph.facts
                    if fact.instance == item.instruction.targets[0]
                )
            ]
        ]
        sizes = [len(graph.facts) for graph, _ in test]
        figures |= {
            "test_tabletop_objects": round(float(np.mean(sizes[::2])), 1),
            "test_room_objects": round(float(np.mean(sizes[1::2] or [0])), 1),
            "test_contested_share": round(float(np.mean(contested)), 3),
            "test_digest": hashlib.sha256(repr([items for _, items in test]).encode()).hexdigest()[
                :16
            ],
        }
    return figures
