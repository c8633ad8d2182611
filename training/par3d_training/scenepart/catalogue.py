"""Every category in `categories/` and the library, and the classes that label scenes."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from par3d_model.config import Vocabulary
from par3d_training.scenepart import categories
from par3d_training.scenepart.category import Category
from par3d_training.scenepart.library import chosen_library
from par3d_training.scenepart.paint import COLOURS


def _discover() -> dict[str, Category]:
    modules = (
        importlib.import_module(f"{categories.__name__}.{module.name}")
        for module in pkgutil.iter_modules(categories.__path__)
    )
    values = (value for module in modules for value in vars(module).values())
    found = {value.name: value for value in values if isinstance(value, Category)}
    return dict(sorted(found.items()))


def _parts(kinds: dict[str, Category]) -> list[str]:
    return sorted({part for kind in kinds.values() for part in kind.parts + kind.details})


BUILT_IN, LIBRARY = _discover(), chosen_library()
CATEGORIES = LIBRARY.extend(BUILT_IN) if LIBRARY else BUILT_IN
OBJECTS = ("background", "other", *CATEGORIES)
PARTS = tuple(dict.fromkeys(["none", *_parts(BUILT_IN), *_parts(CATEGORIES)]))
FITTINGS = ("handle", "knob", "dial", "pedal")
"""Fine parts of furniture that are too small for the coarse grid."""
VOCABULARY = Vocabulary(objects=OBJECTS, parts=PARTS, colours=COLOURS)


@cache
def family(name: str) -> tuple[str, ...]:
    """The categories that a category's own name covers."""
    return (name, *(kind.name for kind in CATEGORIES.values() if kind.kind_of == name))
