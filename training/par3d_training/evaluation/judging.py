"""Ask a model everything about a scene, and compare what it gives with the truth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from par3d_model import Cloud, Perceiver, Result
from par3d_model.network.par3d import Par3d
from par3d_model.replies import Intent
from par3d_model.scene import PartScene, Scene
from par3d_training.batches import each_array
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.dataset import Sample
from par3d_training.scenepart.examiner import QA, ROBOT, SEG, Item
from par3d_training.scenepart.instruction import Instruction

_AT_ONCE = 50  # results in memory; each has masks over the whole cloud
_ON_TARGET = 0.01  # metres


@dataclass(frozen=True)
class Verdict:
    item: Item
    category: str
    """Of the first true target, if any."""
    variant: str
    """`plain`, `reworded`, or `blind` with the scene blanked."""
    text: str
    found: bool
    confidence: float
    """Of the one target of a grasp that the model is ready to plan; otherwise 0."""
    iou: float
    grasped: bool
    on_target: bool


def observe(perceiver: Perceiver, capture: Capture) -> Scene:
    return perceiver.observe(Cloud(capture.xyz, capture.rgb), (0, 0, 1), capture.viewpoint)


@torch.inference_mode()
def blanked(perceiver: Perceiver, scene: Scene) -> Scene:
    """As many scene tokens, and all that the heads read of them, set to zero."""
    network = perceiver.network
    assert isinstance(network, Par3d) and isinstance(scene, PartScene)
    instances = scene.instances
    tensors = each_array(
        {name: each for name, each in vars(instances).items() if name != "parts"}, torch.zeros_like
    )
    parts = replace(instances.parts, **each_array(vars(instances.parts), torch.zeros_like))
    tokens = torch.zeros_like(network.scene_tokens(instances))
    inventory = replace(scene.inventory, instances=replace(instances, parts=parts, **tensors))
    return replace(scene, inventory=inventory, prefix=network.language.read_scene(tokens))


def judge_scene(
    perceiver: Perceiver, sample: Sample, kinds: set[str], scene: Scene
) -> Iterator[Verdict]:
    categories = {fact.instance: fact.category for fact in sample.graph.facts}
    for variant, seen, tests in (
        ("plain", scene, {*SEG, *QA, *ROBOT}),
        ("reworded", scene, {*SEG}),
        ("blind", blanked(perceiver, scene) if kinds & {*QA} else scene, {*QA}),
    ):
        items = [item for item in sample.items if item.kind in tests & kinds]
        for start in range(0, len(items), _AT_ONCE):
            batch = items[start : start + _AT_ONCE]
            commands = [
                item.reworded if variant == "reworded" else item.instruction.command
                for item in batch
            ]
            for item, result in zip(batch, perceiver.ask_all(seen, commands), strict=True):
                category = categories.get(next(iter(item.instruction.targets), 0), "")
                is_ready = result.status.name in ("OK", "UNSURE", "TOO_SPARSE", "NO_GRASP")
                confidence = result.targets[0].confidence if is_ready else 0.0
                iou, on_target = compare(sample.capture, item.instruction, result)
                yield Verdict(
                    item,
                    category,
                    variant,
                    result.text,
                    result.found,
                    confidence,
                    iou,
                    bool(result.grasps),
                    on_target,
                )


def true_pieces(capture: Capture, instruction: Instruction) -> np.ndarray:
    """(P,) 1 on the pieces of the targets, and 2 on those of their parts."""
    labels = capture.labels
    whole = np.isin(labels.instance, instruction.targets)
    parts = np.isin(labels.part_instance, instruction.parts) | np.isin(
        labels.detail_instance, instruction.parts
    )
    return whole.astype(np.uint8) + (whole & parts)


def compare(capture: Capture, instruction: Instruction, result: Result) -> tuple[float, bool]:
    """The IoU, which is zero for a refusal, and whether the best grasp closes on the target."""
    if not instruction.targets or not result.found:
        return 0.0, False
    names_part = instruction.reply.names_part
    predicted = capture.piece[result.part_mask if names_part else result.object_mask]
    if instruction.reply.intent is Intent.GRASP_ANY:  # whichever of them the model chose
        chosen = capture.labels.instance[predicted]
        instruction = replace(
            instruction,
            targets=(max(instruction.targets, key=lambda each: (chosen == each).sum()),),
        )
    truth = true_pieces(capture, instruction) > names_part
    shared, size = (
        truth[predicted].sum(),
        np.bincount(capture.piece, minlength=len(truth))[truth].sum(),
    )
    on_target = False
    for best in result.grasps[:1]:
        local = np.abs((capture.xyz[truth[capture.piece]] - best.pose[:3, 3]) @ best.pose[:3, :3])
        on_target = bool((local < (_ON_TARGET, best.width / 2, _ON_TARGET)).all(axis=1).any())
    return float(shared / (len(predicted) + size - shared)), on_target
