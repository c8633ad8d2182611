"""Choose the confidence below which a model refuses to grasp."""

from __future__ import annotations

import numpy as np

from par3d_training.evaluation.judging import Verdict

_RIGHT_IOU = 0.25
_TOLERATED = 0.0275
"""Of the commands may get a grasp that is unwanted, or on the wrong target. The goal is 3%, and a
split is only a sample."""


def confidence_floor(verdicts: list[Verdict]) -> tuple[float, str]:
    """The lowest floor that keeps mistakes tolerable, or else 1, and a table of the trade-off."""
    ready = [each for each in verdicts if each.confidence > 0]
    confidences = np.array([each.confidence for each in ready])
    is_right = np.array(
        [each.item.kind == "grasp" and each.iou > _RIGHT_IOU for each in ready], bool
    )
    wanted = sum(each.item.kind == "grasp" for each in verdicts)
    lines, floors = ["floor  wanted grasps let through  commands with a mistaken grasp"], []
    for floor in (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99):
        passed = is_right[confidences >= floor]
        mistakes = (~passed).sum() / len(verdicts)
        lines.append(f"{floor:5.2f}  {passed.sum() / wanted:25.1%}  {mistakes:30.1%}")
        floors += [floor] * bool(mistakes <= _TOLERATED)
    return min(floors, default=1.0), "\n".join(lines)
