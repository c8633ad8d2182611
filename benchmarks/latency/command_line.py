"""`par3d ask`, from starting the process to its end."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from latency.meters import Runs, now
from latency.workload import FIRST_COMMAND
from par3d_model import Cloud
from par3d_model.cloud_files.ply import write_ply

_REFUSED = 1


def through_command_line(cloud: Cloud, repeats: int) -> Runs:
    """A child's peak is at least its parent's, so call this before loading a model."""
    runs = Runs()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cloud.ply")
        write_ply(file, cloud, np.zeros(len(cloud), np.uint8))
        command = [str(Path(sys.executable).with_name("par3d")), "ask", str(file), FIRST_COMMAND]
        for _ in range(repeats):
            start = now()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                _, status, usage = os.wait4(process.pid, 0)
                runs.seconds.append(now() - start)
                process.returncode = code = os.waitstatus_to_exitcode(status)
                is_refusal = code == _REFUSED and process.stdout and process.stdout.read()
            if code and not is_refusal:
                raise subprocess.CalledProcessError(code, command)
            runs.peak = max(runs.peak, usage.ru_maxrss * 1024)
    return runs
