"""3DMIT's Tables 2, 3 and 6, from saved predictions."""

from __future__ import annotations

import json
from collections.abc import Iterable
from statistics import fmean

from par3d_training.batches import grouped
from par3d_training.evaluation.exact_match import cleaned, is_exact
from par3d_training.evaluation.text_metrics import CaptionScorer
from par3d_training.three_dmit.scan_benchmark import Prediction, ScanBenchmark

_TITLES = {
    "question": "Table 2: ScanQA (val)",
    "grounding": "Table 3: ScanRefer (val)",
    "choice": "Table 6: multiple choice",
}
# For each figure: its name, and what arXiv 2401.03201 gives with Vicuna-7B and with LLaVA-1.5.
_ROWS = {
    "question": {
        "scanqa_em": ("EM", 13.04, 9.62),
        "scanqa_bleu1": ("BLEU-1", 27.63, 26.93),
        "scanqa_bleu4": ("BLEU-4", 5.24, 5.98),
        "scanqa_meteor": ("METEOR", 10.70, 10.64),
        "scanqa_rouge_l": ("ROUGE-L", 26.22, 24.46),
        "scanqa_cider": ("CIDEr", 48.03, 46.42),
    },
    "grounding": {
        "scanrefer_id_acc25": ("Acc@0.25, id's box", 10.2, 10.7),
        "scanrefer_id_acc50": ("Acc@0.5, id's box", 7.07, 7.2),
        "scanrefer_box_acc25": ("Acc@0.25, written box", 10.2, 10.7),
        "scanrefer_box_acc50": ("Acc@0.5, written box", 7.07, 7.2),
    },
    "choice": {"choice_accuracy": ("Accuracy", 91.17, 93.53)},
}


def figures(predictions: Iterable[Prediction]) -> dict[str, float]:
    """Percentages, of the tasks that were asked."""
    tasks = grouped(predictions, lambda each: each.example.task)
    found: dict[str, float] = {}
    if own := tasks.get("question"):
        said, truths = [each.text for each in own], [each.example.answers for each in own]
        scores = {"em": fmean(map(is_exact, said, truths))}
        scores |= CaptionScorer()([*map(cleaned, said)], [[*map(cleaned, each)] for each in truths])
        found |= {f"scanqa_{name}": score for name, score in scores.items()}
    if own := tasks.get("grounding"):
        for by in ("id", "box"):
            for percent in (25, 50):
                hits = (getattr(each, f"{by}_iou") > percent / 100 for each in own)
                found[f"scanrefer_{by}_acc{percent}"] = fmean(hits)
    if own := tasks.get("choice"):
        found["choice_accuracy"] = fmean(
            each.example.choice.is_right(each.text) for each in own if each.example.choice
        )
    return {name: round(100 * float(score), 2) for name, score in found.items()}


def report(benchmark: ScanBenchmark) -> str:
    """The tables, and a line of JSON. A dash is a test that was not run."""
    found = figures(predictions := list(benchmark.predictions.read()))
    objects = "ground-truth" if benchmark.true_objects else "predicted"
    lines = [f"With {objects} objects. 3DMIT's release reads ground-truth ones.", ""]
    for task, rows in _ROWS.items():
        count = sum(each.example.task == task for each in predictions)
        lines.append(f"{_TITLES[task]}, {count} examples")
        if task == "choice" and not benchmark.is_released:
            lines.append("The paper's figures are for other options, and do not compare.")
        lines.append(_line("", "this model", "paper: Vicuna", "LLaVA"))
        lines += [_line(title, found.get(key, "-"), *rest) for key, (title, *rest) in rows.items()]
        lines.append("")
    return "\n".join([*lines, json.dumps({"true_objects": benchmark.true_objects, **found})])


def _line(*cells: object) -> str:
    return "{:24}{:>11}{:>15}{:>8}".format(*cells)
