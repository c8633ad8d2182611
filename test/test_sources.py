import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from zipfile import ZipFile

import numpy as np
import pytest
import trimesh
import yaml
from PIL import Image

from par3d_model import ConfigError
from par3d_training.scenepart import speaker, stock
from par3d_training.scenepart.catalogue import BUILT_IN, VOCABULARY
from par3d_training.scenepart.dataset import read_manifest, read_sample
from par3d_training.scenepart.facts import scene_graph
from par3d_training.scenepart.furnishing import described, furnish
from par3d_training.scenepart.meshes import bounds, slab
from par3d_training.scenepart.sampling import sample_surfaces
from par3d_training.sources import shapes
from par3d_training.sources.collect import collect
from par3d_training.sources.describer import parse_description, parse_size

EXAMPLE = Path(__file__).parents[1] / "examples" / "own_objects"
# With y up and the front towards +z, as the datasets have them.
SEAT = slab((-0.25, 0.25), (0.0, 0.45), (-0.25, 0.25))
BACK = slab((-0.25, 0.25), (0.45, 0.9), (-0.25, -0.2))


def write_obj(path, groups):
    lines = []
    for name, piece in groups.items():
        lines += [f"g {name}", *("v {} {} {}".format(*each) for each in piece.vertices)]
        lines += ["f {}//1 {}//1 {}//1".format(*each - len(piece.vertices)) for each in piece.faces]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def write_json(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def collected(folder, **sources):
    (folder / "sources.yaml").write_text(yaml.safe_dump(sources))
    return collect(folder / "sources.yaml", folder / "library")


def first_shape(library, name):
    return library.pieces(library.entries[name].shapes[0])


def part_bounds(pieces, part):
    return np.array(bounds([each for each in pieces if each.part == part]))


def test_groups_name_coarse_and_fine_parts(tmp_path):
    names = ("Body", "drawer_1", "drawer_1/Pull.001", "drawer_2", "drawer_2/pull", "Cube")
    write_obj(tmp_path / "a.obj", dict.fromkeys(names, SEAT))
    pieces = shapes.own_shape(tmp_path / "a.obj", "label", {"Cube": "foot"})
    assert [(each.part, each.detail) for each in pieces] == [
        ("body", ""),
        *[("drawer", ""), ("drawer", "pull")] * 2,
        ("foot", ""),
    ]
    assert pieces[1].unit == pieces[2].unit != pieces[3].unit == pieces[4].unit


def test_cached_scenes_are_not_shared_between_libraries(tmp_path, monkeypatch):
    keys = {stock.Stock().cache_key}
    for size in (0.1, 0.2):
        (folder := tmp_path / str(size)).mkdir()
        trimesh.creation.box([size, 0.1, 0.1]).export(folder / "brick.obj")
        library = collected(folder, objects=[{"name": "brick", "meshes": "brick.obj"}])
        monkeypatch.setattr(stock, "LIBRARY", library)
        keys.add(stock.Stock().cache_key)
    assert len(keys) == 3


@pytest.mark.parametrize("form", ["obj", "windows obj", "glb", "faces", "vertices", "points"])
def test_every_format_gives_the_same_object(tmp_path, form):
    meshes = [trimesh.Trimesh(each.vertices * 1000, each.faces) for each in (SEAT, BACK)]
    whole, path = trimesh.util.concatenate(meshes), tmp_path / "a.ply"
    if form.endswith("obj"):
        write_obj(path := tmp_path / "a.obj", dict(zip("12", meshes, strict=True)))
        if form != "obj":
            path.write_text(path.read_text().replace(" ", "\t "), "utf-8-sig", newline="\r\n")
    elif form == "glb":
        trimesh.Scene(dict(zip("12", meshes, strict=True))).export(path := tmp_path / "a.glb")
    elif form == "points":
        points = np.concatenate(
            [trimesh.sample.sample_surface(each, 3000, seed=0)[0] for each in meshes]
        )
        header = "ply\nformat ascii 1.0\nelement vertex 6000\n"
        header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "label"))
        rows = np.column_stack([points, np.repeat([1, 2], 3000)])
        np.savetxt(path, rows, header=header + "end_header", comments="")
    else:
        attributes = whole.face_attributes if form == "faces" else whole.vertex_attributes
        attributes["label"] = np.repeat(np.uint8([1, 2]), len(getattr(meshes[0], form)))
        whole.export(path)
    own = {"name": "Throne", "meshes": path.name, "up": "y", "unit": 0.001}
    library = collected(tmp_path, objects=[own | {"parts": {1: "seat", 2: "back"}}])
    back = part_bounds(first_shape(library, "throne"), "back")
    expected = [(-0.25, 0.2, 0.45), (0.25, 0.25, 0.9)]
    assert back == pytest.approx(np.array(expected), abs=0.025 if form == "points" else 1e-6)
    assert library.entries["throne"].large
    with Image.open(library.folder / "preview.png") as picture:
        assert (np.asarray(picture.convert("HSV"))[40:260, 130:340, 1] > 100).mean() > 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"unit": 1}, "measures 3.* Set `unit`"),
        ({"name": "spanner"}, "already means 'wrench'"),
        ({"synonyms": ["mug"]}, "already means 'mug'"),
        ({"meshes": "*.stl"}, "matches '\\*.stl'"),
        ({"held_by": "grip"}, "no part 'grip'"),
        ({"parts": {"spout": "7"}}, "does not name a part"),
        ({"meshes": "cut.obj"}, r"cut.obj, line \d+ is malformed"),
    ],
)
def test_a_bad_object_is_named(tmp_path, change, message):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "cut.obj").write_text((EXAMPLE / "watering_can.obj").read_text()[:-5])
    (own,) = yaml.safe_load((EXAMPLE / "objects.yaml").read_text())["objects"]
    with pytest.raises(ConfigError, match=message):
        collected(tmp_path, objects=[own | change])
    assert not (tmp_path / "library" / "library.json").exists()


def test_real_compat_shapes_keep_their_hierarchy(test_data, tmp_path):
    folder = test_data / "formats" / "compat"
    with ZipFile(tmp_path / "models.zip", "w") as archive:
        for file in folder.glob("*.gltf"):
            archive.write(file, f"models/{file.name}")
        archive.writestr("models/0c_fff.gltf", "{")
    compat = [{"models": "models.zip", "metadata": str(folder)}]
    with pytest.raises(ConfigError, match="no size: bbq grill"):
        collected(tmp_path, compat=compat)
    library = collected(tmp_path, compat=compat, sizes={"bbq_grill": 1.1, "chair": 0.9})
    for name, file in ("chair", "0c_02c.gltf"), ("bbq grill", "03_000.gltf"):
        faces = sum(len(each.faces) for each in first_shape(library, name))
        assert faces == len(trimesh.load_mesh(folder / file, process=False).faces)
    chair = first_shape(library, "chair")
    assert sum((each.part, each.detail) == ("base", "leg") for each in chair) == 4
    assert np.ptp(bounds(chair), axis=0).max() == pytest.approx(0.9)
    back, seat = (part_bounds(chair, part).mean(0) for part in ("back", "seat"))
    assert ((back - seat)[1:] > 0.1).all()
    assert "0c_fff.gltf" in (library.folder / "left-out.txt").read_text()
    assert set(library.extend(BUILT_IN)["chair"].parts) == {"back", "base", "seat"}


def test_partnet_gives_the_first_branching_level_and_the_leaves(tmp_path):
    def leaf(name, *stems):
        return {"name": name, "objs": stems}

    drawers = [{"name": "drawer", "children": [leaf("drawer_box", "a", "b"), leaf("handle", "b")]}]
    tree = {"name": "cabinet", "children": [leaf("cabinet_frame", "a"), *drawers * 2]}
    folder = tmp_path / "partnet" / "42"
    write_json(folder / "meta.json", {"anno_id": "42", "model_cat": "StorageFurniture"})
    write_json(
        folder / "result_after_merging.json", [{"name": "storage_furniture", "children": [tree]}]
    )
    for stem, piece in ("a", SEAT), ("b", BACK):
        write_obj(folder / "objs" / f"{stem}.obj", {"": piece})
    pieces = first_shape(collected(tmp_path, partnet={"folder": "partnet"}), "cabinet")
    assert [(each.part, each.unit, each.detail, len(each.faces)) for each in pieces] == [
        ("frame", 0, "", 12),
        *(
            ("drawer", unit, *own)
            for unit in (1, 2)
            for own in (("drawer box", 24), ("handle", 12))
        ),
    ]


@pytest.fixture
def houses(tmp_path):
    """Three rooms in both formats, with a chair at x = 11 that faces +x, and a table at z = 21."""
    models = {"c": "Dining Chair", "t": "Dining Table", "l": "Pendant Lamp", "n": None}
    write_json(
        tmp_path / "future" / "model_info.json",
        [{"model_id": key, "category": name} for key, name in models.items()],
    )
    for key in models:
        write_obj(tmp_path / "future" / key / "raw_model.obj", {"a": SEAT, "b": BACK})
    labels = ["dining_chair", "dining_table", "start", "end"]
    write_json(tmp_path / "arrays" / "dataset_stats.txt", {"class_labels": labels})
    for number in range(3):
        half = 2 + number / 10
        corners = np.array([(-1, 0, -1), (1, 0, -1), (1, 0, 1), (-1, 0, 1)]) * half + (10, 0, 20)
        faces = [0, 1, 2, 0, 2, 3]
        still = {"pos": [0, 0, 0], "rot": [0, 0, 0, 1], "scale": [1, 1, 1]}
        children = [
            still | {"ref": "c/0", "pos": [11, 0, 20], "rot": [0, 0.5**0.5, 0, 0.5**0.5]},
            still | {"ref": "t/0", "pos": [10, 0, 21], "scale": [2, 1, 1.5]},
            still | {"ref": "floor"},
        ]
        house = {
            "furniture": [{"uid": f"{key}/0", "jid": key, "valid": True} for key in models],
            "mesh": [
                {"uid": "floor", "type": "Floor", "xyz": corners.ravel().tolist(), "faces": faces}
            ],
            "scene": {"room": [{"children": children}, {"children": []}]},
        }
        write_json(tmp_path / "front" / f"{number}.json", house)
        np.savez(
            tmp_path / "arrays" / f"{number}.npz",
            class_labels=np.eye(4)[:2],
            translations=[(1, 0.45, 0), (0, 0.45, 1)],
            sizes=[(0.25, 0.45, 0.25), (0.5, 0.45, 0.375)],
            angles=[[np.pi / 2], [0]],
            floor_plan_vertices=corners,
            floor_plan_faces=np.reshape(faces, (2, 3)),
            floor_plan_centroid=(10, 0, 20),
        )
    write_obj(tmp_path / "chair.obj", {"seat": SEAT, "back": BACK})
    return {"objects": [{"name": "chair", "meshes": "chair.obj", "up": "y"}], "future": "future"}


@pytest.mark.parametrize("source", [{"front": "front"}, {"layouts": ["arrays"]}])
def test_plans_put_labelled_shapes_where_the_files_say(tmp_path, houses, source):
    library = collected(tmp_path, **houses, **source)
    assert list(library.entries) == ["ceiling lamp", "chair"]
    assert len({own[0].house for _, own in library.plans}) == 3
    rng = np.random.default_rng(0)
    layout, _ = furnish(rng, library, library.plans.test[0])
    chair, table = layout.things
    back = part_bounds(chair.pieces, "back")
    assert back == pytest.approx(np.array([(0.75, -0.25, 0.45), (0.8, 0.25, 0.9)]), abs=1e-6)
    expected = np.array([(-0.5, -1.375, 0), (0.5, -0.625, 0.9)])
    assert np.array(bounds(table.pieces)) == pytest.approx(expected, abs=1e-6)

    capture = sample_surfaces(rng, layout, 0.05)
    is_back = capture.labels.part[capture.piece] == VOCABULARY.parts.index("back")
    assert is_back.sum() == pytest.approx(2 * (0.5 * 0.45 + 0.05 * 0.95) / 0.05**2, abs=1)
    assert (np.abs(capture.xyz[is_back] - back.mean(0)) <= np.ptp(back, axis=0) / 2 + 1e-5).all()
    (command,) = described(Random(0), scene_graph(capture), {1: "the boxy chair"})
    assert ("the boxy chair" in command.command, command.targets) == (True, (1,))


def test_layouts_are_never_unpickled(tmp_path, houses):
    np.savez(tmp_path / "arrays" / "0.npz", floor_plan_vertices=np.array([{}]))
    with pytest.raises(ConfigError, match="plain arrays"):
        collected(tmp_path, layouts=["arrays"])


def test_a_describers_replies_are_used_only_when_clear():
    replies = ("85", " About 1.2 metres.", "30 inches", "400mm", "40 x 60 cm", "3 feet", "Tall.")
    assert list(map(parse_size, replies)) == pytest.approx(
        [0.85, 1.2, 0.762, 0.4, None, None, None]
    )
    replies = (
        "A chair with four thin legs. It is",
        "the grey chair",
        "the stool",
        "The chair is tall",
    )
    found = [parse_description(each, "chair") for each in replies]
    assert found == ["the chair with four thin legs", "", "", ""]


def test_a_dataset_teaches_the_new_names_in_the_given_rooms(tmp_path, houses):
    (own,) = yaml.safe_load((EXAMPLE / "objects.yaml").read_text())["objects"]
    own |= {"meshes": str(EXAMPLE / own["meshes"]), "frequency": 60}
    library = collected(tmp_path, objects=[own], layouts=["arrays"])
    command = [sys.executable, "-m", "par3d_training", "dataset", "--library", library.folder]
    command += ["--out", tmp_path / "data", "--scenes", *"100", "--instructions", "1500"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})

    vocabulary = read_manifest(tmp_path / "data").vocabulary
    assert vocabulary.objects == (*VOCABULARY.objects, "watering can")
    assert vocabulary.parts == (*VOCABULARY.parts, "rose")
    sample = read_sample(tmp_path / "data", "train", 0)
    facts = sample.graph.facts
    assert [each.category for each in facts[:2]] == ["chair", "table"]
    roses = {part.number for each in facts for part in each.named(("rose",))}
    asked = [item.instruction for item in sample.items]
    assert any("rose" in each.command and roses & set(each.parts) for each in asked)
    assert sum("watering can" in each.command and bool(each.targets) for each in asked) > 50


def test_a_collected_name_is_no_longer_taught_as_unknown(monkeypatch):
    def nouns():
        return {speaker.Speaker(Random(seed)).unknown_noun() for seed in range(2000)}

    assert "watering can" in nouns()
    monkeypatch.setattr(speaker, "_COLLECTED", {"watering can"})
    assert "watering can" not in nouns()
