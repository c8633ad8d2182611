"""Answer the test sets with a model that draws masks, on the same inputs as in its training."""

from __future__ import annotations

import torch

from par3d_model.drawn_targets import drawn_chances, on_points
from par3d_model.network.par3d import Par3d
from par3d_model.replies import OBJ, PART
from par3d_model.superpoint_inventory import as_instances
from par3d_training.datasets.prepared import Example, LabelledScene
from par3d_training.evaluation.predictions import Answer
from par3d_training.scans import pooled, scan

_AT_ONCE = 32


@torch.inference_mode()
def ask_network(network: Par3d, scene: LabelledScene, examples: list[Example]) -> list[Answer]:
    """Unlike the node, this uses a mesh's own superpoints, and can prompt with a mask."""
    decoder, scanned = network.decoder, scan(scene, network.config)
    elements = pooled(network, scanned)
    queries, keys = decoder(elements), decoder.keys(elements)
    superpoints, answers = as_instances(queries), {}

    def ask(batch: list[Example], prompt: torch.Tensor | None = None) -> None:
        prefix = network.language.read_scene(network.scene_tokens(superpoints, prompt))
        replies = network.replies(prefix, superpoints, [each.command for each in batch])
        for example, generated in zip(batch, replies, strict=True):
            chances = drawn_chances(network, superpoints, keys, generated)
            masks = {name: on_points(each, scanned.superpoint) for name, each in chances.items()}
            answers[example] = Answer(generated.text, masks.get(OBJ), masks.get(PART))

    unprompted = [each for each in examples if each.task != "caption"]
    for start in range(0, len(unprompted), _AT_ONCE):
        ask(unprompted[start : start + _AT_ONCE])
    for example in (each for each in examples if each.task == "caption"):
        chosen = torch.from_numpy(scanned.prompting(scene.prompt_mask(example)))
        ask([example], decoder.prompted(queries, elements, chosen))
    return [answers[each] for each in examples]
