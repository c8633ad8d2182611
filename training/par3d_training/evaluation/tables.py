"""The paper's Tables 1 and 2, from saved predictions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from par3d_training.datasets.prepared import Prepared
from par3d_training.evaluation.exact_match import cleaned, is_exact, is_refined_match
from par3d_training.evaluation.predictions import Prediction, read_predictions
from par3d_training.evaluation.text_metrics import CaptionScorer

_TEXT = {"cider": "CIDEr", "bleu4": "BLEU-4", "meteor": "METEOR", "rouge_l": "ROUGE-L"}
_METRICS = _TEXT | {
    "miou": "mIoU",
    "acc25": "Acc@0.25",
    "acc50": "Acc@0.5",
    "em": "EM",
    "em_r": "EM-R",
}
_MASKS = ("miou", "acc25", "acc50")
# For each test: its title, its metrics, and what arXiv 2606.06485 gives for PAR3D and 3D-LLaVA.
_TABLE_1 = {
    "scanrefer": ("ScanRefer (val)", _MASKS, "49.9 - -", "43.3 - -"),
    "multi3drefer": ("Multi3DRefer (val)", _MASKS, "53.4 - -", "42.7 - -"),
    "scanqa": ("ScanQA (val)", _TEXT, "95.7 15.9 18.9 45.0", "92.6 17.1 18.4 43.1"),
    "sqa3d": ("SQA3D (test)", ("em", "em_r"), "54.6 57.3", "54.5 56.6"),
    "scan2cap": ("Scan2Cap (val) @0.5", _TEXT, "81.4 37.3 27.5 57.9", "78.8 36.9 27.1 57.7"),
}
_TABLE_2 = {
    "scenepart_object": ("Seg: object", _MASKS, "89.6 - 91.5", "29.0 - 23.9"),
    "scenepart_coarse": ("Seg: coarse part", _MASKS, "60.9 - 66.0", "9.0 - 3.4"),
    "scenepart_fine": ("Seg: fine part", _MASKS, "46.0 - 47.1", "4.2 - 1.0"),
    "scenepart_all": ("Seg: all", _MASKS, "60.7 - 63.5", "11.1 - 6.6"),
    "scenepart_qa": ("QA", _TEXT, "191.1 61.7 46.9 82.1", "39.6 0.1 10.0 32.1"),
}
_TITLES = (
    "Table 1: object-level benchmarks",
    "Table 2: ScenePart. The paper's figures are for another test set, and do not compare.",
)


def by_test(predictions: Iterable[Prediction]) -> dict[str, list[Prediction]]:
    """Without the tests whose task the model lacks."""
    tests: dict[str, list[Prediction]] = defaultdict(list)
    for each in predictions:
        example = each.example
        if example.dataset != "scenepart":
            tests[example.dataset].append(each)
        elif example.task == "answer":
            tests["scenepart_qa"].append(each)
        else:
            tests[f"scenepart_{example.kind.split()[0]}"].append(each)
            tests["scenepart_all"].append(each)
    return {name: own for name, own in tests.items() if all(each.text is not None for each in own)}


def figures(tests: dict[str, list[Prediction]]) -> dict[str, float]:
    """Percentages, named `TEST_METRIC`."""
    found: dict[str, float] = {}
    scorer = cache(CaptionScorer)
    for name, own in tests.items():
        said, truths = [each.text or "" for each in own], [each.example.references for each in own]
        if own[0].example.task == "segment":
            scores = _mask_scores(np.array([each.iou for each in own]), own[0].example.dataset)
        elif own[0].example.task == "caption":
            scores = scorer()(
                list(map(_marked, said)), [list(map(_marked, each)) for each in truths]
            )
        else:
            scores = {
                "em": float(np.mean(list(map(is_exact, said, truths)))),
                "em_r": float(np.mean(list(map(is_refined_match, said, truths)))),
            }
            if name != "sqa3d":
                references = [list(map(cleaned, each)) for each in truths]
                scores |= scorer()(list(map(cleaned, said)), references)
        found |= {f"{name}_{key}": round(100 * float(score), 1) for key, score in scores.items()}
    return found


def _mask_scores(ious: np.ndarray, dataset: str) -> dict[str, float]:
    """3D-LLaVA counts an IoU at the threshold. ScenePart's definition does not."""
    passes = np.greater if dataset == "scenepart" else np.greater_equal
    return {
        "miou": ious.mean(),
        "acc25": passes(ious, 0.25).mean(),
        "acc50": passes(ious, 0.5).mean(),
    }


def _marked(caption: str) -> str:
    """Scan2Cap scores these markers too, and only them where the detector missed."""
    return f"sos {caption} eos"


def report(data: Prepared, out: Path) -> str:
    """Both tables, and a line of JSON. A dash is a test that was not run or not published."""
    tests = by_test(read_predictions(data, out))
    found, lines = figures(tests), []
    for heading, table in zip(_TITLES, (_TABLE_1, _TABLE_2), strict=True):
        lines += [heading, _line("", "examples", "", "this model", "paper: PAR3D", "3D-LLaVA")]
        for name, (title, metrics, *published) in table.items():
            first = [title, len(tests.get(name, ()))]
            for metric, *theirs in zip(metrics, *map(str.split, published), strict=True):
                ours = found.get(f"{name}_{metric}", "-")
                lines.append(_line(*first, _METRICS[metric], ours, *theirs))
                first = ["", ""]
        lines.append("")
    return "\n".join([*lines, json.dumps(found)])


def _line(*cells: object) -> str:
    return "{:20}{:>9}  {:9}{:>11}{:>14}{:>10}".format(*cells)
