"""Film one generated trial, from the command to the lift, as a GIF."""

from __future__ import annotations

import argparse
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from grasp_sim import generated, methods
from grasp_sim.generated import Camera, block, turn
from grasp_sim.shapes import Shape
from grasp_sim.trials import GENERATED, Setup, Trial, set_up
from grasp_sim.world import FINGER, PALM
from par3d_model import Grasp, Status

_SIZE = (440, 330)
_EVERY, _FRAME_MS, _PAUSE_MS = 3, 60, 900


def _hand() -> list[Shape]:
    """The palm, the left finger and the right."""
    paints = generated.plain_paints(np.array([(0.95, 0.95, 0.95), (0.2, 0.75, 0.3)]))
    shapes = []
    for boxes, side, paint in (((PALM,), 1, "0"), (FINGER, 1, "1"), (FINGER, -1, "1")):
        pieces = [
            block(2 * x, 2 * y, 2 * z, paint=paint)
            .moved(offset=(0, 0, -z))
            .moved(turn("x", np.radians(tilt * side)), np.multiply(at, (1, side, 1)))
            for (x, y, z), at, tilt in boxes
        ]
        shapes.append(Shape("hand", pieces, paints))
    return shapes


def _side_view(setup: Setup, grasp: Grasp) -> Camera:
    """From where the sensor stands, the palm would hide the fingers."""
    at, middle = grasp.pose[:3, 3], setup.world.poses()[0, :3, 3]
    bearing = np.arctan2(*(middle - at)[1::-1]) + np.radians(55)
    aim = np.append((at + middle)[:2] / 2, at[2] + 0.04)
    return Camera(aim + turn("z", bearing) @ (0.7, 0, 0.32), aim, 1250, 880, 660)


def _frame(setup: Setup, camera: Camera) -> Image.Image:
    world = setup.world
    shapes = [body.shape for body in world.bodies] + _hand() + setup.room
    shapes[0] = generated.unprinted(shapes[0])
    poses = [
        *world.poses(),
        *world.poses(("hand", "left", "right")),
        *[np.eye(4)] * len(setup.room),
    ]
    rgb = generated.render(np.random.default_rng(1), shapes, np.array(poses), camera).rgb
    image = Image.fromarray((255 * rgb.clip(0, 1)).astype(np.uint8)).resize(_SIZE)
    corner, font = (10, _SIZE[1] - 10), ImageFont.load_default(18)
    ImageDraw.Draw(image).text(
        corner, f'"{setup.command}"', "white", font, "ld", stroke_width=2, stroke_fill="black"
    )
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=sorted(set(GENERATED)))
    parser.add_argument("number", type=int)
    parser.add_argument("gif", type=Path)
    parser.add_argument("--out", type=Path, default=Path("out/grasp_sim"))
    args = parser.parse_args()
    setup = set_up(Trial(args.subject, args.number), args.out, args.out / "hulls")
    grasp = methods.by_part(setup, None)
    if isinstance(grasp, Status):
        raise SystemExit(f"'{setup.command}' gave {grasp.name}. Choose another trial.")
    camera = _side_view(setup, grasp)
    frames, ticks = [_frame(setup, camera)], count()

    def watch() -> None:
        if next(ticks) % _EVERY == 0 and setup.world.data.qvel[:5].round(3).any():
            frames.append(_frame(setup, camera))

    print(setup.world.attempt(grasp, watch))
    palette = frames[-1].quantize(96)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    durations = [_PAUSE_MS, *[_FRAME_MS] * (len(rest) - 1), _PAUSE_MS]
    first.save(args.gif, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
