"""The training list and the benchmark files of 3DMIT's release."""

from __future__ import annotations

import re
from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import Field, FiniteFloat, NonNegativeInt

from par3d_model.config import Task
from par3d_model.errors import ConfigError
from par3d_training.datasets.records import Record, Text, json_rows, record
from par3d_training.scenepart.instruction import answered
from par3d_training.three_dmit.choices import OPTIONS, Choice
from par3d_training.three_dmit.items import Query, Sample, shown

OBJECT_ID = re.compile(r"\bobj(\d+)", re.IGNORECASE)
_OPTIONS = "Options: (A)"
_TASKS: dict[str, Task] = {
    "vqa3d": "question",
    "commomsenseqa3d": "question",  # so spelt
    "description3d": "caption",
    "visual_grounding3d": "grounding",
    "conversation3d": "conversation",
    "detection3d": "conversation",
    "normal": "conversation",
}


class _Said(Record):
    by: Literal["human", "gpt"] = Field(alias="from")
    value: Text | tuple[Text]
    """Some grounding replies are a list of one."""

    @property
    def text(self) -> str:
        text = self.value if isinstance(self.value, str) else self.value[0]
        return text.replace("<pcl>", "").strip()


class _Training(Record):
    pcl: Text
    conversations: list[_Said] = Field(min_length=2)
    task_type: Text = "normal"
    obj_id: NonNegativeInt | None = None


class _Benchmark(Record):
    id: str = Field(pattern=r"^[\w-]+$")
    query: Text
    gt_choices: tuple[Text, ...] = ()
    gt_choice: NonNegativeInt | None = None
    obj_id: NonNegativeInt | None = None


class _Boxed(Record):
    object: tuple[FiniteFloat, ...] = Field(min_length=6, max_length=6)


def read_samples(path: Path) -> list[Sample]:
    return [_sample(place, record(_Training, row, place)) for place, row in json_rows(path)]


def read_queries(path: Path) -> list[Query]:
    return [_query(place, row) for place, row in json_rows(path)]


def _sample(place: str, given: _Training) -> Sample:
    said = given.conversations
    if [each.by for each in said] != ["human", "gpt"] * (len(said) // 2):
        raise ConfigError(f"{place}: conversations: each 'human' needs one 'gpt' after it.")
    if (task := _TASKS.get(given.task_type.lower())) is None:
        raise ConfigError(f"{place}: task_type: '{given.task_type}' is not in {', '.join(_TASKS)}.")
    turns = [answered(said[row].text, said[row + 1].text) for row in range(0, len(said), 2)]
    if task == "question" and _OPTIONS in said[0].text:
        task = "choice"
    if task == "grounding":  # a reply that names no id is learned as it stands
        for row, turn in enumerate(turns):
            written = OBJECT_ID.search(turn.reply.answer)
            known = given.obj_id if len(turns) == 1 else None
            if (number := int(written[1]) if written else known) is not None:
                turns[row] = shown(turn.command, number + 1)
    scene = PureWindowsPath(given.pcl).stem.removesuffix("_vert").removesuffix("_aligned")
    return Sample(scene, task, tuple(turns))


def _query(place: str, values: object) -> Query:
    given = record(_Benchmark, values, place)
    scene, command, options = given.id, given.query, given.gt_choices
    if given.gt_choice is not None:
        if not given.gt_choice < len(options) <= OPTIONS:
            raise ConfigError(
                f"{place}: gt_choice counts from 0, among up to {OPTIONS} gt_choices."
            )
        choice = Choice(command.partition(_OPTIONS)[0].strip(), options, given.gt_choice)
        return Query(scene=scene, task="choice", command=command, choice=choice)
    if options:
        return Query(scene=scene, task="question", command=command, answers=options)
    if given.obj_id is not None:
        return Query(scene=scene, task="grounding", command=command, target=given.obj_id + 1)
    box = record(_Boxed, values, f"{place} has no gt_choices or obj_id, so needs a box").object
    return Query(scene=scene, task="grounding", command=command, box=box)
