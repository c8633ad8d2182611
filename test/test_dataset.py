"""The dataset's commands, at a small size."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from par3d_training.cli import main
from par3d_training.scenepart.dataset import Manifest, make_sample, read_split
from par3d_training.scenepart.rewriting import Rewriter
from par3d_training.scenepart.stock import Stock

SMALL = ["--scenes", "1", "0", "2", "--instructions", "41"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenepart")
    assert main(["dataset", "--out", str(folder), *SMALL, "--workers", "2"]) == 0
    return folder


def test_the_default_sizes_and_proportions_are_the_paper_s(folder):
    manifest = Manifest()
    assert (manifest.train + manifest.validation + manifest.test, manifest.instructions) == (
        800,
        200_000,
    )
    table_5 = {
        "object": 2000,
        "coarse part": 4000,
        "fine part": 4000,
        "part existence": 3000,
        "part counting": 1500,
        "part colour": 2000,
        "part spatial relation": 2000,
        "cross-object": 1500,
    }
    for sample in read_split(folder, "test"):
        counts = Counter(item.kind for item in sample.items)
        assert {kind: counts[kind] * manifest.test for kind in table_5} == table_5
    assert [len(sample.items) for sample in read_split(folder, "train")] == [41]


def test_what_is_read_is_what_the_seed_gives(folder):
    read, made = next(read_split(folder, "test")), make_sample(Manifest(), Stock(), "test", 0)
    assert (read.items, read.graph.facts) == (made.items, made.graph.facts)
    for name in ("xyz", "rgb", "piece", "labels"):
        assert np.array_equal(getattr(read.capture, name), getattr(made.capture, name))


def test_a_run_resumes_with_only_what_is_missing(folder, capsys):
    lost, kept = folder / "test" / "00000.json", folder / "test" / "00001.npz"
    words, written = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    assert main(["dataset", "--out", str(folder), *SMALL, "--workers", "1"]) == 0
    assert (lost.read_bytes(), kept.stat().st_mtime_ns) == (words, written)
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["scenes"] == 3


def test_other_options_do_not_mix_with_what_is_there(folder, capsys):
    assert main(["dataset", "--out", str(folder), *SMALL, "--seed", "1"]) == 2
    assert "other options" in capsys.readouterr().err


def test_a_damaged_scene_is_named(tmp_path, capsys):
    assert main(["dataset", "--out", str(tmp_path), "--scenes", "0", "0", "1"]) == 0
    os.truncate(tmp_path / "test" / "00000.npz", 1000)
    assert main(["sheet", "--dataset", str(tmp_path), "--out", str(tmp_path / "sheet.png")]) == 2
    assert "00000 is missing or damaged" in capsys.readouterr().err


def test_a_sheet_shows_something_in_every_tile(folder, tmp_path):
    assert main(["sheet", "--dataset", str(folder), "--out", str(tmp_path / "sheet.png")]) == 0
    tiles = np.asarray(Image.open(tmp_path / "sheet.png")).reshape(2, 300, 4, 480, 3)
    assert tiles.std(axis=(1, 3, 4)).min() > 10


def test_a_local_llm_rewords_commands_and_leaves_their_labels(folder):
    before = next(read_split(folder, "train")).items
    after = Rewriter("HuggingFaceTB/SmolLM2-135M-Instruct")(before)
    assert before != after
    for old, new in zip(before, after, strict=True):
        assert vars(old.instruction) | {"command": ""} == vars(new.instruction) | {"command": ""}
