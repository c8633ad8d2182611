"""Draw a result into an image file, without a screen or a GPU."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from par3d_model.grasping.gripper import Gripper
from par3d_model.palette import GRIPPER, paint
from par3d_model.results import Grasp
from par3d_model.upright_cloud import UprightCloud

_WIDTH, _HEIGHT = 960, 600
_BACKGROUND = 32
_MAX_POINTS = 1_500_000
_EMPTY = 1e4


class _Camera:
    """At the viewpoint, level, and zoomed to fit some points."""

    def __init__(self, position: np.ndarray, subject: np.ndarray, margin: float) -> None:
        forward = np.median(subject, axis=0) - position + 1e-6
        distance = np.linalg.norm(forward)
        right = np.array([forward[1], -forward[0], 0]) / np.hypot(*forward[:2])
        self.axes = np.stack([right, np.cross(forward / distance, right), forward / distance], 1)
        self.position, self.focal, self.offset = position, 1.0, np.zeros(2)
        low, high = np.percentile(self.project(subject)[0], (1, 99), axis=0)
        self.focal = ((_WIDTH, _HEIGHT) / (high - low + 2 * margin / distance)).min()
        self.offset = np.array([_WIDTH, _HEIGHT]) / 2 - self.focal * (low + high) / 2

    def project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        local = (xyz - self.position) @ self.axes
        depth = np.maximum(local[..., 2], 1e-3)
        return local[..., :2] / depth[..., None] * self.focal + self.offset, depth


def draw(
    path: Path,
    cloud: UprightCloud,
    labels: np.ndarray,
    grasps: list[Grasp],
    gripper: Gripper,
    caption: str,
) -> None:
    """The cloud from its viewpoint, with `Result.labels` and the gripper at the first grasp."""
    index = np.flatnonzero(np.isfinite(cloud.xyz[:, 0]))
    index = index[:: len(index) // _MAX_POINTS + 1]
    xyz, labels, rgb = (
        cloud.xyz[index],
        labels[index],
        None if cloud.rgb is None else cloud.rgb[index],
    )
    camera = _Camera(cloud.viewpoint, *((xyz[labels > 0], 0.14) if labels.any() else (xyz, 0.02)))
    colours = paint(rgb, labels) if rgb is None else 0.6 * paint(rgb, labels) + 0.4 * rgb
    image = Image.fromarray(_splat(*camera.project(xyz), colours))
    pen = ImageDraw.Draw(image)
    for grasp in grasps[:1]:
        lines = (
            gripper.outline(grasp.width) @ grasp.pose[:3, :3].T + grasp.pose[:3, 3]
        ) @ cloud.rotation.T
        for ends in camera.project(lines)[0]:
            pen.line(ends.ravel().tolist(), tuple(GRIPPER.tolist()), width=2)
    font = ImageFont.load_default(22)
    pen.text((16, _HEIGHT - 14), caption, "white", font, "ld", stroke_width=2, stroke_fill="black")
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def _splat(pixels: np.ndarray, depth: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each pixel shows the nearest of the points around it, darkened at steps in depth."""
    inside = np.flatnonzero(((pixels >= 0) & (pixels < (_WIDTH, _HEIGHT))).all(axis=1))
    inside = inside[np.argsort(depth[inside])]
    rank = np.full((_HEIGHT, _WIDTH), len(inside))
    np.minimum.at(rank, tuple(pixels[inside, ::-1].astype(int).T), np.arange(len(inside)))
    size = int(np.clip(np.ceil((rank.size / max(len(inside), 1)) ** 0.5) + 1, 2, 8))
    rank = ndimage.minimum_filter(rank, size)
    front = np.append(depth[inside], _EMPTY)[rank]
    shade = 1 - np.minimum((front - ndimage.minimum_filter(front, 5)) * 8, 0.35) * (front < _EMPTY)
    return (np.vstack([colours[inside], [_BACKGROUND] * 3])[rank] * shade[..., None]).astype(
        np.uint8
    )
