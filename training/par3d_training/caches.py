"""What frozen weights make of each scene, computed once and kept on disk."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader
from tqdm import tqdm

from par3d_model.network.vision import Vision
from par3d_training import checkpoints, processes
from par3d_training.forking import FORK


@dataclass(frozen=True)
class Cache:
    folder: Path
    """Named after everything that the contents depend on."""
    count: int
    network: Vision
    make: Callable[[Vision, int], dict[str, Any]]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> dict[str, Any]:
        return checkpoints.load(self.folder / f"{index}.pt")

    def filled(self, workers: int) -> Cache:
        """Make what is missing. Several workers do that on the CPU, one on the network's device."""
        own = processes.share(range(self.count))
        missing = [index for index in own if not (self.folder / f"{index}.pt").exists()]
        maker = replace(self, network=copy.deepcopy(self.network).cpu()) if workers > 1 else self
        jobs: Any = missing
        pool: Any = {"num_workers": workers, "multiprocessing_context": FORK} if workers > 1 else {}
        loader = DataLoader(jobs, None, collate_fn=maker._store, **pool)
        for _ in tqdm(loader, "scenes", mininterval=5, disable=not missing):
            pass
        processes.wait()
        return self

    def _store(self, index: Any) -> None:
        checkpoints.save(self.make(self.network, index), self.folder / f"{index}.pt")
