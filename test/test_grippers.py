import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from par3d_model import ConfigError, Gripper
from par3d_model.grasping.gripper import load_gripper


def test_the_default_is_the_bundled_franka_hand():
    assert load_gripper("franka_hand") == load_gripper(None) == Gripper()


@pytest.mark.parametrize(
    ("name", "shut", "opened"),
    [
        ("franka_hand", 0.1127, 0.1127),
        ("robotiq_2f_85", 0.1629, 0.1494),
        ("robotiq_2f_140", 0.2332, 0.2095),
    ],
)
def test_fingertips_lie_where_the_robot_descriptions_put_them(name, shut, opened):
    gripper = load_gripper(name)
    for span, reach in ((0, shut), (gripper.max_opening, opened)):
        assert gripper.tip_length - gripper.wrist(span)[2, 3] == pytest.approx(reach, abs=5e-4)


def test_a_wrist_with_other_axes(tmp_path):
    """This link approaches along its x, and closes along its y."""
    (tmp_path / "hand.yaml").write_text("tcp_xyz: [0.15, 0, 0.01]\ntcp_rpy: [0, 1.5707963, 0]\n")
    wrist = load_gripper(tmp_path / "hand.yaml").wrist(0.02)
    assert np.allclose(wrist @ (0.15, 0, 0.01, 1), (0, 0, 0, 1))
    assert np.allclose(wrist[:3, :2].T, [(0, 0, 1), (0, 1, 0)], atol=1e-6)


def test_angles_are_about_fixed_axes_as_in_a_urdf():
    roll, pitch, yaw = map(Rotation.from_rotvec, np.diag([0.3, 0.5, 0.7]))
    wrist = Gripper(tcp_rpy=(0.3, 0.5, 0.7)).wrist(0)
    assert np.allclose(wrist[:3, :3].T, (yaw * pitch * roll).as_matrix())


def test_joints_follow_the_opening():
    assert Gripper().joint_position(0.05) == pytest.approx(0.025)
    assert [load_gripper("robotiq_2f_85").joint_position(each) for each in (0, 0.085)] == [0.8, 0]


@pytest.mark.parametrize("line", ["max_opening: 85", "tcp_xyz: [0, 0, 103]", "tcp_rpy: [0, 0, 45]"])
def test_millimetres_and_degrees_are_refused(tmp_path, line):
    (tmp_path / "hand.yaml").write_text(line)
    with pytest.raises(ConfigError, match=line.split(":")[0]):
        load_gripper(tmp_path / "hand.yaml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ConfigError, match="robotiq_2f_85"):
        load_gripper("robotiq")
