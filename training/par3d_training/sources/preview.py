"""Pictures of shapes: in colours by part for people, and in grey for a vision-language model."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from par3d_training.scenepart.camera import FAR, Camera, Renderer
from par3d_training.scenepart.meshes import Piece, bounds
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Thing

_FRONT, _BACK = (0.5, -1.5, 0.7), (-0.5, 1.5, 0.7)
_MOST_LISTED = 18


def render(
    pieces: list[Piece], colours: np.ndarray, eye: tuple = _FRONT, size: int = 384
) -> Image.Image:
    """With (pieces, 3) colours from 0 to 255."""
    rng, (low, high) = np.random.default_rng(0), bounds(pieces)
    middle, span = (low + high) / 2, np.linalg.norm(high - low)
    camera = Camera(middle + span * np.array(eye), middle, 1.7 * size, size, size)
    view = Renderer([Thing("other", pieces, draw_finish(rng))]).view(rng, camera)
    rgb = colours[view.piece] * (0.35 + 0.65 * view.facing[..., None])
    return Image.fromarray(np.where(view.depth[..., None] < FAR, rgb, 255).astype(np.uint8))


def tile(name: str, pieces: list[Piece]) -> Image.Image:
    """Its front and back, its size, and a key to its parts."""
    labels = [f"{each.part}/{each.detail}".rstrip("/") for each in pieces]
    keys = list(dict.fromkeys(labels))
    palette = {
        key: f"hsv({137 * row % 360},75%,{85 - 25 * (row // 8 % 2)}%)"
        for row, key in enumerate(keys)
    }
    colours = np.array(
        [Image.new("RGB", (1, 1), palette[each]).getpixel((0, 0)) for each in labels]
    )
    picture = Image.new("RGB", (480, 300), "white")
    picture.paste(render(pieces, colours, _FRONT, 230), (120, 25))
    picture.paste(render(pieces, colours, _BACK, 130), (350, 150))
    low, high = bounds(pieces)
    draw, sides = ImageDraw.Draw(picture), " x ".join(f"{100 * each:.0f}" for each in high - low)
    draw.text((8, 6), f"{name}: {sides} cm", "black", font_size=15)
    draw.text((400, 280), "back", "black")
    for row, key in enumerate(keys[:_MOST_LISTED]):
        draw.text((8, 30 + 14 * row), key, palette[key], font_size=12)
    return picture
