"""The colours of a result, wherever it is shown."""

from __future__ import annotations

import numpy as np

LABELS = np.array([(170, 170, 170), (0, 0, 255), (255, 0, 0)], np.uint8)
"""For `Result.labels`: a point without a colour of its own, an object, and a part."""
GRIPPER = np.array((0, 230, 90), np.uint8)


def paint(rgb: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    """(N, 3) a cloud's own colours, with the masks over them."""
    return LABELS[labels] if rgb is None else np.where(labels[:, None] > 0, LABELS[labels], rgb)
