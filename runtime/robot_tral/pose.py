"""Where a camera is, and how it is turned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.errors import SourceError

_TOLERANCE = 0.01  # Of a quaternion's length and a rotation's entries: they are often rounded.


class Position(NamedTuple):
    """Metres. In a camera's optical frame, x is right, y down and z forward."""

    x: float
    y: float
    z: float


@dataclass(frozen=True)
class Pose:
    """The camera's optical frame, in the fixed frame `frame_id`."""

    position: Sequence[float]
    """x, y, z in metres."""
    orientation: Sequence[float] = (0, 0, 0, 1)
    """A unit quaternion as in ROS: x, y, z, w."""
    frame_id: str = "map"

    def __post_init__(self) -> None:
        position, orientation = _numbers(self.position, (3,)), _numbers(self.orientation, (4,))
        if position is None or orientation is None or not isinstance(self.frame_id, str):
            raise SourceError("That is not a pose. Pass Pose((x, y, z), (qx, qy, qz, qw)).")
        if abs(np.linalg.norm(orientation) - 1) > _TOLERANCE:
            raise SourceError("The orientation is not a unit quaternion. Pass (qx, qy, qz, qw).")
        object.__setattr__(self, "position", Position(*position.tolist()))
        object.__setattr__(self, "orientation", tuple(unit(orientation).tolist()))

    @classmethod
    def from_matrix(cls, matrix: Array, frame_id: str = "map") -> "Pose":
        """Return the pose whose 4x4 `matrix` takes the camera's points to the fixed frame."""
        checked = _numbers(matrix, (4, 4))
        if checked is not None:
            pose = cls(checked[:3, 3].tolist(), quaternion_of(checked[:3, :3]), frame_id)
            if np.allclose(pose.matrix, checked, atol=_TOLERANCE):
                return pose
        raise SourceError(
            "That is not a pose. Pass Pose(position, orientation), "
            "or a 4x4 matrix of a rotation and a translation."
        )

    @cached_property
    def matrix(self) -> Array:
        x, y, z, w = self.orientation
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix = np.eye(4)
        matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
        matrix[:3, 3] = self.position
        return matrix

    def to_map(self, points: Array | Sequence[float]) -> Array:
        """Return (..., 3) points of the optical frame in the fixed frame."""
        return np.asarray(np.asarray(points) @ self.matrix[:3, :3].T + self.position)

    def to_camera(self, points: Array | Sequence[float]) -> Array:
        """Undo `to_map`."""
        return np.asarray(np.subtract(points, self.position) @ self.matrix[:3, :3])


def checked_pose(pose: Pose | Array | None) -> Pose | None:
    return pose if pose is None or isinstance(pose, Pose) else Pose.from_matrix(pose)


def quaternion_of(rotation: Array) -> list[float]:
    """Return x, y, z and w of the rotation nearest to a 3x3 matrix, by Davenport's method."""
    trace = np.trace(rotation)
    twist = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]]
    gain = np.block([[rotation + rotation.T - trace * np.eye(3), twist[:, None]], [twist, trace]])
    best = np.linalg.eigh(gain)[1][:, -1]
    return list(map(float, -best if best[3] < 0 else best))


def _numbers(values: object, shape: tuple[int, ...]) -> Array | None:
    """Return `values` as finite floats of that shape, or None if they are anything else."""
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        return None
    return numbers if numbers.shape == shape and np.isfinite(numbers).all() else None
