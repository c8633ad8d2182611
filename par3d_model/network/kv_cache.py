"""The LLM's keys and values, in memory that is set aside once and written by slot."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from par3d_model.network.cuda_graphs import Replayed
from par3d_model.network.language import LanguageModel, Prefix

_WIDTH_STEP, _SLOT_STEP = 32, 256  # a graph serves one shape, so shapes are rounded up
_REPLAYING = threading.Lock()


class SlotCache(DynamicCache):
    """A scene's prefix, then whatever has been read. Masks alone say which slots count."""

    def __init__(self, language: LanguageModel, like: Prefix, batch: int, slots: int) -> None:
        super().__init__()
        self.batch, self.slots, self.filled = batch, slots, 0
        self._language, self._like = language, like[0][0].new_empty(0)
        self._stores = [
            [each.new_zeros(batch, each.shape[1], slots, each.shape[3]) for each in layer]
            for layer in like
        ]

    def restart(self, prefix: Prefix) -> None:
        self.filled = prefix[0][0].shape[2]
        for stores, layer in zip(self._stores, prefix, strict=True):
            for store, each in zip(stores, layer, strict=True):
                store[:, :, : self.filled] = each

    def read(self, ids: np.ndarray, visible: np.ndarray) -> Tensor:
        """The states of (B, T) tokens, which take the next slots, and see (B, T, filled + T)."""
        states = self._states(*self._inputs(ids, visible))
        self.filled += ids.shape[1]
        return states

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> Any:
        """What transformers' attention layers call."""
        return tuple(
            store.index_copy_(2, self._written, new.to(store))[:, :, : self._attended]
            for store, new in zip(self._stores[layer], (keys, values), strict=True)
        )

    def _inputs(self, ids: np.ndarray, visible: np.ndarray) -> list[Tensor]:
        visible[:, :, 0] = True  # even padding must attend to something
        written = np.arange(self.filled, self.filled + ids.shape[1])
        return [torch.from_numpy(each).to(self._like.device) for each in (ids, visible, written)]

    def _states(self, ids: Tensor, visible: Tensor, written: Tensor) -> Tensor:
        self._written, self._attended = written, visible.shape[2]
        embeddings = self._language.embed(ids)
        mask = (~visible[:, None]).to(embeddings) * torch.finfo(embeddings.dtype).min
        return self._language.states(embeddings, mask, visible.sum(2) - 1, self)


class ReplayedCache(SlotCache):
    """For one command. Its passes are padded to a few shapes, and replayed as CUDA graphs."""

    def __init__(self, language: LanguageModel, like: Prefix, slots: int) -> None:
        super().__init__(language, like, 1, slots)
        self._replayed: Callable[..., Tensor] = Replayed(self._states)

    def read(self, ids: np.ndarray, visible: np.ndarray) -> Tensor:
        width = ids.shape[1]
        padding = 0 if width == 1 else -width % _WIDTH_STEP
        ids = np.pad(ids, ((0, 0), (0, padding)))
        visible = np.pad(visible, ((0, 0), (0, padding), (0, self.slots - visible.shape[2])))
        states = self._replayed(*self._inputs(ids, visible))
        self.filled += width
        return states[:, :width]


class CachePool:
    """A graph works on the memory that it was recorded with, so those caches are kept."""

    def __init__(self, language: LanguageModel) -> None:
        self._language = language
        self._kept: dict[tuple[torch.device, torch.dtype], ReplayedCache] = {}

    @contextmanager
    def open(self, prefix: Prefix, batch: int, slots: int) -> Iterator[SlotCache]:
        """A cache that holds the prefix, and has room for `slots` in all."""
        if batch == 1 and replays(prefix[0][0]) and not self._language.training:
            with _REPLAYING:
                yield self._replayed(prefix, slots + _WIDTH_STEP)
        else:
            cache = SlotCache(self._language, prefix, batch, slots)
            cache.restart(prefix)
            yield cache

    def _replayed(self, prefix: Prefix, slots: int) -> ReplayedCache:
        kind = prefix[0][0].device, prefix[0][0].dtype
        if kind not in self._kept or self._kept[kind].slots < slots:
            self._kept[kind] = ReplayedCache(self._language, prefix, slots + -slots % _SLOT_STEP)
        self._kept[kind].restart(prefix)
        return self._kept[kind]


def replays(keys: Tensor) -> bool:
    return keys.is_cuda
