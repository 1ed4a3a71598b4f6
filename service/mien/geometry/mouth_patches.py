"""Where the mouth network looks: a levelled square for each half of the mouth, from the cheek to past the midline."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Points
from mien.geometry import eye_patches
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.eye_patches import EyePatches

PIXELS = 48
SIDE, _OUTWARD = 0.76, 0.19  # eye distances: a patch's side, and its centre from the middle of the lips

# The network is told where these lie, since the chin and the other corner are outside a patch.
_LEFT_POINTS = [*lm.MOUTH, *lm.JAW[4:13:2], lm.NOSE_TIP, lm.LEFT_NOSTRIL, lm.NOSE_BASE, lm.RIGHT_NOSTRIL]
_LEFT_POINTS += [lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER]
# Those of the left patch, and those that take their places in the mirror image of the right one.
POINTS = np.array([_LEFT_POINTS, lm.MIRRORED[_LEFT_POINTS]])
_LIPS = np.array(lm.OUTER_LIPS)


class MouthPatches(NamedTuple):
    """Left and right are the image's."""

    left: Crop
    right: Crop
    facing: complex  # as the eyes' patches have it

    @classmethod
    def around(cls, points: Points, eyes: EyePatches) -> "MouthPatches":
        """The eyes give the size and the turn, which no expression changes."""
        middle, side = sum(points.take(_LIPS).tolist()) / len(_LIPS), eyes.left.side * (SIDE / eye_patches.SIDE)
        outward = _OUTWARD * (points.item(lm.RIGHT_EYE_OUTER) - points.item(lm.LEFT_EYE_OUTER))
        return cls(Crop(middle - outward, side), Crop(middle + outward, side), eyes.facing)
