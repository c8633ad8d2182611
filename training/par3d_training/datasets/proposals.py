"""Mask3D's masks, which prompt Scan2Cap's captions, and the objects that they stand for."""

from __future__ import annotations

import pickle
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeInt

from par3d_model.errors import ConfigError
from par3d_training.datasets.records import Record, read_text, record

MOST = 100
"""As Chat-Scene and 3D-LLaVA keep."""


class _Proposal(Record):
    segments: list[NonNegativeInt]
    """Indices of vertices, despite the name."""


def proposal_file(folder: Path, scan: str) -> Path:
    """Mask3D's own export if there is one, and otherwise Chat-Scene's packing of it."""
    export = folder / f"{scan}.txt"
    return export if export.exists() else folder / f"{scan}.pt"


def read_proposals(path: Path, points: int) -> np.ndarray:
    """(proposals, points) bool."""
    read = _exported if path.suffix == ".txt" else _packed
    return np.array(read(path, points), bool).reshape(-1, points)


def _exported(path: Path, points: int) -> list[np.ndarray]:
    """The ScanNet benchmark's format: each line names a file with a 0 or 1 for each vertex."""
    masks = []
    for line in list(filter(str.strip, read_text(path).splitlines()))[:MOST]:
        file = path.parent / line.split()[0]
        flags = read_text(file).split()
        if len(flags) != points or not set(flags) <= {"0", "1"}:
            raise ConfigError(f"{file} is not a 0 or 1 for each of the scan's {points} vertices.")
        masks.append(np.array(flags) == "1")
    return masks


def _packed(path: Path, points: int) -> list[np.ndarray]:
    try:
        listed = list(torch.load(path, weights_only=True))[:MOST]
    except (RuntimeError, EOFError, TypeError, LookupError, pickle.UnpicklingError) as error:
        raise ConfigError(f"{path} is damaged, or holds more than plain lists.") from error
    masks = []
    for number, values in enumerate(listed, 1):
        vertices = record(_Proposal, values, f"{path}, proposal {number}").segments
        if max(vertices, default=0) >= points:
            raise ConfigError(f"{path}, proposal {number}: the scan has only {points} vertices.")
        masks.append(np.bincount(np.array(vertices, int), minlength=points) > 0)
    return masks


def box_around(xyz: np.ndarray) -> list[float]:
    """The lowest corner, then the highest. No points give a box of no size."""
    return [*xyz.min(0).tolist(), *xyz.max(0).tolist()] if len(xyz) else [0.0] * 6


def box_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B) for (A, 6) and (B, 6) boxes along the axes."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., 3:], b[..., 3:]) - np.maximum(a[..., :3], b[..., :3])
    shared = sides.clip(0).prod(-1)
    volumes = sum((each[..., 3:] - each[..., :3]).prod(-1) for each in (a, b))
    return shared / np.maximum(volumes - shared, 1e-12)


def pair(
    proposals: list[list[float]], objects: list[list[float]]
) -> list[tuple[int | None, float]]:
    """Each object's proposal and their IoU. A proposal serves only the object that it fits best."""
    ious = box_ious(np.reshape(proposals, (-1, 6)), np.reshape(objects, (-1, 6)))
    pairs: list[tuple[int | None, float]] = [(None, 0.0)] * len(objects)
    for proposal, row in enumerate(ious):
        best = int(row.argmax())
        if row[best] > pairs[best][1]:
            pairs[best] = proposal, float(row[best])
    return pairs
