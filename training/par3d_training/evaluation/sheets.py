"""Many small pictures in one file."""

from __future__ import annotations

import tempfile
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from par3d_model import Cloud, picture
from par3d_model.grasping.gripper import load_gripper
from par3d_model.upright_cloud import make_upright
from par3d_training.evaluation.judging import true_pieces
from par3d_training.scenepart.captures import Capture
from par3d_training.scenepart.dataset import Sample

_TILE, _COLUMNS = (480, 300), 4


def tile(capture: Capture, labels: np.ndarray, caption: str) -> Image.Image:
    """The capture from its viewpoint, with (N,) labels as in `Result.labels`."""
    cloud = make_upright(Cloud(capture.xyz, capture.rgb), (0, 0, 1), capture.viewpoint)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tile.bmp")
        picture.draw(path, cloud, labels, [], load_gripper(None), textwrap.fill(caption, 80))
        with Image.open(path) as image:
            return image.resize(_TILE, Image.Resampling.LANCZOS)


def _overview(capture: Capture, caption: str) -> Image.Image:
    """From above, since a scan surrounds its own viewpoint."""
    low, high = np.percentile(capture.xyz[capture.instance > 0], (1, 99), axis=0)
    middle, span = (low + high) / 2, np.linalg.norm(high - low)
    below = capture[np.flatnonzero(capture.xyz[:, 2] < high[2])]
    toward = (capture.viewpoint - middle) * (1, 1, 0)
    eye = middle + span * (0.5 * toward / np.linalg.norm(toward) + np.array([0, 0, 1.2]))
    return tile(replace(below, viewpoint=eye), np.zeros(len(below.xyz), np.uint8), caption)


def write_sheet(path: Path, tiles: list[Image.Image]) -> None:
    sheet = Image.new("RGB", (_TILE[0] * _COLUMNS, _TILE[1] * max(1, -(-len(tiles) // _COLUMNS))))
    for index, each in enumerate(tiles):
        sheet.paste(each, (index % _COLUMNS * _TILE[0], index // _COLUMNS * _TILE[1]))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def sample_tiles(samples: Iterable[Sample]) -> list[Image.Image]:
    """For each scene, the whole of it and then three of its commands with their true masks."""
    tiles = []
    for sample in samples:
        capture = sample.capture
        caption = f"{len(sample.graph.facts)} named objects, {len(capture.xyz):,} points"
        tiles.append(_overview(capture, caption))
        grounded = [item.instruction for item in sample.items if item.instruction.targets]
        for each in grounded[:: len(grounded) // 3 + 1]:
            tiles.append(tile(capture, true_pieces(capture, each)[capture.piece], each.command))
    return tiles
