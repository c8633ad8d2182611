"""Whatever stops a command, as a result's status and text."""

from __future__ import annotations

from collections.abc import Sequence

from par3d_model import Par3dError
from par3d_ros.msg import Source


class Fault(Par3dError):
    def __init__(self, status: int, text: str, sources: Sequence[Source] = ()) -> None:
        super().__init__(text)
        self.status, self.text, self.sources = status, text, sources
