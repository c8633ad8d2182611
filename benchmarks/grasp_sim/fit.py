"""Fit the planner's weights to what holds in physics, on generated shapes only.

The planner runs with shaken weights, so that it also tries what it would not choose. Its own
weights are the prior of a logistic regression, whose result is printed.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from grasp_sim.methods import true_masks
from grasp_sim.trials import Trial, list_trials, set_up
from grasp_sim.world import Outcome
from par3d_model import Gripper
from par3d_model.grasping.planner import Search
from par3d_model.grasping.ranking import HOLD_WEIGHTS, PATH_WEIGHTS, WEIGHTS

_DRAWS, _TRIED = 2, (0, 1, 3, 6)
_SHAKE = 0.9
_TRUST = 2.0  # in the present weights


def experiments(trial: Trial, out: Path) -> np.ndarray:
    """Rows of a grasp's faults, and then how well it did, from 0 to 1."""
    setup, rng = set_up(trial, out, out / "hulls"), trial.rng()
    cloud, whole, part = true_masks(setup)
    anywhere = trial.number % 4 == 3 and trial.subject != "drawer"
    good = (Outcome.HELD, Outcome.WRONG_PART) if anywhere else (Outcome.HELD,)
    rows: list[np.ndarray] = [np.empty((0, len(WEIGHTS) + 1))]
    if part.any():
        search = Search(cloud, Gripper(), whole, whole if anywhere else part, np.zeros_like(part))
        for factors in rng.lognormal(0, _SHAKE, (_DRAWS, len(WEIGHTS))):
            found = search.best(WEIGHTS * factors)
            for index in (each for each in _TRIED if each < len(found.costs)):
                attempt = setup.world.attempt(search.grasp(found, index))
                merit = (1 - min(attempt.turned / 150, 0.4)) * (1 - min(attempt.shoved * 50, 0.5))
                rows.append(np.append(found.faults[index], merit * (attempt.outcome in good)))
    return np.vstack(rows)


def fit(rows: np.ndarray) -> np.ndarray:
    """The log odds of a faultless grasp, and then the weights."""
    terms, merits = np.column_stack([np.ones(len(rows)), -rows[:, :-1]]), rows[:, -1]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        odds, change = terms @ values, np.append(0, values[1:] - WEIGHTS)
        pull = _TRUST * change / np.append(1, np.maximum(WEIGHTS, 0.3))
        total = (np.logaddexp(0, odds) - merits * odds).sum() + pull @ change / 2
        return total, (expit(odds) - merits) @ terms + pull

    # Simulated cameras and arms are calibrated perfectly, so no caution may be dropped entirely.
    bounds = [(None, None), *((0.4 * weight, None) for weight in WEIGHTS)]
    return minimize(loss, np.append(4, WEIGHTS), jac=True, bounds=bounds).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+", help="any but 0, which is the benchmark")
    parser.add_argument("--out", type=Path, default=Path("out/grasp_sim"))
    args = parser.parse_args()
    if 0 in args.seeds:
        parser.error("Seed 0 is the benchmark. Fit on others.")
    paths = [args.out / f"experiments-{seed}.npy" for seed in args.seeds]
    for seed, path in zip(args.seeds, paths, strict=True):
        if not path.exists():
            trials = [trial for trial in list_trials(seed) if trial.source == "generated"]
            np.save(
                path,
                np.vstack([experiments(each, args.out) for each in tqdm(trials, disable=None)]),
            )
    rows = np.vstack([np.load(path) for path in paths])
    odds, *weights = fit(rows)
    print(f"{len(rows)} grasps, mean merit {rows[:, -1].mean():.2f}, even odds at cost {odds:.1f}")
    for name, weight in zip(HOLD_WEIGHTS | PATH_WEIGHTS, weights, strict=True):
        print(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    main()
