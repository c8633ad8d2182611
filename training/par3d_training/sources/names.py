"""The project's names for what other datasets call things and parts."""

from __future__ import annotations

import re

from par3d_training.scenepart.catalogue import BUILT_IN

MEANINGS = {"cup": "mug"} | {
    name: kind.name for kind in BUILT_IN.values() for name in kind.names[1:]
}
"""Words that already stand for a built-in category."""
_THINGS = MEANINGS | {
    "storage furniture": "cabinet",
    "trash can": "bin",
    "garbage bin": "bin",
    "display": "monitor",
    "sinks": "sink",
    "love seat": "sofa",
    "shelf": "bookcase",
    "dresser": "chest of drawers",
    "refrigerator": "fridge",
}
# The first that fits one of 3D-FUTURE's categories, or of MiDiffusion's classes, names it.
_FURNITURE = {
    "pendant|ceiling": "ceiling lamp",
    "armchair": "armchair",
    "stool": "stool",
    r"\bbed\b": "bed",
    "sofa": "sofa",
    "chair": "chair",
    "bookcase|shelf": "bookcase",
    "cabinet|console": "cabinet",
    "table": "table",
    "floor lamp": "lamp",
}
_PARTS = {"backrest": "back", "tabletop": "top", "countertop": "top", "arm": "armrest"}


def words(label: str) -> str:
    """`StorageFurniture` and `storage_furniture` both give `storage furniture`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).replace("_", " ")
    return " ".join(spaced.lower().split())


def thing_name(label: str) -> str:
    name = words(label)
    return name if name in BUILT_IN else _THINGS.get(name, name)


def furniture_name(label: str) -> str:
    fitting = (name for pattern, name in _FURNITURE.items() if re.search(pattern, words(label)))
    return next(fitting, thing_name(label))


def part_name(label: str, hosts: tuple[str, ...]) -> str:
    """Without its host's name: a chair's `chair_seat` is its `seat`."""
    name = words(label)
    for host in hosts:
        name = name.removeprefix(f"{words(host)} ")
    return _PARTS.get(name, name)
