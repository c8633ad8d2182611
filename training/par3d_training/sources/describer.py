"""Ask a vision-language model how large a shape is, and what it looks like."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from par3d_model.errors import ModelError
from par3d_model.hub import local_folder
from par3d_model.network.devices import choose_device, fast_dtype
from par3d_training.checkpoints import whole_or_absent
from par3d_training.scenepart.library import digest
from par3d_training.scenepart.meshes import Piece
from par3d_training.scenepart.paint import COLOURS
from par3d_training.sources.preview import render

_SIZE = (
    "This is a model of a {}. How many centimetres is the longest side of a real one? "
    "Give only the number."
)
_LOOK = (
    'Describe the shape of this {0} in a few words. Begin with "the", use the word "{0}", '
    "and name no colour or material."
)
_METRES = {
    "": 0.01,
    "cm": 0.01,
    "centimet": 0.01,
    "mm": 0.001,
    "millimet": 0.001,
    "m": 1,
    "met": 1,
    "inch": 0.0254,
}
_MOST_WORDS = 25


def parse_size(reply: str) -> float | None:
    """Metres, if the reply gives just one length."""
    found = re.findall(r"(\d+(?:\.\d+)?)\s*([a-z]*)", reply.lower())
    if len(found) != 1:
        return None
    unit = re.sub("(re|er|e)s?$", "", found[0][1])
    return float(found[0][0]) * _METRES[unit] if unit in _METRES else None


def parse_description(reply: str, name: str) -> str:
    """A noun phrase that names the thing, or else nothing. Colours are drawn later, at random."""
    text = " ".join(reply.lower().partition(".")[0].strip('" ').split())
    text = re.sub("^(the|an?) ", "", text)
    barred = {*COLOURS, "gray", "is", "are", "has", "image"} & set(re.findall("[a-z]+", text))
    return (
        f"the {text}"
        if name in text and 1 < len(text.split()) <= _MOST_WORDS and not barred
        else ""
    )


class Describer:
    """Replies are kept in `cache`, so that an interrupted run does not ask again."""

    def __init__(self, model: str, cache: Path) -> None:
        self.name, self.cache = model, cache

    def size(self, name: str, pieces: list[Piece]) -> float | None:
        return parse_size(self._reply(pieces, _SIZE.format(name)))

    def description(self, name: str, pieces: list[Piece]) -> str:
        return parse_description(self._reply(pieces, _LOOK.format(name)), name)

    def _reply(self, pieces: list[Piece], question: str) -> str:
        picture = render(pieces, np.full((len(pieces), 3), 190))
        path = self.cache / f"{digest(f'{self.name} {question}'.encode() + picture.tobytes())}.txt"
        if not path.exists():
            reply = self._ask(picture, question)
            with whole_or_absent(path) as file:
                file.write(reply.encode())
        return path.read_text("utf-8")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        files = ["*.json", "*.jinja", "*.txt", "*.model", "*.safetensors"]
        folder, device = (
            local_folder(self.name, None, files, ("*.safetensors",)),
            choose_device(None),
        )
        try:
            processor = transformers.AutoProcessor.from_pretrained(folder)
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                folder, dtype=fast_dtype(device), use_safetensors=True
            )
        except (OSError, ValueError, ImportError) as error:
            raise ModelError(
                f"Cannot load {self.name} as a vision-language model: {error}"
            ) from error
        return processor, model.to(device)

    @torch.inference_mode()
    def _ask(self, picture: Image.Image, question: str) -> str:
        processor, model = self._loaded
        content = [{"type": "image", "image": picture}, {"type": "text", "text": question}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(model.device, model.dtype)
        ids = model.generate(**inputs, max_new_tokens=40, do_sample=False)
        return processor.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
