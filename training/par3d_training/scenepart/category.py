"""What the generator knows about one kind of thing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from numpy.random import Generator

from par3d_training.scenepart.meshes import Piece

Builder = Callable[[Generator], list[Piece]]


def each(text: str) -> tuple[str, ...]:
    """The items of a `|`-separated list."""
    return tuple(" ".join(item.split()) for item in text.split("|") if item.strip())


@dataclass(frozen=True)
class Category:
    names: tuple[str, ...]
    """The class's own name, then its synonyms."""
    build: Builder | None
    """Draws one shape, upright, with its front towards -y. None if only props supply shapes."""
    parts: tuple[str, ...] = ()
    """The coarse parts that can be asked for."""
    details: tuple[str, ...] = ()
    """The fine parts."""
    large: bool = False
    """Furniture, which the model recognises on its coarse grid."""
    kind_of: str | None = None
    """A category whose name covers this one too, as "chair" covers an armchair."""
    held_by: str | None = None
    """The part that a plain "pick it up" means."""
    uses: tuple[str, ...] = ()
    """What it is for, completing "something to ..."."""
    props: str | None = None
    """A pattern for the file names of props of this kind."""
    frequency: float = 1.0
    lying: float = 0.0
    """The chance that it lies on its side."""
    upturned: float = 0.0
    printed: float = 0.15
    """The chance that it carries a pattern."""
    finish: Literal["any", "wood", "metal", "white"] = "any"
    """What about half of them look like."""

    @property
    def name(self) -> str:
        return self.names[0]


def category(
    names: str, parts: str = "", details: str = "", uses: str = "", **traits: Any
) -> Callable[[Builder | None], Category]:
    """Turns a function that draws a shape into a category. Lists are `|`-separated."""
    return lambda build: Category(
        each(names), build, each(parts), each(details), uses=each(uses), **traits
    )
