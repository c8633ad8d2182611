"""Put ScanQA, its multiple choice and ScanRefer to a 3DMIT model, and save what it says."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_model.model_folder import load_network, read_config
from par3d_model.network.three_dmit import ThreeDmit
from par3d_training import processes
from par3d_training.batches import grouped
from par3d_training.datasets.prepared import Prepared
from par3d_training.datasets.proposals import box_ious
from par3d_training.evaluation.prediction_folder import PredictionFolder
from par3d_training.evaluation.predictions import model_digest
from par3d_training.evaluation.text_metrics import check_java
from par3d_training.three_dmit.derived import validation_queries
from par3d_training.three_dmit.feature_files import FeatureFiles
from par3d_training.three_dmit.items import Query
from par3d_training.three_dmit.released import OBJECT_ID, read_queries
from par3d_training.three_dmit.scans import Scans, check_targets, open_scans

_AT_ONCE = 16
_WRITTEN_BOX = re.compile(r"[\[(]" + ",".join([r"\s*(-?\d{1,9}(?:\.\d*)?)\s*"] * 6) + r"[\])]")

Box = Sequence[float]
"""The centre, then the size."""


class Prediction(Settings):
    example: Query
    text: str
    id_iou: float = 0.0
    """For grounding, between the true box and that of the first object that the text names."""
    box_iou: float = 0.0
    """Likewise for the first box that it writes."""


def judged(query: Query, text: str, boxes: Sequence[Box], truth: Box | None) -> Prediction:
    """`boxes` are those of the ids. What cannot be parsed, or names no object, overlaps nothing."""
    if truth is None:
        return Prediction(example=query, text=text)
    named, written = OBJECT_ID.search(text), _WRITTEN_BOX.search(text)
    id_iou = _iou(boxes[int(named[1])], truth) if named and int(named[1]) < len(boxes) else 0.0
    box_iou = _iou([*map(float, written.groups())], truth) if written else 0.0
    return Prediction(example=query, text=text, id_iou=id_iou, box_iou=box_iou)


def _iou(*boxes: Box) -> float:
    centres, sizes = np.hsplit(np.array(boxes), 2)
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
    return float(box_ious(corners[:1], corners[1:])[0, 0])


@dataclass(frozen=True)
class ScanBenchmark:
    model: Path
    scans: Scans
    predictions: PredictionFolder[Prediction]
    is_released: bool
    """The queries are from 3DMIT's own files."""
    true_objects: bool

    @classmethod
    def open(
        cls,
        model: Path,
        out: Path,
        data: Path | None,
        features: Path | None,
        files: Sequence[Path] = (),
        true_objects: bool = False,
    ) -> ScanBenchmark:
        """Of the released `files`, or else of the prepared validation sets."""
        scans = open_scans(read_config(model), data, features)
        queries = [each for path in files for each in read_queries(path)]
        if not (queries := queries or (validation_queries(Prepared(data)) if data else [])):
            raise ConfigError("Give --benchmark, or --data with ScanQA or ScanRefer prepared.")
        if any(each.task == "question" for each in queries):
            check_java()
        scans.check((predictions := PredictionFolder(out, Prediction, queries)).scenes)
        return cls(model, scans, predictions, bool(files), true_objects or features is not None)

    def predict(self, device: torch.device) -> None:
        objects = "true" if self.true_objects else "predicted"
        objects = self.scans.digest() if isinstance(self.scans, FeatureFiles) else objects
        network = load_network(self.model, device)
        assert isinstance(network, ThreeDmit)
        answer = partial(self._answer, network)
        model_id = f"{model_digest(self.model)} {objects}"
        self.predictions.fill(answer, model_id, processes.rank(), processes.count())

    @torch.inference_mode()
    def _answer(self, network: ThreeDmit, name: str, queries: list[Query]) -> list[Prediction]:
        scans, truths = self.scans, self.scans.true_boxes(name)
        check_targets(name, (each.target for each in queries if each.target), truths)
        if isinstance(scans, FeatureFiles):
            percept = scans.seen(name).percept
        else:
            percept = scans.seen(name, network, self.true_objects).percept
        said: dict[Query, str] = {}
        for task, own in grouped(queries, lambda each: each.task).items():
            prefix = network.read(network.prompt(percept.to(network.projector.llm.weight), task))
            for start in range(0, len(own), _AT_ONCE):
                batch = own[start : start + _AT_ONCE]
                replies = network.replies(prefix, [each.command for each in batch])
                said.update(zip(batch, (each.text for each in replies), strict=True))
        boxes = percept.boxes.tolist()
        return [
            judged(each, said[each], boxes, truths[each.target] if each.target else each.box)
            for each in queries
        ]
