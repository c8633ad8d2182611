"""Put the test sets of the paper's tables to a model, and save what it says, scene by scene."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError
from tqdm import tqdm

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_training.checkpoints import whole_or_absent
from par3d_training.datasets.prepared import Dataset, Example, LabelledScene, Prepared, Split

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


class ScenePredictions(Settings):
    format_version: Literal[1] = 1
    model: str
    """Names the weights, so that no two models' predictions are mixed."""
    predictions: tuple[Prediction, ...]


def examples_by_scene(data: Prepared) -> dict[str, list[Example]]:
    scenes = defaultdict(list)
    for dataset, split in TEST_SETS.items():
        for example in data.examples(dataset, split):
            if example.task != "robot":
                scenes[example.scene].append(example)
    if not scenes:
        raise ConfigError(f"{data.folder} has no test set of the tables. Prepare one.")
    return dict(sorted(scenes.items()))


def model_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def predict(
    answerer: Answerer, data: Prepared, out: Path, model_id: str, rank: int = 0, world: int = 1
) -> None:
    """This process's share of the scenes, less those that are done."""
    share = list(examples_by_scene(data).items())[rank::world]
    for name, examples in tqdm(share, "scenes", mininterval=5, disable=rank > 0):
        saved = _saved(out, name, examples)
        if saved and saved.model != model_id:
            raise ConfigError(f"{out} holds another model's predictions. Give another folder.")
        if not saved:
            _predict_scene(answerer, data.scene(name), examples, out / f"{name}.json", model_id)


def _predict_scene(
    answerer: Answerer, scene: LabelledScene, examples: list[Example], path: Path, model_id: str
) -> None:
    asked = [each for each in examples if each.proposal_iou >= CAPTION_IOU]
    found, masks = {}, {}
    for example, answer in zip(asked, answerer(scene, asked), strict=True):
        iou = None
        if answer and example.task == "segment":
            mask, truth = _masks(scene, example, answer)
            iou, masks[f"{example.dataset}/{example.id}"] = mask_iou(mask, truth), np.packbits(mask)
        found[example] = Prediction(example=example, text=answer.text if answer else None, iou=iou)
    predictions = [found.get(each, Prediction(example=each, text="")) for each in examples]
    with whole_or_absent(path.with_suffix(".npz")) as file:
        np.savez_compressed(file, **masks)  # type: ignore[arg-type]
    with whole_or_absent(path) as file:
        saved = ScenePredictions(model=model_id, predictions=tuple(predictions))
        file.write(saved.model_dump_json(indent=1).encode())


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


def _saved(out: Path, name: str, examples: list[Example]) -> ScenePredictions | None:
    with suppress(FileNotFoundError, ValidationError):
        saved = ScenePredictions.model_validate_json((out / f"{name}.json").read_bytes())
        if [each.example for each in saved.predictions] == examples:
            return saved
    return None


def read_predictions(data: Prepared, out: Path) -> Iterator[Prediction]:
    """Of whole test sets and one model, or else an error."""
    models = set()
    for name, examples in examples_by_scene(data).items():
        if (saved := _saved(out, name, examples)) is None:
            raise ConfigError(f"{out} lacks predictions for {name}. Run the same command again.")
        models.add(saved.model)
        if len(models) > 1:
            raise ConfigError(f"{out} mixes two models' predictions. Give another folder.")
        yield from saved.predictions
