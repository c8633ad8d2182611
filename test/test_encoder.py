import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from par3d_model.config import EncoderConfig
from par3d_model.geometry.neighbours import neighbour_table
from par3d_model.geometry.pyramid import Level, build_pyramid, padded
from par3d_model.network.encoder import PointEncoder, upcast
from par3d_model.network.sparse import SubmanifoldConv, max_pool, unpool

SMALL = EncoderConfig(
    in_channels=3,
    enc_channels=(6, 12),
    enc_depths=(1, 2),
    enc_num_head=(0, 2),
    enc_patch_size=(8, 8),
    rope_base=10,
)


def utonia_config(values):
    return EncoderConfig(**{name: values[name] for name in EncoderConfig.model_fields})


@pytest.fixture
def cells():
    return np.unique(np.random.default_rng(0).integers(6, size=(70, 3)), axis=0).astype(np.int32)


def test_matches_utonia(test_data):
    folder = test_data / "utonia_parity"
    config = utonia_config(json.loads((folder / "small_config.json").read_text()))
    encoder = PointEncoder(config).eval()
    encoder.load_state_dict(load_file(folder / "small_weights.safetensors"))
    given, expected = np.load(folder / "input.npz"), np.load(folder / "expected.npz")
    order = np.lexsort(given["grid_coord"].T[::-1])
    levels = build_pyramid(given["grid_coord"][order], given["coord"][order], config)
    with torch.no_grad():
        features = upcast(encoder(torch.from_numpy(given["feat"][order]), levels), levels)
    assert np.abs(features.numpy() - expected["upcast_feat"][order]).max() <= 1e-4


def test_the_full_size_has_utonias_keys_and_shapes(test_data):
    full = json.loads((test_data / "utonia_parity" / "full_keys.json").read_text())
    with torch.device("meta"):
        encoder = PointEncoder(utonia_config(full["config"]))
    assert {name: list(each.shape) for name, each in encoder.state_dict().items()} == full["keys"]
    assert sum(each.numel() for each in encoder.parameters()) == full["parameter_count"]


def test_convolution_and_its_gradients_match_a_dense_one(cells):
    torch.manual_seed(0)
    convolve, rows = (
        SubmanifoldConv(4).double(),
        torch.randn(len(cells), 4).double().requires_grad_(),
    )
    grid = torch.zeros(6, 6, 6, 4).double().index_put(tuple(torch.from_numpy(cells.T).long()), rows)
    dense = torch.conv3d(
        grid.movedim(3, 0), convolve.weight.movedim(4, 1), convolve.bias, padding=1
    )
    outputs = (
        dense.movedim(0, 3)[tuple(cells.T)],
        convolve(rows, Level(cells, cells, neighbour_table(cells))),
    )
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(each.square().sum(), (rows, convolve.weight)) for each in outputs
    ]
    torch.testing.assert_close(*gradients)


def test_pooling_gradients_match_finite_differences(cells):
    fine, coarse = build_pyramid(cells, cells.astype(np.float32), SMALL)
    tables = coarse.children, fine.parents
    rows = torch.randn(len(cells), 2, generator=torch.Generator().manual_seed(0)).double()
    assert torch.autograd.gradcheck(
        lambda x: unpool(max_pool(x, *tables), *tables), rows.requires_grad_()
    )


def test_idle_rows_change_nothing(cells):
    torch.manual_seed(0)
    encoder, levels = (
        PointEncoder(SMALL).eval(),
        build_pyramid(cells, cells.astype(np.float32), SMALL),
    )
    grown = padded(levels)
    rows = torch.randn(len(grown[0].positions), 3)
    expected = upcast(encoder(rows[: len(cells)], levels), levels)
    torch.testing.assert_close(upcast(encoder(rows, grown), grown)[: len(cells)], expected)
