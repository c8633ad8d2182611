"""The scorer on worked examples, and the bundled model through it."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from par3d_model.model_folder import BUNDLED, read_config
from par3d_model.replies import Intent, Reply
from par3d_model.results import Result, Status, Target
from par3d_training.cli import main
from par3d_training.evaluation.calibration import confidence_floor
from par3d_training.evaluation.judging import Verdict, compare
from par3d_training.evaluation.text_metrics import text_scores
from par3d_training.scenepart.captures import Capture, Labels
from par3d_training.scenepart.examiner import Item
from par3d_training.scenepart.instruction import Instruction


def test_iou_is_counted_point_by_point():
    # Background, a drawer's front, its handle, and another object.
    columns = {
        "instance": [0, 1, 1, 2],
        "part_instance": [0, 1, 1, 3],
        "detail_instance": [0, 0, 2, 0],
    }
    labels = Labels(*(np.array(columns.get(name, [0] * 4)) for name in Labels._fields))
    capture = Capture(
        np.zeros((8, 3)), None, np.zeros(3), np.array([0, 0, 1, 1, 1, 2, 2, 3]), labels
    )
    whole, part = np.array([[0, 1, 1, 1, 1, 1, 1, 0], [0, 0, 0, 0, 1, 1, 0, 0]], bool)
    found = Result(Status.NOT_ASKED, "", 8, [Target("chest", whole, part, None, 1.0)])
    for parts, expected in {(): 5 / 6, (1,): 2 / 5, (2,): 1 / 3}.items():
        instruction = Instruction("", Reply(Intent.SHOW, bool(parts)), (1,), parts)
        assert compare(capture, instruction, found)[0] == pytest.approx(expected)
        assert compare(capture, instruction, Result(Status.NOT_FOUND, "", 8))[0] == 0


def test_text_scores_match_a_worked_example():
    scores = text_scores(["Two.", "left", "in front", "red"], ["two", "right", "in front", "blue"])
    assert scores["rouge_l"] == pytest.approx(0.5)
    # A perfect answer of n words earns n of CIDEr's four orders of n-gram, out of ten.
    assert scores["cider"] == pytest.approx(10 * (1 / 4 + 2 / 4) / 4)


def test_the_floor_is_the_lowest_that_keeps_out_the_mistakes():
    def verdict(kind, confidence, iou):
        return Verdict(Item(kind, None), "mug", "plain", "", True, confidence, iou, False, False)

    right = [verdict("grasp", 0.96, 0.9)] * 20
    assert (
        confidence_floor([*right, verdict("absent", 0.82, 0), verdict("grasp", 0.72, 0.1)])[0]
        == 0.85
    )
    assert confidence_floor(right)[0] == 0.5


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenepart")
    assert main(["dataset", "--out", str(folder), "--scenes", "0", "2", "0"]) == 0
    return str(folder)


def test_evaluation_prints_the_paper_s_table_and_ends_with_json(dataset, tmp_path, capsys):
    worst = tmp_path / "worst.png"
    assert (
        main(["evaluate", "--dataset", dataset, "--split", "validation", "--worst", str(worst)])
        == 0
    )
    printed = capsys.readouterr().out
    scores = json.loads(printed.splitlines()[-1])
    assert "Coarse-Part" in printed
    assert min(scores["object_miou"], scores["right_answer"]) > 45
    assert scores["coarse_miou"] > 25  # two scenes, so this only catches a break
    assert scores["right_answer"] > scores["blind_answer"] + 15
    assert scores["false_grasp"] < 10
    assert np.asarray(Image.open(worst)).std() > 10


def test_calibration_changes_only_the_floor(dataset, tmp_path, capsys):
    model = shutil.copytree(BUNDLED, tmp_path / "model")
    assert main(["calibrate", "--model", str(model), "--dataset", dataset]) == 0
    floor = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert read_config(model) == read_config(BUNDLED).model_copy(update=floor)
