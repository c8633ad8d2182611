"""How things lie relative to one another, as seen from a viewpoint.

Comparisons are in margins: from 1 up, anyone would agree; from -1 down, nobody would.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

ORDERS = ("left", "top", "far", "big", "tall", "right", "bottom", "near", "small", "short")
"""The second five are the opposites of the first."""
RELATIONS = ("on", "under", "next to", "left of", "right of", "in front of", "behind")

_HALF = 0.5**0.5
_DIRECTIONS = np.array([(1, 0, 0), (0, 1, 0), (_HALF, _HALF, 0), (_HALF, -_HALF, 0), (0, 0, 1)])
_SAMPLE_POINTS = 400
_STRAY_SHARE = 0.015


class Extents:
    """K things, as their centres and their limits along four level directions and up."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        """(K, 13) metres from the viewpoint."""
        self.centres, self.low, self.high = np.split(rows, [3, 8], axis=1)
        spans = self.high - self.low
        self.heights, self.widths = spans[:, 4], spans[:, :4].max(axis=1)
        self.sizes = np.hypot(self.widths, self.heights) + 0.005

    @classmethod
    def of(cls, sight: np.ndarray, group: np.ndarray, count: int) -> Extents:
        """For (N, 3) points relative to the viewpoint, in `count` groups; group -1 is left out."""
        order = np.argsort(group, kind="stable")
        edges = np.searchsorted(group[order], np.arange(count + 1))
        rows = np.zeros((count, 13), np.float32)
        for row in np.flatnonzero(np.diff(edges)):
            members = order[edges[row] : edges[row + 1]]
            points = sight[members[:: len(members) // _SAMPLE_POINTS + 1]]
            along, stray = np.sort(points @ _DIRECTIONS.T, axis=0), int(len(points) * _STRAY_SHARE)
            rows[row] = [*points.mean(axis=0), *along[stray], *along[-1 - stray]]
        return cls(rows)

    @classmethod
    def of_boxes(cls, boxes: np.ndarray) -> Extents:
        """For (K, 6) centres and sizes along the axes. Each is taken to have rounded corners."""
        middles = boxes[:, :3] @ _DIRECTIONS.T
        halves = np.sqrt(boxes[:, 3:] ** 2 @ _DIRECTIONS.T**2) / 2
        return cls(np.hstack([boxes[:, :3], middles - halves, middles + halves]))

    def ahead(self, sight: np.ndarray) -> np.ndarray:
        """Level unit directions of (..., 3) sights, as complex numbers.

        Straight below the viewpoint there is none, so there the whole scene's direction counts.
        """
        general = self.centres[:, :2].sum(axis=0) @ (1, 1j)
        level = sight[..., :2] @ (1, 1j) + 0.3 * np.abs(sight[..., 2]) * np.exp(
            1j * np.angle(general)
        )
        return np.exp(1j * np.angle(level))

    @cached_property
    def leads(self) -> np.ndarray:
        """(5, K, K): how far the column's thing leads the row's in each of the first ORDERS."""

        def lead(values: np.ndarray) -> np.ndarray:
            return values - values[:, None]

        def mean(values: np.ndarray) -> np.ndarray:
            return (values + values[:, None]) / 2

        level = self.centres[:, :2] @ (1, 1j)
        margin = 0.018 + 0.1 * mean(self.sizes)
        is_one_view = (level * level[:, None].conj()).real > -0.25
        leads = [
            (lead(level) / self.ahead(mean(self.centres))).imag / margin * is_one_view,
            lead(self.centres[:, 2]) / (0.02 + 0.3 * mean(self.heights)),
            lead(np.linalg.norm(self.centres, axis=1)) / margin,
            lead(np.log(self.sizes)) / 0.2,
            lead(np.log(self.heights + 0.02)) / 0.17,
        ]
        return np.stack(leads).astype(np.float32)

    @cached_property
    def gaps(self) -> np.ndarray:
        """(K, K) metres between things; negative where they overlap."""
        apart = (self.low[:, None] - self.high).max(axis=2, initial=-np.inf)
        return np.maximum(apart, apart.T)

    @property
    def relations(self) -> np.ndarray:
        """(7, K, K): whether the row's thing is in each of the RELATIONS to the column's."""
        level = (self.centres @ _DIRECTIONS[:4].T)[:, None]
        inside = np.minimum(level - self.low[:, :4], self.high[:, :4] - level).min(axis=2)
        bottom, slack = self.low[:, 4, None], 0.015 + 0.02 * self.widths
        raised = bottom - (self.low[:, 4] + 0.3 * self.heights) + np.maximum(2 * slack - 0.03, 0)
        resting = np.minimum(raised + 0.01, self.high[:, 4] + 0.02 + 0.18 * self.widths - bottom)
        on = np.minimum(
            np.minimum(inside + slack, resting) / 0.01,
            8 * np.log(2 * self.widths / self.sizes[:, None] + 1e-3),
        )
        reach = 0.05 + 0.4 * np.minimum(self.sizes, self.sizes[:, None])
        beside = np.minimum(
            -2.5 * np.log(np.maximum(self.gaps, 1e-3) / reach), -np.maximum(on, on.T)
        )
        left, _, far = self.leads[:3]
        relations = np.stack([on, on.T, beside, -left / 2, left / 2, far / 2, -far / 2])
        return np.where(np.eye(len(on), dtype=bool), -9, relations).astype(np.float32)
