"""Show a result in an Open3D window."""

from __future__ import annotations

from typing import Any

import numpy as np

from par3d_model.errors import ConfigError
from par3d_model.grasping.gripper import Gripper
from par3d_model.palette import GRIPPER, paint
from par3d_model.results import Result
from par3d_model.upright_cloud import UprightCloud


def import_open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise ConfigError(
            f"A window needs Open3D ({error}). Install the [view] extra and libusb-1.0-0."
        ) from error
    return open3d


def show(cloud: UprightCloud, result: Result, gripper: Gripper) -> None:
    """Returns when the window is closed."""
    open3d, measured = import_open3d(), np.isfinite(cloud.xyz[:, 0])
    vectors, xyz = open3d.utility.Vector3dVector, cloud.xyz[measured].astype(float)
    window = open3d.visualization.Visualizer()
    if not window.create_window(f"par3d: {result.text}", 1280, 800):
        raise ConfigError("Cannot open a window. Check DISPLAY, or use --picture instead.")
    points = open3d.geometry.PointCloud(vectors(xyz))
    points.colors = vectors(paint(cloud.rgb, result.labels)[measured] / 255)
    window.add_geometry(points)
    for grasp in result.grasps[:1]:
        ends = gripper.outline(grasp.width).reshape(-1, 3)
        pairs = open3d.utility.Vector2iVector(np.arange(len(ends), dtype=np.int32).reshape(-1, 2))
        hand = open3d.geometry.LineSet(vectors(ends), pairs).transform(grasp.pose)
        window.add_geometry(
            hand.rotate(cloud.rotation, (0, 0, 0)).paint_uniform_color(GRIPPER / 255)
        )
    centre = np.median(cloud.xyz[result.object_mask] if result.found else xyz, axis=0)
    view = window.get_view_control()
    view.set_lookat(centre)
    view.set_front(cloud.viewpoint - centre)
    view.set_up((0, 0, 1))
    view.set_zoom(0.3)
    window.run()
    window.destroy_window()
