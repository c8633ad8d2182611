"""The bundled model, on a fused room of over two million points that it was not trained on."""

import numpy as np
import pytest

from checks import iou
from par3d_model import Cloud, Status
from par3d_training.scenepart import backdrop
from par3d_training.scenepart.camera import Camera
from par3d_training.scenepart.captures import Stage
from par3d_training.scenepart.catalogue import OBJECTS, PARTS
from par3d_training.scenepart.placement import Layout
from par3d_training.scenepart.sensors import time_of_flight
from par3d_training.scenepart.stock import Stock


@pytest.fixture(scope="module")
def room(perceiver):
    rng, stock, half = np.random.default_rng(1), Stock(), np.array([2.5, 2.2])
    layout = Layout(half, backdrop=backdrop.shell(rng, half))

    def draw(name, part):
        while True:
            shape = stock.draw(rng, name)
            is_upright = shape.thing.pieces[0].vertices[:, 2].min() > -0.001
            if is_upright and any(part in (each.part, each.detail) for each in shape.thing.pieces):
                return shape

    for name, part, spot in (
        ("chest of drawers", "handle", (0, 1.8)),
        ("table", "leg", (0, -1.2)),
        ("chair", "back", (1.7, 0.6)),
        ("sofa", "seat", (-1.3, 0.7)),
    ):
        assert layout.put(draw(name, part), np.append(spot, 0), 0.0)
    assert layout.put_on(rng, draw("mug", "handle"), layout.surfaces[1])
    eyes = [
        np.array([0.5 * np.sin(angle), 0.5 * np.cos(angle), 1.45])
        for angle in np.arange(8) * np.pi / 4
    ]
    cameras = [Camera(eye * (-1, -0.2, 1), eye * (3.2, 3.2, 0.35), 480, 640, 480) for eye in eyes]
    capture = Stage(layout).photograph(rng, cameras, time_of_flight)
    assert len(capture.xyz) > 2_000_000
    return capture, perceiver.observe(Cloud(capture.xyz, capture.rgb), (0, 0, 1), capture.viewpoint)


def truth(capture, category, part=None):
    labels = capture.labels
    pieces = labels.category == OBJECTS.index(category)
    if part:
        pieces &= (labels.part == PARTS.index(part)) | (labels.detail == PARTS.index(part))
    return pieces[capture.piece]


def test_furniture_small_things_and_drawer_handles_are_all_found(perceiver, room):
    capture, scene = room
    commands = ["find the table top", "where is the mug on the table?", "show the drawer handles"]
    top, mug, handles = perceiver.ask_all(scene, commands)
    assert iou(top.part_mask, truth(capture, "table", "top")) > 0.8
    assert iou(mug.object_mask, truth(capture, "mug")) > 0.6
    assert iou(handles.part_mask, truth(capture, "chest of drawers", "handle")) > 0.5


@pytest.mark.xfail(reason="the bundled model takes this sofa for two armchairs")
def test_a_sofa_is_told_from_a_chair(perceiver, room):
    capture, scene = room
    sofa, back = perceiver.ask_all(scene, ["find the couch", "show me the backrest of the chair"])
    assert iou(sofa.object_mask, truth(capture, "sofa")) > 0.8
    assert iou(back.part_mask, truth(capture, "chair", "back")) > 0.6


def top_handle(capture):
    handles = truth(capture, "chest of drawers", "handle")
    drawer = capture.labels.part_instance[capture.piece]
    return handles & (drawer == drawer[handles][capture.xyz[handles, 2].argmax()])


def test_one_drawer_s_handle_is_resolved(perceiver, room):
    capture, scene = room
    assert perceiver.ask(scene, "open the drawer").status is Status.AMBIGUOUS
    assert iou(perceiver.ask(scene, "open the top drawer").part_mask, top_handle(capture)) > 0.5


@pytest.mark.xfail(reason="the bundled model's confidence here is just under its floor")
def test_that_handle_is_grasped(perceiver, room):
    capture, scene = room
    best = perceiver.ask(scene, "open the top drawer").grasps[0]
    assert np.linalg.norm(capture.xyz[top_handle(capture)] - best.pose[:3, 3], axis=1).min() < 0.015
