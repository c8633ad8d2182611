"""The geometry that a GPU runs, here on CPU tensors."""

import numpy as np
import pytest
import torch

from checks import assert_same_tables
from par3d_model.geometry import on_device
from par3d_model.sample import SAMPLE_COMMAND
from par3d_training.recipe import read_recipe

CPU = torch.device("cpu")


@pytest.mark.parametrize("recipe", ["mini", "paper"])
@pytest.mark.parametrize(
    ("count", "spread", "budget"),
    [(1, 1, 9), (300, 1, 999), (9000, 6, 9999), (9000, 30, 2000), (500, 9e4, 999)],
)
def test_tables_are_exactly_those_of_numba(recipe, count, spread, budget):
    config = read_recipe(recipe).model
    config = config.model_copy(
        update={"voxels": config.voxels.model_copy(update={"budget": budget})}
    )
    cells = np.random.default_rng(count).normal(0, spread, (count, 3))
    cells[::7] = cells[::7].round()  # on the cells' faces
    cells[1::50], cells[2::70, 1], cells[3::90, 2] = np.nan, np.inf, 1e12
    assert_same_tables((cells * config.voxels.size).astype(np.float32), config, CPU)


def test_the_pipeline_gives_the_same_answer_with_them(perceiver, sample, monkeypatch):
    expected = perceiver.ask(perceiver.observe(sample), SAMPLE_COMMAND)
    monkeypatch.setattr(on_device, "chosen", lambda device: device)
    found = perceiver.ask(perceiver.observe(sample), SAMPLE_COMMAND)
    assert found.grasps
    assert (found.part_mask != expected.part_mask).sum() < 0.02 * expected.part_mask.sum()
