"""Where the eye network looks: a levelled square around each eye, with its brow and half of the glabella."""

import math
from typing import NamedTuple

from mien.core.arrays import Floats, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop

PIXELS = 48
# In eye distances: a patch's side, and its centre from the middle of the eye on the image's left.
SIDE, _OFFSET = 0.72, 0.04 - 0.08j
_MOST_FORESHORTENING = 0.5
_CORNERS = [lm.LEFT_EYE_OUTER, lm.LEFT_EYE_INNER, lm.RIGHT_EYE_INNER, lm.RIGHT_EYE_OUTER]

# The points in the left patch, and those that take their places in the mirror image of the right one.
_LEFT_POINTS = [*lm.LEFT_EYE, lm.LEFT_PUPIL]
POINTS = [_LEFT_POINTS, lm.MIRRORED[_LEFT_POINTS].tolist()]


class EyePatches(NamedTuple):
    """Left and right are the image's."""

    left: Crop
    right: Crop
    facing: complex  # the part of the nose's unit vector that lies in the patches' plane: right + i down

    @classmethod
    def around(cls, points: Points, rotation: Floats) -> "EyePatches":
        """Only the eyes' corners place them, so a blink or a frown moves nothing but what is in them."""
        left_outer, left_inner, right_inner, right_outer = map(points.item, _CORNERS)
        (xx, _, xz), (yx, _, yz), _ = rotation.tolist()
        unit = (right_outer - left_outer or 1) / max(math.hypot(xx, yx), _MOST_FORESHORTENING)
        return cls(
            Crop((left_outer + left_inner) / 2 + _OFFSET * unit, SIDE * unit),
            Crop((right_outer + right_inner) / 2 - _OFFSET.conjugate() * unit, SIDE * unit),
            -complex(xz, yz) * abs(unit) / unit,
        )
