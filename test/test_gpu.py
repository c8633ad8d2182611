"""These need an NVIDIA GPU. Each compares a path on it with float32 on the CPU."""

import pytest
import torch

from checks import assert_same_tables, iou
from par3d_model import Perceiver
from par3d_model.geometry.on_device import build_pyramid
from par3d_model.runtime.agreement import relative_error, sample_input
from par3d_model.runtime.backends import choose_backend
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.runtime.onnx_backend import import_onnxruntime
from par3d_model.runtime.options import installed_module
from par3d_model.sample import SAMPLE_COMMAND
from par3d_training.recipe import read_recipe

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU")


def require(option):
    if option in ("tensorrt", "onnxruntime", "spconv", "4bit") and not installed_module(option):
        pytest.skip(f"the library for {option} is not installed")
    if option == "onnxruntime" and import_onnxruntime().get_device() != "GPU":
        pytest.skip("onnxruntime-gpu is not installed")
    if option == "spconv" and pytest.importorskip("spconv.cppconstants").CPU_ONLY_BUILD:
        pytest.skip("this is spconv's CPU build")


@pytest.fixture(scope="module")
def on_cpu():
    return Perceiver.load(device="cpu", backend="torch", precision="fp32").network


def on_gpu(network, budget):
    voxels = network.config.voxels.model_copy(update={"budget": budget})
    return GraphFiles(
        network.backbone.twin().cuda(), network.config.model_copy(update={"voxels": voxels})
    )


def error_of(backend, network, count):
    scene, device = sample_input(network.config, count), torch.device("cuda")
    fine, config = scene.levels[0], network.config.encoder
    found = backend(scene.features, build_pyramid(fine.cells, fine.positions, config, device))
    assert found.is_cuda
    return relative_error(found, network.backbone.eager(scene.features, scene.levels))


@pytest.mark.parametrize("name", ["tensorrt", "onnxruntime", "torch", "spconv"])
@pytest.mark.parametrize(("precision", "limit"), [("fp32", 1e-3), ("fp16", 5e-2)])
def test_a_backend_matches_the_cpu_at_any_size(on_cpu, name, precision, limit):
    require(name)
    backend = choose_backend(on_gpu(on_cpu, 200_000), name, precision)
    for count in (8, 1000, 100_000, 100):
        assert error_of(backend, on_cpu, count) < limit


@pytest.mark.parametrize("recipe", ["mini", "paper"])
def test_tables_made_on_the_gpu_are_those_of_the_cpu(recipe, sample):
    assert_same_tables(sample.xyz, read_recipe(recipe).model, torch.device("cuda"))


def test_a_cloud_beyond_the_engines_range_is_still_encoded(on_cpu, caplog):
    require("tensorrt")
    backend = choose_backend(on_gpu(on_cpu, 3000), "tensorrt", "auto")
    assert error_of(backend, on_cpu, 100_000) < 5e-2
    assert "too many voxels for the engine" in caplog.text


def test_an_engine_is_cached_and_a_damaged_one_is_rebuilt(on_cpu, tmp_path, monkeypatch):
    require("tensorrt")
    monkeypatch.setenv("PAR3D_CACHE", str(tmp_path))
    files = on_gpu(on_cpu, 3000)
    assert choose_backend(files, "auto", "auto").name == "tensorrt"
    (engine,) = tmp_path.glob("*.engine")
    built = engine.stat().st_mtime_ns
    choose_backend(files, "tensorrt", "auto")
    assert engine.stat().st_mtime_ns == built
    engine.write_bytes(engine.read_bytes()[:1000])
    assert error_of(choose_backend(files, "tensorrt", "auto"), on_cpu, 1000) < 5e-2


@pytest.mark.parametrize("precision", ["auto", "fp32", "bf16", "fp16", "4bit"])
def test_each_precision_grasps_the_handle(precision, sample, sample_labels):
    require(precision)
    perceiver = Perceiver.load(device="cuda", precision=precision)
    result = perceiver.ask(perceiver.observe(sample), SAMPLE_COMMAND)
    assert result.grasps
    assert iou(result.part_mask, sample_labels == 2) > 0.5
