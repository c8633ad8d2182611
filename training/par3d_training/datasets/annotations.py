"""ScanNet's six language datasets, from their official files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_model.replies import GROUNDING_TOKENS, Intent, Reply
from par3d_training.datasets.prepared import Dataset, Example, Split
from par3d_training.datasets.proposals import pair
from par3d_training.datasets.records import Kind, Record, Text, json_rows, record, table_rows

FILE_SPLITS: dict[Split, str] = {"train": "train", "validation": "val", "test": "test"}
"""As file names spell them."""
_SEGMENT = "Segment what this describes: {}"
_SEGMENT_ALL = "Segment all that this describes, which may be nothing or several things: {}"
_ANSWER = "{} Answer with a word or a phrase."
_CAPTION = "Describe this object and where it is."


class Scan(Settings):
    """What annotations need to know of a converted scan."""

    split: Split
    numbers: dict[int, int] = Field(default_factory=dict)
    """The object number of each `objectId` that has points."""
    boxes: dict[int, list[float]] = Field(default_factory=dict)
    """By object number."""
    proposal_boxes: list[list[float]] = Field(default_factory=list)


class _About(Record):
    scene_id: Text


class _ScanRefer(_About):
    object_id: NonNegativeInt
    description: Text


class _Multi3DRefer(_About):
    object_ids: list[NonNegativeInt]
    description: Text
    eval_type: Text


class _Nr3D(Record):
    scan_id: Text
    target_id: NonNegativeInt
    utterance: Text


class _Question(_About):
    question_id: Text
    question: Text


class _ScanQA(_Question):
    answers: list[Text] = Field(min_length=1)


class _Situated(_Question):
    situation: Text


class _SituatedAnswer(Record):
    answer: Text


class _SituatedAnswers(_About):
    question_id: Text
    answers: list[_SituatedAnswer] = Field(min_length=1)


@dataclass(frozen=True)
class Annotations:
    """Reads the datasets under `root`. A bad file raises; a bad record is left out and listed."""

    root: Path
    scans: Mapping[str, Scan | None]
    """None for a scan that could not be converted, whose records are passed over."""
    faults: list[str] = field(default_factory=list)

    def read(self, dataset: Dataset, split: Split) -> list[Example]:
        return list(getattr(self, f"_{dataset}")(split))

    def _scanrefer(self, split: Split) -> Iterator[Example]:
        return (
            _segment("scanrefer", key, each.scene_id, objects, _SEGMENT.format(each.description))
            for key, each, objects in self._descriptions(split)
        )

    def _scan2cap(self, split: Split) -> Iterator[Example]:
        """For training, each description. Otherwise each object, with all of its descriptions."""
        scenes: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for key, each, objects in self._descriptions(split):
            scenes[each.scene_id][objects[0]].append(each.description)
            if split == "train":
                yield _caption("scan2cap", key, each.scene_id, objects, [each.description])
        for scene, described in scenes.items() if split != "train" else ():
            scan = self.scans[scene]
            assert scan is not None
            numbers = sorted(described)
            pairs = pair(scan.proposal_boxes, [scan.boxes[number] for number in numbers])
            for number, (proposal, iou) in zip(numbers, pairs, strict=True):
                key = f"{scene}|{number - 1}"
                example = _caption("scan2cap", key, scene, (number,), described[number])
                yield example.model_copy(update={"proposal": proposal, "proposal_iou": iou})

    def _descriptions(self, split: Split) -> Iterator[tuple[str, _ScanRefer, tuple[int, ...]]]:
        path = self.root / "scanrefer" / f"ScanRefer_filtered_{FILE_SPLITS[split]}.json"
        return self._checked(
            _ScanRefer,
            json_rows(path),
            lambda each: (each.scene_id, [each.object_id], [each.description]),
        )

    def _nr3d(self, split: Split) -> Iterator[Example]:
        """One file, split by scan. For training, each utterance is a caption too."""
        rows = table_rows(self.root / "nr3d" / "nr3d.csv", _Nr3D)
        for key, each, objects in self._checked(
            _Nr3D, rows, lambda each: (each.scan_id, [each.target_id], [each.utterance])
        ):
            scan = self.scans[each.scan_id]
            if scan and scan.split == split:
                yield _segment("nr3d", key, each.scan_id, objects, _SEGMENT.format(each.utterance))
                if split == "train":
                    yield _caption(
                        "nr3d", f"{key}/caption", each.scan_id, objects, [each.utterance]
                    )

    def _multi3drefer(self, split: Split) -> Iterator[Example]:
        rows = json_rows(self.root / "multi3drefer" / f"multi3drefer_{FILE_SPLITS[split]}.json")
        for key, each, objects in self._checked(
            _Multi3DRefer, rows, lambda each: (each.scene_id, each.object_ids, [])
        ):
            command = _SEGMENT_ALL.format(each.description)
            yield _segment("multi3drefer", key, each.scene_id, objects, command, each.eval_type)

    def _scanqa(self, split: Split) -> Iterator[Example]:
        """For training, each different answer is an example."""
        rows = json_rows(self.root / "scanqa" / f"ScanQA_v1.0_{FILE_SPLITS[split]}.json")
        for _, each, _ in self._checked(
            _ScanQA, rows, lambda each: (each.scene_id, [], each.answers)
        ):
            example = _answer("scanqa", each, each.question, each.answers)
            yield example
            others = list(dict.fromkeys(each.answers))[1:] if split == "train" else []
            for number, answer in enumerate(others, 1):
                yield example.model_copy(update={"id": f"{example.id}/{number}", "reply": answer})

    def _sqa3d(self, split: Split) -> Iterator[Example]:
        questions, answers = (
            self.root / "sqa3d" / f"v1_balanced_{kind}_{FILE_SPLITS[split]}_scannetv2.json"
            for kind in ("questions", "sqa_annotations")
        )
        given = {
            (each.scene_id, each.question_id): [one.answer for one in each.answers]
            for _, each, _ in self._checked(
                _SituatedAnswers,
                json_rows(answers, "annotations"),
                lambda each: (each.scene_id, [], [one.answer for one in each.answers]),
            )
        }
        for _, each, _ in self._checked(
            _Situated, json_rows(questions, "questions"), lambda each: (each.scene_id, [], [])
        ):
            if found := given.pop((each.scene_id, each.question_id), None):
                yield _answer("sqa3d", each, f"{each.situation} {each.question}", found)
            else:
                self.faults.append(f"{questions}: question {each.question_id} has no answer.")
        self.faults.extend(f"{answers}: answer {key} has no question." for _, key in given)

    def _checked(
        self,
        kind: type[Kind],
        rows: Iterable[tuple[str, object]],
        claims: Callable[[Kind], tuple[str, list[int], list[str]]],
    ) -> Iterator[tuple[str, Kind, tuple[int, ...]]]:
        """Each sound record, after its number and before those of its objects. `claims` gives its
        scan, its `objectId`s, and what it has the LLM say."""
        for number, (place, values) in enumerate(rows, 1):
            try:
                each = record(kind, values, place)
                objects = self._objects(place, *claims(each))
            except ConfigError as error:
                self.faults.append(str(error))
            else:
                if objects is not None:
                    yield str(number), each, objects

    def _objects(
        self, place: str, scene: str, ids: list[int], said: list[str]
    ) -> tuple[int, ...] | None:
        if scene not in self.scans:
            raise ConfigError(f"{place}: {scene} is in neither of ScanNet's lists of scans.")
        if any(token in text for token in GROUNDING_TOKENS for text in said):
            raise ConfigError(f"{place}: a reply cannot hold {' or '.join(GROUNDING_TOKENS)}.")
        if (scan := self.scans[scene]) is None:
            return None
        if missing := set(ids) - scan.numbers.keys():
            raise ConfigError(f"{place}: {scene} has no points of object {min(missing)}.")
        return tuple(dict.fromkeys(scan.numbers[each] for each in ids))


def own_words(example: Example) -> str:
    """ScanQA's question or ScanRefer's description, without the prompt around it."""
    before, after = (_ANSWER if example.task == "answer" else _SEGMENT).split("{}")
    return example.command.removeprefix(before).removesuffix(after)


def _segment(
    dataset: Dataset, key: str, scene: str, objects: tuple[int, ...], command: str, kind: str = ""
) -> Example:
    reply = str(Reply(Intent.SHOW if objects else Intent.ABSENT))
    return _example(dataset, key, scene, "segment", command, reply, objects=objects, kind=kind)


def _caption(
    dataset: Dataset, key: str, scene: str, objects: tuple[int, ...], texts: list[str]
) -> Example:
    return _example(
        dataset, key, scene, "caption", _CAPTION, texts[0], objects=objects, references=texts
    )


def _answer(dataset: Dataset, asked: _Question, text: str, answers: list[str]) -> Example:
    key, command = asked.question_id, _ANSWER.format(text)
    return _example(dataset, key, asked.scene_id, "answer", command, answers[0], references=answers)


def _example(*values: str, **others: Any) -> Example:
    names = ("dataset", "id", "scene", "task", "command", "reply")
    return Example.model_validate(dict(zip(names, values, strict=True)) | others)
