"""A generated tabletop to try things on. `par3d-train sample --seed 1` writes it."""

from pathlib import Path

SAMPLE_CLOUD = Path(__file__).parent / "sample.ply"
SAMPLE_COMMAND = "grasp the mug handle"
