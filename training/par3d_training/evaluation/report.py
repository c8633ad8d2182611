"""From verdicts to figures and tables."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from par3d_training.evaluation.judging import Verdict
from par3d_training.evaluation.text_metrics import normalised, text_scores
from par3d_training.scenepart.examiner import QA, SEG

MUST_NOT_GRASP = ("absent", "ambiguous", "not asked")
_GRANULARITIES = {
    "object": ["object"],
    "coarse": ["coarse part"],
    "fine": ["fine part"],
    "all": list(SEG),
}
_TEXT_COLUMNS = {
    "cider": "C",
    "bleu4": "B-4",
    "meteor": "M",
    "rouge_l": "R-L",
    "right_answer": "EM",
}
_MEANINGS = {
    "part_miou": "mIoU of coarse and fine parts together",
    "reworded_miou": "mIoU of the same Seg commands in held-out phrasings",
    "held_out_loss": "all_miou less that",
    "blind_answer": "exact match with the scene tokens blanked",
    "guessed_answer": "exact match of each question type's commonest answer",
    "false_grasp": "absent, ambiguous and unasked commands that get a grasp",
    "refused_absent": "commands about a missing thing that find nothing",
    "refused_ambiguous": "ambiguous commands that get no grasp",
    "refused_unasked": "commands that ask for no grasp and get none",
    "grasp_given": "grasp commands that get a grasp",
    "grasp_on_target": "of those, best grasps that lie within 1 cm of the true target",
}


def _percent(values: Iterable[float]) -> float:
    listed = list(values)
    return round(100 * float(np.mean(listed)), 1) if listed else float("nan")


def _of(verdicts: list[Verdict], kinds: Collection[str], variant: str = "plain") -> list[Verdict]:
    return [each for each in verdicts if each.item.kind in kinds and each.variant == variant]


def _is_exact(verdict: Verdict) -> bool:
    return normalised(verdict.text) == normalised(verdict.item.instruction.reply.answer)


def figures(verdicts: list[Verdict]) -> dict[str, float]:
    """Percentages."""
    found = {}
    for name, kinds in _GRANULARITIES.items():
        found[f"{name}_miou"] = _percent(each.iou for each in _of(verdicts, kinds))
        found[f"{name}_acc"] = _percent(each.iou > 0.5 for each in _of(verdicts, kinds))
    asked = _of(verdicts, QA)
    answers = [each.item.instruction.reply.answer for each in asked]
    found |= {
        name: round(100 * float(score), 1)
        for name, score in text_scores([each.text for each in asked], answers).items()
    }
    commonest = {
        kind: Counter(
            each.item.instruction.reply.answer for each in _of(asked, [kind])
        ).most_common(1)[0][0]
        for kind in QA
    }
    reworded, wanted = (
        _percent(each.iou for each in _of(verdicts, SEG, "reworded")),
        _of(verdicts, ["grasp"]),
    )
    return found | {
        "right_answer": _percent(map(_is_exact, asked)),
        "part_miou": _percent(each.iou for each in _of(verdicts, ["coarse part", "fine part"])),
        "reworded_miou": reworded,
        "held_out_loss": round(found["all_miou"] - reworded, 1),
        "blind_answer": _percent(map(_is_exact, _of(verdicts, QA, "blind"))),
        "guessed_answer": _percent(
            answer == commonest[each.item.kind] for each, answer in zip(asked, answers, strict=True)
        ),
        "false_grasp": _percent(each.grasped for each in _of(verdicts, MUST_NOT_GRASP)),
        "refused_absent": _percent(not each.found for each in _of(verdicts, ["absent"])),
        "refused_ambiguous": _percent(not each.grasped for each in _of(verdicts, ["ambiguous"])),
        "refused_unasked": _percent(not each.grasped for each in _of(verdicts, ["not asked"])),
        "grasp_given": _percent(each.grasped for each in wanted),
        "grasp_on_target": _percent(each.on_target for each in wanted if each.grasped),
    }


def report(verdicts: list[Verdict]) -> str:
    """Scores by category and question type, the paper's Table 2, the rest, and a line of JSON."""
    found, seg = figures(verdicts), _of(verdicts, SEG)
    lines = [f"{'mIoU by category':20}" + "".join(f"{kind:>13}" for kind in (*SEG, "commands"))]
    for category in sorted({each.category for each in seg}):
        own = [each for each in seg if each.category == category]
        cells = "".join(f"{_percent(each.iou for each in _of(own, [kind])):13.1f}" for kind in SEG)
        lines.append(f"{category:20}{cells}{len(own):13}".replace("  nan", "    -"))
    lines += [
        "",
        *(
            f"{kind:24}{_percent(map(_is_exact, _of(verdicts, [kind]))):5.1f} exact match"
            for kind in QA
        ),
    ]
    columns = [f"{name}_{measure}" for name in _GRANULARITIES for measure in ("miou", "acc")]
    lines += [
        "",
        f"{'ScenePart-Seg':^64}{'ScenePart-QA':^40}",
        "".join(f"{name:^16}" for name in ("Object", "Coarse-Part", "Fine-Part", "All")),
        "".join(f"{name:>8}" for name in (*["mIoU", "Acc@0.5"] * 4, *_TEXT_COLUMNS.values())),
        "".join(f"{found.get(name, '-'):>8}" for name in (*columns, *_TEXT_COLUMNS)),
        "",
        *(f"{name:18} {found[name]:5.1f}  {meaning}" for name, meaning in _MEANINGS.items()),
    ]
    return "\n".join(
        [
            *lines,
            json.dumps({name: None if np.isnan(value) else value for name, value in found.items()}),
        ]
    )
