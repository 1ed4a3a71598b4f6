"""From a face's points and pose to its place in space, in millimetres along the camera's axes.

A face's size in the picture is a weighted sum of its points. The weights change with the pose, and are fitted so that
neither a turn nor an expression changes the sum. `mien.training.space` fits them.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera, turn_towards
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES

PUPIL_DISTANCE = 63  # millimetres
_NEAREST = 10  # Only a wrong field of view puts a face nearer than this.
Place = tuple[float, float, float]
_SUM = np.ones((3, 3))  # Each column of a product with it is the sum of the three: faster than `sum` and broadcasting.

_EYE_CORNERS = [lm.LEFT_EYE_OUTER, lm.LEFT_EYE_INNER, lm.RIGHT_EYE_INNER, lm.RIGHT_EYE_OUTER]
# The points that are measured, by scheme: none on the lids or pupils, which move with the gaze.
_STEADY = [
    *_EYE_CORNERS,
    0,
    2,
    5,
    8,
    11,
    14,
    16,
    17,
    19,
    21,
    22,
    24,
    26,
    27,
    28,
    30,
    31,
    32,
    33,
    34,
    35,
    48,
    51,
    54,
    57,
]
MEASURED = {count: np.array(scheme.within(_STEADY)) for count, scheme in SCHEMES.items()}
_BETWEEN_EYES = {
    count: np.bincount(scheme.within(_EYE_CORNERS), minlength=count) / complex(len(_EYE_CORNERS))
    for count, scheme in SCHEMES.items()
}


class View(NamedTuple):
    """A face as the camera would see it if it were aimed between the eyes, and rolled with the head."""

    slope: complex  # x / z and y / z of the line of sight
    points: Points  # those that are measured, in radians from that line
    terms: tuple[float, ...]  # of the head's turn
    facing: complex  # x and y of the way in which the head faces, before the roll
    up: complex  # the way to the top of the head, in the picture

    @classmethod
    def of(cls, points: Points, pose: Pose, camera: Camera) -> "View":
        middle = complex(points @ _BETWEEN_EYES[len(points)])
        slope = (middle - camera.centre) / camera.focal_length
        yaw, pitch, roll = map(math.radians, pose)
        sin_yaw, sin_pitch, cos_pitch = math.sin(yaw), math.sin(pitch), math.cos(pitch)
        level = cmath.rect(1, math.atan2(sin_yaw * sin_pitch, math.cos(yaw) + cos_pitch) - roll)
        facing = complex(sin_yaw * cos_pitch, -sin_pitch)
        x, y = (facing * level).real, (facing * level).imag
        # Away from its middle a picture is stretched: outwards by 1 / cos², and sideways by 1 / cos.
        cos = (1 + abs(slope) ** 2) ** -0.5
        zoom = level * cos / 2 / camera.focal_length
        near = points[MEASURED[len(points)]] - middle
        seen = near * (zoom * (1 + cos)) - near.conj() * (zoom * (cos * slope) ** 2 / (1 + cos))
        return cls(slope, seen, (1.0, x, y, x * x, x * y, y * y, x**4), facing, -1j / level)


class Ruler(NamedTuple):
    """Measures the distance of a face in one scheme of points."""

    weights: Floats  # by measure, by term of a view, and by x and y of each point
    behind: float  # millimetres from the pupils back to where the size is measured
    ahead: float  # millimetres from the eyes' corners forward to the pupils,
    above: float  # and up

    def sizes(self, view: View) -> list[float]:
        """Two measures of the angle that the pupils would span if the head faced the camera.

        The first is right for the most people. The second is steadier, but is off by a factor for each person.
        """
        return list((self.weights @ view.points.view(np.float64) @ view.terms).tolist())

    def place(self, view: View, size: float) -> Place:
        """Midway between the pupils."""
        distance = max(PUPIL_DISTANCE / size - self.behind, _NEAREST)
        slope = view.slope + (view.facing * self.ahead + view.up * self.above) / distance
        z = distance / math.hypot(1, abs(slope))
        return slope.real * z, slope.imag * z, z


class Shape(NamedTuple):
    """The 70 points of a typical head in its own axes, from midway between its pupils."""

    points: Floats
    spreads: Floats  # how far each point strays along each axis, over people and expressions

    def lifted(self, points: Points, pose: Pose, place: Place, camera: Camera) -> Floats:
        """Each point of the picture at its likeliest depth, so that the camera would see it where it is."""
        axes, rays = turn_towards(*place).dot(pose.rotation()), camera.rays(points)  # `dot` starts sooner than `@`.
        along, typical = rays.dot(axes) / self.spreads, (self.points + np.dot(place, axes)) / self.spreads
        return np.asarray(rays * ((along * typical).dot(_SUM) / (along * along).dot(_SUM)))
