"""What earlier releases stored still opens. Their models are read from the repository's history."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from checks import iou
from par3d_model import Cloud, Perceiver
from par3d_model.model_folder import read_weights
from par3d_training import checkpoints
from par3d_training.cli import main

BLOBS = {
    "0.1.0": {
        "config.json": "831c1a8974e958d262a78d6485a12f31dc0e060f",
        "model.safetensors": "114f539dfc2c0c232bca710d5f5fe71a9ba8fbf0",
    },
    "0.2.0": {
        "config.json": "2c4603a52d789ba442e296652e23916ecaf968b7",
        "model.safetensors": "0235abbc1327e0773c37648c24bc8c036b3ed10a",
        "encoder.safetensors": "7af679bc8f50bf808dd3f242dbe245ae4bf54a7c",
    },
}
MINI_OF_0_2 = """
extends: mini
model: {inspector: null, weighs_rivals: false, language: {reader_width: null}}
"""


@pytest.fixture(scope="module", params=BLOBS)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def model(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for name, blob in BLOBS[release].items():
        found = subprocess.run(
            ["git", "cat-file", "blob", blob], cwd=Path(__file__).parent, capture_output=True
        )
        if found.returncode:
            pytest.skip(f"this checkout lacks the history of release {release}")
        (folder / name).write_bytes(found.stdout)
    return folder


@pytest.mark.parametrize("wall_points", [0, 500_000])
def test_its_model_still_grasps_the_handle(release, model, sample, sample_labels, wall_points):
    wall = np.random.default_rng(0).uniform((3, -1, -0.5), (3, 1, 1.5), (wall_points, 3))
    cloud = Cloud(np.vstack([sample.xyz, wall]), np.pad(sample.rgb, ((0, len(wall)), (0, 0))))
    perceiver = Perceiver.load(model)
    scene = perceiver.observe(cloud, up=(0, 0, 1))
    handle, count, absent = perceiver.ask_all(
        scene, ["grasp the mug handle", "how many mugs are there?", "find the hammer"]
    )
    assert (scene.encoding.voxel_size > 0.005) == (bool(wall_points) and release == "0.1.0")
    assert iou(handle.part_mask, np.pad(sample_labels == 2, (0, len(wall)))) > 0.5
    assert (bool(handle.grasps), count.text, absent.found) == (True, "one", False)


def test_its_run_still_exports(release, model, tmp_path):
    weights, schedule = read_weights(model), {"steps": 1, "learning_rate": 0.001}
    recipe = {"model": json.loads((model / "config.json").read_text()), "scenes": 1}
    (tmp_path / "old.yaml").write_text(
        yaml.safe_dump(recipe | {f"stage{n}": schedule for n in range(3)})
        if release == "0.1.0"
        else MINI_OF_0_2
    )
    network = Perceiver.load(model).network
    for stage, modules in enumerate(
        [("backbone",), ("decoder",), ("language", "projector", "grounding", "reasoning")]
    ):
        own = {name: each for name, each in weights.items() if name.startswith(modules)}
        frozen = checkpoints.fingerprint([network.backbone, network.decoder][:stage])
        checkpoints.save(
            {"weights": own, "frozen": frozen}, tmp_path / f"stage{stage}" / "checkpoint.pt"
        )
    assert (
        main(
            [
                "export",
                str(tmp_path / "old.yaml"),
                "--run",
                str(tmp_path),
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    torch.testing.assert_close(read_weights(tmp_path / "out"), weights, rtol=0, atol=0)


def test_its_model_does_not_stand_in_for_a_network_that_it_lacks(release, model, tmp_path, capsys):
    if release == "0.1.0":
        pytest.skip("its encoder is another size")
    arguments = ["mini", "--run", str(tmp_path), "--init", str(model), "--out", str(tmp_path / "o")]
    assert main(["export", *arguments]) != 0
    assert "Train inspector first" in capsys.readouterr().err
