"""A scene in MuJoCo, and a free-floating Franka Hand that tries one grasp in it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_sim.hulls import Solid
from grasp_sim.shapes import Shape
from par3d_model import Grasp

GRIP_FORCE = 40.0  # newtons at each pad
FRICTION = 0.8
TRAVEL = 0.1
HOLD = 2.0
_SPIN_FRICTION = 0.002  # metres: a rubber contact 4 mm in radius
_ARM_FORCE = 80.0  # along each axis; a hand that meets something firm stops there
_DRAWER_FRICTION = 10.0
_STEP = 0.002
_MIN_PULL = 0.09

# Half sizes, centres and tilts from franka_description, in the grasp's frame. They are not read
# from the planner's gripper file, so that a mistake there shows here.
PALM = ((0.0316, 0.102, 0.046), (0, 0, -0.0834), 0.0)
FINGER = (
    ((0.00875, 0.0076, 0.00925), (0, 0.0076, 0.00025), 0.0),
    ((0.00875, 0.0035, 0.01175), (0, 0.0159, -0.01665), 30.0),
    ((0.011, 0.0075, 0.01), (0, 0.0185, -0.034), 0.0),
)


class Outcome(Enum):
    HELD = "held"
    REFUSED = "refused"
    BLOCKED = "blocked"
    """The hand started inside something, or was stopped on its way."""
    MISSED = "missed"
    """The fingers did not both close on the object."""
    DROPPED = "dropped"
    """It slipped out, or hangs so low that it still rests on something."""
    WRONG_PART = "wrong_part"


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    turned: float = 0.0
    """Degrees that the object turned."""
    shoved: float = 0.0
    """Metres that the most disturbed neighbour moved."""


@dataclass(frozen=True)
class Body:
    shape: Shape
    solid: Solid
    pose: np.ndarray
    """(4, 4) before it settles."""
    slide: np.ndarray | None = None
    """For a drawer: the direction in which it opens, in its own frame."""
    is_fixed: bool = False


class World:
    """The first body is the target. Everything stands on z = 0, and has come to rest."""

    def __init__(self, bodies: list[Body]) -> None:
        self.bodies = bodies
        self.model = mujoco.MjModel.from_xml_string(_describe(bodies))
        self.data = mujoco.MjData(self.model)
        self._ids = [self.model.body(f"thing{index}").id for index in range(len(bodies))]
        self._fingers = [self.model.body(name).id for name in ("left", "right")]
        self._hand = [self.model.body("hand").id, *self._fingers]
        self.data.qpos[2] = self.data.ctrl[2] = 5.0
        for _ in range(15):
            mujoco.mj_step(self.model, self.data, 100)
            if np.abs(self.data.qvel[5:]).max() < 0.02:
                break
        self._settled = copy.copy(self.data)

    def poses(self, names: tuple[str, ...] = ()) -> np.ndarray:
        """(B, 4, 4) of the things, or of the named bodies: hand, left and right."""
        ids = [self.model.body(name).id for name in names] or self._ids
        poses = np.tile(np.eye(4), (len(ids), 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = (
            self.data.xmat[ids].reshape(-1, 3, 3),
            self.data.xpos[ids],
        )
        return poses

    def attempt(self, grasp: Grasp, watch: Callable[[], None] = lambda: None) -> Attempt:
        """Approach, close, lift or pull, and hold. `watch` is called every 20 ms."""
        self.data = copy.copy(self._settled)
        before = self.poses()
        outcome = self._run(grasp, watch)
        after = self.poses()
        turn = Rotation.from_matrix(after[0, :3, :3] @ before[0, :3, :3].T).magnitude()
        shoved = np.linalg.norm((after - before)[1:, :3, 3], axis=1).max(initial=0)
        return Attempt(outcome, float(np.degrees(turn)), float(shoved))

    def _run(self, grasp: Grasp, watch: Callable[[], None]) -> Outcome:
        data, at = self.data, grasp.pose[:3, 3]
        self.model.body_quat[self._hand[0]] = _quaternion(grasp.pose)
        self.model.body_sameframe[self._hand[0]] = 0
        data.qpos[:3] = data.ctrl[:3] = grasp.pre_grasp[:3, 3]
        data.qpos[3:5], data.qvel[:5], data.ctrl[3:5] = grasp.width / 2, 0, 0
        mujoco.mj_forward(self.model, data)
        if self._touching(self._hand) - set(self._hand):
            return Outcome.BLOCKED
        start = data.xpos[self._ids[0]].copy()
        self._move(at, 0.6, watch)
        if np.linalg.norm(data.qpos[:3] - at) > 0.005:
            return Outcome.BLOCKED
        data.ctrl[3:5] = -GRIP_FORCE
        self._move(at, 0.2 + grasp.width / 0.16, watch)
        if not self._is_pinched():
            return Outcome.MISSED
        goal = at + TRAVEL * (np.array([0, 0, 1]) if grasp.pull is None else grasp.pull)
        self._move(goal, 0.8, watch)
        for _ in range(10):
            self._move(goal, HOLD / 10, watch)
            if data.qpos[3] < 1e-4:
                return Outcome.DROPPED
        if self.bodies[0].slide is None:
            is_clear = self._touching(self._ids[:1]) <= set(self._hand)
        else:
            is_clear = float(np.linalg.norm(data.xpos[self._ids[0]] - start)) >= _MIN_PULL
        if not (is_clear and self._is_pinched()):
            return Outcome.DROPPED
        return Outcome.HELD if min(self._shares_on_part()) > 0.5 else Outcome.WRONG_PART

    def _move(self, goal: np.ndarray, seconds: float, watch: Callable[[], None]) -> None:
        start = self.data.ctrl[:3].copy()
        for step, share in enumerate(np.linspace(0, 1, round(seconds / _STEP / 2))):
            self.data.ctrl[:3] = start + (goal - start) * share**2 * (3 - 2 * share)
            mujoco.mj_step(self.model, self.data, 2)
            if step % 5 == 0:
                watch()

    def _touching(self, bodies: list[int]) -> set[int]:
        pairs = self.model.geom_bodyid[self.data.contact.geom]
        return set(pairs[np.isin(pairs[:, ::-1], bodies)].tolist())

    def _is_pinched(self) -> bool:
        return set(self._fingers) <= self._touching(self._ids[:1])

    def _shares_on_part(self) -> list[float]:
        """For each finger, how much of its push on the target is on the part."""
        pushes, force = np.zeros((2, 2)), np.zeros(6)
        for index, geoms in enumerate(self.data.contact.geom):
            for finger, thing in (geoms, geoms[::-1]):
                body = self.model.geom_bodyid[finger]
                if body in self._fingers and self.model.geom_bodyid[thing] == self._ids[0]:
                    mujoco.mj_contactForce(self.model, self.data, index, force)
                    pushes[self._fingers.index(body), self.model.geom_group[thing]] += force[0]
        return (pushes[:, 1] / np.maximum(pushes.sum(axis=1), 1e-9)).tolist()


def _quaternion(pose: np.ndarray) -> np.ndarray:
    return np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)


def _text(values: object) -> str:
    return " ".join(f"{value:.6g}" for value in np.ravel(np.asarray(values)))


def _boxes(boxes: tuple, side: int = 1) -> str:
    return "".join(
        f'<geom type="box" size="{_text(size)}" pos="{_text(np.multiply(at, (1, side, 1)))}" '
        f'euler="{tilt * side} 0 0" condim="4" contype="0" conaffinity="7"/>'
        for size, at, tilt in boxes
    )


def _thing(index: int, body: Body) -> str:
    points = body.solid.filling
    spread = np.cov(points.T) + 1e-7 * np.eye(3)
    inertia = body.shape.mass * (np.trace(spread) * np.eye(3) - spread)
    joint, masks = "<freejoint/>", 'contype="1" conaffinity="1"'
    if body.is_fixed:
        joint, masks = "", 'contype="2" conaffinity="0"'
    elif body.slide is not None:
        masks = 'contype="4" conaffinity="0"'
        joint = f"""<joint type="slide" axis="{_text(body.slide)}" range="0 0.3"
            frictionloss="{_DRAWER_FRICTION}"/>"""
    geoms = "".join(
        f'<geom type="mesh" mesh="hull{index}_{number}" group="{int(hull.on_part)}" {masks}/>'
        for number, hull in enumerate(body.solid.hulls)
    )
    return f"""<body name="thing{index}" pos="{_text(body.pose[:3, 3])}"
        quat="{_text(_quaternion(body.pose))}">{joint}{geoms}
        <inertial pos="{_text(points.mean(axis=0))}" mass="{body.shape.mass}"
          fullinertia="{_text(inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)])}"/></body>"""


def _describe(bodies: list[Body]) -> str:
    meshes = "".join(
        f'<mesh name="hull{index}_{number}" vertex="{_text(hull.vertices)}" maxhullvert="64"/>'
        for index, body in enumerate(bodies)
        for number, hull in enumerate(body.solid.hulls)
    )
    rails = "".join(
        f'<joint name="{name}" type="slide" axis="{_text(axis)}" armature="2"/>'
        for name, axis in zip("xyz", np.eye(3), strict=True)
    )
    fingers = "".join(
        f"""<body name="{name}" gravcomp="1">{_boxes(FINGER, side)}
        <joint name="{name}" type="slide" axis="0 {side} 0" range="0 0.04" damping="500"
          armature="1" solreflimit="0.004 1"/></body>"""
        for name, side in (("left", 1), ("right", -1))
    )
    arm = "".join(
        f'<position joint="{name}" kp="30000" kv="400" forcerange="-{_ARM_FORCE} {_ARM_FORCE}"/>'
        for name in "xyz"
    )
    return f"""<mujoco>
      <option timestep="{_STEP}" integrator="implicitfast" cone="elliptic" impratio="10"
        tolerance="1e-6"><flag sleep="enable"/></option>
      <default><geom friction="{FRICTION} {_SPIN_FRICTION} 0" solref="0.004 1"
        solimp="0.98 0.999 0.0005"/></default>
      <asset>{meshes}</asset>
      <worldbody>
        <geom type="plane" size="0 0 1"/>
        <body gravcomp="1">{rails}<inertial pos="0 0 0" mass="0.1" diaginertia="1e-3 1e-3 1e-3"/>
          <body name="hand" gravcomp="1">{_boxes((PALM,))}{fingers}</body>
        </body>
        {"".join(_thing(index, body) for index, body in enumerate(bodies))}
      </worldbody>
      <equality>
        <joint joint1="left" joint2="right" solref="0.004 1" solimp="0.99 0.999 0.001"/>
      </equality>
      <actuator>{arm}<motor joint="left"/><motor joint="right"/></actuator>
    </mujoco>"""
