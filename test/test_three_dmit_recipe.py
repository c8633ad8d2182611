"""3DMIT's paper-scale recipes at tiny widths, from the command line to the tables."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from par3d_model import Cloud, ConfigError, Perceiver
from par3d_model.model_folder import load_network, save_model
from par3d_model.network.base_llm import llava_projector
from par3d_model.network.par3d import Par3d
from par3d_model.upright_cloud import make_upright
from par3d_training.cli import main
from par3d_training.recipe import read_recipe
from par3d_training.runs import Run
from par3d_training.three_dmit import scannet
from par3d_training.three_dmit.scans import PreparedScans
from released_files import SCAN, training_record, write_features, write_json
from tiny_pretrained import VISION_WIDTH, write_recipe

CPU = torch.device("cpu")
OTHER = "scene0001_00"
BRIEF = {
    "width": 32,
    "dropout": 0,
    "scene_groups": 4,
    "scene_lead_in": ":",
    "image_lead_in": ":",
    "object_lead_in": ":",
    "system_messages": {"choice": "c", "grounding": "g"},
}


def tiny(folder, name, three_dmit=(), **stage2):
    path = Path(write_recipe(folder, name, stage2={"batches": 1, "steps": 1} | stage2))
    values = yaml.safe_load(path.read_text())
    values["model"]["three_dmit"] = BRIEF | dict(three_dmit)
    values["model"]["language"] |= {"max_reply_tokens": 48, "lora_dropout": 0}
    path.write_text(yaml.safe_dump(values))
    return path


def run(*words):
    return main([str(each) for each in words])


def trained(recipe, folder, *options, init=()):
    assert run("train", recipe, "--run", folder / "run", *options, *init) == 0
    assert run("export", recipe, "--run", folder / "run", "--out", folder / "model", *init) == 0
    return folder / "model"


def test_the_recipe_is_the_papers():
    recipe = read_recipe("3dmit")
    language, stage = recipe.model.language, recipe.stage2
    assert (language.lora_rank, language.lora_alpha, language.lora_dropout) == (32, 32, 0.1)
    assert (stage.batches * stage.scenes_per_step, stage.learning_rate) == (256, 5e-4)
    assert stage.over(75_000).steps == 586
    assert len({message for _, message in recipe.model.three_dmit.system_messages}) == 5


def test_it_learns_the_released_formats_from_the_features(tmp_path, capsys):
    """The two scans get the same words and different replies."""
    features = ["--features", write_features(tmp_path / "features", {SCAN: 2, OTHER: 2})]
    lessons, queries, choice = [], [], "Options: (A) a. (B) b."
    for row, scan in enumerate((SCAN, OTHER)):
        lessons.append(training_record("visual_grounding3d", "it", f"Obj0{row}.", scan=scan))
        lessons.append(training_record("VQA3D", choice, ("(A) a", "(B) b")[row], scan=scan))
        queries.append({"id": scan, "query": "it", "obj_id": row})
        queries.append({"id": scan, "query": choice, "gt_choices": ["a", "b"], "gt_choice": row})
    stage = {"steps": 200, "scenes_per_step": 4, "learning_rate": 0.01, "checkpointing": False}
    lists = ["--instructions", write_json(tmp_path / "train.json", lessons)]
    model = trained(tiny(tmp_path, "3dmit", **stage), tmp_path, *features, *lists)
    adapted = {
        name.split(".")[-4] for name in load_file(model / "model.safetensors") if "lora" in name
    }
    assert adapted == {"q_proj", "k_proj", "v_proj", "o_proj"}

    benchmark, out = write_json(tmp_path / "test.json", queries), tmp_path / "out"
    tables = ["tables", "--model", model, *features, "--benchmark", benchmark, "--out", out]
    capsys.readouterr()
    assert run(*tables) == 0
    first, *_, last = (printed := capsys.readouterr().out).splitlines()
    found = json.loads(last)
    assert first.startswith("With ground-truth objects")
    assert found.pop("true_objects") is True
    assert [*found.values()] == [100] * 5
    said = json.loads((out / f"{OTHER}.json").read_text())["predictions"][0]["text"]
    assert said == "show obj01 [2.00, 0.00, 0.00, 1.00, 1.00, 2.00]"

    (out / f"{SCAN}.json").unlink()
    written = (out / f"{OTHER}.json").stat().st_mtime_ns
    assert (run(*tables), capsys.readouterr().out) == (0, printed)
    assert (out / f"{OTHER}.json").stat().st_mtime_ns == written
    write_features(tmp_path / "features", {SCAN: 2, OTHER: 3})
    assert run(*tables) == 2
    assert "from other objects" in capsys.readouterr().err


def test_an_epoch_holds_each_sample_once_and_image_tokens_start_as_llavas(prepared, tmp_path):
    scans = dict.fromkeys(prepared.scene_names("scannet200", "train"), 3)
    features = write_features(tmp_path / "features", scans, VISION_WIDTH)
    recipe = read_recipe(str(tiny(tmp_path, "3dmit-images", {"image_width": VISION_WIDTH})))
    given = Run(recipe, tmp_path, CPU, data=prepared.folder, features=features)
    with pytest.raises(ConfigError, match="asks for object 3 of scene9000_00"):
        given.task(2, None, 0)
    write_features(features, dict.fromkeys(scans, 5), VISION_WIDTH)
    task = given.task(2, None, 0)
    lessons = [each for number in range(task.epoch) for each in task.sample(number)]
    assert sorted((each.task, each.dialogues[0][0].command) for each in lessons) == sorted(
        (each.task, each.dialogue[0].command)
        for each in scannet.gather(recipe, prepared.folder, ())
    )
    weight = task.parameters["projector.llava.linear_1.weight"]
    assert weight.equal(llava_projector(recipe.model.language)["linear_1.weight"])
    task.losses(lessons[:2])["loss"].backward()
    assert weight.grad.any()


def test_a_conversation_ends_at_an_object_that_was_missed(prepared, tmp_path):
    features = write_features(
        tmp_path, dict.fromkeys(prepared.scene_names("scannet200", "train"), 5)
    )
    only = dict.fromkeys(("question", "choice", "caption", "grounding"), 0)
    recipe = read_recipe(str(tiny(tmp_path, "3dmit", tasks=only)))
    language = recipe.model.language.model_copy(update={"scene_tokens": 1})
    recipe = recipe.model_copy(
        update={"model": recipe.model.model_copy(update={"language": language})}
    )
    task = Run(recipe, tmp_path, CPU, data=prepared.folder, features=features).task(2, None, 0)
    endings = {str(task.sample(number)[0].dialogues[0][-1].reply) for number in range(task.epoch)}
    assert endings == {" table", " absent"}


@pytest.fixture(scope="module")
def over_encoder(prepared, tmp_path_factory):
    """One step, over an untrained `paper` model."""
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    paper = Run(read_recipe(write_recipe(folder / "paper", "paper")), folder, CPU)
    save_model(Par3d(paper.model), folder / "init")
    recipe = tiny(folder, "3dmit-encoder")
    return trained(recipe, folder, "--data", prepared.folder, init=("--init", folder / "init"))


def test_true_objects_keep_their_own_boxes_and_colours(over_encoder, prepared):
    scans, name = PreparedScans(prepared), prepared.scene_names("scannet200", "validation")[0]
    seen, scene = scans.seen(name, load_network(over_encoder, CPU), True), prepared.scene(name)
    assert {1, 2, 3, 4} <= set(seen.identity)
    is_kept = ~np.isnan(
        make_upright(Cloud(scene.xyz, None), (0, 0, 1), None).xyz[:, 0]
    )  # not a stray
    for row, number in enumerate(seen.identity):
        own = scene.instance == number
        assert np.allclose(scans.true_boxes(name)[number], box(scene.xyz[own]), atol=1e-5)
        assert np.allclose(seen.percept.boxes[row], box(scene.xyz[own & is_kept]), atol=1e-5)
        assert np.allclose(seen.percept.colours[row], scene.rgb[own & is_kept].mean(0) / 255)


def box(xyz):
    low, high = xyz.min(0), xyz.max(0)
    return [*(low + high) / 2, *(high - low)]


def test_a_model_over_our_encoder_takes_a_raw_cloud(over_encoder, prepared, tmp_path, capsys):
    scene = prepared.scene(name := prepared.scene_names("scannet200", "validation")[0])
    observed = Perceiver.load(over_encoder).observe(
        Cloud(scene.xyz, scene.rgb), (0, 0, 1), scene.viewpoint
    )
    seen = PreparedScans(prepared).seen(name, load_network(over_encoder, CPU))
    assert len(seen.percept) > 0
    torch.testing.assert_close(observed.percept.boxes, seen.percept.boxes)

    benchmark = write_json(tmp_path / "test.json", [{"id": name, "query": "it", "obj_id": 0}])
    tables = [
        "tables",
        "--model",
        over_encoder,
        "--data",
        prepared.folder,
        "--benchmark",
        benchmark,
    ]
    for flags, label in (([], "predicted"), (["--true-objects"], "ground-truth")):
        assert run(*tables, *flags, "--out", tmp_path / label) == 0
        first, *_, last = capsys.readouterr().out.splitlines()
        assert first.startswith(f"With {label} objects")
        assert json.loads(last)["true_objects"] == bool(flags)
    assert run(*tables, "--out", tmp_path / "ground-truth") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train 3dmit --run {0}", "needs --features"),
        ("train 3dmit --run {0} --features {0}", "nothing to learn"),
        ("train mini --run {0} --features {0}", "3DMIT's recipes only"),
        ("tables --out {0}", "needs --data"),
        ("tables --out {0} --data {0} --true-objects", "none of the options for 3DMIT"),
    ],
)
def test_a_wrong_command_says_what_is_missing(tmp_path, capsys, words, message):
    assert run(*(each.format(tmp_path) for each in words.split())) == 2
    assert message in capsys.readouterr().err
