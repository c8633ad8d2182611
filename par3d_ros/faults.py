"""Whatever stops a command, as a result's status and text."""

from __future__ import annotations

from typing import Any

from par3d_model import Par3dError
from par3d_ros.msg import Result


class Fault(Par3dError):
    def __init__(self, status: int, text: str, **known: Any) -> None:
        """`known` holds any other fields of the result."""
        super().__init__(text)
        self.status, self.text, self._known = status, text, known

    def to_result(self) -> Result:
        return Result(status=self.status, text=self.text, **self._known)
