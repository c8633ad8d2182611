import copy
import json
import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from checks import iou
from par3d_model import ConfigError, ModelError, Perceiver
from par3d_model.config import EncoderConfig, ModelConfig, Vocabulary, VoxelConfig
from par3d_model.geometry import on_device
from par3d_model.geometry.pyramid import build_pyramid
from par3d_model.network.backbone import Backbone
from par3d_model.runtime import backends, engines, options
from par3d_model.runtime.agreement import relative_error, sample_input
from par3d_model.runtime.backends import choose_backend
from par3d_model.runtime.cpu_attention import attend
from par3d_model.runtime.graph import feed
from par3d_model.runtime.graph_files import GraphFiles
from par3d_model.sample import SAMPLE_COMMAND

NO_WORDS = Vocabulary(objects=(), parts=(), colours=())
# With a narrow and a wide convolution, and patches long enough for our own attention.
TINY = ModelConfig(
    vocabulary=NO_WORDS,
    encoder=EncoderConfig(
        in_channels=9,
        enc_channels=(18, 216),
        enc_depths=(2, 1),
        enc_num_head=(1, 12),
        enc_patch_size=(512, 64),
        rope_base=10,
    ),
    voxels=VoxelConfig(inputs="utonia", budget=10_000),
)


@pytest.fixture(params=["torch", "onnxruntime", "spconv"])
def backend(request):
    if request.param != "torch" and not options.installed_module(request.param):
        pytest.skip(f"{request.param} is not installed")
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if request.param == "spconv" else 2)
    yield request.param
    torch.set_num_threads(threads)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("PAR3D_CACHE", str(tmp_path))
    torch.manual_seed(0)
    return GraphFiles(Backbone(TINY).eval().requires_grad_(False), TINY)


def test_every_backend_matches_upstream_utonia(backend, test_data):
    folder = test_data / "utonia_parity"
    values = json.loads((folder / "small_config.json").read_text())
    encoder = EncoderConfig(**{name: values[name] for name in EncoderConfig.model_fields})
    config = TINY.model_copy(update={"encoder": encoder})
    backbone = Backbone(config).eval()
    backbone.encoder.load_state_dict(load_file(folder / "small_weights.safetensors"))
    given, expected = np.load(folder / "input.npz"), np.load(folder / "expected.npz")
    order = np.lexsort(given["grid_coord"].T[::-1])
    levels = build_pyramid(given["grid_coord"][order], given["coord"][order], encoder)
    run = choose_backend(GraphFiles(backbone, config), backend, "fp32")
    assert run.name == backend
    found = run(given["feat"][order], levels).numpy()
    assert np.abs(found - expected["upcast_feat"][order]).max() <= 1e-4


def test_every_backend_takes_any_number_of_voxels(backend, files):
    run, random = choose_backend(files, backend, "fp32"), np.random.default_rng(0)
    cube = np.argwhere(np.ones((12, 12, 12))).astype(np.int32)
    for count in (1, 2, 511, 512, 513, 1100):
        cells = cube[np.sort(random.choice(len(cube), count, replace=False))]
        levels = build_pyramid(cells, cells.astype(np.float32), TINY.encoder)
        features = random.normal(size=(count, 9)).astype(np.float32)
        tensors = on_device.build_pyramid(cells, cells.astype(np.float32), TINY.encoder, "cpu")
        expected = files.backbone.eager(features, levels)
        assert all(
            relative_error(run(features, each), expected) < 1e-4 for each in (levels, tensors)
        )


def test_half_precision_leaves_the_models_own_weights_alone(files):
    scene, before = sample_input(TINY, 300), copy.deepcopy(files.backbone.state_dict())
    found = choose_backend(files, "torch", "bf16")(scene.features, scene.levels)
    assert 1e-4 < relative_error(found, files.backbone.eager(scene.features, scene.levels)) < 0.05
    torch.testing.assert_close(files.backbone.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize("size", [1, 17, 128, 300])
@pytest.mark.parametrize("scale", [0.2, 20.0])
def test_our_attention_matches_pytorchs(size, scale):
    heads = torch.randn(3, 2, 3, size, 18, generator=torch.Generator().manual_seed(size))
    expected = functional.scaled_dot_product_attention(*heads.double(), scale=scale).float()
    torch.testing.assert_close(attend(*heads, scale), expected, rtol=0, atol=2e-4)


def test_a_cached_graph_is_reused_until_it_is_damaged_or_the_weights_change(files, tmp_path):
    choose_backend(files, "onnxruntime", "fp32")
    (path,) = tmp_path.iterdir()
    written = path.stat()
    choose_backend(files, "onnxruntime", "fp32")
    assert path.stat().st_mtime_ns == written.st_mtime_ns
    path.write_bytes(path.read_bytes()[:1000])
    choose_backend(files, "onnxruntime", "fp32")
    assert path.stat().st_size == written.st_size
    next(files.backbone.parameters()).mul_(2)
    assert GraphFiles(files.backbone, TINY).key != files.key


def test_a_backend_that_disagrees_is_never_used(files, tmp_path, monkeypatch, caplog):
    GraphFiles(Backbone(TINY), TINY).write("fp32", tmp_path / f"{files.key}.fp32.onnx")
    with pytest.raises(ModelError, match="differs from PyTorch"):
        choose_backend(files, "onnxruntime", "fp32")
    monkeypatch.setattr(backends, "_fastest", lambda *_: "onnxruntime")
    with caplog.at_level(logging.INFO, "par3d_model"):
        assert choose_backend(files, "auto", "fp32").name == "torch"
    assert "Not using onnxruntime" in caplog.text
    assert "runs in torch, in fp32, on cpu" in caplog.text


def test_weights_that_overflow_fp16_run_in_fp32(files, caplog):
    files.backbone.encoder.embedding.stem.linear.weight.mul_(1e6)
    with caplog.at_level(logging.INFO, "par3d_model"):
        choose_backend(files, "onnxruntime", "fp16")
    assert "runs in onnxruntime, in fp32" in caplog.text


def test_a_cache_that_cannot_be_written_is_named(files, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PAR3D_CACHE", str(tmp_path / "file"))
    with pytest.raises(ConfigError, match="Set PAR3D_CACHE"):
        choose_backend(files, "onnxruntime", "fp32")


@pytest.mark.parametrize("option", [{"backend": "tensorrt"}, {"precision": "4bit"}])
def test_a_missing_library_is_named(option, monkeypatch):
    monkeypatch.setattr(options, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"not installed\. Install (tensorrt|bitsandbytes)"):
        Perceiver.load(**option)


def test_tensorrt_on_a_cpu_says_what_it_needs(files):
    with pytest.raises(ConfigError, match="needs an NVIDIA GPU"):
        choose_backend(files, "tensorrt", "auto")


def test_an_engines_range_holds_a_scene_at_the_budget_and_no_larger_one():
    profile = engines.shape_profile(TINY)
    for budget, fits in ((8, True), (10_000, True), (40_000, False)):
        scene = sample_input(TINY, budget)
        assert engines.fits(profile, feed(TINY.encoder, scene.features, scene.levels)) == fits


def test_engines_are_kept_apart_by_model_precision_range_gpu_and_version():
    trt, newer = (SimpleNamespace(__name__="tensorrt", __version__=v) for v in ("10.3", "11.1"))
    usual, others = ("a", "fp16", {}, "Orin", trt), ("b", "fp32", {"x": ()}, "L4", newer)
    changed = [(*usual[:at], other, *usual[at + 1 :]) for at, other in enumerate(others)]
    assert len({engines.engine_name(*each) for each in (usual, *changed)}) == 6


def test_auto_takes_onnx_runtime_for_a_small_model_in_fp32(files):
    encoder = TINY.encoder.model_copy(update={"enc_patch_size": (64, 64)})
    config = TINY.model_copy(update={"encoder": encoder})
    small = GraphFiles(Backbone(config), config)
    cases = ((small, "fp32"), (small, "bf16"), (files, "fp32"))
    names = [choose_backend(each, "auto", precision).name for each, precision in cases]
    assert names == ["onnxruntime", "torch", "torch"]


def test_a_four_bit_llm_is_smaller_and_finds_the_same_handle(exact, sample):
    if not options.installed_module("4bit"):
        pytest.skip("bitsandbytes is not installed")
    small = Perceiver.load(precision="4bit")
    sizes = [
        sum(each.nbytes for each in model.network.language.llm.get_decoder().layers.parameters())
        for model in (small, exact)
    ]
    assert sizes[0] < 0.26 * sizes[1]
    found = small.ask(small.observe(sample), SAMPLE_COMMAND)
    assert found.grasps
    assert iou(found.part_mask, exact.ask(exact.observe(sample), SAMPLE_COMMAND).part_mask) > 0.9
