import json
import os
import shutil

import onnx
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from checks import iou
from par3d_model import ModelError, Perceiver
from par3d_model.cli import main
from par3d_model.model_folder import WEIGHTS
from par3d_model.runtime import agreement
from par3d_model.runtime.manifest import LLM, MANIFEST
from par3d_model.sample import SAMPLE_COMMAND


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "first place"
    assert main(["export", str(folder)]) == 0
    return folder.rename(folder.with_name("röbot"))


def test_runs_with_no_network_and_no_cache(exported, ask_offline, tmp_path, perceiver, scene):
    empty = {"HF_HUB_CACHE": str(tmp_path), "PAR3D_CACHE": str(tmp_path / "cache")}
    options = ("--model", exported, "--backend", "onnxruntime", "--device", "cpu", "--json")
    finished = ask_offline(*options, **empty)
    assert finished.stderr == "The encoder runs in onnxruntime, in fp32, on cpu.\n"
    assert not (tmp_path / "cache").exists()
    found, expected = json.loads(finished.stdout), perceiver.ask(scene, SAMPLE_COMMAND)
    assert (found["status"], found["text"]) == ("OK", expected.text)


def test_gives_the_masks_of_the_unexported_model(exported, perceiver, sample, scene):
    robot = Perceiver.load(exported)
    found = robot.ask(robot.observe(sample), SAMPLE_COMMAND)
    assert iou(found.part_mask, perceiver.ask(scene, SAMPLE_COMMAND).part_mask) > 0.98


@pytest.mark.parametrize(("name", "kind"), [("fp32", "FLOAT"), ("fp16", "FLOAT16")])
def test_the_graphs_have_only_standard_operators(exported, name, kind):
    model = onnx.load(exported / f"encoder.{name}.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    largest = max(model.graph.initializer, key=lambda each: len(each.raw_data))
    assert largest.data_type == getattr(onnx.TensorProto, kind)


def test_the_llm_is_an_ordinary_merged_one(exported, perceiver):
    assert not any("lora" in name for name in load_file(exported / LLM / "model.safetensors"))
    ids = AutoTokenizer.from_pretrained(exported / LLM)("a red mug", return_tensors="pt").input_ids
    llm = AutoModelForCausalLM.from_pretrained(exported / LLM, dtype=torch.float32)
    language = perceiver.network.language
    with torch.no_grad():
        found, expected = llm.model(ids).last_hidden_state, language.states(language.embed(ids))
    assert agreement.relative_error(found, expected) < 0.05


def test_changed_weights_a_lost_llm_and_a_later_format_are_refused(exported, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "copy", ignore=shutil.ignore_patterns(LLM))
    with pytest.raises(ModelError, match="Copy the whole folder"):
        Perceiver.load(folder)
    with (folder / WEIGHTS).open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"\1\2\3\4")
    with pytest.raises(ModelError, match="not those that were exported"):
        Perceiver.load(folder)
    (folder / MANIFEST).write_text('{"format_version": 2}')
    with pytest.raises(ModelError, match=r"format_version.*upgrade"):
        Perceiver.load(folder)


def test_a_folder_in_use_is_left_alone(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["export", str(tmp_path)]) == 2
    assert "new or empty" in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]


def test_a_failed_check_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(agreement.TOLERANCES, "fp32", 0.0)
    assert main(["export", str(tmp_path / "robot")]) == 2
    assert "differs from PyTorch" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())
