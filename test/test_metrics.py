import json
import math

import numpy as np
import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from par3d_model import ConfigError
from par3d_training.datasets.prepared import Example, LabelledScene
from par3d_training.evaluation import tables
from par3d_training.evaluation.average_precision import AveragePrecision
from par3d_training.evaluation.exact_match import cleaned, is_exact, is_refined_match
from par3d_training.evaluation.predictions import (
    Answer,
    Prediction,
    mask_iou,
    predict,
    read_predictions,
)
from par3d_training.evaluation.text_metrics import CaptionScorer, tokenized
from par3d_training.three_dmit import tables as three_dmit_tables
from par3d_training.three_dmit.items import Query
from par3d_training.three_dmit.scan_benchmark import judged


@pytest.fixture(scope="module")
def scorer():
    return CaptionScorer()


def oracle(scene, examples):
    for each in examples:
        yield Answer(each.reply, scene.object_mask(each), scene.part_mask(each))


def test_text_metrics_match_a_worked_example(scorer):
    scores = scorer(["B c d e, x.", "p q r s"], [["b c d e f"], ["P q r s!"]])
    # Matching n-grams: 4 + 4 of 9, 3 + 3 of 7, 2 + 2 of 5, and 1 + 1 of 3.
    assert scores["bleu4"] == pytest.approx((8 / 9 * 6 / 7 * 4 / 5 * 2 / 3) ** 0.25)
    assert scores["rouge_l"] == pytest.approx((4 / 5 + 1) / 2)
    # No n-gram is in both references, so all weigh the same, and each cosine is a plain share.
    assert scores["cider"] == pytest.approx(10 * (np.mean([4 / 5, 3 / 4, 2 / 3, 1 / 2]) + 1) / 2)


def test_3dmits_answer_scores_match_a_worked_example(scorer, monkeypatch):
    monkeypatch.setattr(three_dmit_tables, "CaptionScorer", lambda: scorer)
    asked = {"The brown chair.": ("sofa", "brown chair"), "red door": ("red window",)}
    found = three_dmit_tables.figures(
        judged(Query(scene="", task="question", command="", answers=answers), text, [], None)
        for text, answers in asked.items()
    )
    assert (found["scanqa_em"], found["scanqa_bleu1"], found["scanqa_rouge_l"]) == (50, 75, 75)
    assert found.keys() == three_dmit_tables._ROWS["question"].keys()


def test_meteor_matches_a_worked_example(scorer):
    """Denkowski and Lavie (2014), with the English parameters 0.85, 0.2 and 0.6."""
    precision, recall, chunks, matches = 3 / 4, 3 / 5, 2, 3
    mean = precision * recall / (0.85 * precision + 0.15 * recall)
    found = scorer(["lamp sofa zebra piano"], [["lamp sofa kettle piano window"]])["meteor"]
    assert found == pytest.approx(mean * (1 - 0.6 * math.pow(chunks / matches, 0.2)))


def test_tokens_are_those_of_pycocoevalcap_and_stay_in_line():
    texts = ["It's a (small) desk, isn't it?", "", "the L-shaped couch; 3 o'clock.", "café"]
    theirs = PTBTokenizer().tokenize({row: [{"caption": text}] for row, text in enumerate(texts)})
    ours = tokenized(["one\rtwo ||| three\u2028four", *texts, ""])
    assert ours == ["one two three four", *(theirs[row][0] for row in range(len(texts))), ""]


@pytest.mark.parametrize(
    ("answer", "clean"),
    [
        ("  The  Letf chai. ", "left chair"),
        ("3 oclock", "three o'clock"),
        ("None", "zero"),
        ("23, not 21", "twenty-three, not 21"),
        ("a tv behine an mat2", "TV behind mat"),
        ("walk backwards!", "walk backward"),
        ("plan a", "plan a"),
    ],
)
def test_answers_are_cleaned(answer, clean):
    assert cleaned(answer) == clean


@pytest.mark.parametrize(
    ("answer", "exact", "refined"),
    [
        ("The trash can.", 1, 1),
        ("2", 1, 1),
        ("trashcan", 0, 1),
        ("can", 0, 1),
        ("bin", 0, 0),
        ("?", 0, 0),
    ],
)
def test_exact_and_refined_match(answer, exact, refined):
    references = ["trash can", "two"]
    assert (is_exact(answer, references), is_refined_match(answer, references)) == (exact, refined)


def test_mask_figures_match_a_worked_example():
    pairs = [
        ("1100", "1000"),
        ("1111", "0001"),
        ("0000", "0000"),
        ("1000", "0000"),
        ("0000", "0110"),
    ]
    ious = [mask_iou(*(np.array(list(each)) == "1" for each in pair)) for pair in pairs]
    assert ious == [0.5, 0.25, 1, 0, 0]
    common = {
        "id": "1",
        "scene": "",
        "task": "segment",
        "kind": "fine part",
        "command": "",
        "reply": "",
    }
    found = tables.figures(
        tables.by_test(
            Prediction(example=Example(dataset=dataset, **common), text="", iou=iou)
            for dataset in ("multi3drefer", "scenepart")
            for iou in ious
        )
    )
    assert [found[f"multi3drefer_{each}"] for each in ("miou", "acc25", "acc50")] == [35, 60, 40]
    assert [found[f"scenepart_fine_{each}"] for each in ("miou", "acc25", "acc50")] == [35, 40, 20]


def test_right_answers_get_full_marks_but_for_what_the_detector_missed(
    prepared, scorer, tmp_path, monkeypatch
):
    monkeypatch.setattr(tables, "CaptionScorer", lambda: scorer)
    for rank in range(2):
        with pytest.raises(ConfigError, match="lacks predictions"):
            tables.report(prepared, tmp_path)
        predict(oracle, prepared, tmp_path, "oracle", rank, 2)
    *lines, last = tables.report(prepared, tmp_path).splitlines()
    found = json.loads(last)
    perfect = [name for name in found if name.endswith(("miou", "acc50", "em", "em_r"))]
    assert len(perfect) == 18
    assert {found[name] for name in perfect} == {100}
    # Each missed table scores "sos eos" against 13 words, and each dresser is right.
    recall = 2 / 13
    missed = (1 + 1.2**2) * recall / (recall + 1.2**2)
    assert found["scan2cap_rouge_l"] == round(100 * (missed + 1) / 2, 1)
    assert lines[2].split() == ["ScanRefer", "(val)", "4", "mIoU", "100.0", "49.9", "43.3"]
    assert any("another test set" in line for line in lines)


def test_predictions_are_saved_resumed_and_never_mixed(prepared, tmp_path):
    def hosts_only(scene, examples):
        for each in examples:
            yield None if each.task == "caption" else Answer("", scene.object_mask(each))

    predict(hosts_only, prepared, tmp_path, "one")
    predict(None, prepared, tmp_path, "one")
    with pytest.raises(ConfigError, match="another model"):
        predict(oracle, prepared, tmp_path, "two")
    tests = tables.by_test(read_predictions(prepared, tmp_path))
    assert "scan2cap" not in tests
    assert {each.iou for each in tests["scenepart_fine"]} == {0}
    example = tests["scanrefer"][0].example
    scene = prepared.scene(example.scene)
    with np.load(tmp_path / f"{example.scene}.npz") as masks:
        saved = np.unpackbits(masks[f"scanrefer/{example.id}"], count=len(scene.xyz))
    assert np.array_equal(saved, scene.object_mask(example))


def test_average_precision_matches_a_worked_example():
    instance = np.repeat(np.arange(6), [200, 200, 200, 200, 50, 200])
    names = np.array(["", "chair", "chair", "bed", "chair", "wall"])
    scene = LabelledScene(np.zeros((len(instance), 3)), np.zeros(3), instance, names)
    points = np.arange(len(instance))
    spans = {
        (850, 1050): 0.99,  # on the wall: passed over
        (200, 400): 0.9,  # the first chair
        (600, 800): 0.8,  # the bed, called a chair
        (400, 524): 0.7,  # IoU 0.62 with the second chair
        (200, 250): 0.95,  # too small to count
    }
    masks = np.array([(low <= points) & (points < high) for low, high in spans])
    one, other = AveragePrecision(), AveragePrecision()
    for each in (one, other):
        each.add(scene, masks, ["chair"] * len(spans), np.array(list(spans.values())))
    one.merge(other)
    both = 0.5 + 0.5 * (1 / 2 + 2 / 3) / 2
    over_overlaps = (3 * both + 6 * 0.5) / 9
    expected = {"ap": over_overlaps, "ap50": both, "ap25": both}
    assert one.figures() == {name: round(100 * chairs / 2, 2) for name, chairs in expected.items()}
