"""Score a model through its public API, on whole generated frames that it has never seen."""

from __future__ import annotations

import json
from collections import defaultdict
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
from tqdm import tqdm

from par3d_model import Cloud, Perceiver, Result
from par3d_model.replies import Intent
from par3d_training.scenepart.facts import part_labels, visible_facts
from par3d_training.scenepart.instructions import Instruction, draw_instruction, rare_words
from par3d_training.scenepart.references import Describer
from par3d_training.scenepart.scenes import Capture, Split, generate, scene_rng

_TARGETED_PER_SCENE = 8
_MEANINGS = {
    "object_miou": "mean IoU of object masks, where the command names no part",
    "part_miou": "mean IoU of part masks",
    "refused_absent": "commands about a missing thing that find nothing",
    "refused_ambiguous": "ambiguous commands that give no grasp",
    "refused_unasked": "commands that ask for no grasp and get none",
    "right_answer": "questions and other remarks that get exactly the right words",
    "grasp_given": "grasp commands that get a grasp",
    "grasp_on_target": "of those, best grasps that lie within 1 cm of the true target",
}


def evaluate(
    perceiver: Perceiver, commands: int, split: Split, props: Path | None
) -> dict[str, list[float]]:
    """Each metric's samples, once `commands` commands have had a target."""
    samples: dict[str, list[float]] = defaultdict(list)
    unknown, done = rare_words(perceiver.network.language.tokenizer.get_vocab()), 0
    with tqdm(total=commands, desc=split, mininterval=5) as bar:
        for index in count():
            capture = generate(scene_rng(split, index), props, full_frame=True)
            if not (facts := visible_facts(capture)):
                continue
            cloud = Cloud(capture.xyz, capture.rgb)
            scene = perceiver.observe(cloud, up=(0, 0, 1), viewpoint=capture.viewpoint)
            describer = Describer(
                Random(f"{split} {index}"), facts, capture.rgb is not None, unknown
            )
            goal = min(commands, done + _TARGETED_PER_SCENE)
            while done < goal:
                instruction = draw_instruction(describer)
                result = perceiver.ask(scene, instruction.command)
                for name, value in judge(capture, instruction, result).items():
                    samples[name].append(value)
                done += bool(instruction.targets)
            bar.update(done - bar.n)
            if done == commands:
                break
    return samples


def judge(capture: Capture, instruction: Instruction, result: Result) -> dict[str, float]:
    """A refusal of something that is there scores an IoU of zero."""
    reply, refused = instruction.reply, float(not result.grasps)
    if reply.intent is Intent.ABSENT:
        return {"refused_absent": float(not result.found)}
    if reply.intent is Intent.ANSWER:
        return {"refused_unasked": refused, "right_answer": float(result.text == reply.answer)}
    targets = np.array(instruction.targets)
    if reply.intent is Intent.GRASP_ANY:  # whichever of them the model chose
        chosen = np.bincount(capture.instance[result.object_mask], minlength=targets.max() + 1)
        targets = targets[[chosen[targets].argmax()]]
    whole = np.isin(capture.instance, targets)
    if instruction.part is None:
        held, scores = whole, {"object_miou": _iou(result.object_mask, whole)}
    else:
        part = whole & np.isin(capture.part, part_labels(instruction.part))
        held = whole & ~part if reply.avoids_part else part
        scores = {"part_miou": _iou(result.part_mask, part)}
    if reply.intent in (Intent.SHOW, Intent.AMBIGUOUS):
        return scores | {
            "refused_unasked" if reply.intent is Intent.SHOW else "refused_ambiguous": refused
        }
    if result.grasps:
        best = result.grasps[0]
        local = np.abs((capture.xyz[held] - best.pose[:3, 3]) @ best.pose[:3, :3])
        scores["grasp_on_target"] = float((local < (0.01, best.width / 2, 0.01)).all(axis=1).any())
    return scores | {"grasp_given": 1 - refused}


def _iou(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float((predicted & truth).sum() / (predicted | truth).sum())


def report(samples: dict[str, list[float]]) -> str:
    """A table of percentages, then the same as one line of JSON."""
    means = {
        name: round(100 * float(np.mean(samples[name])), 1)
        for name in _MEANINGS
        if samples.get(name)
    }
    rows = [
        f"{name:18} {mean:5.1f}  n={len(samples[name]):<5} {_MEANINGS[name]}"
        for name, mean in means.items()
    ]
    return "\n".join([*rows, json.dumps(means)])
