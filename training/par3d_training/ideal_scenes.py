"""Scenes as a nearly perfect detector would report them, so that stage 2 can start on language
before there is an encoder."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from par3d_model.config import DecoderConfig
from par3d_model.geometry.relations import Extents
from par3d_model.inventory import pair_features
from par3d_model.network.instances import Instances, Parts, layout_features
from par3d_model.part_finding import placed
from par3d_training.matching import stored
from par3d_training.scenepart.catalogue import OBJECTS, PARTS
from par3d_training.scenepart.facts import SceneGraph
from par3d_training.scenepart.paint import COLOURS

_VOXEL_AREA = 0.01**2


def idealised(
    graph: SceneGraph, decoder: DecoderConfig, seed: int, noise: float = 1.5
) -> dict[str, Any]:
    """As `matching.match` gives. `noise` is added to the logits of every class and colour."""
    rng, facts = np.random.default_rng(seed), graph.facts
    hosted = [(row, part) for row, fact in enumerate(facts) for part in fact.parts]

    def beliefs(names: list[str | None], among: tuple[str, ...]) -> torch.Tensor:
        truth = np.array([[name == each for each in among] for name in names]).reshape(
            -1, len(among)
        )
        logits = rng.normal(0, noise, truth.shape) + truth * rng.uniform(7, 12, (len(truth), 1))
        return torch.from_numpy(logits).float().softmax(1)

    objects = Extents(graph.objects.rows[[fact.instance for fact in facts]])
    parts = Extents(graph.parts.rows[[part.number for _, part in hosted]])
    classes = beliefs([fact.category for fact in facts], OBJECTS)
    colours = beliefs([fact.colour for fact in facts], COLOURS) * graph.coloured
    shown = torch.tensor([[bool(fact.named((name,))) for name in PARTS] for fact in facts]).reshape(
        -1, len(PARTS)
    )
    squares = objects.centres**2 + (objects.high - objects.low)[:, [0, 1, 4]] ** 2 / 12
    moments = np.column_stack([objects.sizes**2 / _VOXEL_AREA + 1, objects.centres, squares])
    areas = parts.sizes**2 / 4
    quality = np.column_stack(
        [
            np.log(areas / _VOXEL_AREA + 4) / 2 - 2,
            np.ones_like(areas),
            [part.is_fine for _, part in hosted],
        ]
    )
    host = np.array([row for row, _ in hosted], np.int64)
    instances = Instances(
        torch.zeros(len(facts), decoder.width),
        torch.cat([classes, shown, colours], 1),
        layout_features(
            torch.from_numpy(moments).float(), classes, colours, torch.full((len(facts),), 0.8)
        ),
        torch.zeros(decoder.layers, len(facts), 2 * decoder.width),
        pair_features(objects),
        Parts(
            torch.from_numpy(host),
            beliefs([part.name for _, part in hosted], PARTS),
            beliefs([part.parent_name for _, part in hosted], PARTS),
            beliefs([part.colour for _, part in hosted], COLOURS) * graph.coloured,
            torch.from_numpy(quality).float(),
            *placed(parts, areas, host, objects),
        ),
    )
    numbers = [fact.instance for fact in facts], [part.number for _, part in hosted]
    return stored(instances, graph, *(np.array(each, np.int64) for each in numbers))
