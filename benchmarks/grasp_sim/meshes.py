"""Read the scanned and modelled objects, and label their parts."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
import yaml
from PIL import Image

from grasp_sim.generated import Piece, grounded, plain_paints, turn
from grasp_sim.shapes import UNKNOWN_MASS, Shape

RULES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
_COLOURS = 8
_UNTEXTURED = (190, 185, 175)
_MAX_EDGE = 0.008  # so that a label's border does not follow a coarse mesh's triangles


@cache
def read_mesh(folder: Path) -> Shape:
    rule = RULES[folder.name]
    mesh: Any = trimesh.load_mesh(folder / "model.obj")
    if (folder / "texture.png").exists():
        rgb = mesh.visual.to_color().vertex_colors[mesh.faces[:, 0], :3]
    else:
        mesh = mesh.subdivide_to_size(_MAX_EDGE)
        rgb = np.tile(np.array(_UNTEXTURED, np.uint8), (len(mesh.faces), 1))
    indexed = Image.fromarray(np.ascontiguousarray(rgb[None])).quantize(_COLOURS)
    paints, palette = np.asarray(indexed)[0], np.reshape(indexed.getpalette() or [], (-1, 3)) / 255
    part = rule.get("part", "handle")
    parts = np.where(_on_part(rule, 1000 * mesh.triangles_center), part, "body")
    rotation = turn(rule["lay"], np.pi / 2) if "lay" in rule else np.eye(3)
    pieces = []
    for name, paint in sorted(set(zip(parts.tolist(), paints.tolist(), strict=True))):
        used, faces = np.unique(
            mesh.faces[(parts == name) & (paints == paint)], return_inverse=True
        )
        vertices = np.asarray(mesh.vertices)[used] @ rotation.T
        pieces.append(Piece(vertices, faces.reshape(-1, 3), part=name, paint=str(paint)))
    mass = rule.get("mass", UNKNOWN_MASS)
    return Shape(rule["name"], grounded(pieces), plain_paints(palette), part, mass)


def _on_part(rule: dict, xyz: np.ndarray) -> np.ndarray:
    distance, start = xyz @ rule["along"] / np.linalg.norm(rule["along"]), rule["start"]
    if isinstance(start, list):
        start = np.interp(xyz[:, 2], *np.transpose(start))
    return (distance > start) & (distance < rule.get("end", np.inf))
