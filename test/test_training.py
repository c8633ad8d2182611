"""The real trainer, on a very small recipe."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from par3d_model import Perceiver
from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.geometry.voxels import voxelize
from par3d_model.model_folder import BUNDLED, read_weights
from par3d_training import checkpoints, trainer
from par3d_training.batches import batch_clouds, to_device
from par3d_training.cli import main
from par3d_training.recipe import BUNDLED_RECIPES, read_recipe
from par3d_training.runs import Run


@pytest.fixture
def recipe(tmp_path):
    values = yaml.safe_load((BUNDLED_RECIPES / "mini.yaml").read_text()) | {"scenes": 2}
    for stage in ("stage0", "inspector", "stage1", "stage2"):
        values[stage] |= {"steps": 4, "warmup_steps": 0, "learning_rate": 1e-5, "save_seconds": 0}
    values["stage0"] |= {"voxels_per_step": 2000, "reuse": 2}
    values["inspector"] |= {"layouts": 1}
    values["stage1"] |= {"layouts": 3}
    values["stage2"] |= {"scenes_per_step": 2, "tokens_per_scene": 192}
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(values))
    return str(tmp_path / "tiny.yaml")


def test_every_stage_warm_starts_trains_and_exports(recipe, tmp_path, sample):
    common = [recipe, "--run", str(tmp_path / "run"), "--init", "bundled"]
    assert main(["train", *common, "--workers", "0"]) == 0
    assert main(["export", *common, "--out", str(tmp_path / "model")]) == 0
    before, after = read_weights(BUNDLED), read_weights(tmp_path / "model")
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name.split(".")[0] for name in before}
    curves = EventAccumulator(str(tmp_path / "run" / "stage1")).Reload()
    assert {"masks", "contrastive", "preservation"} <= set(curves.Tags()["scalars"])
    perceiver = Perceiver.load(tmp_path / "model")
    assert perceiver.ask(perceiver.observe(sample), "grasp the mug handle").grasps


def test_an_interrupted_run_ends_where_a_whole_one_does(recipe, tmp_path):
    whole, resumed = (
        Run(read_recipe(recipe), tmp_path / name, torch.device("cpu")) for name in "ab"
    )
    whole.train(0, None, 0)
    task = resumed.task(0, None, 0)

    def fail_at_step_two(step):
        if step == 2:
            raise KeyboardInterrupt
        return task.sample(step)

    with pytest.raises(KeyboardInterrupt):
        trainer.train(
            replace(task, sample=fail_at_step_two),
            resumed.recipe.stage0,
            resumed.folder / "stage0",
            0,
            0,
        )
    resumed.train(0, None, 0)
    first, second = (
        checkpoints.load(run.folder / "stage0" / trainer.CHECKPOINT) for run in (whole, resumed)
    )
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)


def test_a_failed_save_keeps_the_last_checkpoint(tmp_path):
    checkpoints.save({"step": 1}, tmp_path / "a.pt")
    with pytest.raises(TypeError):
        checkpoints.save({"step": (each for each in "ab")}, tmp_path / "a.pt")
    assert checkpoints.load(tmp_path / "a.pt") == {"step": 1}


def test_a_stage_names_the_one_that_it_needs(recipe, tmp_path, capsys):
    assert main(["train", recipe, "--run", str(tmp_path / "run"), "--stages", "2"]) == 2
    assert "Train stage 0 first" in capsys.readouterr().err


def test_a_batch_of_clouds_gives_the_features_of_each_alone(perceiver, sample):
    backbone, config = perceiver.network.backbone, perceiver.network.config
    clouds = [  # so finely that each fills a patch at every level
        encoder_input(voxelize(sample.xyz[rows], 0.002), sample.rgb[rows], np.zeros(3), config)
        for rows in (slice(0, None, 2), slice(20_000, None))
    ]
    batch = batch_clouds(
        [(each.levels, {"features": each.features}) for each in clouds], config.encoder
    )
    levels, rows = to_device(batch, perceiver.network.device)
    alone = torch.cat([backbone.eager(each.features, each.levels) for each in clouds])
    together = backbone.read(rows["features"], levels)[: len(alone)]
    torch.testing.assert_close(together, alone, atol=1e-3, rtol=1e-3)


def test_stage_2_can_start_on_ideal_scenes(recipe, tmp_path):
    values = read_recipe(recipe)
    values = values.model_copy(
        update={"stage2": values.stage2.model_copy(update={"ideal_scenes": True})}
    )
    task = Run(values, tmp_path, torch.device("cpu"), "bundled").task(2, None, 0)
    assert task.losses(task.sample(0))["misread"] < 0.2
