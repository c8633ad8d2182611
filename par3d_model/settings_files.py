"""Read validated settings from YAML or JSON."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import ValidationError

from par3d_model.config import Settings
from par3d_model.errors import ConfigError

Kind = TypeVar("Kind", bound=Settings)


def read_settings(kind: type[Kind], path: Path) -> Kind:
    return validated(kind, read_values(path), str(path))


def read_values(path: Path) -> object:
    load = json.loads if path.suffix == ".json" else yaml.safe_load  # YAML refuses JSON's tabs
    try:
        return load(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, yaml.YAMLError) as error:
        raise ConfigError(f"{path} is malformed: {error}") from error


def validated(kind: type[Kind], values: object, source: str) -> Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}"
            for fault in error.errors()
        )
        raise ConfigError(f"Correct these in {source}: {'; '.join(faults)}") from error
