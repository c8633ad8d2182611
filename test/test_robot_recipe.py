"""The robot recipe at tiny widths, from its first stage to the node."""

import pytest
import torch

from par3d_model import Perceiver, Status
from par3d_model.model_folder import read_weights
from par3d_training.cli import main
from par3d_training.pretrained import read_encoder
from tiny_pretrained import write_recipe


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, short = tmp_path_factory.mktemp("robot"), {"steps": 1, "batches": 1}
    stages = {
        "stage0": short | {"voxels_per_step": 1000, "reuse": 1},
        "inspector": short | {"layouts": 1},
        "stage1": short | {"layouts": 1},
        "stage2": short | {"scenes_per_step": 1},
    }
    common = [write_recipe(folder, "robot", scenes=1, **stages), "--run", str(folder / "run")]
    assert main(["train", *common, "--workers", "0"]) == 0
    assert main(["export", *common, "--out", str(folder / "model")]) == 0
    return folder / "model"


def test_its_pretrained_encoder_stays_frozen(model):
    weights = read_weights(model)
    for name, given in read_encoder(str(model.parent / "utonia.pth")).weights.items():
        assert torch.equal(weights[name], given.to(weights[name].dtype))


def test_the_node_answers_with_it(model, sample):
    pytest.importorskip("rclpy")
    from node_client import HANDLE, running_node
    from par3d_ros.msg import Result

    perceiver = Perceiver.load(model)
    expected = perceiver.ask(perceiver.observe(sample), HANDLE)
    with running_node("/robot", f"model:={model}", "max_cloud_age:=100.0") as client:
        client.plug_in()
        client.send(sample)
        result = client.ask(HANDLE)
    assert expected.status is Status.NOT_ASKED  # untrained, it babbles, which never moves a robot
    assert (result.status, result.text) == (Result.NOT_ASKED, expected.text)
