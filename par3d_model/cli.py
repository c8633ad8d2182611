"""Ask about a point cloud file without ROS, or export a model for a robot."""

from __future__ import annotations

import argparse
import json
import logging
import math
import os
import sys
from pathlib import Path

from par3d_model import Cloud, Cone, ConfigError, Par3dError, Result, Status, read_cloud
from par3d_model.cloud_files.ply import write_ply
from par3d_model.commands import check_command
from par3d_model.grasping.gripper import GRIPPERS, load_gripper
from par3d_model.log import send_log_to
from par3d_model.palette import paint
from par3d_model.runtime.options import BACKENDS, PRECISIONS


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par3d", description=__doc__)
    actions = parser.add_subparsers(required=True, dest="action")
    ask = actions.add_parser(
        "ask",
        help="find and grasp what a command names",
        epilog="Exit status: 0 for a grasp or an answer, 1 for a refusal, 2 for bad input.",
    )
    ask.add_argument("file", type=Path, help="a PCD, PLY, PTS, XYZ, XYZN or XYZRGB file, in metres")
    ask.add_argument("command", help="such as 'grasp the mug handle'")
    ask.add_argument("--json", action="store_true", help="print the result as JSON")
    ask.add_argument(
        "--labelled", type=Path, metavar="FILE.ply", help="write the cloud with labels"
    )
    ask.add_argument(
        "--picture", type=Path, metavar="FILE.png", help="draw the masks and the gripper"
    )
    ask.add_argument("--show", action="store_true", help="open an Open3D window")
    for name, meaning in (("up", "by default estimated"), ("viewpoint", "the camera's position")):
        ask.add_argument(f"--{name}", type=float, nargs=3, metavar=("X", "Y", "Z"), help=meaning)
    ask.add_argument(
        "--approach",
        type=float,
        nargs=4,
        metavar=("X", "Y", "Z", "DEGREES"),
        help="the hand must travel within so many degrees of this direction",
    )
    ask.add_argument(
        "--gripper", help=f"a YAML file, or one of {', '.join(GRIPPERS)} (by default the first)"
    )
    ask.add_argument("--backend", choices=BACKENDS, default="auto", help="what runs the encoder")
    ask.add_argument("--precision", choices=PRECISIONS, default="auto", help="the arithmetic")
    export = actions.add_parser(
        "export", help="write ONNX encoders and the merged LLM, for a robot with no network"
    )
    export.add_argument("folder", type=Path, help="a new or empty folder")
    for each in (ask, export):
        each.add_argument("--model", help="a model folder or hub id; by default the bundled model")
        each.add_argument("--device", help="cpu, cuda or cuda:N; by default a GPU if there is one")
    return parser


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    send_log_to(logging.StreamHandler())
    try:
        if args.action == "export":
            return _export(args)
        return 0 if _ask(args).status in (Status.OK, Status.NOT_ASKED) else 1
    except (Par3dError, OSError) as error:
        print(f"par3d: {error}", file=sys.stderr)
        return 2


def _export(args: argparse.Namespace) -> int:
    from par3d_model.runtime.export import export_model

    for name, error in export_model(args.model, args.folder, args.device).items():
        print(f"{name}: within {error:.1e} of the unexported model")
    print(f"Exported to {args.folder}. Give that folder as the model.")
    return 0


def _ask(args: argparse.Namespace) -> Result:
    check_command(args.command)
    gripper, approach = load_gripper(args.gripper), args.approach and _cone(*args.approach)
    cloud = read_cloud(args.file)
    _check_outputs(args)

    # These take seconds to import, which bad input should not wait for.
    from par3d_model import Perceiver, picture, window

    if args.show:
        window.import_open3d()
    perceiver = Perceiver.load(
        args.model,
        gripper=gripper,
        device=args.device,
        backend=args.backend,
        precision=args.precision,
    )
    scene = perceiver.observe(cloud, args.up, args.viewpoint)
    result = perceiver.ask(scene, args.command, approach)
    print(json.dumps(result.summary()) if args.json else _describe(result), flush=True)
    if args.labelled:
        write_ply(args.labelled, Cloud(cloud.xyz, paint(cloud.rgb, result.labels)), result.labels)
    if args.picture:
        caption = f"{args.command}\n{result.text}"
        picture.draw(
            args.picture, scene.cloud, result.labels, result.grasps, perceiver.gripper, caption
        )
    if args.show:
        window.show(scene.cloud, result, perceiver.gripper)
    return result


def _cone(x: float, y: float, z: float, degrees: float) -> Cone:
    if not 0 <= degrees <= 180:
        raise ConfigError(f"The approach's angle is {degrees}. Give it in degrees, from 0 to 180.")
    return Cone((x, y, z), math.radians(degrees))


def _check_outputs(args: argparse.Namespace) -> None:
    for path, suffixes in ((args.labelled, [".ply"]), (args.picture, [".png", ".jpg", ".jpeg"])):
        if path and path.suffix.lower() not in suffixes:
            raise ConfigError(f"Cannot write {path}. End its name with {' or '.join(suffixes)}.")
        if path and path.exists() and path.samefile(args.file.expanduser()):
            raise ConfigError(f"{path} is the input. Choose another name.")


def _describe(result: Result) -> str:
    lines = [f"{result.status.name}: {result.text}"]
    lines += [
        f"{target.name}: {target.object_mask.sum()} points, {target.part_mask.sum()} on the part, "
        f"confidence {target.confidence:.2f}"
        for target in result.targets
    ]
    lines += [f"Best of {len(result.grasps)} grasps: {grasp}" for grasp in result.grasps[:1]]
    return "\n".join(lines)
