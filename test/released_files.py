"""Small files in the formats of 3DMIT's release."""

import json

import torch

SCAN = "scene0000_00"


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def training_record(task, *said, scan=SCAN):
    turns = [{"from": ("human", "gpt")[row % 2], "value": each} for row, each in enumerate(said)]
    return {"pcl": f"./scannet_pcls/{scan}_vert.npy", "conversations": turns, "task_type": task}


def write_features(folder, scans, view_width=1024):
    """Random, for so many objects in each scan. They stand 2 m apart, and their keys run back."""
    torch.manual_seed(0)
    objects, attributes = {}, {}
    for scan, count in scans.items():
        objects |= {f"{scan}_{row:02}": torch.randn(512) for row in reversed(range(count))}
        locs = [[2 * row, 0, 0, 1, 1, 1 + row] for row in range(count)]
        attributes[scan] = {"locs": locs, "colors": torch.rand(count, 3).tolist()}
        for kind, shape in (("scenes", (1, 4, 1024)), ("views", (3, 2, view_width))):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            torch.save(torch.randn(shape).half(), folder / kind / f"{scan}.pt")
    torch.save(objects, folder / "objects.pt")
    write_json(folder / "attributes.json", attributes)
    return folder
