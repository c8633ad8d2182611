"""Turn a folder or a Hugging Face id into a folder on this machine."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants, snapshot_download

from par3d_model.errors import ModelError

_LONGEST_WAIT = 86_400  # seconds; a timeout of weeks, set to mean none, overflows the hub's client


def local_folder(
    name: str, revision: str | None, files: list[str], needed: tuple[str, ...]
) -> Path:
    """Fetch the `files` patterns, unless the cache has a match for each of `needed`."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    if name.count("/") != 1 or name.startswith((".", "/", "~")) or Path(name).parent.is_dir():
        raise ModelError(f"There is no model folder at '{name}'. Give a folder or a hub id.")

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)

    def fetch(offline: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=files, local_files_only=offline
            )
        )

    with suppress(OSError, ValueError):
        cached = fetch(offline=True)
        if all(any(cached.glob(pattern)) for pattern in needed):
            return cached
    try:
        return fetch(offline=False)
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise ModelError(
            f"'{name}' is neither a folder nor cached, and downloading it from huggingface.co "
            f"failed ({type(error).__name__}). Check the name, then start once with a network, "
            "or copy ~/.cache/huggingface from a machine that has."
        ) from error
