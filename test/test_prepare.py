import csv
import json
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
import trimesh

from par3d_model import ConfigError
from par3d_training.datasets import proposals, scannet
from par3d_training.datasets.annotations import Annotations, Scan
from par3d_training.datasets.prepare import prepare
from par3d_training.datasets.prepared import DATASETS, Prepared
from par3d_training.datasets.scannet200 import CLASS_OF_ID
from par3d_training.evaluation.judging import true_pieces
from par3d_training.scenepart.dataset import read_sample

TRAIN, VALIDATION = "scene9000_00", "scene9002_00"


@pytest.fixture
def raw(miniature, tmp_path):
    return shutil.copytree(miniature, tmp_path / "raw")


def edit(path, change):
    values = json.loads(path.read_text())
    change(values)
    path.write_text(json.dumps(values))


def everything(data):
    splits = ("train", "validation", "test")
    return [data.examples(dataset, split) for dataset in DATASETS for split in splits]


def test_a_scan_reads_as_worked_out_by_hand(tmp_path):
    mesh, segments, aggregation, info = files = scannet.scan_files(tmp_path, TRAIN)
    mesh.parent.mkdir(parents=True)
    fields = [
        *(f"float {axis}" for axis in "xyz"),
        *(f"uchar {each}" for each in ("red", "green", "blue", "alpha")),
    ]
    header = ["ply", "format binary_little_endian 1.0", "element vertex 5"]
    header += [*(f"property {each}" for each in fields), "element face 1"]
    header += ["property list uchar int vertex_indices", "end_header\n"]
    points = [(0, 0, 0), (1, 0, 0), (0, 0, 1), (0, 0, 1), (5, 5, 5)]
    vertices = np.array([(each, (row, 2, 3, 255)) for row, each in enumerate(points)], "3<f4,4u1")
    faces = np.array([(3, (0, 1, 2))], "u1,3<i4")
    mesh.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())
    segments.write_text(json.dumps({"segIndices": [70, 70, 9, 400, 12]}))
    groups = [("couch", [70, 400]), ("gizmo", [9]), ("couch", [400, 70]), ("couch", [])]
    groups = [
        {"objectId": row, "label": label, "segments": own}
        for row, (label, own) in enumerate(groups)
    ]
    aggregation.write_text(json.dumps({"segGroups": groups}))
    info.write_text("axisAlignment = 0 -1 0 10 1 0 0 20 0 0 1 30 0 0 0 1\ncolorHeight = 968\n")

    scene, numbers = scannet.read_scan(files, {"couch": "couch"})

    assert scene.xyz.tolist() == [
        [10, 20, 30],
        [10, 21, 30],
        [10, 20, 31],
        [10, 20, 31],
        [5, 25, 35],
    ]
    assert scene.rgb.tolist() == [[row, 2, 3] for row in range(5)]
    assert scene.normals.tolist() == [[1, 0, 0]] * 3 + [[0, 0, 0]] * 2
    assert scene.superpoint.tolist() == [2, 2, 0, 3, 1]
    assert scene.instance.tolist() == [1, 1, 2, 1, 0]
    assert scene.categories.tolist() == ["", "couch", ""]
    assert numbers == {0: 1, 1: 2, 2: 1}  # the third repeats the first, and the last is empty


def test_examples_point_at_what_their_words_describe(prepared):
    def named(example):
        return prepared.scene(example.scene).categories[list(example.objects)].tolist()

    assert [named(each) for each in prepared.examples("scanrefer", "train")[:2]] == [
        ["table"],
        ["dresser"],
    ]
    chairs, bed = prepared.examples("multi3drefer", "validation")[:2]
    assert (named(chairs), chairs.reply) == (["chair", "chair"], "show[OBJ]")
    assert (named(bed), bed.reply) == ([], "absent")
    assert [each.task for each in prepared.examples("nr3d", "train")] == ["segment", "caption"] * 2
    assert [each.scene for each in prepared.examples("nr3d", "validation")] == [
        VALIDATION,
        "scene9003_00",
    ]
    first, second = prepared.examples("scanqa", "train")[:2]
    assert (first.reply, second.reply) == first.references
    assert len(prepared.examples("scanqa", "validation")) == 2


def test_captions_are_prompted_by_the_detector_only_in_the_test(prepared):
    table, dresser = prepared.examples("scan2cap", "validation")[:2]
    scene = prepared.scene(VALIDATION)
    assert table.proposal_iou < 0.5
    assert (dresser.proposal, dresser.proposal_iou) == (2, pytest.approx(1))
    assert np.array_equal(scene.prompt_mask(dresser), scene.instance == 4)
    assert all(each.proposal is None for each in prepared.examples("scan2cap", "train"))


def test_a_proposal_serves_one_object():
    def span(low, high):
        return [low, 0, 0, high, 1, 1]

    objects = [span(0, 4), span(4, 6), [20, 20, 0, 21, 21, 1]]
    pairs = proposals.pair([span(0, 2), span(0, 6)], objects)
    assert pairs == [(1, pytest.approx(4 / 6)), (None, 0), (None, 0)]


def test_both_formats_of_proposals_read_the_same(tmp_path):
    torch.save([{"label": "bed", "segments": [0, 3]}], tmp_path / "scan.pt")
    packed = proposals.read_proposals(proposals.proposal_file(tmp_path, "scan"), 4)
    (tmp_path / "pred_mask").mkdir()
    (tmp_path / "pred_mask" / "scan_0.txt").write_text("1\n0\n0\n1\n")
    (tmp_path / "scan.txt").write_text("pred_mask/scan_0.txt 11 0.9\n")
    exported = proposals.read_proposals(proposals.proposal_file(tmp_path, "scan"), 4)
    assert packed.tolist() == exported.tolist() == [[True, False, False, True]]
    torch.save([Counter, trimesh.Trimesh], tmp_path / "scan.pt")
    with pytest.raises(ConfigError, match="more than plain lists"):
        proposals.read_proposals(tmp_path / "scan.pt", 4)


def test_scenepart_keeps_its_masks(miniature, prepared):
    sample, scene = (
        read_sample(miniature / "scenepart", "test", 0),
        prepared.scene("scenepart_test_00000"),
    )
    examples = prepared.examples("scenepart", "test")
    assert {each.task for each in examples} == {"segment", "answer", "robot"}
    for item, example in zip(sample.items, examples, strict=True):
        truth = true_pieces(sample.capture, item.instruction)[sample.capture.piece]
        assert np.array_equal(scene.object_mask(example), truth > 0)
        assert np.array_equal(scene.part_mask(example), truth > 1)
    for fact in sample.graph.facts:
        assert scene.categories[fact.instance] == fact.category
        assert all(scene.part_names[part.number] == part.name for part in fact.parts)


def test_every_fault_is_named_and_the_rest_is_kept(raw, prepared, miniature, tmp_path):
    out, mesh = tmp_path / "out", scannet.scan_files(raw / "scannet", TRAIN)[0]
    mesh.write_bytes(mesh.read_bytes()[:-50])
    (raw / "mask3d" / f"{VALIDATION}.pt").unlink()
    (raw / "nr3d" / "nr3d.csv").write_text("a,b\n1,2\n")
    (raw / "scanqa" / "ScanQA_v1.0_val.json").write_text("[{")
    edit(
        raw / "scanrefer" / "ScanRefer_filtered_train.json",
        lambda rows: rows[2].update(object_id="77"),
    )
    edit(raw / "multi3drefer" / "multi3drefer_val.json", lambda rows: rows[0].pop("description"))
    with pytest.raises(ConfigError, match="has 6 faults") as caught:
        prepare(raw, out, workers=2)
    for words in (
        f"{mesh.name} is damaged",
        f"{VALIDATION}.pt",
        "nr3d.csv has no rows",
        "ScanQA_v1.0_val.json is not JSON",
        "train.json, record 3: scene9001_00 has no points of object 77",
        "val.json, record 1: description",
    ):
        assert words in str(caught.value)
    with pytest.raises(ConfigError, match="to its end"):
        Prepared(out).examples("scanqa", "train")

    kept = Prepared(out).scene_path("scene9001_00").stat()
    shutil.copytree(miniature, raw, dirs_exist_ok=True)
    assert everything(prepare(raw, out)) == everything(prepared)
    assert Prepared(out).scene_path("scene9001_00").stat().st_ino == kept.st_ino


def test_a_changed_file_is_converted_again(raw, tmp_path):
    prepare(raw, tmp_path / "out", datasets=["scannet200"])
    aggregation = scannet.scan_files(raw / "scannet", TRAIN)[2]
    edit(aggregation, lambda values: values["segGroups"][0].update(label="desk"))
    assert (
        prepare(raw, tmp_path / "out", datasets=["scannet200"]).scene(TRAIN).categories[1] == "desk"
    )


def test_bad_records_are_left_out_only_on_request(raw, tmp_path):
    edit(
        raw / "scanrefer" / "ScanRefer_filtered_val.json",
        lambda rows: rows[0].update(description=" "),
    )
    with pytest.raises(ConfigError, match="--skip-bad-records"):
        prepare(raw, tmp_path / "out", datasets=["scanrefer"])
    data = prepare(raw, tmp_path / "out", datasets=["scanrefer"], skip_bad_records=True)
    assert [each.id for each in data.examples("scanrefer", "validation")] == ["2", "3", "4"]
    assert "record 1: description" in (data.folder / "faults.txt").read_text()


def test_a_missing_java_is_named(raw, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="Java is missing"):
        prepare(raw, tmp_path / "out", datasets=["scanqa"])


def test_files_saved_again_by_an_editor_or_a_spreadsheet_read_the_same(raw, prepared, tmp_path):
    for path, delimiter in (
        (raw / "nr3d" / "nr3d.csv", ","),
        (raw / "scannet" / scannet.LABEL_TABLE, "\t"),
    ):
        header, *rows = csv.reader(path.read_text().splitlines(), delimiter=delimiter)
        rows = [[f"{cell}.0" if cell.isdigit() else cell for cell in row] + [""] for row in rows]
        with path.open("w", newline="") as file:
            titled = [["Sheet 1"], [], [f"{name.title()} " for name in header], *rows, ["", ""]]
            csv.writer(file, delimiter=";").writerows(titled)
    for path in raw.rglob("*"):
        if path.suffix in (".json", ".txt", ".csv", ".tsv"):
            path.write_text(path.read_text() + "\n", "utf-8-sig", newline="\r\n")
    data = prepare(raw, tmp_path / "out")
    assert everything(data) == everything(prepared)
    for name, array in vars(prepared.scene(TRAIN)).items():
        assert np.array_equal(getattr(data.scene(TRAIN), name), array)


def test_the_real_files_are_read_whole(test_data):
    formats = test_data / "formats"
    scans = scannet.read_scan_list(formats / "scannet" / "scannetv2_val.txt")
    assert len(scans) == 312
    classes = scannet.read_classes(formats / "scannet" / scannet.LABEL_TABLE)
    assert all(classes[name] == name for name in CLASS_OF_ID.values())
    assert len(set(classes.values())) == 200
    assert classes["stack of chairs"] == "chair"

    annotations = Annotations(formats, dict.fromkeys(scans, Scan(split="validation")))
    examples = annotations.read("sqa3d", "test")
    assert (len({each.id for each in examples}), annotations.faults) == (3519, [])
    assert examples[0].references == ("piano",)
    assert "toolboxes. What instrument in front of me" in examples[0].command
