"""Reword training commands with a local LLM, keeping only rewordings that mean the same."""

from __future__ import annotations

import re
from dataclasses import replace

import torch

from par3d_model.config import LanguageConfig
from par3d_model.network.base_llm import load_base_llm
from par3d_model.network.devices import choose_device, fast_dtype
from par3d_training.scenepart import wording
from par3d_training.scenepart.examiner import Item
from par3d_training.scenepart.speaker import meaningful_words

_EXAMPLES = (
    ("find the red mug", "I would like you to find the red mug."),
    (
        "please grab the handle of the left pan",
        "Would you mind grabbing the handle of the left pan?",
    ),
    ("how many legs does the stool have?", "Tell me how many legs the stool has."),
)
_ASK = "Say this in other words: {}"
_SHARE = 4  # one command in this many is offered for rewording
_FILLERS = {
    "a",
    "an",
    "the",
    "of",
    "to",
    "is",
    "it",
    "its",
    "that",
    "i",
    "me",
    "you",
    "your",
    "my",
    "for",
    "on",
    "in",
    "at",
    "by",
    "up",
    "and",
    "please",
    "would",
    "like",
    "mind",
    "could",
    "can",
    "kindly",
    "tell",
    "does",
    "has",
    "have",
    "there",
    "are",
}
_NEGATIONS = {"not", "no", "never", "t", "dont", "without", "except", "stop", "but", "or"}


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def means_the_same(command: str, rewording: str) -> bool:
    """Every word that carries meaning is kept, in order, and only fillers are added.

    That refuses many good rewordings, but a changed colour, part or "not" would be a wrong label.
    """
    carrying = meaningful_words() | _NEGATIONS | {"a", "an", "any", "all"}
    before, after = _words(command), _words(rewording)
    kept = [
        [
            word
            for word in words
            if word in carrying and (word not in _FILLERS or word in ("a", "an"))
        ]
        for words in (before, after)
    ]
    stems = [{word[:4] for word in words if word not in _FILLERS} for words in (before, after)]
    is_plain = not any(
        re.search(rf"\b{re.escape(' '.join(_words(form.split('{}')[0])))}\b", " ".join(after))
        for form in wording.WONDER.trained
    )
    return before != after and kept[0] == kept[1] and stems[0] == stems[1] and is_plain


class Rewriter:
    def __init__(self, model: str) -> None:
        self.device = choose_device(None)
        llm, self.tokenizer = load_base_llm(LanguageConfig(base=model), fast_dtype(self.device))
        self.llm, self.tokenizer.padding_side = llm.to(self.device), "left"

    def __call__(self, items: list[Item]) -> list[Item]:
        """Sentences that ask for nothing are left alone: a small change could make them ask."""
        rows = [row for row, item in enumerate(items) if item.instruction.meaning is not None][
            ::_SHARE
        ]
        items = list(items)
        for row, text in zip(
            rows, self.reword([items[row].instruction.command for row in rows]), strict=True
        ):
            if means_the_same(items[row].instruction.command, text):
                items[row] = replace(
                    items[row], instruction=replace(items[row].instruction, command=text)
                )
        return items

    @torch.inference_mode()
    def reword(self, commands: list[str]) -> list[str]:
        if not commands:
            return []
        shown = [
            {"role": role, "content": text}
            for command, answer in _EXAMPLES
            for role, text in (("user", _ASK.format(command)), ("assistant", answer))
        ]
        chats = [
            [*shown, {"role": "user", "content": _ASK.format(command)}] for command in commands
        ]
        prompts = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        ).to(self.device)
        ids = self.llm.generate(
            **prompts, max_new_tokens=32, do_sample=False, pad_token_id=self.tokenizer.pad_token_id
        )
        return [
            text.strip()
            for text in self.tokenizer.batch_decode(
                ids[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True
            )
        ]
