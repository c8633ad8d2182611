import json

import numpy as np

from checks import iou
from par3d_model import read_cloud


def test_finds_real_mug_handles_and_refuses_missing_things(perceiver, test_data):
    folder, right, refused = test_data / "real", [], []
    for case in json.loads((folder / "cases.json").read_text()):
        if case["kind"] == "absent" or (case["kind"] == "part" and "mug_handle" in case["tags"]):
            scene = perceiver.observe(read_cloud(folder / f"{case['capture']}.pcd"), case["up"])
            result = perceiver.ask(scene, case["command"])
            if case["kind"] == "absent":
                refused.append(not result.found)
            else:
                truth = np.load(folder / f"{case['capture']}.masks.npz")[case["part"]]
                right.append(iou(result.part_mask, truth) > 0.25)
    assert np.mean(right) >= 0.8
    assert np.mean(refused) >= 0.9
