"""Files that are either whole or absent, whenever the process is killed."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import torch

from par3d_model.errors import ModelError

FORMAT_VERSION = 1


@contextmanager
def whole_or_absent(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """What processes left behind that were killed while they wrote `path`."""
    for partial in path.parent.glob(f"{path.name}.*.partial"):
        partial.unlink()


def save(content: dict[str, Any], path: Path) -> None:
    with whole_or_absent(path) as file:
        torch.save({"format_version": FORMAT_VERSION, **content}, file)


def load(path: Path) -> dict[str, Any]:
    """Reads tensors and plain values only, never code."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise ModelError(f"{path} is damaged. Restore it, or delete it to start over.") from error
    if content.pop("format_version", None) != FORMAT_VERSION:
        raise ModelError(f"{path} is not in format {FORMAT_VERSION}. Upgrade par3d_ros.")
    return content


def fingerprint(modules: list[torch.nn.Module], context: str = "") -> str:
    """Names some frozen weights, so that nothing made from other weights is mistaken for theirs."""
    digest = hashlib.sha256(context.encode())
    for module in modules:
        for parameter in module.parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
