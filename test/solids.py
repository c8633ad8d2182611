"""Perfect views of solids whose every side is known, although the planner sees only one."""

import numpy as np

from par3d_model import Cloud, Gripper, Sensors
from par3d_model.grasping.planner import plan_grasps
from par3d_model.upright_cloud import make_upright
from par3d_training.scenepart.camera import Camera, Renderer
from par3d_training.scenepart.meshes import block
from par3d_training.scenepart.paint import draw_finish
from par3d_training.scenepart.placement import Thing

CAMERA = Camera(np.array([0.05, -0.5, 0.45]), np.array([0, 0, 0.04]), 500, 320, 260)
FRANKA = Gripper()


def view(*pieces, cameras=(CAMERA,)):
    """A cloud, and each point's piece. The table is piece 0."""
    rng, table = np.random.default_rng(0), block(5, 5, 0.02).moved(offset=(0, 0, -0.02))
    renderer = Renderer([Thing("other", [table, *pieces], draw_finish(rng))])
    views = [renderer.view(rng, camera) for camera in cameras]
    clouds = [
        (camera.rays() * seen.depth[..., None] + camera.position).reshape(-1, 3)
        for camera, seen in zip(cameras, views, strict=True)
    ]
    of_point = np.repeat(np.arange(len(clouds)), [len(each) for each in clouds])
    sensors = Sensors([camera.position for camera in cameras], of_point)
    cloud = make_upright(Cloud(np.vstack(clouds)), (0, 0, 1), None, sensors)
    return cloud, np.concatenate([seen.piece.ravel() for seen in views])


def plan(cloud, held, whole=None, avoided=None, gripper=FRANKA, approach=None):
    whole, avoided = held if whole is None else whole, held & False if avoided is None else avoided
    return plan_grasps(cloud, gripper, whole, held, avoided, approach)


def hand_points(grasp, gripper=FRANKA, pose=None):
    pose = grasp.pose if pose is None else pose
    low, high = gripper.boxes(grasp.width).transpose(1, 0, 2)
    inside = np.random.default_rng(0).uniform(low, high, (2000, *low.shape)).reshape(-1, 3)
    return inside @ pose[:3, :3].T + pose[:3, 3]
