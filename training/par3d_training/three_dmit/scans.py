"""Where 3DMIT gets a scan's features: from files, or from our encoder on the prepared scan."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from par3d_model.cloud import Cloud
from par3d_model.config import ModelConfig
from par3d_model.errors import ConfigError
from par3d_model.network.vision import Vision
from par3d_model.upright_cloud import make_upright
from par3d_training.datasets.prepared import Prepared
from par3d_training.three_dmit.feature_files import FeatureFiles
from par3d_training.three_dmit.seen import Seen, see


@dataclass(frozen=True)
class PreparedScans:
    data: Prepared

    def check(self, names: Collection[str]) -> None:
        known = {
            name for each in self.data.index.scenes.get("scannet200", {}).values() for name in each
        }
        if missing := set(names) - known:
            raise ConfigError(
                f"{self.data.folder} lacks {len(missing)} of the {len(names)} scenes, such as "
                f"{min(missing)}. Prepare them, or leave their records out."
            )

    def true_boxes(self, name: str) -> dict[int, list[float]]:
        """Each one's centre and size, by object number."""
        scene, boxes = self.data.scene(name), {}
        for number in np.setdiff1d(scene.instance, 0).tolist():
            xyz = scene.xyz[scene.instance == number]
            boxes[number] = [*((xyz.min(0) + xyz.max(0)) / 2).tolist(), *np.ptp(xyz, 0).tolist()]
        return boxes

    def seen(self, name: str, network: Vision, true_objects: bool = False) -> Seen:
        """As the node would observe its vertices."""
        scene = self.data.scene(name)
        cloud = make_upright(Cloud(scene.xyz, scene.rgb), (0, 0, 1), scene.viewpoint)
        return see(network, cloud, scene.instance, true_objects)


Scans = FeatureFiles | PreparedScans


def open_scans(config: ModelConfig, data: Path | None, features: Path | None) -> Scans:
    if not config.has_encoder:
        if features is None:
            raise ConfigError("This model reads precomputed features, so it needs --features.")
        return FeatureFiles(features, config)
    if data is None or features is not None:
        raise ConfigError("This model has its own encoder, so it needs --data and no --features.")
    return PreparedScans(Prepared(data))


def check_targets(name: str, targets: Iterable[int], boxes: Collection[int]) -> None:
    if missing := set(targets) - set(boxes):
        raise ConfigError(
            f"A record asks for object {min(missing) - 1} of {name}, which has no such object. "
            "Check that the records and the scenes belong together."
        )
