"""3DMIT's five tasks on held-out generated scenes, for either system, through the public API."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch

from par3d_model import Conversation, Perceiver, Result
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.object_scene import ObjectScene
from par3d_model.percepts import perceive
from par3d_model.replies import Intent
from par3d_model.scene import Scene
from par3d_training.datasets.proposals import box_around, box_ious
from par3d_training.evaluation import judging
from par3d_training.evaluation.report import MUST_NOT_GRASP
from par3d_training.evaluation.text_metrics import normalised
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.dataset import Sample
from par3d_training.scenepart.instruction import Instruction
from par3d_training.scenepart.references import Describer, UnclearError
from par3d_training.scenepart.speaker import Speaker
from par3d_training.three_dmit import dialogues
from par3d_training.three_dmit.questions import as_choice, draw_question

_CHOICES, _QUESTIONS, _FOLLOW_UPS = 20, 10, 3  # for each scene
Mark = tuple[str, float]
"""A figure's name, and one item's score."""


@dataclass(frozen=True)
class Sitting:
    """One model in front of one scene."""

    perceiver: Perceiver
    sample: Sample
    scene: Scene
    seed: str

    @property
    def is_three_dmit(self) -> bool:
        return isinstance(self.perceiver.network, ThreeDmit)

    def describer(self, test: str) -> Describer:
        """Each test has its own random stream, so that every model gets the same items."""
        rng = Random(f"{self.seed} {test}")
        return Describer(rng, self.sample.graph, Speaker(rng))

    def marks(self) -> Iterator[Mark]:
        for test in (
            self._grounding,
            self._choices,
            self._questions,
            self._follow_ups,
            self._grasps,
        ):
            yield from test()

    def caption(self) -> tuple[str, str]:
        """What the model says, and the generator's own."""
        command = self.describer("caption").speaker.say(dialogues.DESCRIBE)
        said = self.perceiver.ask(self.scene, command, task="caption").text
        return said, dialogues.caption(self.sample.graph)

    def _grounding(self) -> Iterator[Mark]:
        """The Seg test's commands that mean one whole object."""
        asked = [item.instruction for item in self.sample.items if item.kind == "object"]
        asked = [each for each in asked if len(each.targets) == 1]
        commands = [each.command for each in asked]
        results = self.perceiver.ask_all(self.scene, commands, task="grounding")
        for instruction, result in zip(asked, results, strict=True):
            iou = box_iou(self.sample.capture, instruction, result)
            yield from (("grounding_acc25", iou > 0.25), ("grounding_acc50", iou > 0.5))
        start = time.perf_counter()
        self.perceiver.ask(self.scene, commands[0] if commands else "find the mug")
        yield "command_ms", 1000 * (time.perf_counter() - start)

    def _choices(self) -> Iterator[Mark]:
        """PAR3D was never shown options, so it gets the bare question."""
        describer = self.describer("choice")
        drawn = [dialogues.clear(draw_question, describer) for _ in range(_CHOICES)]
        choices = [as_choice(describer, question) for _, question in drawn]
        queries = [each.query if self.is_three_dmit else each.question for each in choices]
        seeing, blind = (
            self.perceiver.ask_all(scene, queries, task="choice")
            for scene in (self.scene, self._blanked())
        )
        for (kind, _), choice, result, guess in zip(drawn, choices, seeing, blind, strict=True):
            yield "multiple_choice", choice.is_right(result.text)
            yield "multiple_choice_blind", choice.is_right(guess.text)
            yield f"multiple_choice_{kind}", choice.is_right(result.text)

    def _questions(self) -> Iterator[Mark]:
        describer = self.describer("question")
        asked = [dialogues.clear(dialogues.about_objects, describer) for _ in range(_QUESTIONS)]
        commands = [each.command for each in asked]
        results = self.perceiver.ask_all(self.scene, commands, task="question")
        for instruction, result in zip(asked, results, strict=True):
            yield "question_em", self._is_right(instruction, result)

    def _follow_ups(self) -> Iterator[Mark]:
        """A second turn that says "it", other than a grasp."""
        describer = self.describer("conversation")
        facts = {fact.instance: fact for fact in describer.facts}
        for _ in range(_FOLLOW_UPS):
            with suppress(UnclearError):
                first = dialogues.clear(dialogues.grounding, describer)
                second = dialogues.follow_up(describer, facts[first.targets[0]])
                if second.reply.intent in (Intent.ANSWER, Intent.SHOW):
                    conversation = Conversation(self.perceiver, self.scene)
                    conversation.ask(first.command)
                    yield "follow_up", self._is_right(second, conversation.ask(second.command))

    def _grasps(self) -> Iterator[Mark]:
        kinds = {"grasp", *MUST_NOT_GRASP}
        for verdict in judging.judge_scene(self.perceiver, self.sample, kinds, self.scene):
            if verdict.item.kind != "grasp":
                yield "false_grasp", verdict.grasped
            elif not verdict.item.instruction.reply.names_part:
                yield "whole_grasp_given", verdict.grasped and verdict.on_target
            elif self.is_three_dmit:
                yield "part_refused", not verdict.grasped

    def _is_right(self, instruction: Instruction, result: Result) -> bool:
        if instruction.reply.names_object:
            return box_iou(self.sample.capture, instruction, result) > 0.5
        return normalised(result.text) == normalised(instruction.reply.answer)

    @torch.inference_mode()
    def _blanked(self) -> Scene:
        network, scene = self.perceiver.network, self.scene
        if not (isinstance(network, ThreeDmit) and isinstance(scene, ObjectScene)):
            return judging.blanked(self.perceiver, scene)
        prompt = network.prompt(scene.percept, "choice", blind=True)
        return replace(scene, prefixes={"choice": network.read(prompt)})


@torch.inference_mode()
def with_true_objects(network: ThreeDmit, sample: Sample) -> ObjectScene:
    cloud, instance = sample.capture.upright(), sample.capture.instance
    is_named = np.isin(instance, [fact.instance for fact in sample.graph.facts])
    return ObjectScene(cloud, *perceive(network, cloud, np.where(is_named, instance, -1)))


def box_iou(capture: Capture, instruction: Instruction, result: Result) -> float:
    """Of the boxes along the axes around the true points and around those found."""
    masks = np.isin(capture.instance, instruction.targets), result.object_mask
    truth, found = (np.array([box_around(capture.xyz[mask])]) for mask in masks)
    return float(box_ious(truth, found)[0, 0])
