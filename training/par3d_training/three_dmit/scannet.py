"""3DMIT's lessons from scans: one dialogue each, in shuffled epochs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from par3d_model.errors import ConfigError
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.network.vision import Vision
from par3d_training.batches import grouped, shuffled
from par3d_training.caches import Cache
from par3d_training.checkpoints import fingerprint
from par3d_training.datasets.prepared import Prepared
from par3d_training.packing import Dialogue
from par3d_training.recipe import Recipe
from par3d_training.three_dmit import tuning
from par3d_training.three_dmit.derived import training_samples
from par3d_training.three_dmit.feature_files import FeatureFiles
from par3d_training.three_dmit.items import Sample
from par3d_training.three_dmit.lesson import Lesson, worded
from par3d_training.three_dmit.released import read_samples
from par3d_training.three_dmit.scans import Scans, check_targets
from par3d_training.three_dmit.seen import Seen, cache_key
from par3d_training.trainer import Task


def gather(recipe: Recipe, data: Path | None, lists: Sequence[Path]) -> list[Sample]:
    """One epoch: what the prepared `data` gives, and the released training `lists`."""
    stage = recipe.stage2
    samples = training_samples(Prepared(data), stage.mix, recipe.seed) if data else []
    samples += [each for path in lists for each in read_samples(path)]
    if not (wanted := [each for each in samples if getattr(stage.tasks, each.task)]):
        raise ConfigError(
            "There is nothing to learn. Give --data or --instructions, and check that stage2.mix "
            "and stage2.tasks leave some of it in."
        )
    return wanted


def read_scenes(
    network: Vision, scans: Scans, samples: list[Sample], caches: Path, workers: int
) -> Callable[[str], Seen]:
    """Gives each by name. Our encoder runs once on each scan, and the results are kept."""
    scenes = grouped(samples, lambda each: each.scene)
    scans.check(names := sorted(scenes))
    if isinstance(scans, FeatureFiles):
        for name, own in scenes.items():
            targets = (each for sample in own for turn in sample.dialogue for each in turn.targets)
            check_targets(name, targets, scans.true_boxes(name))
        return scans.seen
    files = [scans.data.scene_path(name) for name in names]
    stamps = [(file.name, file.stat().st_mtime_ns) for file in files]
    folder = caches / fingerprint([network], f"{cache_key(network.config)} {stamps}")
    cache = Cache(
        folder, len(names), network, lambda own, index: scans.seen(names[index], own).stored()
    ).filled(workers)
    return lambda name: Seen.from_stored(cache[names.index(name)])


def task(
    network: ThreeDmit, recipe: Recipe, samples: list[Sample], scene: Callable[[str], Seen]
) -> Task:
    def lesson(position: int) -> Lesson:
        sample = samples[shuffled(recipe.seed, len(samples), position)]
        seen = scene(sample.scene)
        dialogue = worded(network, seen, _while_seen(seen, sample.dialogue))
        return Lesson(seen, sample.task, [dialogue])

    return tuning.task(network, recipe.stage2, lesson, len(samples))


def _while_seen(seen: Seen, dialogue: Dialogue) -> Dialogue:
    """Up to the first object that was missed, since what follows may be about it."""
    for count, turn in enumerate(dialogue, 1):
        if turn.targets and not seen.ids(turn.targets):
            return dialogue[:count]
    return dialogue
