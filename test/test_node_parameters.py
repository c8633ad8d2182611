import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from par3d_model import ConfigError

rclpy = pytest.importorskip("rclpy")
from rclpy.parameter import Parameter  # noqa: E402

from node_client import installed  # noqa: E402
from par3d_ros.parameters import Parameters, declare_parameters, read_parameters  # noqa: E402

ROOT = Path(__file__).parents[1]


@contextmanager
def declared(*arguments):
    context = rclpy.Context()
    rclpy.init(args=["--ros-args", *arguments], context=context)
    node = rclpy.create_node(
        "par3d", context=context, automatically_declare_parameters_from_overrides=True
    )
    try:
        declare_parameters(node)
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown(context=context)


def test_the_file_holds_the_defaults_and_each_is_described():
    manual = (ROOT / "docs" / "node.md").read_text()
    with declared("--params-file", str(ROOT / "config" / "par3d.yaml")) as node:
        assert read_parameters(node) == Parameters()
        for name in Parameters.model_fields.keys() - {"body_boxes"}:
            assert node.describe_parameter(name).description
            assert f"| `{name}` |" in manual
        assert node.describe_parameter("tf_timeout").additional_constraints == (
            "at least 0, at most 10"
        )


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (["workspace:=[0, 0, 0, 1, 1]"], "workspace"),
        (["workspace:=[0, 0, 1, 1, 1, 0]"], "low corner"),
        (["fixed_frame:=base", "body_boxes.hand:=[0, 0, 0, 1]"], "body_boxes.hand"),
        (["cloud_topics:=[a, b]"], "fixed_frame"),
        (["viewpoint_frame:=head"], "fixed_frame"),
        (["up:=[.nan, 0.0, 1.0]"], "up"),
    ],
)
def test_a_bad_parameter_is_named(settings, text):
    words = [word for each in settings for word in ("-p", each)]
    with pytest.raises(ConfigError, match=text), declared(*words):
        pass


def test_only_valid_changes_to_live_parameters_are_taken():
    with declared("-p", "max_cloud_age:=5") as node:
        changes = {"max_skew": 1, "max_cloud_age": -1.0, "model": "other", "up": None}
        results = node.set_parameters([Parameter(name, value=to) for name, to in changes.items()])
        assert [each.successful for each in results] == [True, False, False, False]
        assert "max_cloud_age" in results[1].reason
        assert read_parameters(node) == Parameters(max_cloud_age=5, max_skew=1)


@pytest.mark.parametrize(
    ("setting", "text"),
    [("gripper:=claw", "robotiq_2f_85"), ("cloud_topics:=[a b]", "cloud_topics")],
)
def test_the_node_says_what_is_wrong_and_exits(setting, text):
    command = [installed("par3d-node"), "--ros-args", "-p", setting, "-p", "fixed_frme:=base"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 2
    assert text in finished.stderr
    assert "no parameter 'fixed_frme'" in finished.stderr
