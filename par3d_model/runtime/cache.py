"""Files that are slow to make, kept between starts. Any of them may be deleted."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from par3d_model.errors import ConfigError
from par3d_model.log import LOG

Loaded = TypeVar("Loaded")


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "par3d")
    return Path(os.environ.get("PAR3D_CACHE") or usual).expanduser()


def cached(name: str, write: Callable[[Path], None], load: Callable[[Path], Loaded]) -> Loaded:
    """Load a file, writing it first if it is missing or does not load."""
    path = cache_folder() / name
    if path.exists():
        try:
            return load(path)
        except Exception as error:  # each runtime has errors of its own
            LOG.warning(f"Cannot use {path}, so it is made again: {error}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent)
    except OSError as error:
        raise ConfigError(
            f"Cannot write in {path.parent} ({error.strerror}). Set PAR3D_CACHE to another folder."
        ) from error
    with scratch as partial:  # so that neither a power cut nor a second node meets half a file
        write(Path(partial, name))
        Path(partial, name).replace(path)
    return load(path)
