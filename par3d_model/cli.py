"""Ask or chat about a point cloud file without ROS, or export a model for a robot."""

from __future__ import annotations

import argparse
import json
import logging
import math
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from par3d_model import (
    Cloud,
    Cone,
    ConfigError,
    Conversation,
    Par3dError,
    Result,
    Status,
    read_cloud,
)
from par3d_model.chat import chat
from par3d_model.cloud_files.ply import write_ply
from par3d_model.commands import TASKS, check_command
from par3d_model.grasping.gripper import GRIPPERS, load_gripper
from par3d_model.log import send_log_to
from par3d_model.palette import paint
from par3d_model.runtime.options import BACKENDS, PRECISIONS

if TYPE_CHECKING:
    from par3d_model import Perceiver
    from par3d_model.scene import Scene


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="par3d", description=__doc__)
    actions = parser.add_subparsers(required=True, dest="action")
    ask = actions.add_parser(
        "ask",
        help="find and grasp what a command names",
        epilog="Exit status: 0 for a grasp or an answer, 1 for a refusal, 2 for bad input.",
    )
    talk = actions.add_parser("chat", help="hold a conversation about a cloud, a line at a time")
    for each in (ask, talk):
        _add_scene_options(each)
    ask.add_argument("command", help="such as 'grasp the mug handle'")
    ask.add_argument(
        "--labelled", type=Path, metavar="FILE.ply", help="write the cloud with labels"
    )
    ask.add_argument(
        "--picture", type=Path, metavar="FILE.png", help="draw the masks and the gripper"
    )
    ask.add_argument("--show", action="store_true", help="open an Open3D window")
    ask.add_argument(
        "--task", choices=TASKS, default="conversation", help="chooses 3DMIT's system message"
    )
    export = actions.add_parser(
        "export", help="write ONNX encoders and the merged LLM, for a robot with no network"
    )
    export.add_argument("folder", type=Path, help="a new or empty folder")
    for each in (ask, talk, export):
        each.add_argument("--model", help="a model folder or hub id; by default the bundled model")
        each.add_argument("--device", help="cpu, cuda or cuda:N; by default a GPU if there is one")
    return parser


def _add_scene_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="a PCD, PLY, PTS, XYZ, XYZN or XYZRGB file, in metres"
    )
    parser.add_argument("--json", action="store_true", help="print each result as a line of JSON")
    for name, meaning in (("up", "by default estimated"), ("viewpoint", "the camera's position")):
        parser.add_argument(f"--{name}", type=float, nargs=3, metavar=("X", "Y", "Z"), help=meaning)
    parser.add_argument(
        "--approach",
        type=float,
        nargs=4,
        metavar=("X", "Y", "Z", "DEGREES"),
        help="the hand must travel within so many degrees of this direction",
    )
    parser.add_argument(
        "--gripper", help=f"a YAML file, or one of {', '.join(GRIPPERS)} (by default the first)"
    )
    parser.add_argument("--backend", choices=BACKENDS, default="auto", help="what runs the encoder")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="the arithmetic")


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    send_log_to(logging.StreamHandler())
    try:
        return {"ask": _ask, "chat": _chat, "export": _export}[args.action](args)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return 141
    except (Par3dError, OSError) as error:
        print(f"par3d: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _export(args: argparse.Namespace) -> int:
    from par3d_model.runtime.export import export_model

    for name, error in export_model(args.model, args.folder, args.device).items():
        print(f"{name}: within {error:.1e} of the unexported model")
    print(f"Exported to {args.folder}. Give that folder as the model.")
    return 0


def _observe(args: argparse.Namespace) -> tuple[Perceiver, Cloud, Scene]:
    gripper, cloud = load_gripper(args.gripper), read_cloud(args.file)

    # This takes seconds to import, which bad input should not wait for.
    from par3d_model import Perceiver

    perceiver = Perceiver.load(
        args.model,
        gripper=gripper,
        device=args.device,
        backend=args.backend,
        precision=args.precision,
    )
    return perceiver, cloud, perceiver.observe(cloud, args.up, args.viewpoint)


def _chat(args: argparse.Namespace) -> int:
    approach = args.approach and _cone(*args.approach)
    perceiver, _, scene = _observe(args)
    chat(partial(Conversation(perceiver, scene).ask, approach=approach), partial(_describe, args))
    return 0


def _ask(args: argparse.Namespace) -> int:
    check_command(args.command)
    approach = args.approach and _cone(*args.approach)
    _check_outputs(args)
    if args.show:
        from par3d_model.window import import_open3d

        import_open3d()  # a missing one is refused before the model loads
    perceiver, cloud, scene = _observe(args)
    result = perceiver.ask(scene, args.command, approach, task=args.task)
    print(_describe(args, result), flush=True)

    from par3d_model import picture, window

    if args.labelled:
        write_ply(args.labelled, Cloud(cloud.xyz, paint(cloud.rgb, result.labels)), result.labels)
    if args.picture:
        caption = f"{args.command}\n{result.text}"
        picture.draw(
            args.picture, scene.cloud, result.labels, result.grasps, perceiver.gripper, caption
        )
    if args.show:
        window.show(scene.cloud, result, perceiver.gripper)
    return 0 if result.status in (Status.OK, Status.NOT_ASKED) else 1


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


def _describe(args: argparse.Namespace, result: Result) -> str:
    if args.json:
        return json.dumps(result.summary())
    lines = [f"{result.status.name}: {result.text}"]
    lines += [
        f"{target.name}: {target.object_mask.sum()} points, {target.part_mask.sum()} on the part, "
        f"confidence {target.confidence:.2f}, {target.box}"
        for target in result.targets
    ]
    lines += [f"Best of {len(result.grasps)} grasps: {grasp}" for grasp in result.grasps[:1]]
    return "\n".join(lines)
