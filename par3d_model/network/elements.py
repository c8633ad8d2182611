"""Encode a scene into the elements that masks are made of, grouped in superpoints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from par3d_model.config import DecoderConfig
from par3d_model.geometry.encoder_input import EncoderInput
from par3d_model.geometry.superpoints import superpoints
from par3d_model.network.backbone import Backbone
from par3d_model.network.devices import fast_precision

_SURELY_BACKGROUND = 0.7
_CENTRE_TOLERANCE = 0.02  # metres between two votes that count as much as a change of class


@dataclass(frozen=True)
class Elements:
    """E voxels, or with superpoint masks E superpoints. Sure background is left out."""

    features: Tensor
    """(E, C) from the frozen encoder."""
    beliefs: Tensor
    """(E, objects + levels x parts + colours) probabilities, if there is a neck."""
    positions: Tensor
    """(E, 3) with z up. This and the centres are metres, divided by `scale`."""
    centres: Tensor
    """(E, 3) where each element votes that its object's centre is; without a neck, `positions`."""
    part_centres: Tensor
    """(E, 0 or 2, 3) likewise for its coarse and its fine part."""
    volumes: Tensor
    """(E,) voxels in each."""
    superpoint: Tensor
    """(E,) each element's superpoint, or -1."""
    viewpoint: Tensor
    """(3,) metres."""
    scale: Tensor
    """() of the grid."""

    def sights(self) -> Tensor:
        """(E, 3) metres from the viewpoint."""
        return self.positions * self.scale - self.viewpoint

    def pool(self, values: Tensor) -> Tensor:
        """Average (E, C) values over each superpoint."""
        return _group_mean(values, self.superpoint)

    def superpoint_volumes(self) -> Tensor:
        return torch.bincount(self.superpoint + 1, self.volumes, minlength=1)[1:].float()


def _group_mean(values: Tensor, group: Tensor) -> Tensor:
    sizes = torch.bincount(group + 1, minlength=1)
    totals = values.new_zeros(len(sizes), values.shape[1])
    # Unlike index_add, this sums in a fixed order on a GPU too.
    if values.is_cpu:
        totals.index_add_(0, group + 1, values)
    else:
        totals.index_put_((group + 1,), values, accumulate=True)
    return (totals / sizes[:, None])[1:]


@torch.no_grad()
def encode(
    backbone: Backbone, scene: EncoderInput, config: DecoderConfig, coloured: bool
) -> tuple[Elements, np.ndarray, np.ndarray]:
    """The elements, each voxel's element (-1 for none), and how much it needs a finer grid."""
    device = next(backbone.parameters()).device
    with fast_precision(device):
        features = backbone(scene.features, scene.levels)
    positions = torch.from_numpy(scene.voxels.centroids).to(device) / scene.surface.scale
    if backbone.neck is None:
        kept = torch.arange(len(features), device=device)
        beliefs, centres, cues, interest = (
            positions[:, :0],
            positions[:, None],
            None,
            positions[:, :0],
        )
    else:
        labels = backbone.neck.label(features)
        is_thing = labels.objects.softmax(1)[:, 0] < _SURELY_BACKGROUND
        is_fitting = (labels.parts[:, 1:, 1:].amax(2) > labels.parts[:, 1:, 0]).any(1)
        kept, interest = torch.nonzero(is_thing | is_fitting)[:, 0], labels.interest.sigmoid()
        objects, parts = labels.objects[kept].softmax(1), labels.parts[kept].softmax(2)
        rgb = torch.from_numpy(scene.surface.colours).to(device)
        colours = backbone.neck.name_colours(features[kept], rgb[kept]).softmax(1)
        beliefs = torch.cat([objects, parts.flatten(1), colours * coloured], 1)
        centres = (positions[:, None] + labels.to_centres)[kept]
        cues = (
            torch.cat([centres[:, 0] / _CENTRE_TOLERANCE, objects, parts[:, 0] / 2], 1)
            .cpu()
            .numpy()
        )

    index = kept.cpu().numpy()
    renumbered = np.full(len(features) + 1, len(index), np.int32)
    renumbered[index] = np.arange(len(index))
    neighbours = renumbered[scene.neighbours[index]]
    groups = superpoints(
        scene.voxels.centroids[index],
        scene.surface.normals[index],
        neighbours,
        config.max_superpoints,
        cues,
    )
    superpoint = torch.from_numpy(groups).to(device, torch.long)
    columns = [features[kept].float(), beliefs, positions[kept], centres.flatten(1)]
    volumes = torch.ones(len(index), device=device)
    of_voxel = np.full(len(features), -1, np.int32)
    of_voxel[index] = np.arange(len(index))
    if config.masks == "superpoint":
        columns = [_group_mean(each, superpoint) for each in columns]
        volumes = torch.bincount(superpoint + 1, minlength=1)[1:].float()
        superpoint = torch.arange(len(volumes), device=device)
        of_voxel[index] = groups
    viewpoint = torch.from_numpy(scene.surface.viewpoint).to(positions)
    features, beliefs, positions, centres = columns
    centres, scale = centres.unflatten(1, (-1, 3)), positions.new_tensor(scene.surface.scale)
    elements = Elements(
        features,
        beliefs,
        positions,
        centres[:, 0],
        centres[:, 1:],
        volumes,
        superpoint,
        viewpoint,
        scale,
    )
    return elements, of_voxel, interest.sum(1).cpu().numpy()
