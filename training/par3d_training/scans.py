"""A prepared scene as a model that draws masks reads it: voxels, grouped in superpoints."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from scipy import sparse
from torch.nn import functional

from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError
from par3d_model.geometry.encoder_input import EncoderInput, encoder_input
from par3d_model.geometry.superpoints import superpoints
from par3d_model.geometry.voxels import voxelize
from par3d_model.network.devices import fast_precision
from par3d_model.network.elements import Elements
from par3d_model.network.vision import Vision
from par3d_training.datasets.prepared import LabelledScene
from par3d_training.scenepart.meshes import turn

_SCALES = (0.8, 1.2)
_TARGET_SHARE, _PROMPT_SHARE = 0.5, 0.45  # of a superpoint that a mask must cover, as in 3D-LLaVA


@dataclass(frozen=True)
class Scan:
    """N points, V voxels and M superpoints."""

    inputs: EncoderInput
    superpoint: np.ndarray
    """(N,) each point's, or -1."""
    members: sparse.csr_array
    """(M, V): the voxels of each. A mesh's superpoints share the voxels on their borders."""

    def of_use(self, name: str) -> Scan:
        """For training, which would otherwise fail on a mean over nothing."""
        if not self.members.shape[0]:
            raise ConfigError(
                f"The points of {name} are too far apart to form a superpoint. Sample it more "
                "densely, or raise model.voxels.size."
            )
        return self

    def shares(self, mask: np.ndarray) -> np.ndarray:
        """(M,) how much of each superpoint an (N,) mask covers."""
        return np.bincount(self.superpoint + 1, mask)[1:] / np.bincount(self.superpoint + 1)[1:]

    def covered(self, mask: np.ndarray) -> np.ndarray:
        return self.shares(mask) > _TARGET_SHARE

    def prompting(self, mask: np.ndarray) -> np.ndarray:
        """(M,) bool. A mask that covers no superpoint well takes the one that it covers best."""
        shares = self.shares(mask)
        return (shares > _PROMPT_SHARE) | (np.arange(len(shares)) == shares.argmax())

    def majority(self, labels: np.ndarray) -> np.ndarray:
        """(M,) the one of (N,) labels that covers each superpoint, or else 0."""
        counts = sparse.csr_array((np.ones(len(labels)), (self.superpoint + 1, labels)))[1:]
        table = counts.toarray()
        return table.argmax(1) * (table.max(1) > _TARGET_SHARE * table.sum(1))


def augmented(scene: LabelledScene, rng: Generator, yaw: float, mirrors: bool) -> LabelledScene:
    """Scaled, turned by up to `yaw` radians either way, and perhaps mirrored."""
    side = -1 if mirrors and rng.random() < 0.5 else 1
    turning = (turn("z", rng.uniform(-yaw, yaw)) @ np.diag([side, 1, 1])).astype(np.float32)
    change = turning * np.float32(rng.uniform(*_SCALES))
    normals = None if scene.normals is None else scene.normals @ turning.T
    return replace(
        scene, xyz=scene.xyz @ change.T, viewpoint=change @ scene.viewpoint, normals=normals
    )


def scan(scene: LabelledScene, config: ModelConfig) -> Scan:
    """A mesh brings its own normals and superpoints; a bare cloud gets those that the node uses."""
    voxels = voxelize(scene.xyz, config.voxels.size, config.voxels.budget)
    inputs = encoder_input(voxels, scene.rgb, scene.viewpoint, config)
    limit = config.decoder.max_superpoints
    if scene.normals is not None and config.voxels.inputs == "utonia":
        normals = voxels.mean(scene.normals)
        inputs.features[:, -3:] = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
    if scene.superpoint is None:
        groups = superpoints(voxels.centroids, inputs.surface.normals, inputs.neighbours, limit)
        of_point = np.append(groups, -1)[voxels.of_point]
    else:
        of_point = _largest(np.where(voxels.of_point < 0, -1, scene.superpoint), limit)
    kept = of_point >= 0
    members = sparse.csr_array(
        (kept[kept], (of_point[kept], voxels.of_point[kept])), (of_point.max() + 1, len(voxels))
    )
    return Scan(inputs, of_point, members)


def _largest(groups: np.ndarray, limit: int) -> np.ndarray:
    """Numbered again from the largest, with -1 beyond `limit`."""
    sizes = np.bincount(groups + 1)[1:]
    order = np.argsort(-sizes, kind="stable")[: min(limit, np.count_nonzero(sizes))]
    number = np.full(len(sizes) + 1, -1)
    number[order] = np.arange(len(order))
    return number[groups]


def pooled(network: Vision, scanned: Scan) -> Elements:
    """Equation 1. Gradients reach an encoder that is not frozen."""
    inputs, device = scanned.inputs, network.device
    with fast_precision(device):
        features = network.backbone(inputs.features, inputs.levels)
    voxels, starts, centroids, viewpoint = (
        torch.from_numpy(each).to(device)
        for each in (
            scanned.members.indices,
            scanned.members.indptr,
            inputs.voxels.centroids,
            inputs.surface.viewpoint,
        )
    )
    features, positions = (
        functional.embedding_bag(voxels, each.float(), starts[:-1], mode="mean")
        for each in (features, centroids)
    )
    return Elements(
        features=features,
        beliefs=positions[:, :0],
        positions=positions,
        centres=positions,
        part_centres=positions[:, None][:, :0],
        volumes=starts.diff().float(),
        superpoint=torch.arange(len(positions), device=device),
        viewpoint=viewpoint.float(),
        scale=positions.new_ones(()),
    )
