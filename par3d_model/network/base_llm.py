"""Find the pretrained LLM that a model builds on, downloading it only when it is not cached."""

from __future__ import annotations

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from par3d_model.config import LanguageConfig
from par3d_model.errors import ModelError
from par3d_model.hub import local_folder

_FILES = ["*.safetensors", "config.json", "*.index.json", "tokenizer*", "special_tokens_map.json"]
_PROJECTOR = "multi_modal_projector."


def _folder(config: LanguageConfig) -> Path:
    return local_folder(
        config.base, config.revision, _FILES, needed=("config.json", "tokenizer*", "*.safetensors")
    )


def load_base_llm(
    config: LanguageConfig, dtype: torch.dtype
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A causal LM, or the language model of a LLaVA."""
    folder = _folder(config)
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # it would list every layer that is left out on purpose
    logging.disable_progress_bar()
    try:
        return _load(folder, config.layers, dtype)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot load the LLM in {folder}: {error} Fetch it again.") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _load(
    folder: Path, layers: int | None, dtype: torch.dtype
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    architecture = AutoConfig.from_pretrained(folder)
    is_llava, text = architecture.model_type == "llava", architecture.get_text_config()
    text.num_hidden_layers = layers or text.num_hidden_layers
    kind = AutoModelForImageTextToText if is_llava else AutoModelForCausalLM
    llm, report = kind.from_pretrained(
        folder, config=architecture, dtype=dtype, use_safetensors=True, output_loading_info=True
    )
    if missing := report["missing_keys"]:  # transformers would leave them random
        raise ValueError(f"It lacks {min(missing)}.")
    return _without_vision(llm) if is_llava else llm, AutoTokenizer.from_pretrained(folder)


def _without_vision(llava: PreTrainedModel) -> PreTrainedModel:
    decoder = llava.model.language_model
    with torch.device("meta"):
        llm = AutoModelForCausalLM.from_config(decoder.config)
    llm.model, llm.lm_head = decoder, llava.lm_head
    return llm.eval()


def boundary_ids(llm: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> tuple[int, int]:
    """The start and the end token. Some LLMs have no start token, and some several end tokens."""
    start, end = llm.config.bos_token_id, llm.config.eos_token_id
    end = end if isinstance(end, int) else tokenizer.eos_token_id
    return end if start is None else start, end


def llava_projector(config: LanguageConfig) -> dict[str, Tensor]:
    """The weights of the base's own projector; none if it is a plain LLM."""
    weights: dict[str, Tensor] = {}
    for path in sorted(_folder(config).glob("*.safetensors")):
        with safe_open(path, "pt") as file:
            weights |= {
                name.partition(_PROJECTOR)[2]: file.get_tensor(name)
                for name in file.keys()  # noqa: SIM118
                if _PROJECTOR in name
            }
    return weights
