"""3DMIT's own files, the instruction set that is derived here, and the scorers."""

import json
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch

from par3d_model import ConfigError
from par3d_training.datasets.prepared import INDEX, Example, Index, LabelledScene, Prepared
from par3d_training.recipe import Mix, read_recipe
from par3d_training.three_dmit import derived, tables
from par3d_training.three_dmit.choices import Choice
from par3d_training.three_dmit.feature_files import FeatureFiles
from par3d_training.three_dmit.items import Query
from par3d_training.three_dmit.released import read_queries, read_samples
from par3d_training.three_dmit.scan_benchmark import judged
from released_files import SCAN, training_record, write_features, write_json

ANSWERS = {
    "What colour is thing {}?": "red|dark red|blue|green|white|black|brown|grey",
    "How many are in row {}?": "1|2|two|3|4|5|6|7",
    "Where is thing {}?": "on the desk|by the door|under it|in a corner|on a wall|near a bed",
}
GROUNDING = Query(scene=SCAN, task="grounding", command="the cube", target=1)
CUBE = [0, 0, 0, 1, 1, 1]


def test_the_released_multiple_choice_is_read_whole(test_data):
    path = test_data / "formats" / "3dmit" / "VQA_ScanQA_multiplechoice.json"
    queries, records = read_queries(path), json.loads(path.read_bytes())
    assert (len(queries), len({each.scene for each in queries})) == (2968, 71)
    for query, given in zip(queries, records, strict=True):
        choice = query.choice
        assert query.command.split() == given["query"].split()
        assert choice.answer.split() == given["sentences"].split()
        assert [choice.is_right(f"({each})") for each in "ABCDEF"] == [
            row == given["gt_choice"] for row in range(6)
        ]
        assert choice.is_right(given["sentences"])
        assert not choice.is_right("")


def test_each_kind_of_benchmark_record(tmp_path):
    about = {"id": SCAN, "query": "What?"}
    records = [
        about | {"gt_choices": ["2", 2], "question_id": "val-0"},
        about | {"gt_choices": ["a", "b"], "gt_choice": 0},
        about | {"obj_id": 0, "object": ["Obj00."]},
        about | {"object": CUBE},
    ]
    question, choice, by_id, by_box = read_queries(write_json(tmp_path / "a.json", records))
    assert (question.task, question.answers) == ("question", ("2", "2"))
    assert (choice.task, choice.choice.answer) == ("choice", "(A) a")
    assert (by_id.target, by_id.box, by_box.target, [*by_box.box]) == (1, None, None, CUBE)


def test_each_kind_of_training_record(tmp_path):
    records = [
        training_record("VQA3D", "<pcl>\nWhat?", "a mug"),
        training_record("VQA3d", "What? \n Options: (A) a. (B) b.", " (B) b"),
        training_record("description3d", "Describe it.", "A room."),
        training_record("conversation3d", "One?", "Yes.", "Two?", "No."),
        training_record("visual_grounding3d", "the mug", ["Obj12."]),
        training_record("visual_grounding3d", "the mug", "[1, 2, 3, 1, 1, 1]") | {"obj_id": 0},
        training_record("visual_grounding3d", "the mug", "[1, 2, 3, 1, 1, 1]"),
    ]
    samples = read_samples(write_json(tmp_path / "a.json", records))
    assert {each.scene for each in samples} == {SCAN}
    assert [
        (each.task, *((turn.command, turn.targets or turn.reply.answer) for turn in each.dialogue))
        for each in samples
    ] == [
        ("question", ("What?", "a mug")),
        ("choice", ("What? Options: (A) a. (B) b.", "(B) b")),
        ("caption", ("Describe it.", "A room.")),
        ("conversation", ("One?", "Yes."), ("Two?", "No.")),
        ("grounding", ("the mug", (13,))),
        ("grounding", ("the mug", (1,))),
        ("grounding", ("the mug", "[1, 2, 3, 1, 1, 1]")),
    ]


@pytest.mark.parametrize(
    ("read", "values", "message"),
    [
        (read_samples, training_record("VQA3D", "a", "b", "c"), "each 'human' needs one 'gpt'"),
        (read_samples, training_record("VQA2D", "a", "b"), "task_type: 'VQA2D'"),
        (read_queries, {"id": SCAN, "query": "a", "gt_choices": ["b"], "gt_choice": 1}, "from 0"),
        (read_queries, {"id": SCAN, "query": "a", "object": [{"label": "bed"}]}, "needs a box"),
        (read_queries, {"id": "../a", "query": "a", "obj_id": 0}, "id: String should match"),
    ],
)
def test_a_bad_record_is_named(tmp_path, read, values, message):
    with pytest.raises(ConfigError, match=f"record 1.*{message}"):
        read(write_json(tmp_path / "a.json", [values]))


def feature_files(folder, objects=3, recipe="3dmit-images"):
    write_features(folder, {SCAN: objects})
    return FeatureFiles(folder, read_recipe(recipe).model)


def test_each_object_gets_its_own_features_and_attributes(tmp_path):
    """The release gives every object the first one's attributes, and trusts the keys' order."""
    seen = feature_files(tmp_path, 102).seen(SCAN)
    given = json.loads((tmp_path / "attributes.json").read_text())[SCAN]
    stored, percept = torch.load(tmp_path / "objects.pt", weights_only=True), seen.percept
    assert (seen.ids((8,)), seen.ids((101,))) == ([7], [])
    assert np.allclose(percept.boxes, given["locs"][:100])
    assert np.allclose(percept.colours, given["colors"][:100])
    assert all(percept.objects[row].equal(stored[f"{SCAN}_{row:02}"]) for row in range(100))
    assert (percept.scene.shape, percept.images.shape) == ((4, 1024), (6, 1024))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (f"scenes/{SCAN}.pt", torch.ones(4, 768), r"768 wide.*precomputed.scene is 1024"),
        (f"scenes/{SCAN}.pt", torch.full((4, 1024), torch.nan), "NaN"),
        (f"scenes/{SCAN}.pt", Random(0), "more than plain tensors"),
        (f"views/{SCAN}.pt", None, f"views/{SCAN}.pt is missing"),
        ("objects.pt", {f"{SCAN}_000": torch.ones(1024)}, r"1024 wide.*objects is 512"),
        ("objects.pt", {f"{SCAN}_001": torch.ones(512)}, "numbered from 0"),
        ("objects.pt", {"scene0001_00_00": torch.ones(512)}, "0 objects in"),
        ("objects.pt", torch.ones(512), "not a dictionary"),
        ("attributes.json", {"other": {"locs": [CUBE], "colors": []}}, f"lacks 1 .* {SCAN}"),
        ("attributes.json", {SCAN: {"locs": [CUBE], "colors": [[255, 0, 0]]}}, "colors.0.0"),
    ],
)
def test_wrong_features_are_named(tmp_path, file, content, message):
    files, path = feature_files(tmp_path, 1), tmp_path / file
    path.unlink()
    if path.suffix == ".json":
        write_json(path, content)
    elif content is not None:
        torch.save(content, path)
    with pytest.raises(ConfigError, match=message):
        files.check([SCAN])


@pytest.fixture(scope="module")
def annotated(prepared, tmp_path_factory):
    """One scan with enough questions for multiple choice, worded as `prepare` words them."""
    data = Prepared(tmp_path_factory.mktemp("annotated"))
    asked, described = (prepared.examples(each, "train")[0] for each in ("scanqa", "scanrefer"))
    questions = [
        Example.model_validate(
            dict(asked)
            | {"command": asked.command.replace("What is on the table?", wording.format(number))}
            | {"reply": reply, "references": (answer, "it varies")}
        )
        for wording, answers in ANSWERS.items()
        for number, answer in enumerate(answers.split("|"))
        for reply in (answer, "it varies")
    ]
    counts = {}
    for dataset, examples in (("scanqa", questions), ("scanrefer", [described])):
        counts[dataset] = dict.fromkeys(("train", "validation"), len(examples))
        for split in counts[dataset]:
            data.write_examples(dataset, split, examples)
    names = np.array(["", "table", "chair", "floor", "chair", ""])
    data.write_scene(asked.scene, LabelledScene(np.zeros((1, 3)), np.zeros(3), np.ones(1), names))
    (data.folder / INDEX).write_text(Index(examples=counts).model_dump_json())
    return data


def test_wrong_options_are_of_the_same_kind_and_never_right(annotated):
    choices = [each.choice for each in derived.validation_queries(annotated) if each.choice]
    assert len(choices) == 22
    for choice in choices:
        (kind,) = (each for text, each in ANSWERS.items() if text[:8] == choice.question[:8])
        options, right = set(choice.options), choice.options[choice.right]
        assert right == kind.split("|")[int(choice.question[-2])]
        assert len(options) == 6
        assert options <= set(kind.split("|"))
        assert not {"2", "two"} <= options
        assert not ("red" in right and {"red", "dark red"} <= options)
    assert len({each.right for each in choices}) > 3


def test_the_instruction_set_has_every_task_and_follows_its_seed(annotated):
    mix = Mix(scanrefer=1)
    samples = derived.training_samples(annotated, mix, 0)
    assert samples == derived.training_samples(annotated, mix, 0)
    assert samples != derived.training_samples(annotated, mix, 1)
    counts = Counter(each.task for each in samples)
    assert 5 < counts.pop("choice") < 17
    assert counts == {"question": 22, "grounding": 1, "caption": 1, "conversation": 5}
    first = {each.task: each.dialogue for each in reversed(samples)}
    assert first["question"][0].command == "What colour is thing 0?"
    assert first["caption"][0].reply.answer.startswith("This room has: chair (2), table (1). this")
    assert first["grounding"][0].targets == (1,)
    assert "it has a mug on it and locate its position with" in first["grounding"][0].command
    *_, found, follow_up = first["conversation"]
    assert (found.targets, follow_up.reply.answer) == ((1,), "table")


@pytest.mark.parametrize(
    ("text", "id_iou", "box_iou"),
    [
        ("show obj00 [0.00, 0.00, 0.00, 1.00, 1.00, 1.00]", 1, 1),
        ("show obj01 [-0.50, 0.00, 0.00, 1.00, 1.00, 0.50]", 1 / 3, 0.25 / 1.25),
        ("Obj00.", 1, 0),
        ("It is at (0, 0, 0, 1, 1, 2).", 0, 0.5),
        # Apart on two axes: the release multiplies two gaps of 1 into a perfect overlap.
        ("show obj02 [2.00, 2.00, 0.00, 1.00, 1.00, 1.00]", 0, 0),
        ("show obj00 [0.00, 0.00, 0.00, -1.00, -1.00, 1.00]", 1, 0),
        # The release takes a random object for the first three, and object 0 for the last.
        ("", 0, 0),
        ("absent", 0, 0),
        ("the cube [0.00, 0.00, 0.00, 1.00", 0, 0),
        ("show obj03", 0, 0),
    ],
)
def test_grounding_matches_worked_examples(text, id_iou, box_iou):
    found = judged(GROUNDING, text, [CUBE, [0.5, 0, 0, 1, 1, 1], [2, 2, 0, 1, 1, 1]], CUBE)
    assert (found.id_iou, found.box_iou) == pytest.approx((id_iou, box_iou))


def test_accuracies_match_a_worked_example():
    """An IoU must exceed its threshold. A reply that chooses nothing, or two options, is wrong."""
    texts = [f"obj00 [0, 0, 0, 1, 1, {height}]" for height in (1, 2, 4)] + ["pardon?"]
    predictions = [judged(GROUNDING, text, [CUBE], CUBE) for text in texts]
    query = Query(scene=SCAN, task="choice", command="", choice=Choice("", ("mug", "bed"), 1))
    for text in ("(B) bed", "a bed", "(A) mug", "(A) or (B)", "pardon?"):
        predictions.append(judged(query, text, [], None))
    assert tables.figures(predictions) == {
        "scanrefer_id_acc25": 75,
        "scanrefer_id_acc50": 75,
        "scanrefer_box_acc25": 50,
        "scanrefer_box_acc50": 25,
        "choice_accuracy": 40,
    }
