"""A ScenePart scene and its instructions, in the prepared format."""

from __future__ import annotations

import numpy as np

from par3d_model.config import Vocabulary
from par3d_model.replies import Intent
from par3d_training.datasets.prepared import Example, LabelledScene, Task
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.examiner import QA, ROBOT, Item


def labelled_scene(capture: Capture, vocabulary: Vocabulary) -> LabelledScene:
    labels = capture.labels
    numbers = np.stack([labels.part_instance, labels.detail_instance], 1)
    return LabelledScene(
        xyz=capture.xyz.astype(np.float32),
        viewpoint=capture.viewpoint,
        instance=capture.instance,
        categories=_names(labels.instance, labels.category, ("", "", *vocabulary.objects[2:])),
        rgb=capture.rgb,
        part=numbers[capture.piece],
        part_names=_names(numbers, np.stack([labels.part, labels.detail], 1), vocabulary.parts),
    )


def _names(numbers: np.ndarray, classes: np.ndarray, words: tuple[str, ...]) -> np.ndarray:
    found = np.zeros(numbers.max() + 1, np.array(words).dtype)
    found[numbers] = np.array(words)[classes]
    found[0] = ""
    return found


def examples(scene: str, items: list[Item]) -> list[Example]:
    return [
        Example(
            dataset="scenepart",
            id=f"{scene}/{number}",
            scene=scene,
            task=_task(item),
            kind="" if item.kind == "train" else item.kind,
            command=each.command,
            reply=str(each.reply),
            objects=each.targets,
            parts=each.parts,
            references=(each.reply.answer,) if _task(item) == "answer" else (),
        )
        for number, item in enumerate(items)
        for each in [item.instruction]
    ]


def _task(item: Item) -> Task:
    intent = item.instruction.reply.intent
    if item.kind in ROBOT:
        return "robot"
    if item.kind in QA or (intent is Intent.ANSWER and item.instruction.meaning is not None):
        return "answer"
    return "segment" if intent is Intent.SHOW else "robot"
