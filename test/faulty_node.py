"""The real node, whose model fails or hangs on certain commands, as it might on a shared GPU."""

import sys
import time
from pathlib import Path

import torch

from par3d_model import Perceiver
from par3d_ros.cli import node

ask = Perceiver.ask


def faulty(self, scene, command, approach=None):
    if command == "fill the gpu":
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
    if command == "fill the cpu":
        torch.empty(2**60, dtype=torch.uint8)
    if command == "mismatch":
        torch.ones(2) @ torch.ones(3)
    while command == "hang":
        torch.ones(500, 500) @ torch.ones(500, 500)
    if command.startswith("/"):  # slow: it answers once that file exists
        while not Path(command).exists():
            time.sleep(0.02)
        command = "grasp the mug handle"
    return ask(self, scene, command, approach)


Perceiver.ask = faulty
sys.exit(node())
