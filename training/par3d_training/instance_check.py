"""Stage 1's early check: ScanNet200's instance AP, with OneFormer3D's way of ranking masks."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from par3d_model.network.vision import Vision
from par3d_training import processes
from par3d_training.datasets.prepared import Prepared
from par3d_training.evaluation.average_precision import AveragePrecision
from par3d_training.scans import pooled, scan

_CANDIDATES, _THRESHOLD, _FEWEST_POINTS = 600, 0.4, 100


@torch.no_grad()
def scannet200_ap(network: Vision, data: Prepared, names: tuple[str, ...]) -> dict[str, float]:
    own, classes = AveragePrecision(), np.array(network.config.vocabulary.objects)
    for scene in map(data.scene, processes.share(names)):
        scanned = scan(scene, network.config)
        elements = pooled(network, scanned)
        queries = network.decoder(elements)
        ranked = ranked_masks(queries.classes, queries.states @ network.decoder.keys(elements).T)
        chosen, labels, scores = (each.cpu().numpy() for each in ranked)
        masks = np.pad(chosen, ((0, 0), (0, 1)))[:, scanned.superpoint]
        large = masks.sum(1) > _FEWEST_POINTS
        own.add(scene, masks[large], classes[labels[large]].tolist(), scores[large])
    total, *others = processes.gathered(own)
    for other in others:
        total.merge(other)
    return total.figures()


def ranked_masks(classes: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The (K, M) masks, classes and scores of the likeliest pairs of a query and a class."""
    chances = classes.softmax(1)[:, 1:]
    scores, pairs = chances.flatten().topk(min(_CANDIDATES, chances.numel()))
    masks, labels = logits[pairs // chances.shape[1]].sigmoid(), pairs % chances.shape[1] + 1
    inside = masks > 0.5
    scores = scores * (masks * inside).sum(1) / (inside.sum(1) + 1e-6)
    scores, order = scores.sort(descending=True, stable=True)
    masks, labels = masks[order], labels[order]
    return masks > _THRESHOLD, labels, scores * _decay(masks, labels)


def _decay(masks: Tensor, labels: Tensor) -> Tensor:
    """Matrix NMS with a linear kernel: a mask loses its overlap with a better one of its class,
    less so where that one is itself suppressed."""
    shared, areas = masks @ masks.T, masks.sum(1)
    overlap = shared / (areas + areas[:, None] - shared + 1e-6)
    overlap = (overlap * (labels == labels[:, None])).triu(1)
    return ((1 - overlap) / (1 - overlap.amax(0)[:, None]).clamp(min=1e-6)).amin(0)
