"""The model, and the one scene that it has encoded. All of this is slow, and blocks."""

from __future__ import annotations

import ctypes
import gc
import sys
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from par3d_model import Cloud, CloudError, Gripper, Par3dError, Result, Target
from par3d_model.geometry.change import successors
from par3d_ros import msg
from par3d_ros.faults import Fault
from par3d_ros.parameters import Parameters
from par3d_ros.snapshot import Snapshot

if TYPE_CHECKING:
    from par3d_model import Perceiver
    from par3d_model.scene import Scene

_KEEP_SECONDS = 10.0  # so that one noisy frame's refusal does not stand for ever


@dataclass(frozen=True, eq=False)
class Encoded:
    snapshot: Snapshot
    scene: Scene
    at: float
    """`time.monotonic()`."""

    def restated(self, result: Result, snapshot: Snapshot) -> Result:
        """A result about this scene, with masks over a later snapshot that shows the same."""
        if snapshot.is_copy_of(self.snapshot):
            return result
        targets = [_moved(each, self.snapshot.cloud, snapshot.cloud) for each in result.targets]
        return replace(result, point_count=len(snapshot.cloud), targets=targets)


class ModelSlot:
    def __init__(self, parameters: Parameters, gripper: Gripper) -> None:
        self._parameters, self._gripper = parameters, gripper
        self._perceiver: Perceiver | None = None
        self._encoded: Encoded | None = None
        self.device = self.backend = ""
        """Empty until the model is loaded."""
        self.load_error = ""
        self.encodings = 0

    def load(self) -> Perceiver:
        """Load the model unless that has been done, so a failure is tried again each time."""
        if self._perceiver is None:
            from par3d_model import Perceiver  # takes seconds, which Ctrl-C must not wait for
            from par3d_model.warm_up import warm_up

            given = self._parameters
            try:
                perceiver = Perceiver.load(
                    given.model or None,
                    gripper=self._gripper,
                    device=given.device or None,
                    backend=given.backend,
                    precision=given.precision,
                )
            except Par3dError as error:
                self.load_error = str(error)
                raise Fault(msg.Result.NO_MODEL, str(error)) from error
            warm_up(perceiver)
            self._perceiver, self.load_error = perceiver, ""
            self.backend = perceiver.backend
            self.device = str(next(perceiver.network.parameters()).device)
        return self._perceiver

    def unload(self) -> None:
        self._perceiver, self.device, self.backend, self.load_error = None, "", "", ""
        self.release()

    def release(self) -> None:
        """Forget the scene, and hand freed memory back to the GPU and the system."""
        self._encoded = None
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            libc.malloc_trim(0)

    def reusable(self, snapshot: Snapshot, within: float = 0.0) -> Encoded | None:
        """The encoding, if it shows the same as a snapshot and will be kept for so many seconds."""
        encoded = self._encoded
        if encoded is None or not snapshot.shows_same_as(encoded.snapshot):
            return None
        is_recent = time.monotonic() + within < encoded.at + _KEEP_SECONDS
        return encoded if is_recent or snapshot.is_copy_of(encoded.snapshot) else None

    def encode(self, snapshot: Snapshot) -> Encoded:
        self._encoded = None  # two at once may not fit
        try:
            scene = self.load().observe(
                snapshot.cloud, snapshot.up, snapshot.viewpoint, snapshot.sensors
            )
        except CloudError as error:
            known = {"header": snapshot.header, "sources": snapshot.sources}
            raise Fault(msg.Result.BAD_CLOUD, str(error), **known) from error
        self._encoded = Encoded(snapshot, scene, time.monotonic())
        self.encodings += 1
        return self._encoded


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch's CPU allocator, cuBLAS, cuDNN and ONNX Runtime raise plain errors."""
    signs = ("out of memory", "can't allocate memory", "ALLOC_FAILED", "Failed to allocate memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def _moved(target: Target, before: Cloud, after: Cloud) -> Target:
    new, old = successors(before.xyz, after.xyz, target.object_mask)
    masks = np.zeros((2, len(after)), bool)
    masks[:, new] = target.object_mask[old], target.part_mask[old]
    return replace(target, object_mask=masks[0], part_mask=masks[1])
