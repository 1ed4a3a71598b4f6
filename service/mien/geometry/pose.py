"""Head rotations. The camera's x points right, y down and z away from it."""

import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats


class Pose(NamedTuple):
    """Degrees. Positive yaw moves the nose to the image's right, pitch moves it up, roll is clockwise."""

    yaw: float
    pitch: float
    roll: float

    @classmethod
    def of(cls, rotation: Floats) -> "Pose":
        (_, _, xz), (yx, yy, yz), (_, _, zz) = rotation.tolist()
        return cls(
            yaw=math.degrees(math.atan2(-xz, zz)),
            pitch=math.degrees(math.atan2(yz, math.hypot(yx, yy))),
            roll=math.degrees(math.atan2(yx, yy)),
        )

    def rotation(self) -> Floats:
        """From the head's axes to the camera's: intrinsic yaw, then pitch, then roll."""
        (cy, sy), (cp, sp), (cr, sr) = [(math.cos(a), math.sin(a)) for a in map(math.radians, self)]
        unrolled = (cy, sy * sp, -sy * cp), (0.0, cp, sp), (sy, -cy * sp, cy * cp)
        return np.array([(x * cr + y * sr, y * cr - x * sr, z) for x, y, z in unrolled])


def in_plane(direction: complex) -> Floats:
    """The turn of the picture that takes its x axis to `direction`."""
    unit = direction / abs(direction)
    return np.array([[unit.real, -unit.imag, 0], [unit.imag, unit.real, 0], [0, 0, 1]])


def mirrored(rotation: Floats) -> Floats:
    """The rotation of the same head in the flipped picture."""
    return np.asarray(rotation * np.outer([-1, 1, 1], [-1, 1, 1]))


def nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)
