"""The classes that generated scenes are labelled with."""

from __future__ import annotations

from par3d_model.config import Vocabulary

# A mug whose handle is hidden looks like a cup, so the two are one class.
OBJECTS = (
    *("background", "other", "mug", "bottle", "bowl", "can"),
    *("box", "pan", "knife", "hammer", "drill"),
)
PARTS = ("none", "body", "handle", "rim", "cap", "neck", "lid", "blade", "head", "battery", "chuck")
COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple"),
    *("pink", "brown", "black", "grey", "white"),
)
VOCABULARY = Vocabulary(objects=OBJECTS, parts=PARTS, colours=COLOURS)
