"""Train a reduced 3DMIT on generated scenes, and score it on unseen ones.

With `--few-steps` it shows only that the steps fit together, and its scores mean nothing.
"""

import argparse
import io
import json
import os
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from par3d_training.cli import main

LEAST_GAIN = 0.2
FEW_STEPS = {"scenes": 2, "stage2": {"steps": 3}}


def run(*words):
    if status := main([*map(str, words)]):
        sys.exit(status)


def smoke(folder, few_steps):
    recipe, model = folder / "recipe.yaml", folder / "model"
    recipe.write_text(json.dumps({"extends": "3dmit-smoke", **(FEW_STEPS if few_steps else {})}))
    trained = [recipe, "--init", "bundled", "--run", folder / "run"]
    run("train", *trained, "--workers", min(os.cpu_count(), 4))
    run("export", *trained, "--out", model)
    with redirect_stdout(io.StringIO()) as printed:
        run("evaluate", "--model", model, "--scenes", 1 if few_steps else 12)
    *table, figures = printed.getvalue().splitlines()
    return table, json.loads(figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--few-steps", action="store_true")
    few_steps, start = parser.parse_args().few_steps, time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        table, figures = smoke(Path(scratch), few_steps)
    figures["minutes"] = round((time.monotonic() - start) / 60, 1)
    print(*table, json.dumps(figures), sep="\n")
    gain = figures["multiple_choice"] - figures["multiple_choice_blind"]
    sys.exit(not few_steps and gain <= LEAST_GAIN)
