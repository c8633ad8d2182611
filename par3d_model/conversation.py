"""Several commands in turn about one scene."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from par3d_model.grasping.cone import Cone
from par3d_model.results import Result

if TYPE_CHECKING:
    from par3d_model.perceiver import Perceiver
    from par3d_model.scene import Scene

REMEMBERED_TURNS = 3


class Conversation:
    """3DMIT reads the last few turns, so "it" has a meaning. PAR3D reads each command alone."""

    def __init__(self, perceiver: Perceiver, scene: Scene) -> None:
        self._perceiver, self._scene = perceiver, scene
        self._turns: deque[tuple[str, str]] = deque(maxlen=REMEMBERED_TURNS)

    def ask(self, command: str, approach: Cone | None = None) -> Result:
        """As `Perceiver.ask`."""
        (result,) = self._perceiver.ask_all(self._scene, [command], approach, turns=self._turns)
        self._turns.append((command, result.reply))
        return result
