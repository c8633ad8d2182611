"""Tiny, untrained stand-ins for Utonia and LLaVA in their published formats, and their recipes."""

import string

import torch
import yaml
from transformers import LlamaTokenizer, LlavaConfig, LlavaForConditionalGeneration

from par3d_model.config import EncoderConfig
from par3d_model.network.encoder import PointEncoder
from par3d_training.recipe import read_recipe

ENCODER = {
    "in_channels": 9,
    "order": ("z", "z-trans", "hilbert", "hilbert-trans"),
    "enc_channels": (12, 12, 12, 24, 24),
    "enc_depths": (1, 1, 1, 1, 1),
    "enc_num_head": (1, 1, 1, 2, 2),
    "enc_patch_size": (32, 32, 32, 32, 32),
    "rope_base": 10,
    "mask_token": True,
}
WIDTH, VISION_WIDTH = 32, 24


def write_encoder(path, **changes):
    values = {name: each for name, each in (ENCODER | changes).items() if each is not None}
    known = {name: each for name, each in values.items() if name in EncoderConfig.model_fields}
    torch.manual_seed(0)
    weights = PointEncoder(EncoderConfig(**known)).state_dict()
    upstream = {"stride": (2, 2, 2, 2), "drop_path": 0.3, "enable_flash": True, "enc_mode": True}
    torch.save({"config": upstream | values, "state_dict": weights}, path)
    return str(path)


def tokenizer():
    """Llama's, with a token for each character."""
    characters = "▁" + string.ascii_letters + string.digits + string.punctuation
    tokens = ["<unk>", "<s>", "</s>", *characters, "▁zebra", "▁walrus"]
    return LlamaTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[])


def write_llava(folder):
    words = tokenizer()
    sizes = {"intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = {"hidden_size": WIDTH, "vocab_size": len(words), "initializer_range": 0.15}
    config = LlavaConfig(
        text_config={"model_type": "llama", **sizes, **text},
        vision_config={"model_type": "clip_vision_model", "hidden_size": VISION_WIDTH, **sizes},
    )
    torch.manual_seed(0)
    llava = LlavaForConditionalGeneration(config)
    llava.lm_head.weight.data *= 3  # it stays frozen, and a weaker one could never be sure
    llava.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def write_recipe(folder, name, **stages):
    """A bundled recipe with other widths, and with the given changes to its stages."""
    folder.mkdir(parents=True, exist_ok=True)
    language = {"base": write_llava(folder / "llava"), "lora_rank": 8, "lora_alpha": 16}
    language |= {"projector_inputs": VISION_WIDTH, "max_reply_tokens": 16}
    model = {"language": language, "decoder": {"width": 32, "heads": 2}}
    recipe = {"extends": name, "model": model, **stages}
    if read_recipe(name).pretrained_encoder:
        recipe["pretrained_encoder"] = write_encoder(folder / "utonia.pth")
    else:
        model["encoder"] = ENCODER
    if read_recipe(name).model.draws_masks:
        language |= {"scene_tokens": 8, "preamble": "USER:"}
        model["voxels"] = {"size": 0.125}  # the miniature's points are far apart
    else:
        model["neck_channels"] = (16, 16, 16, 16)
    (folder / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    return str(folder / "tiny.yaml")
