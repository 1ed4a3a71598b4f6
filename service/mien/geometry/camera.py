"""A pinhole camera whose axis passes through the middle of the picture. x is right, y down and z away."""

import functools
import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points


class Camera(NamedTuple):
    centre: complex  # pixels
    focal_length: float  # pixels

    def pixels(self, places: Floats) -> Points:
        """Where the picture shows each place in space."""
        return np.asarray(self.centre + self.focal_length * (places[..., 0] + 1j * places[..., 1]) / places[..., 2])

    def rays(self, points: Points) -> Floats:
        """For each point of the picture, the place in space that it shows at a z of 1."""
        slopes, rays = (points - self.centre) / self.focal_length, np.empty((*points.shape, 3))
        rays[..., 0], rays[..., 1], rays[..., 2] = slopes.real, slopes.imag, 1.0
        return rays


@functools.lru_cache(64)
def camera_of(width: int, height: int, fov: float) -> Camera:
    """`fov` is the field of view across the longer side, in degrees."""
    return Camera(complex(width - 1, height - 1) / 2, max(width, height) / 2 / math.tan(math.radians(fov) / 2))


def turn_towards(x: float, y: float, z: float) -> Floats:
    """The shortest turn that aims the camera at a point.

    Pose and gaze are as that turned camera sees them. This takes them to the real camera's axes.
    """
    length = math.hypot(x, y, z)
    x, y, z = x / length, y / length, z / length
    bend = 1 / (1 + z)
    return np.array([[1 - bend * x * x, -bend * x * y, x], [-bend * x * y, 1 - bend * y * y, y], [-x, -y, z]])
