"""Sit a model for 3DMIT's tasks over a split, and print its figures."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from tqdm import tqdm

from par3d_model import ConfigError, Perceiver
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.scene import Scene
from par3d_training.evaluation.judging import observe
from par3d_training.evaluation.text_metrics import text_scores
from par3d_training.scenepart.dataset import Sample
from par3d_training.three_dmit.exam import Sitting, with_true_objects

_MEANINGS = {
    "grounding_acc25": "commands whose box has an IoU over 0.25 with the true one",
    "grounding_acc50": "over 0.5",
    "multiple_choice": "right among six options",
    "multiple_choice_blind": "the same with the 3D tokens blanked",
    "question_em": "exact answers on whether a thing is there, how many are, and its colour",
    "follow_up": "right replies to a second turn that says 'it'",
    "caption_cider": "against the generator's caption; it runs to 10",
    "false_grasp": "absent, ambiguous and unasked commands that get a grasp",
    "whole_grasp_given": "commands to grasp a whole object that get a grasp on it",
    "part_refused": "commands to grasp a part that get no grasp from 3DMIT, which has no parts",
    "observe_ms": "median, to observe a scene",
    "command_ms": "median, to find an object in it",
}


def examine(
    perceiver: Perceiver, samples: Iterable[Sample], count: int, split: str, true_objects: bool
) -> dict[str, float]:
    """Fractions, but for CIDEr and the times."""
    marks, captions = defaultdict(list), []
    for index, sample in enumerate(tqdm(samples, "scenes", count, mininterval=5)):
        start, scene = time.perf_counter(), _observed(perceiver, sample, true_objects)
        marks["observe_ms"].append(1000 * (time.perf_counter() - start))
        sitting = Sitting(perceiver, sample, scene, f"{split} {index}")
        for name, mark in sitting.marks():
            marks[name].append(mark)
        captions.append(sitting.caption())
    figures = {
        name: float(np.median(each) if name.endswith("_ms") else np.mean(each))
        for name, each in sorted(marks.items())
    }
    scores = text_scores(*map(list, zip(*captions, strict=True)))
    figures |= {f"caption_{name}": score for name, score in scores.items()}
    return {name: round(float(value), 3) for name, value in figures.items()}


def _observed(perceiver: Perceiver, sample: Sample, true_objects: bool) -> Scene:
    if not true_objects:
        return observe(perceiver, sample.capture)
    if not isinstance(perceiver.network, ThreeDmit):
        raise ConfigError("Only a 3DMIT model can be given the true objects. Leave the option out.")
    return with_true_objects(perceiver.network, sample)


def report(figures: dict[str, float], true_objects: bool) -> str:
    objects = "ground truth" if true_objects else "predicted"
    names = [*(name for name in _MEANINGS if name in figures), *sorted(figures.keys() - _MEANINGS)]
    lines = [f"{name:34}{figures[name]:9.3f}  {_MEANINGS.get(name, '')}".rstrip() for name in names]
    return "\n".join([f"Objects: {objects}", *lines, json.dumps({"objects": objects, **figures})])
