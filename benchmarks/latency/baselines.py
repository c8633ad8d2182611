"""What a competent user would write with Open3D, eager PyTorch and transformers' `generate`."""

from __future__ import annotations

import copy
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn

from par3d_model import Cloud, Gripper, Perceiver, Result
from par3d_model.model_folder import load_network
from par3d_model.network.decoding import MAX_REPLY_TOKENS, Generated, Informer, to_generated
from par3d_model.network.language import LanguageModel
from par3d_model.window import import_open3d


def to_open3d(cloud: Cloud) -> Any:
    open3d = import_open3d()
    measured = np.isfinite(cloud.xyz).all(axis=1) & cloud.xyz.any(axis=1)
    vectors = open3d.utility.Vector3dVector
    points = open3d.geometry.PointCloud(vectors(cloud.xyz[measured].astype(float)))
    if cloud.rgb is not None:
        points.colors = vectors(cloud.rgb[measured] / 255)
    return points


def preprocess(points: Any, size: float) -> Any:
    """Normals come after thinning, with the search that Open3D's tutorials use."""
    thinned = points.voxel_down_sample(size)
    thinned.estimate_normals(import_open3d().geometry.KDTreeSearchParamHybrid(2 * size, 30))
    thinned.orient_normals_towards_camera_location()
    return thinned


class _Head(nn.Module):
    """The model's own read-out, which keeps each state and the chance of its best token."""

    def __init__(self, language: LanguageModel, informer: Informer, command_tokens: int) -> None:
        super().__init__()
        self.logits, self.informer, self.command_tokens = language.logits, informer, command_tokens
        self.states: list[Tensor] = []
        self.chances: list[Tensor] = []

    def forward(self, states: Tensor) -> Tensor:
        if not self.states:
            self.inform, (self.note,) = self.informer([states[0, -self.command_tokens :].float()])
        last = states[:, -1]
        where = torch.tensor([[0], [len(self.states)]], device=states.device)
        logits = self.logits(self.inform(last.float(), *where).to(last))
        self.states.append(last[0].float())
        self.chances.append(logits.softmax(1).max())
        return logits[:, None]


class Generating:
    """Greedy `generate`, with its usual KV cache, on the whole prompt."""

    def __init__(self, language: LanguageModel) -> None:
        shared = {id(each): each for each in language.llm.parameters()}
        self._language, self._llm = language, copy.deepcopy(language.llm, shared)
        known = self._llm.get_input_embeddings().weight
        table = torch.cat([known, language.token_inputs.to(known)])
        self._llm.set_input_embeddings(nn.Embedding.from_pretrained(table))
        self._llm.config.vocab_size = len(table)

    @torch.inference_mode()
    def reply(self, scene_tokens: Tensor, command: str, informer: Informer) -> Generated:
        language = self._language
        words = language.embed([language.start_id, *language.command_ids(command)])
        head = _Head(language, informer, len(words) - 1)
        prompt = torch.cat([words[:1], scene_tokens.to(words), words[1:]])[None]
        self._llm.set_output_embeddings(head)
        tokens = self._llm.generate(
            inputs_embeds=prompt,
            attention_mask=torch.ones(prompt.shape[:2], dtype=torch.long, device=prompt.device),
            do_sample=False,
            logits_to_keep=0,  # the head is shown every state, but reads out only the last
            max_new_tokens=MAX_REPLY_TOKENS + 1,
            eos_token_id=language.end_id,
            pad_token_id=language.end_id,
        )
        chances = torch.stack(head.chances).tolist()
        return to_generated(
            language, head.note, tokens[0].tolist(), chances, head.states, MAX_REPLY_TOKENS
        )


class Pipeline:
    """The bundled model with nothing kept between commands. It shares our masks and planner."""

    def __init__(self, device: torch.device, precision: str = "auto") -> None:
        with mock.patch.object(LanguageModel, "speed_up"):
            network: Any = load_network(None, device, precision)
        self.generating = Generating(network.language)
        in_float32 = torch.autocast(device.type, enabled=False)
        network.backbone.forward = in_float32(network.backbone.forward)
        network.language.read_scene = lambda scene_tokens: scene_tokens
        network.replies = lambda scene_tokens, instances, commands: [
            self.generating.reply(scene_tokens, command, network.informer(instances))
            for command in commands
        ]
        self._perceiver = Perceiver(network, Gripper())

    def grasp(self, points: Any, up: np.ndarray, command: str) -> Result:
        thinned = preprocess(points, self._perceiver.network.config.voxels.size)
        rgb = np.rint(np.asarray(thinned.colors) * 255).astype(np.uint8)
        cloud = Cloud(np.asarray(thinned.points), rgb if thinned.has_colors() else None)
        return self._perceiver.ask(self._perceiver.observe(cloud, up), command)
