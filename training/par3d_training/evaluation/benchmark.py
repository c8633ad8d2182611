"""Run a model over a split."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from par3d_model import Perceiver
from par3d_training.evaluation.judging import Verdict, judge_scene, observe, true_pieces
from par3d_training.evaluation.sheets import tile, write_sheet
from par3d_training.scenepart.dataset import Sample
from par3d_training.scenepart.examiner import SEG

_WORST = 12


def run_benchmark(
    perceiver: Perceiver,
    samples: Iterable[Sample],
    count: int,
    kinds: set[str],
    picture: Path | None = None,
) -> list[Verdict]:
    """`picture` shows the worst Seg cases, truth beside result: the largest targets that were
    most wrong, at most one from a scene."""
    verdicts: list[Verdict] = []
    worst: list[tuple[float, int, Sample, Verdict]] = []
    for sample in tqdm(samples, "scenes", count, mininterval=5):
        found = list(judge_scene(perceiver, sample, kinds, observe(perceiver, sample.capture)))
        verdicts += found
        seg = [each for each in found if each.item.kind in SEG and each.variant == "plain"]
        if picture and seg:
            lowest = min(each.iou for each in seg)
            size, verdict = max(
                ((_size(sample, each), each) for each in seg if each.iou == lowest),
                key=lambda pair: pair[0],
            )
            worst = heapq.nsmallest(
                _WORST, [*worst, (lowest - size * 1e-9, len(verdicts), sample, verdict)]
            )
    if picture:
        write_sheet(
            picture,
            [
                each
                for _, _, sample, verdict in worst
                for each in _tiles(perceiver, sample, verdict)
            ],
        )
    return verdicts


def _size(sample: Sample, verdict: Verdict) -> int:
    instruction = verdict.item.instruction
    return int(
        (true_pieces(sample.capture, instruction) > instruction.reply.names_part)[
            sample.capture.piece
        ].sum()
    )


def _tiles(perceiver: Perceiver, sample: Sample, verdict: Verdict) -> list[Image.Image]:
    capture, instruction = sample.capture, verdict.item.instruction
    result = perceiver.ask(observe(perceiver, capture), instruction.command)
    return [
        tile(
            capture,
            true_pieces(capture, instruction)[capture.piece],
            f"Truth: {instruction.command}",
        ),
        tile(capture, result.labels, f"Result, IoU {verdict.iou:.2f}: {result.text}"),
    ]
