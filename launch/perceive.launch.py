"""Start the par3d node, and if asked rviz2 and the sample scene."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node


def _nodes(context: LaunchContext, config: Path) -> list[Node]:
    given = context.launch_configurations
    parameters_file = Path(given["params_file"]).expanduser()
    if not parameters_file.is_file():  # launch_ros would only warn, and run with the defaults
        raise FileNotFoundError(f"There is no parameters file at {parameters_file}.")
    shared = {
        "output": "screen",
        "remappings": [("par3d/points", given["cloud_topic"])],
    }
    overrides = [{name: given[name]} for name in ("model", "backend", "fixed_frame") if given[name]]
    simulated = [{"use_sim_time": True}] if given["use_sim_time"].lower() in ("true", "1") else []
    return [
        Node(
            package="par3d_ros",
            executable="par3d-node",
            name="par3d",
            parameters=[parameters_file, *overrides, *simulated],
            **shared,
        ),
        Node(
            package="par3d_ros",
            executable="par3d-demo",
            arguments=["--stay"],
            condition=IfCondition(LaunchConfiguration("demo")),
            **shared,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(config / "par3d.rviz"), "-f", given["rviz_frame"]],
            parameters=simulated,
            condition=IfCondition(LaunchConfiguration("rviz")),
            **shared,
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    config = Path(get_package_share_directory("par3d_ros"), "config")
    arguments = [
        ("cloud_topic", "par3d/points", "The camera's PointCloud2 topic"),
        ("model", "", "A model folder or hub id, in place of the parameters file's"),
        ("backend", "", "What runs the encoder, in place of the parameters file's"),
        ("fixed_frame", "", "The TF frame of results, in place of the parameters file's"),
        ("use_sim_time", "false", "Follow /clock, for a simulator or a bag"),
        ("params_file", str(config / "par3d.yaml"), "The node's parameters"),
        ("rviz", "false", "Open rviz2"),
        ("rviz_frame", "camera_link", "rviz2's fixed frame"),
        ("demo", "false", "Publish a sample scene and 'grasp the mug handle'"),
    ]
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_nodes, args=[config])])
