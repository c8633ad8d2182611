"""A 3DMIT model folder through every interface. A tiny LLM learns a few dialogues by heart."""

import io
import json

import numpy as np
import pytest
import torch

from checks import assert_holds, iou
from par3d_model import Cloud, CommandError, Conversation, ModelError, Perceiver, Status
from par3d_model.cli import main
from par3d_model.model_folder import save_model
from par3d_model.network.three_dmit import ThreeDmit
from par3d_model.percepts import perceive
from par3d_model.replies import Intent, Reply
from par3d_model.sample import SAMPLE_CLOUD
from par3d_model.upright_cloud import make_upright
from par3d_training.cli import main as train_main
from par3d_training.recipe import Recipe, read_recipe
from par3d_training.runs import Run
from par3d_training.scenepart.instruction import Instruction, answered
from par3d_training.three_dmit import tuning
from par3d_training.three_dmit.lesson import Lesson, worded
from par3d_training.three_dmit.seen import see
from par3d_training.trainer import train
from tiny_pretrained import write_llava

MUG = (1,)
FIND = Instruction("find mug", Reply(Intent.SHOW), MUG)
DIALOGUES = [
    (Instruction("take mug", Reply(Intent.GRASP), MUG),),
    (Instruction("take handle", Reply(Intent.GRASP, names_part=True), MUG),),
    (Instruction("take it", Reply(Intent.ABSENT)),),
    (FIND, Instruction("take it", Reply(Intent.GRASP), MUG)),
    (answered("invent", "grasp obj77"),),
    (answered("hello", "hi"),),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory, sample, sample_labels):
    folder, values = tmp_path_factory.mktemp("3dmit"), read_recipe("3dmit-small").model_dump()
    tiny = {"base": write_llava(folder / "llava"), "revision": None, "layers": None}
    values["model"]["language"] |= tiny | {"lora_rank": 16, "lora_alpha": 32}
    values["model"]["three_dmit"] |= {"width": 32, "object_gain": 1}
    values["stage2"] |= {"steps": 250, "optimizer": "adamw", "learning_rate": 0.01}
    recipe = Recipe.model_validate(values)
    torch.manual_seed(0)
    network = Run(recipe, folder, torch.device("cpu"), "bundled")._with_llm(ThreeDmit)
    seen = see(network, make_upright(sample, None, None), (sample_labels > 0).astype(int))
    lessons = [
        Lesson(seen, task, [worded(network, seen, each) for each in dialogues])
        for task, dialogues in (
            ("conversation", DIALOGUES),
            ("caption", [(answered("hello", "a mug"),)]),
        )
    ]
    stage = recipe.stage2.model_copy(update={"guide_weight": 0})
    train(tuning.task(network, stage, lambda place: lessons[place % 2]), stage, folder, 0, 0)
    save_model(network, folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def three_dmit(model):
    return Perceiver.load(model)


@pytest.fixture(scope="module")
def objects(three_dmit, sample):
    return three_dmit.observe(sample)


def test_an_id_becomes_a_mask_a_box_and_a_grasp(three_dmit, objects, sample, sample_labels):
    result = three_dmit.ask(objects, "take mug")
    (target,), mug = result.targets, sample_labels > 0
    assert (result.status, target.name, result.reply[:9]) == (Status.OK, "mug", "grasp obj")
    assert iou(result.object_mask, mug) > 0.8
    assert not result.part_mask.any()
    corners = sample.xyz[mug].min(axis=0), sample.xyz[mug].max(axis=0)
    assert target.box.pose[:3, 3] == pytest.approx(np.mean(corners, axis=0), abs=0.015)
    assert_holds(result.grasps[0].pose, result.grasps[0].width, sample.xyz, mug)


@pytest.mark.parametrize(
    ("command", "text"),
    [("take handle", "have no parts"), ("take it", "do not see"), ("invent", "do not see")],
)
def test_a_part_or_a_missing_id_gets_no_object_in_its_place(three_dmit, objects, command, text):
    result = three_dmit.ask(objects, command)
    assert (result.status, result.targets, result.grasps) == (Status.NOT_FOUND, [], [])
    assert text in result.text


def test_only_its_own_conversation_gives_it_a_meaning(three_dmit, objects):
    first, second = Conversation(three_dmit, objects), Conversation(three_dmit, objects)
    assert first.ask("find mug").status is Status.NOT_ASKED
    assert second.ask("take it").status is Status.NOT_FOUND
    assert first.ask("take it").status is Status.OK


def test_each_task_has_its_own_system_message(three_dmit, objects):
    assert three_dmit.ask(objects, "hello", task="caption").text == "a mug"
    assert three_dmit.ask(objects, "hello").text == "hi"
    with pytest.raises(CommandError, match="Choose from conversation"):
        three_dmit.ask(objects, "hello", task="poem")


def test_a_scene_serves_only_its_own_kind_of_model(three_dmit, objects, perceiver, scene):
    for asked, seen in ((three_dmit, scene), (perceiver, objects)):
        with pytest.raises(ModelError, match="Observe it with this one"):
            asked.ask(seen, "hello")


def test_a_bare_floor_has_no_objects(three_dmit):
    floor = np.random.default_rng(0).uniform((0.5, -0.5, -1), (1.5, 0.5, -1), (20_000, 3))
    scene = three_dmit.observe(Cloud(floor, None), up=(0, 0, 1))
    assert len(scene.percept) == 0
    assert not three_dmit.ask(scene, "take mug").found


def test_each_object_has_its_own_attributes(three_dmit, objects, sample):
    percept, xyz = objects.percept, objects.cloud.xyz
    assert len(percept) > 2
    for number in range(len(percept)):
        own = objects.owner == number
        low, high = xyz[own].min(axis=0), xyz[own].max(axis=0)
        assert percept.boxes[number].tolist() == pytest.approx([*(low + high) / 2, *(high - low)])
        mean = sample.rgb[own].mean(axis=0) / 255
        assert percept.colours[number].tolist() == pytest.approx(mean, abs=0.02)


def test_true_objects_take_the_place_of_detections(three_dmit, objects, sample_labels):
    percept, owner = perceive(three_dmit.network, objects.cloud, np.where(sample_labels > 0, 6, -1))
    assert len(percept) == 1
    assert np.array_equal(owner == 0, sample_labels > 0)


def chatted(monkeypatch, capsys, lines, *options):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines), "utf-8"))
    assert main(["chat", str(SAMPLE_CLOUD), "--json", *map(str, options)]) == 0
    out, err = capsys.readouterr()
    return [json.loads(line)["status"] for line in out.splitlines()], err


def test_chat_remembers_and_outlasts_a_bad_line(model, monkeypatch, capsys):
    lines = b"\xef\xbb\xbfFind mug\r\n\n???\ncaf\xe9\ntake it"
    statuses, errors = chatted(monkeypatch, capsys, lines, "--model", model)
    assert statuses == ["NOT_ASKED", "OK"]
    assert "The command is empty" in errors
    assert "Send it as UTF-8" in errors


def test_par3d_chats_too_and_grasps_no_it(monkeypatch, capsys):
    statuses, _ = chatted(monkeypatch, capsys, b"find the mug\npick it up\ngrasp the mug handle\n")
    assert statuses == ["NOT_ASKED", "NOT_FOUND", "OK"]


def test_it_exports_and_answers_on_the_command_line(model, tmp_path, capsys):
    assert main(["export", str(tmp_path / "robot"), "--model", str(model)]) == 0
    asked = ["ask", str(SAMPLE_CLOUD), "--model", str(tmp_path / "robot")]
    assert main([*asked, "take mug"]) == 0
    assert "box at" in capsys.readouterr().out
    assert main([*asked, "take handle"]) == 1


def test_the_node_takes_it(model, sample):
    pytest.importorskip("rclpy")
    from node_client import running_node

    with running_node("/three", f"model:={model}", "max_cloud_age:=100.0") as client:
        client.plug_in()
        client.send(sample)
        result = client.ask("take mug")
        assert (result.status, [each.name for each in result.targets]) == (result.OK, ["mug"])
        assert result.grasps
        assert "no parts" in client.ask("take handle").text


def test_training_needs_a_trained_encoder(tmp_path, capsys):
    assert train_main(["train", "3dmit-small", "--run", str(tmp_path)]) == 2
    assert "--init bundled" in capsys.readouterr().err
