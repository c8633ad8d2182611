"""Utonia's encoder and a 7B Llama with random weights, which take as long as trained ones."""

from __future__ import annotations

from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, LlamaConfig

from latency.baselines import Generating
from latency.meters import timed
from latency.speedups import race
from latency.workload import FIRST_COMMAND
from par3d_model.config import ModelConfig
from par3d_model.geometry import on_device
from par3d_model.geometry.encoder_input import encoder_input
from par3d_model.model_folder import load_network
from par3d_model.network.backbone import Backbone
from par3d_model.network.decoding import GreedyDecoder, Informer
from par3d_model.network.devices import llm_dtype
from par3d_model.network.language import LanguageModel
from par3d_model.replies import FORMS
from par3d_model.runtime.backends import choose_backend
from par3d_model.runtime.graph_files import GraphFiles
from par3d_training.recipe import read_recipe

VOXELS = 100_000
LLAMA_7B = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32}
_HEAD_WIDTH = 128


def at_paper_sizes(device: torch.device, repeats: int) -> dict[str, float]:
    config = read_recipe("paper").model
    figures = time_encoder(config, VOXELS, device, repeats)
    figures |= time_llm(config, LLAMA_7B, device, repeats)
    return figures | {"paper_gpu_peak_gb": torch.cuda.max_memory_allocated(device) / 1e9}


@torch.inference_mode()
def time_encoder(
    config: ModelConfig, count: int, device: torch.device, repeats: int
) -> dict[str, float]:
    """On a rolling floor with one point in each voxel. The tables are timed apart."""
    size = config.voxels.size
    x, y = np.divmod(np.arange(count), int(count**0.5))
    xyz = (np.column_stack([x, y, 4 * np.sin(x / 9) * np.cos(y / 7)]) + 0.5) * size

    def tables() -> Any:
        voxels = on_device.voxelize(xyz.astype(np.float32), size, count, device)
        return encoder_input(voxels, None, np.ones(3), config, device=device)

    with torch.inference_mode(False):
        files = GraphFiles(Backbone(config).to(device).eval().requires_grad_(False), config)
        backend, scene = choose_backend(files, "auto", "auto"), tables()
    encoding = timed(partial(backend, scene.features, scene.levels), repeats)
    return {
        "paper_tables_ms": 1000 * timed(tables, repeats).median,
        f"paper_encoder_{backend.name}_ms": 1000 * encoding.median,
        f"paper_encoder_{backend.name}_p95_ms": 1000 * encoding.p95,
    }


def time_llm(
    config: ModelConfig, sizes: dict[str, int], device: torch.device, repeats: int
) -> dict[str, float]:
    """From a further command to the states of [OBJ] and [PART]."""
    language, wanted = _random_language(config, sizes, device), str(FORMS[0])
    decoder, generating = GreedyDecoder(language, map(str, FORMS)), Generating(language)
    informer = _steering(language, wanted)
    with torch.inference_mode():
        count = config.language.scene_tokens + len(language.text_ids(config.language.preamble))
        tokens = language.embed(list(range(count)))
        prefix = language.read_scene(tokens)
        ours = partial(decoder.generate, prefix, [FIRST_COMMAND], informer)
        theirs = partial(generating.reply, tokens, FIRST_COMMAND, informer)
        if {ours()[0].text, theirs().text} != {wanted}:
            raise RuntimeError(f"The random LLM could not be steered to '{wanted}'.")
        command, scene = timed(ours, repeats), timed(partial(language.read_scene, tokens), repeats)
        return {
            "paper_scene_tokens_ms": 1000 * scene.median,
            "paper_command_ms": 1000 * command.median,
            "paper_command_p95_ms": 1000 * command.p95,
            "paper_language_speedup": race([(ours, theirs)], repeats).speedup,
        }


def _random_language(
    config: ModelConfig, sizes: dict[str, int], device: torch.device
) -> LanguageModel:
    """With the bundled model's tokenizer, so that nothing is downloaded."""
    tokenizer = load_network(None, torch.device("cpu")).language.tokenizer
    architecture = LlamaConfig(
        **sizes, num_attention_heads=sizes["hidden_size"] // _HEAD_WIDTH, vocab_size=len(tokenizer)
    )
    dtype = llm_dtype(device, "auto")
    with device:
        llm = AutoModelForCausalLM.from_config(architecture, dtype=dtype)
    with mock.patch("par3d_model.network.language.load_base_llm", return_value=(llm, tokenizer)):
        language = LanguageModel(config.language, dtype)
    language.merge_adapter()
    return language.to(device).eval().requires_grad_(False)


def _steering(language: LanguageModel, reply: str) -> Informer:
    """Random weights would ramble. Each state is swapped for the read-out of the wanted token."""
    known = language.llm.get_output_embeddings().weight
    rows = torch.cat([known, language.token_outputs.to(known)])[language.reply_ids(reply)].float()

    def inform(_states: Tensor, _commands: Tensor, places: Tensor) -> Tensor:
        return 100 * rows[places.clamp(max=len(rows) - 1)]

    return lambda commands: (inform, commands)
