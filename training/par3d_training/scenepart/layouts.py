"""Furnished rooms, and crowded tabletops within them."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from par3d_training.scenepart import backdrop, clutter
from par3d_training.scenepart.catalogue import CATEGORIES
from par3d_training.scenepart.category import each
from par3d_training.scenepart.meshes import moved, pick, turn
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Layout, Shape, Surface, Thing
from par3d_training.scenepart.stock import Stock

_ROOMS = (
    each("cabinet|sink|stove|cabinet|fridge|cabinet|table|bin|door|stool|chest of drawers"),
    each(
        "desk|desk|cabinet|chest of drawers|bookcase|door|bin|office chair|table|chest of drawers"
    ),
    each("sofa|armchair|table|bookcase|cabinet|lamp|armchair|door|chest of drawers|table"),
    each("bed|chest of drawers|cabinet|desk|chest of drawers|door|lamp|chair|armchair|bin"),
    each("table|cabinet|chest of drawers|door|armchair|bookcase|chair|lamp|fridge|bench"),
)
_FREE_STANDING = each("table|chair|office chair|armchair|stool|other")
_ON_FURNITURE = each("lamp|monitor|microwave")
_LEANING = each("box|book|other|plate")
_TRIES = 100  # a library may have no cabinet that is low enough to work on


def room(rng: Generator, stock: Stock, small_things: int) -> Layout:
    layout = _empty(rng, rng.uniform(1.7, 2.9, 2))
    _furnish(rng, stock, layout, [name for name in pick(rng, *_ROOMS) if rng.random() < 0.85])
    strew(rng, stock, layout, small_things)
    return layout


def strew(
    rng: Generator, stock: Stock, layout: Layout, count: int, floor_share: float = 0.08
) -> None:
    """Put small things on the furniture."""
    bearing = [each for each in layout.surfaces if 0.25 < each.centre[2] < 1.7]
    floor = Surface(np.zeros(3), layout.half, 0.0)
    for _ in range(count):
        # Tables draw more things than seats and shelves do.
        choices = [pick(rng, *bearing or [floor]) for _ in range(2)]
        surface = (
            floor if rng.random() < floor_share else max(choices, key=lambda each: each.half.min())
        )
        _put_small(rng, stock, layout, surface)


def tabletop(rng: Generator, stock: Stock, count: int, furnished: bool) -> tuple[Layout, Surface]:
    """A room, and the patch of a table, a counter or the floor that about `count` things crowd."""
    layout = _empty(rng, rng.uniform(1.9, 3, 2), furnished)
    radius = rng.uniform(0.085, 0.125) * count**0.5 + 0.04
    patch = Surface(np.zeros(3), np.full(2, radius), 0.0)
    if rng.random() < 0.87:
        name = pick(rng, *["table"] * 6, "desk", "desk", "cabinet")
        for _ in range(_TRIES):
            if (shape := stock.draw(rng, name)).half[2] <= 0.55 and len(shape.thing.pieces) > 1:
                back = layout.half[1] - shape.half[1] - pick(rng, 0.02, rng.uniform(0, 1.3))
                layout.put(shape, np.array([0, back, 0]), 0.0)
                break
    for top in layout.surfaces[:1]:
        half = np.minimum(top.half, radius * np.array([max(1, radius / top.half[1]), 1]))
        patch = Surface(top.spot(rng.uniform(-1, 1, 2) * (1 - half / top.half)), half, 0.0, 0)
        if rng.random() < 0.3:
            layout.backdrop.append(backdrop.sheet(rng, patch.spot(rng.uniform(-0.4, 0.4, 2))))
    for _ in range(count):
        _put_small(rng, stock, layout, patch)
    if rng.random() < 0.12:
        spot = patch.spot(rng.uniform(-1, 1, 2)) + np.array([0, 0, rng.uniform(0.02, 0.25)])
        pieces = moved(clutter.reaching(rng), turn("z", rng.uniform(-1.8, 1.8)))
        shape = Shape(Thing("other", pieces, draw_finish(rng, "white")))
        layout.put(shape, spot + shape.origin, 0.0)
    if furnished:
        clear = [*(patch.centre - (0, 0.7, 0)), 0.5, 0.45, 2, 0]  # for the camera
        layout.boxes = np.vstack([layout.boxes, clear])
        if patch.host == 0 and rng.random() < 0.6:
            _seat(rng, stock, layout, layout.surfaces[0], pick(rng, "chair", "office chair"), 3)
        _furnish(rng, stock, layout, [name for name in pick(rng, *_ROOMS) if rng.random() < 0.35])
    return layout, patch


def _empty(rng: Generator, half: np.ndarray, decorated: bool = True) -> Layout:
    return Layout(half, backdrop=backdrop.shell(rng, half, decorated))


def _put_small(rng: Generator, stock: Stock, layout: Layout, surface: Surface) -> None:
    small = [each for each in layout.things if not each.large]
    is_twin = small and rng.random() < 0.24  # twins make commands ambiguous
    name = pick(rng, *small).category if is_twin else stock.small_kind(rng)
    platforms = [
        each
        for each in layout.surfaces
        if not layout.things[each.host].large and layout.things[each.host].support == surface.host
    ]
    platforms = [each for each in platforms if surface.holds(each.centre, 0)]
    if platforms and name in _LEANING and rng.random() < 0.3:
        shape, prop = stock.draw(rng, name, lean=-rng.uniform(0.2, 1.1)), pick(rng, *platforms)
        start, steps = np.append(prop.centre[:2], surface.centre[2]), np.arange(0, 0.25, 0.008)
        if layout.put_against(shape, start, prop.yaw, steps, surface.host):
            return
    shape = stock.draw(rng, name)
    if not (platforms and rng.random() < 0.2 and layout.put_on(rng, shape, pick(rng, *platforms))):
        layout.put_on(rng, shape, surface)


def _furnish(rng: Generator, stock: Stock, layout: Layout, names: list[str]) -> None:
    large = [name for name, kind in CATEGORIES.items() if kind.large and name not in _ON_FURNITURE]
    extras = [pick(rng, *large, *_FREE_STANDING) for _ in range(1 + len(names) // 3)]
    extras += ["other"] * int(rng.integers(3))
    floor, side = Surface(np.zeros(3), layout.half - 0.3, 0.0), int(rng.integers(4))
    for name in filter(stock.has, names + extras):
        shape, first = stock.draw(rng, name, large=True), len(layout.surfaces)
        if name in _FREE_STANDING and rng.random() < 0.75:
            yaw = pick(rng, 0, np.pi / 2) + rng.normal(0, 0.1) if name == "table" else None
            layout.put_on(rng, shape, floor, yaw)
        else:
            side = side if rng.random() < 0.5 else int(rng.integers(4))
            _line_up(rng, layout, shape, side)
        for top in layout.surfaces[first : first + 1]:
            _accompany(rng, stock, layout, name, top)


def _line_up(rng: Generator, layout: Layout, shape: Shape, side: int) -> None:
    """With its back to a wall, often shoulder to shoulder with a neighbour or a corner."""
    is_cupboard = shape.thing.category == "cabinet" and shape.half[2] < 0.45
    lift = rng.uniform(1.3, 1.5) if is_cupboard and rng.random() < 0.25 else 0.0
    gap = (
        0.0
        if shape.thing.category == "door" or lift
        else pick(rng, 0.02, 0.02, rng.uniform(0, 0.25))
    )
    for yaw in (side + np.arange(3)) * np.pi / 2:
        along, out = np.abs(layout.half @ turn("z", yaw)[:2, :2])
        room = max(along - shape.half[0], 0.01)
        for x in np.arange(pick(rng, -room, rng.uniform(-room, room)), room, 0.04):
            if layout.put(shape, turn("z", yaw) @ (x, out - shape.half[1] - gap, lift), yaw):
                return


def _accompany(rng: Generator, stock: Stock, layout: Layout, name: str, top: Surface) -> None:
    """Chairs at a table, and a screen, a lamp or a microwave on top."""
    if name == "desk":
        _seat(rng, stock, layout, top, pick(rng, "office chair", "office chair", "chair"), 1)
    if name == "table" and top.centre[2] > 0.62:
        seat = pick(rng, *["chair"] * 5, "office chair", "stool")
        _seat(rng, stock, layout, top, seat, int(rng.integers(1, 9)))
    if name in ("desk", "cabinet", "chest of drawers") and rng.random() < 0.55:
        usual = {"desk": "monitor", "cabinet": "microwave"}.get(name, "lamp")
        shape = stock.draw(rng, pick(rng, usual, usual, *_ON_FURNITURE))
        if top.centre[2] + 2 * shape.half[2] < 1.7:
            layout.put_on(rng, shape, top, top.yaw + rng.normal(0, 0.15))


def _seat(
    rng: Generator, stock: Stock, layout: Layout, top: Surface, name: str, count: int
) -> None:
    """A matching set, tucked in or pulled out."""
    shape, tidy = stock.draw(rng, name), rng.random() < 0.6
    for _ in range(count):
        side = 2 if count == 1 else pick(rng, 0, 0, 2, 2, 1, 3)
        edge = turn("z", side * np.pi / 2)[:2, :2] @ (pick(rng, -0.6, 0, 0.6), 1)
        yaw = top.yaw + side * np.pi / 2 + rng.normal(0, 0.06 if tidy else 0.55)
        steps = rng.uniform(-0.15, 0.1 if tidy else 0.5) + np.arange(0, 0.5, 0.06)
        layout.put_against(shape, top.spot(edge) * (1, 1, 0), yaw, steps)
