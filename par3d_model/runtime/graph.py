"""The backbone as an ONNX graph of standard operators, for any number of voxels."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from par3d_model.config import EncoderConfig
from par3d_model.geometry.encoder_input import EncoderInput
from par3d_model.geometry.pyramid import Level, curves_at
from par3d_model.network.backbone import Backbone
from par3d_model.network.devices import DTYPES
from par3d_model.network.encoder import PatchAttention, plain_attention

GRAPH_VERSION = 1
"""Raise it whenever the graph's inputs or meaning change."""
GRAPH_PRECISIONS = ("fp32", "fp16")
OUTPUT = "encoded"
_OPSET = 18


@dataclass(frozen=True)
class Input:
    """One input of the graph, and where a pyramid holds it."""

    field: str
    stage: int
    curve: int | None = None

    @property
    def name(self) -> str:
        return "_".join(str(each) for each in vars(self).values() if each is not None)

    @property
    def dynamic_axes(self) -> dict[int, str]:
        if self.field == "patches":
            return {0: f"patch_count_{self.stage}", 1: f"patch_size_{self.stage}"}
        return {0: f"voxels_{self.stage}"}

    def read(self, features: np.ndarray, levels: list[Level]) -> Tensor:
        table = features if self.field == "features" else getattr(levels[self.stage], self.field)
        tensor = torch.as_tensor(table if self.curve is None else table[self.curve])
        return (tensor.float() if tensor.is_floating_point() else tensor.int()).contiguous()


def graph_inputs(config: EncoderConfig) -> list[Input]:
    inputs, last = [Input("features", 0)], len(config.enc_depths) - 1
    for stage, heads in enumerate(config.enc_num_head):
        needs = {
            "neighbours": True,
            "positions": heads and config.rope_base,
            "children": stage > 0,
            "parents": stage < last,
        }
        inputs += [Input(field, stage) for field, is_needed in needs.items() if is_needed]
        for curve in range(len(curves_at(config, stage))):
            inputs += [Input("patches", stage, curve), Input("slots", stage, curve)]
    return inputs


def feed(config: EncoderConfig, features: np.ndarray, levels: list[Level]) -> dict[str, Tensor]:
    """The graph's inputs by name, each on the device where it was made."""
    return {each.name: each.read(features, levels) for each in graph_inputs(config)}


def _fusable_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """TensorRT's fused fp16 attention wants heads in multiples of eight. Utonia's are 18 wide."""
    width = int(query.shape[3])
    if query.dtype == torch.float32 or width % 8 == 0:
        return plain_attention(query, key, value, scale)
    query, key, value = (functional.pad(each, (0, -width % 8)) for each in (query, key, value))
    return plain_attention(query, key, value, scale)[:, :, :, :width]


class _Flat(nn.Module):
    """The backbone over a flat list of tensors, with float32 at both ends."""

    def __init__(self, backbone: Backbone, dtype: torch.dtype) -> None:
        super().__init__()
        self.backbone, self.dtype = backbone.twin().cpu(), dtype
        for parameter in self.parameters():  # not the buffers: RoPE's angles need float32
            parameter.data = parameter.data.to(dtype)
        for module in self.modules():
            if isinstance(module, PatchAttention):
                module.attend = _fusable_attention

    def forward(self, features: Tensor, *tables: Tensor) -> Tensor:
        config, unused = self.backbone.encoder.config, np.empty(0)
        levels = [Level(unused, unused, unused) for _ in config.enc_depths]
        for each, table in zip(graph_inputs(config)[1:], tables, strict=True):
            if each.curve is None:
                setattr(levels[each.stage], each.field, table)
            else:
                getattr(levels[each.stage], each.field).append(table)
        return self.backbone.read(features.to(self.dtype), levels).float()


def write_graph(backbone: Backbone, precision: str, traced: EncoderInput, path: Path) -> None:
    """Trace the backbone on a small cloud.

    Tracing is ten times faster than `torch.export`, which matters to a robot's first start. It
    would miss a branch on the cloud's size, so a graph is always checked on another cloud.
    """
    config = backbone.encoder.config
    axes = {each.name: each.dynamic_axes for each in graph_inputs(config)}
    example = tuple(feed(config, traced.features, traced.levels).values())
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about the widths, which are constants on purpose
        torch.onnx.export(
            _Flat(backbone, DTYPES[precision]).eval(),
            example,
            str(path),
            input_names=list(axes),
            output_names=[OUTPUT],
            dynamic_axes=axes | {OUTPUT: {0: "voxels_0"}},
            opset_version=_OPSET,
            dynamo=False,
        )
