"""The pip route: generate the messages with colcon's own CMakeLists.txt, and pack the result."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).parent.resolve()


def obstacle() -> str | None:
    """Why the messages cannot be built here."""
    if "ROS_DISTRO" in os.environ:
        return "a system ROS is sourced, so build them with colcon"
    if find_spec("rosidl_adapter") is None:
        return "there are no ROS wheels for this platform"
    if not (
        shutil.which(os.environ.get("CC", "cc")) and shutil.which(os.environ.get("CXX", "c++"))
    ):
        return "there is no C++ compiler"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's headers are not installed"
    return None


class BuildMessages(build_ext):
    def run(self) -> None:
        stage = Path(self.build_temp, "stage").resolve()
        shutil.rmtree(stage, ignore_errors=True)
        for source in (ROOT, ROOT / "cmake" / "tf2_msgs"):
            self.cmake_install(source, stage)
        site = next(stage.glob("lib/python3*/site-packages"))
        (site / "par3d_ros" / "__init__.py").unlink()  # empty; ours takes its place
        shutil.copytree(
            site / "par3d_ros",
            Path(ROOT if self.editable_mode else self.build_lib, "par3d_ros"),
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns("__pycache__", "*.c"),
        )
        # Editable or not, tf2_msgs goes into site-packages, as the other ROS wheels do.
        files = [*stage.glob("lib/*.so"), *stage.glob("share/**/*")]
        files += [file for kind in ("py", "so") for file in site.glob(f"tf2_msgs/**/*.{kind}")]
        self.distribution.data_files[:] = [
            (str(file.parent.relative_to(stage)), [str(file)]) for file in files if file.is_file()
        ]

    def cmake_install(self, source: Path, stage: Path) -> None:
        prefix = str(Path(find_spec("rosidl_adapter").origin).parents[4])
        env = os.environ | {"AMENT_PREFIX_PATH": prefix, "CMAKE_PREFIX_PATH": prefix}
        options = {
            "BUILD_TESTING": "OFF",
            "CMAKE_INSTALL_PREFIX": stage,
            "CMAKE_PROJECT_INCLUDE": ROOT / "cmake" / "ros_wheels.cmake",
            "PAR3D_INSTALL_PYTHON": "OFF",
            "Python3_EXECUTABLE": sys.executable,
        }
        defines = [f"-D{name}={value}" for name, value in options.items()]
        with tempfile.TemporaryDirectory() as build:  # a cache would name pip's last environment
            for step in (
                [
                    "-S",
                    source,
                    "-B",
                    build,
                    "-GNinja",
                    "-Wno-dev",
                    "--no-warn-unused-cli",
                    *defines,
                ],
                ["--build", build, "--target", "install"],
            ):
                subprocess.run(["cmake", *step], env=env, check=True)

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


class WithData(Distribution):
    def has_data(self) -> bool:
        """An editable install leaves out the data files, and so the libraries, without this."""
        return True


if reason := obstacle():
    print(f"par3d_ros: installing without the node's messages: {reason}.", file=sys.stderr)
    setup()
else:
    setup(
        ext_modules=[Extension("par3d_ros.messages", [])],  # makes this a platform wheel
        data_files=[("share/par3d_ros", ["package.xml"])],
        distclass=WithData,
        cmdclass={"build_ext": BuildMessages},
    )
