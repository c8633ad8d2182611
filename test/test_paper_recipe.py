"""The paper's recipe at tiny widths, on the miniature datasets."""

import json
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

import loopback_torchrun
from checks import iou
from par3d_model import Cloud, ConfigError, Perceiver
from par3d_model.model_folder import load_network, save_model
from par3d_model.network.elements import encode
from par3d_model.network.par3d import Par3d
from par3d_model.replies import OBJ, PART
from par3d_model.superpoint_inventory import as_instances
from par3d_training import stage1_drawing, stage2_drawing, trainer
from par3d_training.answering import ask_network
from par3d_training.cli import main
from par3d_training.datasets.prepared import Example, LabelledScene
from par3d_training.instance_check import ranked_masks
from par3d_training.recipe import read_recipe
from par3d_training.runs import Run
from par3d_training.scans import pooled, scan
from test_losses import slow_mask_loss
from tiny_pretrained import write_recipe

CPU = torch.device("cpu")
LID = Example(
    dataset="scenepart",
    id="0",
    scene="",
    task="segment",
    command="find the lid",
    reply=f"show{OBJ}{PART}",
    objects=(1,),
    parts=(1,),
)
CAPTIONS = [
    Example(
        dataset="scan2cap", id=text, scene="", task="caption", command="it", reply=text, objects=at
    )
    for text, at in (("red", (1,)), ("blue", (2,)))
]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return write_recipe(tmp_path_factory.mktemp("recipe"), "paper", stage2={"scenes_per_step": 1})


@pytest.fixture(scope="module")
def init(recipe, tmp_path_factory):
    """An untrained model whose adapter has an effect."""
    folder = tmp_path_factory.mktemp("init")
    torch.manual_seed(0)
    network = Par3d(Run(read_recipe(recipe), folder, CPU).model)
    for name, parameter in network.named_parameters():
        if "lora_B" in name:
            parameter.data.normal_(0, 0.02)
    save_model(network, folder)
    return str(folder)


@pytest.fixture(scope="module")
def boxes():
    """A red and a blue box, each a bare lid above a bare base."""
    grid = (np.mgrid[:32, :32, :1].reshape(3, -1).T + 0.5) / 32
    corners = [(1, 0, 1), (1, 0, 0), (1, 2, 1), (1, 2, 0)]
    piece = np.arange(4).repeat(len(grid))
    colours = np.uint8([(255, 0, 0), (120, 0, 0), (0, 0, 255), (0, 0, 120)])
    return LabelledScene(
        xyz=np.concatenate([grid + each for each in corners]).astype(np.float32),
        viewpoint=np.array([0, 0, 3.0]),
        instance=piece // 2 + 1,
        categories=np.array(["", "box", "box"]),
        rgb=colours[piece],
        part=np.column_stack([piece + 1, piece * 0]),
    )


def overfit(task, batches, schedule, folder, **changes):
    """Each loss summed over the batches, before and after."""

    def losses():
        totals = Counter()
        with torch.no_grad():
            for batch in batches:
                totals.update({name: float(each) for name, each in task.losses(batch).items()})
        return totals

    before = losses()
    schedule = schedule.model_copy(update={"batches": len(batches), **changes})
    repeating = replace(task, sample=lambda number: batches[number % len(batches)], check=None)
    trainer.train(repeating, schedule, folder, 0, 0)
    return before, losses()


def test_training_sees_a_bare_cloud_as_the_node_does(init, sample):
    network = load_network(init, CPU)
    scanned = scan(LabelledScene(sample.xyz, np.zeros(3), None, None, sample.rgb), network.config)
    expected = encode(network.backbone, scanned.inputs, network.config.decoder, True)[0]
    torch.testing.assert_close(vars(pooled(network, scanned)), vars(expected))


def test_a_mesh_keeps_its_own_superpoints_and_normals(recipe, boxes):
    halves = (boxes.xyz[:, 0] > 1.25).astype(np.int32)
    mesh = replace(boxes, superpoint=halves, normals=np.tile([2.0, 0, 0], (len(halves), 1)))
    scanned = scan(mesh, read_recipe(recipe).model)
    assert (scanned.superpoint == 1 - halves).all()  # the largest first
    assert np.allclose(scanned.inputs.features[:, -3:], (1, 0, 0))
    assert scanned.shares(boxes.xyz[:, 0] > 1.625).tolist() == [0.5, 0]


def test_stage_1_overfits_and_leaves_the_encoder_alone(recipe, prepared, tmp_path):
    run = Run(read_recipe(recipe), tmp_path, CPU, data=prepared.folder)
    task = run.task(1, None, 0)
    drawn = [task.sample(number) for number in range(task.epoch)]
    batches = [next(each for each in drawn if (each.parts is None) == has) for has in (True, False)]
    # The miniature's parts have a superpoint each, which leaves nothing to contrast.
    batches[1] = replace(batches[1], parts=np.arange(len(batches[1].parts)) % 2)
    folder, schedule = tmp_path / "stage1", run.recipe.stage1
    before, after = overfit(task, batches, schedule, folder, steps=40, learning_rate=0.01)
    assert after["loss"] < 0.1 * before["loss"]
    assert all(after[name] < before[name] for name in before)
    (network,) = task.check.args[:1]
    encoder = network.backbone.encoder.state_dict(prefix="backbone.encoder.")
    torch.testing.assert_close(dict(encoder), run.encoder.weights, rtol=0, atol=0)


def test_equation_9_weighs_each_sources_terms(recipe, init, prepared):
    values = read_recipe(recipe)
    task = stage1_drawing.task(load_network(init, CPU), values, prepared)
    weights = {"classes": 1, "masks": 1, "contrastive": 0.1, "preservation": 0.5}
    found = [task.losses(task.sample(number)) for number in range(task.epoch)]
    for losses in found:
        total = losses.pop("loss")
        assert total == pytest.approx(sum(weights[name] * losses[name] for name in losses))
    assert {frozenset(each) for each in found} == {
        frozenset({"classes", "masks", "preservation"}),
        frozenset({"contrastive", "preservation"}),
    }


def test_an_encoder_from_scratch_learns_in_stage_1(prepared, tmp_path):
    recipe = read_recipe(write_recipe(tmp_path, "ablation-1-baseline"))
    task = Run(recipe, tmp_path, CPU, data=prepared.folder).task(1, None, 0)
    task.losses(task.sample(0))["loss"].backward()
    assert task.parameters["backbone.encoder.embedding.stem.linear.weight"].grad.any()
    assert task.epoch == len(prepared.scene_names("scannet200", "train"))


def test_equation_10_token_by_token(recipe, init, prepared, boxes, monkeypatch):
    monkeypatch.setattr(stage2_drawing, "fast_precision", lambda _: torch.no_grad())
    network, rng = load_network(init, CPU, "fp32"), np.random.default_rng(0)
    stage = read_recipe(recipe).stage2
    language, decoder, surprises, masks = network.language, network.decoder, [], []
    batch = [stage2_drawing.lesson(boxes, each, network.config, rng) for each in (LID, *CAPTIONS)]
    for lesson in batch:
        elements = pooled(network, lesson.scan)
        queries = decoder(elements)
        prompt = (
            None if lesson.prompt is None else decoder.prompted(queries, elements, lesson.prompt)
        )
        prefix = network.scene_tokens(as_instances(queries), prompt)
        ids = language.command_ids(lesson.command)
        for token in language.reply_ids(lesson.reply):
            rows = [language.embed([language.start_id]), prefix, language.embed(ids)]
            state = language.states(torch.cat(rows)[None])[0, -1:]
            surprises.append(-language.logits(state)[0].log_softmax(0)[token])
            if (added := ids[-1] - language.first_grounding_id) >= 0:
                layers = network.grounding(decoder, state, queries.memory, decoder.keys(elements))
                truth = lesson.masks[(OBJ, PART)[added]]
                masks.append(sum(slow_mask_loss(logits[0], truth) for logits in layers))
            ids.append(token)
    found = stage2_drawing._losses(network, stage, batch)["loss"]
    assert len(masks) == 2
    assert float(found) == pytest.approx(np.mean(surprises) + 0.1 * np.mean(masks), 1e-4)


def test_stage_2_overfits_and_its_export_draws_and_captions(
    recipe, init, prepared, boxes, tmp_path
):
    run = Run(read_recipe(recipe), tmp_path, CPU, init, prepared.folder)
    task, scanned = run.task(2, None, 0), scan(boxes, run.model)
    batch = [
        replace(stage2_drawing.lesson(boxes, each, run.model, Upright()), scan=scanned)
        for each in (LID, *CAPTIONS)
    ]
    network = task.losses.args[0]
    frozen = {
        name: each.clone()
        for name, each in network.named_parameters()
        if name not in task.parameters
    }
    schedule, folder = run.recipe.stage2, tmp_path / "stage2"
    before, after = overfit(task, [batch], schedule, folder, steps=70, learning_rate=0.007)
    assert after["loss"] < 0.15 * before["loss"]
    assert {name.split(".")[0] for name in frozen} == {"backbone", "decoder", "language"}
    assert all(torch.equal(network.get_parameter(name), each) for name, each in frozen.items())

    run.export(tmp_path / "model")
    perceiver = Perceiver.load(tmp_path / "model")
    answers = ask_network(perceiver.network, boxes, [*CAPTIONS, LID])
    assert [each.text for each in answers] == ["red", "blue", LID.reply]
    scene = perceiver.observe(Cloud(boxes.xyz, boxes.rgb), (0, 0, 1), boxes.viewpoint)
    for found in (answers[-1], perceiver.ask(scene, LID.command)):
        assert iou(found.object_mask, boxes.object_mask(LID)) == 1
        assert iou(found.part_mask, boxes.part_mask(LID)) == 1
    speck = perceiver.observe(Cloud(boxes.xyz[:3], None), (0, 0, 1))
    assert not perceiver.ask(speck, LID.command).found


class Upright:
    """A source of augmentations that changes nothing."""

    def uniform(self, low, high):
        return (low + high) / 2


def test_one_token_draws_the_part_itself(recipe, boxes):
    config = read_recipe(recipe).model.model_copy(update={"hierarchical": False})
    lesson = stage2_drawing.lesson(boxes, LID, config, Upright())
    assert (lesson.reply, [*lesson.masks]) == (f"show{OBJ}", [OBJ])
    assert (lesson.masks[OBJ][lesson.scan.superpoint] == boxes.part_mask(LID)).all()


def test_a_duplicate_mask_loses_its_score():
    logits = 20.0 * torch.tensor([[1, 1, -1], [1, 1, -1], [-1, -1, 1]])
    masks, labels, scores = ranked_masks(torch.tensor([[1, 9.0], [2, 8], [3, 7]]).log(), logits)
    assert (masks.tolist(), labels.tolist()) == ((logits > 0).tolist(), [1, 1, 1])
    assert scores.tolist() == pytest.approx([0.9, 0, 0.7], abs=1e-4)


def test_two_processes_give_the_gradients_of_one(recipe, init, prepared, tmp_path):
    sharded = tmp_path / "sharded.yaml"
    sharded.write_text(f"extends: {recipe}\nstage2: {{fsdp: true}}")
    jobs, expected = [], []
    for stage, recipes in ((1, [recipe]), (2, [recipe, sharded])):
        task = Run(read_recipe(recipe), tmp_path, CPU, init, prepared.folder).task(stage, None, 0)
        numbers = with_and_without_masks(task)
        for number in numbers:
            torch.manual_seed(number)
            (task.losses(task.sample(number))["loss"] / len(numbers)).backward()
        for each in recipes:
            (out := tmp_path / str(len(jobs))).mkdir()
            given = {"recipe": each, "init": init, "data": prepared.folder, "out": out}
            jobs.append(given | {"stage": stage, "batches": numbers})
            expected.append({name: each.grad for name, each in task.parameters.items()})
    (tmp_path / "jobs.json").write_text(json.dumps(jobs, default=str))
    script = Path(__file__).with_name("shared_gradients.py")
    subprocess.run([*loopback_torchrun.COMMAND, script, tmp_path / "jobs.json"], check=True)
    for job, gradients in zip(jobs, expected, strict=True):
        for rank in (0, 1):
            found = torch.load(job["out"] / f"{rank}.pt", weights_only=True)
            torch.testing.assert_close(found, gradients, rtol=1e-3, atol=1e-5)


def with_and_without_masks(task):
    """Four batches, of which only the first process's first has masks."""
    kinds = {True: [], False: []}
    for number in count():
        with torch.no_grad():
            kinds["masks" in task.losses(task.sample(number))].append(number)
        if kinds[True] and len(kinds[False]) >= 3:
            return kinds[True][:1] + kinds[False][:3]
    return None


def test_a_resumed_stage_keeps_its_batch_size(recipe, prepared, tmp_path):
    run = Run(read_recipe(recipe), tmp_path, CPU, data=prepared.folder)
    task = replace(run.task(1, None, 0), check=None)
    short = run.recipe.stage1.model_copy(update={"steps": 1, "batches": 1})
    trainer.train(task, short, tmp_path, 0, 0)
    (tmp_path / f"{trainer.CHECKPOINT}.7.partial").write_bytes(b"half a checkpoint")
    with pytest.raises(ConfigError, match="batches: 1"):
        trainer.train(task, run.recipe.stage1, tmp_path, 0, 0)
    assert not [*tmp_path.glob("*.partial")]


@pytest.mark.parametrize(
    ("options", "message"), [([], "needs --data"), (["--stages", "0"], "has no stage0")]
)
def test_a_wrong_command_says_what_is_missing(recipe, tmp_path, capsys, options, message):
    assert main(["train", recipe, "--run", str(tmp_path), *options]) == 2
    assert message in capsys.readouterr().err
