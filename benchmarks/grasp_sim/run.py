"""Try grasps in MuJoCo. Prints a table, then its figures as one line of JSON."""

from __future__ import annotations

import argparse
import hashlib
import json
import multiprocessing
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from grasp_sim import methods
from grasp_sim.hulls import digest
from grasp_sim.meshes import RULES
from grasp_sim.trials import Trial, list_trials, set_up
from grasp_sim.world import Outcome
from par3d_model import Status

Row = dict[str, Any]
_METHODS = ("by_part", "with_true_masks", "top_down")
_SWUNG, _SHOVED = 30.0, 0.01  # degrees; metres


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="grasp_sim", description=__doc__)
    data = os.environ.get("PAR3D_TEST_DATA")
    parser.add_argument("--meshes", type=Path, default=data and Path(data, "meshes"))
    parser.add_argument("--model", help="a model folder or hub id; by default the bundled model")
    parser.add_argument("--methods", nargs="+", choices=_METHODS, default=_METHODS)
    parser.add_argument("--only", default="", help="trials whose subject or source holds this")
    parser.add_argument("--seed", type=int, default=0, help="0 is the benchmark; tune on others")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8))
    parser.add_argument("--out", type=Path, default=Path("out/grasp_sim"), help="hulls and a log")
    args = parser.parse_args()
    args.trials = [
        each for each in list_trials(args.seed) if args.only in each.source + each.subject
    ]
    if not args.trials:
        parser.error(f"No trial matches '{args.only}'.")
    for name in sorted(RULES.keys() & {trial.subject for trial in args.trials}):
        if not (args.meshes and (args.meshes / name / "model.obj").exists()):
            parser.error(
                f"{name}/model.obj is missing. Name its folder with --meshes, "
                "or run without scans: --only generated."
            )
    return args


def _run(args: argparse.Namespace, trial: Trial) -> Row:
    setup = set_up(trial, args.meshes, args.out / "hulls")
    row = vars(trial) | {
        "source": trial.source,
        "command": setup.command,
        "hidden": setup.is_hidden,
    }
    row["shapes"] = "".join(digest(body.shape) for body in setup.world.bodies)
    for name in args.methods:
        method = getattr(methods, name)
        grasp = method(setup, args.model) if name == "by_part" else method(setup)
        if isinstance(grasp, Status):
            row[name] = {"outcome": Outcome.REFUSED.value, "status": grasp.name}
        else:
            attempt = setup.world.attempt(grasp)
            row[name] = vars(attempt) | {"outcome": attempt.outcome.value}
    return row


def _rate(rows: list[Row], method: str, outcome: Outcome = Outcome.HELD) -> float:
    return round(float(np.mean([row[method]["outcome"] == outcome.value for row in rows])), 3)


def _print_tables(rows: list[Row], names: list[str]) -> None:
    def line(head: str, count: object, cells: list[object]) -> None:
        print(f"{head:26}{count:>7}", *(f"{cell:>16}" for cell in cells))

    line("held", "trials", [*names])
    for key in ("subject", "source"):
        for value in dict.fromkeys(row[key] for row in rows):
            some = [row for row in rows if row[key] == value]
            line(value, len(some), [f"{_rate(some, name):.2f}" for name in names])
        print()
    counts = [Counter(_events([row[name] for row in rows])) for name in names]
    for event in sorted(set().union(*counts)):
        line(event, "", [count[event] for count in counts])


def _events(results: list[Row]) -> list[str]:
    events = [f"{each['outcome']} {each.get('status', '')}" for each in results]
    held = [each for each in results if each["outcome"] == Outcome.HELD.value]
    events += [f"held, but swung over {_SWUNG:.0f}°" for each in held if each["turned"] > _SWUNG]
    return events + ["shoved a neighbour" for each in results if each.get("shoved", 0) > _SHOVED]


def main() -> None:
    args, start = _arguments(), time.monotonic()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(partial(_run, args), args.trials, chunksize=4)
        rows = list(tqdm(results, total=len(args.trials), disable=None, leave=False))
    (args.out / "trials.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    _print_tables(rows, args.methods)
    figures: Row = {"trials": len(rows), **Counter(f"trials_{row['source']}" for row in rows)}
    figures["part_hidden"] = sum(row["hidden"] for row in rows)
    for name in args.methods:
        figures[f"lifted_{name}"] = _rate(rows, name)
        figures[f"refused_{name}"] = _rate(rows, name, Outcome.REFUSED)
    shapes = "".join(row["shapes"] for row in rows).encode()
    figures["shapes_digest"] = hashlib.sha256(shapes).hexdigest()[:12]
    print(json.dumps(figures | {"seconds": round(time.monotonic() - start)}))


if __name__ == "__main__":
    main()
