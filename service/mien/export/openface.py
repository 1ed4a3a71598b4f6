"""Pose and gaze as OpenFace gives them: along the camera's axes, where Mien's are along the line to the face."""

import math

from mien.core.arrays import Floats
from mien.geometry.camera import turn_towards
from mien.geometry.pose import Pose
from mien.results import Gaze, HeadPose, Position


def _in_camera_axes(pose: Pose, position: Position) -> Floats:
    return turn_towards(position.x, position.y, position.z) @ pose.rotation()


def _rounded(*values: float) -> list[float]:
    return [round(value * 1e4) / 1e4 for value in values]


def head(pose: HeadPose, position: Position) -> list[float]:
    """Millimetres along x, y and z; then radians about them, such that the head's rotation is Rx Ry Rz."""
    (xx, xy, xz), (_, _, yz), (_, _, zz) = _in_camera_axes(Pose(pose.yaw, pose.pitch, pose.roll), position).tolist()
    angles = _rounded(math.atan2(-yz, zz), math.atan2(xz, math.hypot(yz, zz)), math.atan2(-xy, xx))
    return [position.x, position.y, position.z, *angles]


def gaze(gaze: Gaze, position: Position) -> list[float]:
    """A unit vector for each eye, which for Mien are the same; then radians to the image's right, and down."""
    x, y, z = (-_in_camera_axes(Pose(gaze.yaw, gaze.pitch, 0), position)[:, 2]).tolist()
    return _rounded(x, y, z) * 2 + _rounded(math.atan2(x, -z), math.atan2(y, -z))
