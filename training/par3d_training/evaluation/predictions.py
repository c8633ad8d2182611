"""Put the test sets of the paper's tables to a model, and save what it says, scene by scene."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_training.checkpoints import whole_or_absent
from par3d_training.datasets.prepared import Dataset, Example, LabelledScene, Prepared, Split
from par3d_training.evaluation.prediction_folder import PredictionFolder

TEST_SETS: dict[Dataset, Split] = {
    "scanrefer": "validation",
    "multi3drefer": "validation",
    "scanqa": "validation",
    "sqa3d": "test",
    "scan2cap": "validation",
    "scenepart": "test",
}
CAPTION_IOU = 0.5


@dataclass(frozen=True)
class Answer:
    text: str
    object_mask: np.ndarray | None = None
    """(N,) bool over the scene's points. None if the reply has no such token."""
    part_mask: np.ndarray | None = None


Answerer = Callable[[LabelledScene, list[Example]], Iterable[Answer | None]]
"""Answers in order. None says that the model lacks the task, which is then not scored."""


class Prediction(Settings):
    example: Example
    text: str | None
    iou: float | None = None
    """For segmentation."""


def _folder(data: Prepared, out: Path) -> PredictionFolder[Prediction]:
    tests = (data.examples(dataset, split) for dataset, split in TEST_SETS.items())
    if not (examples := [each for test in tests for each in test if each.task != "robot"]):
        raise ConfigError(f"{data.folder} has no test set of the tables. Prepare one.")
    return PredictionFolder(out, Prediction, examples)


def model_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def predict(
    answerer: Answerer, data: Prepared, out: Path, model_id: str, rank: int = 0, world: int = 1
) -> None:
    """This process's share of the scenes, less those that are done."""
    _folder(data, out).fill(partial(_predict_scene, answerer, data, out), model_id, rank, world)


def _predict_scene(
    answerer: Answerer, data: Prepared, out: Path, name: str, examples: list[Example]
) -> list[Prediction]:
    scene = data.scene(name)
    asked = [each for each in examples if each.proposal_iou >= CAPTION_IOU]
    found, masks = {}, {}
    for example, answer in zip(asked, answerer(scene, asked), strict=True):
        iou = None
        if answer and example.task == "segment":
            mask, truth = _masks(scene, example, answer)
            iou, masks[f"{example.dataset}/{example.id}"] = mask_iou(mask, truth), np.packbits(mask)
        found[example] = Prediction(example=example, text=answer.text if answer else None, iou=iou)
    with whole_or_absent(out / f"{name}.npz") as file:
        np.savez_compressed(file, **masks)  # type: ignore[arg-type]
    return [found.get(each, Prediction(example=each, text="")) for each in examples]


def _masks(scene: LabelledScene, example: Example, answer: Answer) -> tuple[np.ndarray, np.ndarray]:
    """The predicted and the true mask. Its host never stands in for a part."""
    mask, truth = (
        (answer.part_mask, scene.part_mask(example))
        if example.parsed_reply.names_part
        else (answer.object_mask, scene.object_mask(example))
    )
    return np.zeros_like(truth) if mask is None else mask, truth


def mask_iou(mask: np.ndarray, truth: np.ndarray) -> float:
    """Finding nothing where there is nothing scores 1."""
    union = np.count_nonzero(mask | truth)
    return np.count_nonzero(mask & truth) / union if union else 1.0


def read_predictions(data: Prepared, out: Path) -> Iterator[Prediction]:
    return _folder(data, out).read()
