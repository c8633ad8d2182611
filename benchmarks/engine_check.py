"""Export both sizes of encoder, build their engines, and run the same files in ONNX Runtime.

It needs no GPU. The full-size encoder has random weights, which serve to check arithmetic.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from par3d_model.config import ModelConfig
from par3d_model.model_folder import load_network
from par3d_model.network.backbone import Backbone
from par3d_model.runtime import engines
from par3d_model.runtime.agreement import TOLERANCES, relative_error, sample_input
from par3d_model.runtime.graph import GRAPH_PRECISIONS
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.onnx_backend import OnnxBackend
from par3d_training.recipe import read_recipe

CPU = torch.device("cpu")
VOXEL_BUDGETS = (60, 1500, 6000)  # under one patch, and several; none is the traced size


def encoders() -> Iterator[tuple[str, Backbone, ModelConfig]]:
    mini = load_network(None, CPU)
    yield "mini", mini.backbone, mini.config
    torch.manual_seed(0)
    paper = read_recipe("paper").model
    yield "utonia", Backbone(paper).eval(), paper


def check(name: str, backbone: Backbone, config: ModelConfig, folder: Path) -> Iterator[dict]:
    trt = engines.import_tensorrt("tensorrt_rtx")
    scenes = [sample_input(config, budget) for budget in VOXEL_BUDGETS]
    with torch.no_grad():
        expected = [backbone.eager(scene.features, scene.levels) for scene in scenes]
    for precision in GRAPH_PRECISIONS:
        path, start = folder / "encoder.onnx", time.perf_counter()
        GraphFiles(backbone, config).write(precision, path)
        exported = time.perf_counter()
        size = engines.build_engine(trt, path, engines.shape_profile(config), False).nbytes
        built, backend = time.perf_counter(), OnnxBackend(backbone, CPU, path)
        found = (backend(scene.features, scene.levels) for scene in scenes)
        yield {
            "encoder": name,
            "precision": precision,
            "voxels": [len(scene.features) for scene in scenes],
            "export_s": round(exported - start, 1),
            "build_s": round(built - exported, 1),
            "engine_mb": round(size / 1e6, 1),
            "relative_error": max(map(relative_error, found, expected)),
        }


def main() -> int:
    rows = []
    print(f"{'encoder':8}{'type':6}{'export s':>9}{'build s':>9}{'engine MB':>11}{'error':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for encoder in encoders():
            for row in check(*encoder, Path(folder)):
                layout = "{encoder:8}{precision:6}{export_s:9}{build_s:9}{engine_mb:11}"
                print(f"{layout.format(**row)}{row['relative_error']:9.1e}", flush=True)
                rows.append(row)
    worst = {
        precision: max(row["relative_error"] for row in rows if row["precision"] == precision)
        for precision in GRAPH_PRECISIONS
    }
    figures = {
        "engines_built": sum(row["engine_mb"] > 0 for row in rows),
        "max_relative_error": worst["fp32"],
        "max_relative_error_fp16": worst["fp16"],
        "engines": rows,
    }
    print(json.dumps(figures))
    return int(any(worst[precision] > TOLERANCES[precision] for precision in worst))


if __name__ == "__main__":
    sys.exit(main())
