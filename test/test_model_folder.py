import json
import os
import shutil

import pytest

from par3d_model import ConfigError, ModelError, Perceiver
from par3d_model.model_folder import BUNDLED, CONFIG, WEIGHTS, read_config


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "model")


def test_the_bundled_model_is_small():
    sizes = [file.stat().st_size for file in BUNDLED.iterdir()]
    assert max(sizes) < 16e6
    assert sum(sizes) < 25e6


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="no model folder"):
        Perceiver.load(tmp_path / "nothing")
    with pytest.raises(ModelError, match=f"has no {CONFIG}"):
        Perceiver.load(tmp_path)


def test_truncated_weights_are_named(folder):
    os.truncate(folder / WEIGHTS, 100_000)
    with pytest.raises(ModelError, match="Copy it again"):
        Perceiver.load(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_by_an_editor_reads_the_same(folder, encoding):
    text = json.dumps(json.loads((folder / CONFIG).read_text()), indent="\t")
    (folder / CONFIG).write_text(text, encoding, newline="\r\n")
    assert read_config(folder) == read_config(BUNDLED)
    (folder / CONFIG).write_text(text[:-1], encoding)
    with pytest.raises(ModelError, match=r"malformed.*line"):
        read_config(folder)


def test_a_later_format_is_refused(folder):
    config = json.loads((folder / CONFIG).read_text())
    (folder / CONFIG).write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(ModelError, match=r"format_version.*upgrade"):
        Perceiver.load(folder)


@pytest.mark.parametrize("option", [{"backend": "abacus"}, {"device": "cuda:99"}])
def test_a_missing_backend_or_device_lists_the_choices(option):
    with pytest.raises(ConfigError, match="Choose from"):
        Perceiver.load(**option)


def test_a_first_start_without_a_network_says_what_to_do(ask_offline, tmp_path):
    finished = ask_offline(HF_HUB_CACHE=str(tmp_path))
    assert finished.returncode == 2
    assert "start once with a network" in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.usefixtures("perceiver")
def test_a_later_start_needs_no_network(ask_offline):
    assert ask_offline().stdout.startswith("OK")
