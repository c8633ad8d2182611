"""Instance segmentation AP, as ScanNet's benchmark computes it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from par3d_training.datasets.prepared import LabelledScene
from par3d_training.datasets.scannet200 import STUFF

_OVERLAPS = (0.25, *(percent / 100 for percent in range(50, 95, 5)))
_FEWEST_POINTS = 100


@dataclass
class AveragePrecision:
    objects: Counter[str] = field(default_factory=Counter)
    """How many true ones each class has."""
    outcomes: dict[tuple[str, float], list[tuple[float, bool]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """For each class and overlap, the score of each detection and whether it is right."""

    def add(
        self, scene: LabelledScene, masks: np.ndarray, names: Sequence[str], scores: np.ndarray
    ) -> None:
        """A scene's K detections: (K, N) bool masks, their classes and their confidences."""
        count = len(scene.categories)
        sizes = np.bincount(scene.instance, minlength=count)
        shared = [np.bincount(scene.instance[mask], minlength=count) for mask in masks]
        overlaps = np.reshape(shared, (-1, count))
        areas, is_void = overlaps.sum(1), np.isin(scene.categories, ("", *STUFF))
        is_counted = ~is_void & (sizes >= _FEWEST_POINTS)
        self.objects.update(scene.categories[is_counted].tolist())
        for name in set(names) - {"", *STUFF}:
            rows = np.flatnonzero((np.array(names) == name) & (areas >= _FEWEST_POINTS))
            is_kin, own = scene.categories == name, overlaps[rows]
            ious = (own / (areas[rows, None] + sizes - own))[:, is_kin]
            excused = own[:, is_void | is_kin & ~is_counted].sum(1) / areas[rows]
            for overlap in _OVERLAPS:
                self.outcomes[name, overlap] += _outcomes(
                    ious > overlap, is_counted[is_kin], excused > overlap, np.asarray(scores)[rows]
                )

    def merge(self, other: AveragePrecision) -> None:
        self.objects += other.objects
        for key, outcomes in other.outcomes.items():
            self.outcomes[key] += outcomes

    def figures(self) -> dict[str, float]:
        """Percentages, over the classes that have true objects."""
        table = np.array(
            [
                [_area(self.outcomes[name, overlap], count) for overlap in _OVERLAPS]
                for name, count in self.objects.items()
            ]
            or [[0.0] * len(_OVERLAPS)]
        )
        columns = {"ap": table[:, 1:], "ap50": table[:, 1], "ap25": table[:, 0]}
        return {name: round(100 * float(each.mean()), 2) for name, each in columns.items()}


def _outcomes(
    fits: np.ndarray, is_counted: np.ndarray, is_excused: np.ndarray, scores: np.ndarray
) -> Iterator[tuple[float, bool]]:
    """Of those that fit an object, the surest is right. One on unlabelled points is passed over."""
    is_free = np.ones(len(fits), bool)
    for column in fits.T[is_counted]:
        rows = np.flatnonzero(column & is_free)
        is_free[rows[:1]] = False
        for rank, score in enumerate(sorted(scores[rows].tolist(), reverse=True)):
            yield score, rank == 0
    yield from ((score, False) for score in scores[~fits.any(1) & ~is_excused].tolist())


def _area(outcomes: list[tuple[float, bool]], objects: int) -> float:
    """Under the precision-recall curve, by trapezoids. Equal scores enter together."""
    scores, is_right = np.reshape(outcomes, (-1, 2)).T
    _, level = np.unique(-scores, return_inverse=True)
    hits, taken = np.bincount(level, is_right).cumsum(), np.bincount(level).cumsum()
    precision, recall = np.append(1, hits / taken), np.append(0, hits / objects)
    return float(np.diff(recall) @ (precision[1:] + precision[:-1]) / 2)
