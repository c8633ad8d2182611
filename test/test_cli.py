import json
import os
import shutil
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from checks import assert_holds, iou
from par3d_model.cli import main
from par3d_model.sample import SAMPLE_CLOUD, SAMPLE_COMMAND


def test_writes_json_a_labelled_cloud_and_a_picture(tmp_path, capsys, sample, sample_labels):
    open3d = pytest.importorskip("open3d")
    ply, png = tmp_path / "new" / "mug.ply", tmp_path / "mug.png"
    outputs = ["--json", "--labelled", str(ply), "--picture", str(png)]
    assert main(["ask", str(SAMPLE_CLOUD), SAMPLE_COMMAND, *outputs]) == 0
    best = json.loads(capsys.readouterr().out)["grasps"][0]
    assert_holds(np.array(best["pose"]), best["width"], sample.xyz, sample_labels == 2)
    written = open3d.t.io.read_point_cloud(str(ply)).point
    assert np.array_equal(written.positions.numpy(), sample.xyz)
    assert iou(written.label.numpy()[:, 0] == 2, sample_labels == 2) > 0.5
    pixels = np.asarray(Image.open(png), int).reshape(-1, 3)
    for channel in range(3):  # the part, the gripper and the object
        assert (2 * pixels[:, channel] - pixels.sum(axis=1) > 40).sum() > 300


def test_a_refusal_has_its_own_exit_status(capsys):
    assert main(["ask", str(SAMPLE_CLOUD), "grab the hammer"]) == 1
    assert capsys.readouterr().out.startswith("NOT_FOUND")


def test_ctrl_c_ends_it_quietly(monkeypatch):
    monkeypatch.setattr("par3d_model.cli.read_cloud", mock.Mock(side_effect=KeyboardInterrupt))
    assert main(["chat", str(SAMPLE_CLOUD)]) == 130


def test_a_closed_pipe_ends_it_quietly(monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        assert main(["ask", str(SAMPLE_CLOUD), "find the mug"]) == 141
    assert "par3d:" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.pcd", "find it"], "Check the path"),
        (["in.ply", ""], "empty"),
        (["in.ply", "find it", "--labelled", "./in.ply"], "is the input"),
        (["in.ply", "find it", "--picture", "a.txt"], "End its name"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE_CLOUD, "in.ply")
    assert main(["ask", *arguments]) == 2
    assert message in capsys.readouterr().err
