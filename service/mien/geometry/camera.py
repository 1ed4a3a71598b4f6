"""A pinhole camera whose axis passes through the middle of the picture. x is right, y down and z away."""

import functools
import math
from typing import NamedTuple


class Camera(NamedTuple):
    centre: complex  # pixels
    focal_length: float  # pixels


@functools.lru_cache(64)
def camera_of(width: int, height: int, fov: float) -> Camera:
    """`fov` is the field of view across the longer side, in degrees."""
    return Camera(complex(width - 1, height - 1) / 2, max(width, height) / 2 / math.tan(math.radians(fov) / 2))
