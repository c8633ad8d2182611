"""Find a model's ONNX files: in its exported folder, or else in the cache."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import torch

from par3d_model.config import ModelConfig
from par3d_model.log import LOG
from par3d_model.network.backbone import Backbone
from par3d_model.runtime.agreement import TRACED_VOXELS, sample_input
from par3d_model.runtime.cache import Loaded, cached
from par3d_model.runtime.graph import GRAPH_VERSION, write_graph
from par3d_model.runtime.manifest import graph_name, read_manifest


@dataclass
class GraphFiles:
    backbone: Backbone
    config: ModelConfig
    folder: Path | None = None

    @property
    def device(self) -> torch.device:
        return next(self.backbone.parameters()).device

    @cached_property
    def key(self) -> str:
        """Differs whenever the graph does."""
        digest = hashlib.sha256(f"{GRAPH_VERSION} {self.config.encoder.model_dump_json()}".encode())
        for tensor in self.backbone.state_dict().values():
            digest.update(tensor.cpu().numpy())
        return digest.hexdigest()[:16]

    def write(self, precision: str, path: Path) -> None:
        LOG.info(f"Writing the encoder as {precision} ONNX.")
        write_graph(self.backbone, precision, sample_input(self.config, TRACED_VOXELS), path)

    def open(self, precision: str, load: Callable[[Path], Loaded]) -> Loaded:
        if self.folder and (manifest := read_manifest(self.folder)):
            exported = self.folder / graph_name(precision)
            if manifest.graph == self.key and exported.exists():
                return load(exported)
        return cached(f"{self.key}.{precision}.onnx", partial(self.write, precision), load)
