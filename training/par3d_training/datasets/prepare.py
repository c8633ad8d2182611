"""Convert the downloaded datasets, and name everything that is wrong with them."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import ValidationError
from tqdm import tqdm

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_training.checkpoints import whole_or_absent
from par3d_training.datasets import scannet, scenepart
from par3d_training.datasets.annotations import FILE_SPLITS, Annotations, Scan
from par3d_training.datasets.prepared import (
    DATASETS,
    INDEX,
    Dataset,
    Example,
    Index,
    LabelledScene,
    Prepared,
    Source,
    Split,
)
from par3d_training.datasets.proposals import box_around, proposal_file, read_proposals
from par3d_training.evaluation.text_metrics import check_java
from par3d_training.forking import FORK
from par3d_training.scenepart.dataset import MANIFEST, read_manifest, read_sample, sample_path

EVERYTHING = ("scannet200", *DATASETS)
FAULTS = "faults.txt"
_SHOWN = 20
_SCAN_SPLITS: tuple[Split, ...] = ("train", "validation")
Job = TypeVar("Job", bound=tuple)


class _Receipt(Settings):
    """Written after its scene, so that a scene with a receipt is whole."""

    stamp: str = ""
    """Of the files that the scene came from."""
    scan: Scan | None = None
    examples: tuple[Example, ...] = ()


def prepare(
    raw: Path,
    out: Path,
    workers: int = 1,
    datasets: Collection[str] = EVERYTHING,
    skip_bad_records: bool = False,
) -> Prepared:
    """Scenes whose files have not changed are kept. Any fault leaves `out` without an index."""
    if unknown := set(datasets) - set(EVERYTHING):
        raise ConfigError(
            f"There is no dataset {min(unknown)}. Choose from {' '.join(EVERYTHING)}."
        )
    if not raw.is_dir():
        raise ConfigError(f"{raw} is not a folder. docs/datasets.md shows what it should hold.")
    out.mkdir(parents=True, exist_ok=True)
    (out / INDEX).unlink(missing_ok=True)
    work = _Preparation(raw, Prepared(out), workers)
    if {"scanqa", "scan2cap", "scenepart"} & set(datasets):
        with work.noting():
            check_java()
    annotations = Annotations(raw, {})
    if set(datasets) - {"scenepart"}:
        annotations = Annotations(raw, work.add_scannet(with_proposals="scan2cap" in datasets))
    for dataset in (each for each in DATASETS if each in datasets and each != "scenepart"):
        for split in FILE_SPLITS if dataset == "sqa3d" else _SCAN_SPLITS:
            with work.noting():
                work.add_examples(dataset, split, annotations.read(dataset, split))
    if "scenepart" in datasets:
        with work.noting():
            work.add_scenepart()
    # Without the lists of scans, every record would be named.
    records = annotations.faults if annotations.scans else []
    _report(out, work.faults, records, skip_bad_records)
    with whole_or_absent(out / INDEX) as file:
        file.write(
            Index(scenes=work.scenes, examples=work.counts).model_dump_json(indent=1).encode()
        )
    return Prepared(out)


def summary(data: Prepared) -> str:
    """A table of what was prepared, and a line of JSON."""
    rows = {
        f"{source} scenes": {split: len(names) for split, names in lists.items()}
        for source, lists in data.index.scenes.items()
    } | {f"{dataset} examples": counts for dataset, counts in data.index.examples.items()}
    lines = [f"{'':24}" + "".join(f"{split:>12}" for split in FILE_SPLITS)]
    for name, counts in rows.items():
        lines.append(f"{name:24}" + "".join(f"{counts.get(each, '-'):>12}" for each in FILE_SPLITS))
    if skipped := len((data.folder / FAULTS).read_bytes().splitlines()):
        lines.append(f"Left out {skipped} records, which {data.folder / FAULTS} lists.")
    datasets = len({*data.index.scenes, *data.index.examples})
    return "\n".join([*lines, json.dumps({"datasets": datasets, "skipped_records": skipped})])


def _report(out: Path, files: list[str], records: list[str], skip_bad_records: bool) -> None:
    faults = list(dict.fromkeys(files + records))
    (out / FAULTS).write_text("".join(f"{each}\n" for each in faults), "utf-8")
    if files or (records and not skip_bad_records):
        advice = "" if files else ", or leave those records out with --skip-bad-records"
        raise ConfigError(
            "\n".join([f"The data has {len(faults)} faults:", *faults[:_SHOWN]])
            + f"\n{out / FAULTS} lists them all. Mend them and run this again{advice}."
        )


@dataclass(frozen=True)
class _Preparation:
    raw: Path
    data: Prepared
    workers: int
    faults: list[str] = field(default_factory=list)
    scenes: dict[Source, dict[Split, tuple[str, ...]]] = field(default_factory=dict)
    counts: dict[Dataset, dict[Split, int]] = field(default_factory=dict)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.faults.append(str(error))

    def add_scannet(self, with_proposals: bool) -> dict[str, Scan | None]:
        folder, classes = self.raw / "scannet", None
        lists = self.scenes["scannet200"] = {}
        for split in _SCAN_SPLITS:
            with self.noting():
                path = folder / f"scannetv2_{FILE_SPLITS[split]}.txt"
                lists[split] = scannet.read_scan_list(path)
        with self.noting():
            classes = scannet.read_classes(folder / scannet.LABEL_TABLE)
        if classes is None or len(lists) < len(_SCAN_SPLITS):
            return {}
        for name in sorted(set(lists["train"]) & set(lists["validation"])):
            self.faults.append(f"{folder}: {name} is listed for both training and validation.")
        jobs = [(name, split) for split, names in lists.items() for name in names]
        convert = partial(_scan, self.raw, self.data, classes, with_proposals)
        receipts = self._each(convert, jobs, "ScanNet")
        return {name: each.scan for (name, _), each in zip(jobs, receipts, strict=True)}

    def add_scenepart(self) -> None:
        folder, lists = self.raw / "scenepart", self.scenes.setdefault("scenepart", {})
        manifest = read_manifest(folder)
        for split in FILE_SPLITS:
            indices = range(getattr(manifest, split))
            jobs = [(f"scenepart_{split}_{index:05}", split, index) for index in indices]
            receipts = self._each(
                partial(_generated, folder, self.data), jobs, f"ScenePart {split}"
            )
            lists[split] = tuple(name for name, _, _ in jobs)
            self.add_examples(
                "scenepart", split, [one for each in receipts for one in each.examples]
            )

    def add_examples(self, dataset: Dataset, split: Split, examples: list[Example]) -> None:
        for key, count in Counter(each.id for each in examples).items():
            if count > 1:
                self.faults.append(
                    f"{self.raw / dataset}: {split} has {count} records with id {key}."
                )
        self.data.write_examples(dataset, split, examples)
        self.counts.setdefault(dataset, {})[split] = len(examples)

    def _each(
        self, convert: Callable[..., _Receipt], jobs: Sequence[Job], title: str
    ) -> list[_Receipt]:
        """A scene that fails gets an empty receipt."""
        receipts, pool = [], ProcessPoolExecutor(self.workers, FORK)
        try:
            for future in tqdm([pool.submit(convert, *job) for job in jobs], title, mininterval=5):
                receipts.append(_Receipt())
                with self.noting():
                    receipts[-1] = future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return receipts


def _converted(
    data: Prepared,
    name: str,
    files: list[Path],
    options: object,
    convert: Callable[[], tuple[LabelledScene, _Receipt]],
) -> _Receipt:
    if missing := [str(file) for file in files if not file.is_file()]:
        raise ConfigError(f"Missing: {', '.join(missing)}")
    states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    stamp = hashlib.sha256(repr((states, options)).encode()).hexdigest()
    path = data.scene_path(name).with_suffix(".json")
    with suppress(FileNotFoundError, ValidationError):
        receipt = _Receipt.model_validate_json(path.read_bytes())
        if receipt.stamp == stamp and data.scene_path(name).exists():
            return receipt
    scene, receipt = convert()
    path.unlink(missing_ok=True)
    data.write_scene(name, scene)
    with whole_or_absent(path) as file:
        file.write(receipt.model_copy(update={"stamp": stamp}).model_dump_json().encode())
    return receipt


def _scan(
    raw: Path,
    data: Prepared,
    classes: dict[str, str],
    with_proposals: bool,
    name: str,
    split: Split,
) -> _Receipt:
    files = scannet.scan_files(raw / "scannet", name)
    detected = [proposal_file(raw / "mask3d", name)] * (with_proposals and split == "validation")

    def convert() -> tuple[LabelledScene, _Receipt]:
        scene, numbers = scannet.read_scan(files, classes)
        boxes = {each: box_around(scene.xyz[scene.instance == each]) for each in numbers.values()}
        proposed = []
        for path in detected:
            masks = read_proposals(path, len(scene.xyz))
            proposed = [box_around(scene.xyz[mask]) for mask in masks]
            scene = replace(scene, proposals=np.packbits(masks, axis=1))
        scan = Scan(split=split, numbers=numbers, boxes=boxes, proposal_boxes=proposed)
        return scene, _Receipt(scan=scan)

    return _converted(data, name, files + detected, (classes, split), convert)


def _generated(folder: Path, data: Prepared, name: str, split: Split, index: int) -> _Receipt:
    def convert() -> tuple[LabelledScene, _Receipt]:
        sample = read_sample(folder, split, index)
        scene = scenepart.labelled_scene(sample.capture, read_manifest(folder).vocabulary)
        return scene, _Receipt(examples=tuple(scenepart.examples(name, sample.items)))

    words = sample_path(folder, split, index)
    return _converted(
        data, name, [folder / MANIFEST, words, words.with_suffix(".npz")], (), convert
    )
