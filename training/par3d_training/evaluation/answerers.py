"""Answer prepared examples through the public API."""

from __future__ import annotations

from collections.abc import Iterator

from par3d_model import Cloud, Perceiver
from par3d_model.commands import MAX_CHARACTERS
from par3d_training.datasets.prepared import Example, LabelledScene
from par3d_training.evaluation.predictions import Answer


def ask_perceiver(
    perceiver: Perceiver, scene: LabelledScene, examples: list[Example]
) -> Iterator[Answer | None]:
    """A command is cut to the API's limit. Captions need a mask prompt, which the API lacks."""
    seen = perceiver.observe(Cloud(scene.xyz, scene.rgb), (0, 0, 1), scene.viewpoint)
    for example in examples:
        if example.task == "caption":
            yield None
        else:
            result = perceiver.ask(seen, example.command[:MAX_CHARACTERS])
            yield Answer(result.text, result.object_mask, result.part_mask)
