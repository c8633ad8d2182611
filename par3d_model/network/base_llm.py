"""Find the pretrained LLM that a model builds on, downloading it only when it is not cached."""

from __future__ import annotations

from pathlib import Path

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from par3d_model.config import LanguageConfig
from par3d_model.errors import ModelError
from par3d_model.hub import local_folder

_FILES = ["*.safetensors", "config.json", "*.index.json", "tokenizer*", "special_tokens_map.json"]


def load_base_llm(
    config: LanguageConfig, dtype: torch.dtype
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    folder = local_folder(
        config.base, config.revision, _FILES, needed=("config.json", "tokenizer*", "*.safetensors")
    )
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # it would list every layer that is left out on purpose
    logging.disable_progress_bar()
    try:
        return _load(folder, config.layers, dtype)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot load the LLM in {folder}: {error} Fetch it again.") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _load(
    folder: Path, layers: int | None, dtype: torch.dtype
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    architecture = AutoConfig.from_pretrained(folder)
    architecture.num_hidden_layers = layers or architecture.num_hidden_layers
    llm = AutoModelForCausalLM.from_pretrained(
        folder, config=architecture, dtype=dtype, use_safetensors=True
    )
    return llm, AutoTokenizer.from_pretrained(folder)
