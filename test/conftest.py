import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from par3d_model import read_cloud
from par3d_model.cloud_files.ply import read_ply
from par3d_model.sample import SAMPLE_CLOUD, SAMPLE_COMMAND

# Every ROS process that a test starts inherits these, and so stays on this machine.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(
    Path(__file__).parents[1] / "config" / "fastdds_loopback.xml"
)
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
_CACHE = tempfile.TemporaryDirectory()
os.environ["PAR3D_CACHE"] = _CACHE.name


@pytest.fixture(scope="session")
def test_data():
    if "PAR3D_TEST_DATA" not in os.environ:
        pytest.skip("PAR3D_TEST_DATA does not name the folder of real captures and fixtures")
    return Path(os.environ["PAR3D_TEST_DATA"])


@pytest.fixture(scope="session")
def perceiver():
    from par3d_model import Perceiver

    return Perceiver.load()


@pytest.fixture(scope="session")
def exact():
    """For comparing two ways to one result, which half precision would round apart."""
    from par3d_model import Perceiver

    return Perceiver.load(precision="fp32")


@pytest.fixture(scope="session")
def sample():
    return read_cloud(SAMPLE_CLOUD)


@pytest.fixture(scope="session")
def sample_labels():
    """From the generator: 1 on the mug and 2 on its handle."""
    with SAMPLE_CLOUD.open("rb") as file:
        return np.array(read_ply(file)["label"])


@pytest.fixture(scope="session")
def scene(perceiver, sample):
    return perceiver.observe(sample)


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """All eight datasets, tiny, in their official formats."""
    from par3d_training.datasets.miniature import write_miniature

    folder = tmp_path_factory.mktemp("miniature")
    write_miniature(folder)
    return folder


@pytest.fixture(scope="session")
def prepared(miniature, tmp_path_factory):
    from par3d_training.datasets.prepare import prepare

    return prepare(miniature, tmp_path_factory.mktemp("prepared"))


@pytest.fixture
def ask_offline():
    """`par3d ask` in a process whose hub is a port of ours that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "no_proxy": "127.0.0.1",
        }
        program = "import sys; from par3d_model.cli import main; sys.exit(main())"
        command = [sys.executable, "-c", program, "ask", SAMPLE_CLOUD, SAMPLE_COMMAND]
        yield lambda *options, **env: subprocess.run(
            [*command, *options], env=os.environ | hub | env, capture_output=True, text=True
        )
