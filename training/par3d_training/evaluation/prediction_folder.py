"""A model's predictions, in a file for each scene, so that a run can resume and be shared."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError
from tqdm import tqdm

from par3d_model.config import Settings
from par3d_model.errors import ConfigError
from par3d_training.batches import grouped
from par3d_training.checkpoints import whole_or_absent

Kind = TypeVar("Kind", bound=Settings)


class _SceneFile(Settings):
    format_version: Literal[1] = 1
    model: str
    """Names the weights, so that no two models' predictions are mixed."""
    predictions: tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class PredictionFolder(Generic[Kind]):
    path: Path
    kind: type[Kind]
    """Of a prediction, which holds its `example`."""
    examples: Sequence[Any]
    """Each names its `scene`."""

    @cached_property
    def scenes(self) -> dict[str, list[Any]]:
        return dict(sorted(grouped(self.examples, lambda each: each.scene).items()))

    def fill(
        self, predict: Callable[[str, list[Any]], list[Kind]], model_id: str, rank: int, world: int
    ) -> None:
        """This process's share of the scenes, less those that are done."""
        for name in tqdm([*self.scenes][rank::world], "scenes", mininterval=5, disable=rank > 0):
            model, predictions = self._saved(name)
            if model not in (None, model_id):
                raise ConfigError(
                    f"{self.path} holds another model's predictions, or those from other objects. "
                    "Give another folder."
                )
            if predictions is None:
                made = tuple(each.model_dump() for each in predict(name, self.scenes[name]))
                content = _SceneFile(model=model_id, predictions=made).model_dump_json(indent=1)
                with whole_or_absent(self.path / f"{name}.json") as file:
                    file.write(content.encode())

    def read(self) -> Iterator[Kind]:
        """Of all the examples and one model, or else an error."""
        models = set()
        for name in self.scenes:
            model, predictions = self._saved(name)
            if predictions is None:
                raise ConfigError(
                    f"{self.path} lacks predictions for {name}. Run the same command again."
                )
            models.add(model)
            if len(models) > 1:
                raise ConfigError(
                    f"{self.path} mixes two models' predictions. Give another folder."
                )
            yield from predictions

    def _saved(self, name: str) -> tuple[str | None, list[Kind] | None]:
        """Whose a scene's file is, and its predictions if they are for these examples."""
        model = None
        try:
            saved = _SceneFile.model_validate_json((self.path / f"{name}.json").read_bytes())
            model = saved.model
            found: list[Any] = [self.kind.model_validate(each) for each in saved.predictions]
        except (FileNotFoundError, ValidationError):
            return model, None
        return model, found if [each.example for each in found] == self.scenes[name] else None
