"""The `par3d-node` and `par3d-demo` commands, up to the point where they need ROS."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from threading import Event


def node() -> int:
    # Ours, not rclpy's, which would cut off the results that the node still owes.
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    epilog = "Set parameters with --ros-args -p NAME:=VALUE, or --ros-args --params-file FILE."
    _parse(argparse.ArgumentParser(description="Run the par3d node.", epilog=epilog))

    def run() -> int:
        from par3d_ros.node import Par3dNode

        Par3dNode(stop).run()
        sys.stdout.flush()
        os._exit(0)  # Python would wait for the worker, and inference cannot be interrupted

    return _with_ros(run, handles_signals=True)


def demo() -> int:
    parser = argparse.ArgumentParser(
        description="Send the par3d node a sample scene and a command."
    )
    parser.add_argument("command", nargs="?", default="grasp the mug handle")
    parser.add_argument("--picture", type=Path, help="draw the result into this PNG file")
    parser.add_argument("--stay", action="store_true", help="keep publishing the scene")
    parser.add_argument("--start-node", action="store_true", help="start a node of its own")
    args = _parse(parser)

    def run() -> int:
        from par3d_ros.demo import run_demo

        return run_demo(args.command, args.picture, args.stay, args.start_node)

    return _with_ros(run)


def _parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, help="the rest is for ROS")
    return parser.parse_args()


def _with_ros(run: Callable[[], int], handles_signals: bool = False) -> int:
    missing = {
        "rclpy": "ROS 2 is not available. Source its setup.bash, or install the [ros] extra.",
        "par3d_ros.msg": "par3d_ros was installed without its messages. Build it with colcon, or "
        "on x86-64 Linux install g++ and Python's headers and run pip again.",
    }
    for module, message in missing.items():
        if find_spec(module) is None:
            print(message, file=sys.stderr)
            return 2
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # the ROS wheels leave it unset
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # a robot's cores are shared
    import rclpy
    from rclpy.executors import ExternalShutdownException
    from rclpy.signals import SignalHandlerOptions

    from par3d_model.errors import Par3dError

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO if handles_signals else None)
    try:
        return run()
    except (KeyboardInterrupt, ExternalShutdownException):
        return 0
    except (Par3dError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except Exception:
        if rclpy.ok():
            raise
        return 0  # a signal shut ROS down in the middle of a call
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    sys.exit(node())
