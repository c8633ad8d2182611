"""The trials: what stands where, what is asked, and what the camera measures."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull

from grasp_sim import generated
from grasp_sim.generated import Camera, bounds, turn
from grasp_sim.hulls import decompose, hull_of_each_piece
from grasp_sim.meshes import RULES, read_mesh
from grasp_sim.shapes import Shape
from grasp_sim.world import PALM, Body, World
from par3d_model import Cloud

POSES = 8
# A kind that is listed twice gets twice the trials. Every generated trial has a shape of its own.
GENERATED = (
    *("mug", "mug", "teapot", "kettle", "jug", "pan", "bottle", "bottle", "knife", "hammer"),
    *("drill", "screwdriver", "pliers", "scissors", "spatula", "spoon", "fork", "drawer", "drawer"),
)
_CLUTTER = ("box", "box", "can", "can", "bowl", "bottle", "carton", "fruit", "book")
_NEIGHBOURS = 5
_GAP = (0.01, 0.06)  # metres between a neighbour and the outline of what is already there
_WORDINGS = (
    "grasp the {name} {part}",
    "pick up the {name} by its {part}",
    "grab the {part} of the {name}",
    "lift the {name} by the {part}",
)
_DRAWER_WORDINGS = ("open the top drawer", "grasp the handle of the top drawer")
_HIDDEN = 1e-4  # square metres


@dataclass(frozen=True)
class Trial:
    subject: str
    """A mesh's folder, or a generated kind."""
    number: int
    seed: int = 0
    """0 for the benchmark. Tune on others."""

    def rng(self) -> Generator:
        return np.random.default_rng([self.seed, zlib.crc32(self.subject.encode()), self.number])

    @property
    def source(self) -> str:
        if self.subject not in RULES:
            return "generated"
        return "modelled" if self.subject.startswith("cc0") else "scanned"


def list_trials(seed: int = 0) -> list[Trial]:
    return [
        Trial(subject, number, seed)
        for subject in (*RULES, *dict.fromkeys(GENERATED))
        for number in range(POSES * max(GENERATED.count(subject), 1))
    ]


@dataclass(frozen=True)
class Setup:
    """A settled scene, in a frame whose z is up."""

    world: World
    room: list[Shape]
    camera: Camera
    command: str
    cloud: Cloud
    object_mask: np.ndarray
    part_mask: np.ndarray
    is_hidden: bool
    """Even a perfect camera would see less than a square centimetre of the part."""


def set_up(trial: Trial, meshes: Path, cache: Path) -> Setup:
    rng = trial.rng()
    if is_drawer := trial.subject == "drawer":
        bodies, camera = _chest(rng, cache)
    else:
        if trial.subject in RULES:
            target = read_mesh(meshes / trial.subject)
        else:
            part = "cap" if trial.subject == "bottle" else "handle"
            target = generated.thing(rng, trial.subject, part)
        bodies, camera = _tabletop(rng, target, cache)
    world, room, target = World(bodies), generated.room(rng, not is_drawer), bodies[0].shape
    shapes = [body.shape for body in bodies] + room
    poses = np.concatenate([world.poses(), [np.eye(4)] * len(room)])
    perfect = generated.render(rng, shapes, poses, camera)
    view = generated.measure(rng, perfect, camera)
    xyz = (camera.rays() * view.depth[..., None] + camera.position).reshape(-1, 3)
    named = [index for index, piece in enumerate(target.pieces) if piece.part == target.part]
    own = sum(len(shape.pieces) for shape in shapes[: 1 + is_drawer])
    piece = np.where(np.isfinite(view.depth), view.piece, -1).ravel()
    shown = ((perfect.depth[np.isin(perfect.piece, named)] / camera.focal) ** 2).sum()
    wordings = _DRAWER_WORDINGS if is_drawer else _WORDINGS
    return Setup(
        world,
        room,
        camera,
        wordings[trial.number % len(wordings)].format(name=target.name, part=target.part),
        Cloud(xyz, (255 * view.rgb.reshape(-1, 3)).astype(np.uint8)),
        (piece >= 0) & (piece < own),
        np.isin(piece, named),
        bool(shown < _HIDDEN),
    )


def _pose(rng: Generator) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = turn("z", rng.uniform(0, 2 * np.pi)), 0.0005
    return pose


def _outline(body: Body) -> np.ndarray:
    flat = np.concatenate([hull.vertices for hull in body.solid.hulls]) @ body.pose[:2, :3].T
    return flat[ConvexHull(flat).vertices] + body.pose[:2, 3]


def _room_for_palm(rng: Generator, target: Body) -> np.ndarray:
    """The palm's outline, across the part and somewhere along its middle half.

    The palm is 20 cm long, so without this most lying tools are out of any planner's reach.
    """
    part = np.concatenate([hull.vertices for hull in target.solid.hulls if hull.on_part])
    flat = part @ target.pose[:2, :3].T
    axes = np.linalg.eigh(np.cov(flat.T))[1][:, ::-1]
    low, high = (flat @ axes).min(axis=0), (flat @ axes).max(axis=0)
    middle = low + (high - low) * (rng.uniform(0.25, 0.75), 0.5)
    return (middle + np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * PALM[0][:2]) @ axes.T


def _tabletop(rng: Generator, target: Shape, cache: Path) -> tuple[list[Body], Camera]:
    """Neighbours slide in towards the target from all round, and stop a little short."""
    bodies = [Body(target, decompose(target, cache), _pose(rng))]
    outlines, first = [_outline(bodies[0]), _room_for_palm(rng, bodies[0])], rng.random()
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    sides = np.array([np.cos(angles), np.sin(angles)])
    for index in range(_NEIGHBOURS):
        name = str(rng.choice([each for each in _CLUTTER if each != target.name]))
        shape = generated.thing(rng, name)
        body = Body(shape, hull_of_each_piece(shape), _pose(rng))
        bearing = 2 * np.pi * (first + (index + rng.uniform(-0.3, 0.3)) / _NEIGHBOURS)
        spots = np.outer(np.arange(0.8, 0, -0.002), (np.cos(bearing), np.sin(bearing)))
        nearest = (_outline(body) @ sides).min(axis=0) + spots @ sides
        gaps = np.min([(nearest - (each @ sides).max(axis=0)).max(axis=1) for each in outlines], 0)
        body.pose[:2, 3] = spots[np.argmax(gaps < rng.uniform(*_GAP)) - 1]
        bodies.append(body)
        outlines.append(_outline(body))
    middle = np.append(rng.normal(0, 0.03, 2), bounds(target.pieces)[1][2] / 2)
    return bodies, _camera(rng, middle, (35, 70), np.pi)


def _chest(rng: Generator, cache: Path) -> tuple[list[Body], Camera]:
    drawer, rest = generated.top_drawer(rng)
    bodies = [
        Body(drawer, decompose(drawer, cache), np.eye(4), slide=np.array([0, -1, 0])),
        Body(rest, hull_of_each_piece(rest), np.eye(4), is_fixed=True),
    ]
    middle = np.mean(bounds(drawer.pieces), axis=0) - (0, 0, 0.1)
    return bodies, _camera(rng, middle, (15, 45), 0.6, distance=(0.7, 1.1))


def _camera(
    rng: Generator,
    aim: np.ndarray,
    degrees_down: tuple[float, float],
    swing: float,
    distance: tuple[float, float] = (0.5, 0.8),
) -> Camera:
    down, yaw = np.radians(rng.uniform(*degrees_down)), turn("z", rng.uniform(-swing, swing))
    offset = rng.uniform(*distance) * yaw @ (0, -np.cos(down), np.sin(down))
    return Camera(aim + offset, aim, 525, 640, 480)
