"""Meshes from a folder: clutter, and more shapes for the categories that they belong to."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import trimesh

from par3d_model.errors import ConfigError
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.meshes import Piece, bounds, turn

SMALL, LARGE = "small clutter", "large clutter"
UNLABELLED = "unlabelled"
"""The part name of a mesh whose parts are not known."""

# As clutter, these would teach contradictions: they look just like something with a name.
_LOOKALIKES = re.compile(
    "bottle|bowl|can(ister|$|_)|box|cup|knife|hammer|dagger|khukuri|sword|gladius|jug|flask|beaker"
    "|glass$|pot$|planter|barrel|bucket|brick|block|crate|packet|decanter|mortar|dispenser|shaker"
    "|axe|tin$|dish$|_bin|tidy|pistol|plinth|ingot|kerb|speaker|post_01|basket|chair|table$|door"
    "|shelf|drawers|monitor|_tv|spoon|ladle|fork|trowel|chisel|bradawl|binder|folder|paper_pad"
    "|avocado$|_tap|faucet|handle$|knob|retro_computer|tray"
)
_MAX_FACES = 4000
FURNITURE_SIZE = 0.45


@cache
def load_props(folder: Path | None) -> dict[str, list[Piece]]:
    """The y-up glTF files in a folder, under their category's name, `SMALL` or `LARGE`."""
    props: dict[str, list[Piece]] = defaultdict(list)
    if folder is None:
        return props
    files = sorted(folder.rglob("*.glb"), key=lambda file: file.name)
    if not files:
        raise ConfigError(f"There are no .glb props in {folder}. See docs/scenepart.md for them.")
    for file in files:
        kinds = [
            name
            for name, kind in CATEGORIES.items()
            if kind.props and re.search(kind.props, file.stem)
        ]
        if not kinds and _LOOKALIKES.search(file.stem):
            continue
        mesh = trimesh.load_mesh(file, process=False)
        piece = Piece(np.asarray(mesh.vertices), np.asarray(mesh.faces), UNLABELLED)
        size = LARGE if mesh.extents.max() > FURNITURE_SIZE else SMALL
        if len(mesh.faces) <= _MAX_FACES:
            props[kinds[0] if kinds else size].append(piece.moved(turn("x", np.pi / 2)))
    return props


def resized(piece: Piece, longest: float) -> Piece:
    low, high = bounds([piece])
    return replace(piece, vertices=piece.vertices * longest / (high - low).max())


def laid_flat(piece: Piece) -> Piece:
    """With its thinnest side up."""
    extent = np.ptp(piece.vertices, axis=0)
    return piece.moved(np.eye(3)[np.argsort(-extent)])
