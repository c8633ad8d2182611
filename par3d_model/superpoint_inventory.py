"""The inventory of a model that draws masks: it detects nothing, and lists its superpoints."""

from __future__ import annotations

import numpy as np

from par3d_model.encoding import Encoding
from par3d_model.inventory import Inventory
from par3d_model.network.instances import Instances, Parts
from par3d_model.network.query_decoder import Queries
from par3d_model.network.vision import Vision


def list_superpoints(network: Vision, encodings: list[Encoding], count: int) -> Inventory:
    (encoding,) = encodings
    owner = np.full(count, -1, np.int32)
    owner[encoding.points] = encoding.of_point
    no_parts = np.full((2, count), -1, np.int16)
    return Inventory(as_instances(network.decoder(encoding.elements)), owner, no_parts)


def as_instances(queries: Queries) -> Instances:
    """A row for each superpoint, whose only words are the object classes."""
    none = queries.states[:0]
    parts = Parts(none[:, 0].long(), none, none, none, none, none, none)
    return Instances(queries.states, queries.classes.softmax(1), none, queries.memory, none, parts)
