"""Runs the mouth network on both halves of the mouth, and names its outputs."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Pixels, Points
from mien.core.inference import FixedNetwork
from mien.geometry import mouth_patches
from mien.geometry.mouth_patches import MouthPatches
from mien.tracking.neural import halves

# The model file's rows, for one half. {own} is the side that it shows.
LEVEL_NAMES = ("AU10", "AU12", "AU14", "AU15", "AU20", "AU28")
SHAPE_NAMES = (
    *("mouthDimple{own}", "mouthFrown{own}", "mouthLowerDown{own}", "mouthPress{own}", "mouthSmile{own}"),
    *("mouthStretch{own}", "mouthUpperUp{own}", "cheekPuff", "jaw{own}", "jaw{other}", "mouth{own}", "mouth{other}"),
    *("jawForward", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRollLower", "mouthRollUpper"),
    *("mouthShrugLower", "mouthShrugUpper"),
)
SIDES = ("Right", "Left")  # of the person, on the image's left and right
SHAPES = [[name.format(own=own, other=other) for name in SHAPE_NAMES] for own, other in (SIDES, SIDES[::-1])]
FULL = 5.0  # A shape's weight of 1, in grades.


class LowerFace(NamedTuple):
    levels: dict[str, float]
    asymmetry: dict[str, float]
    shapes: dict[str, float]  # in grades


class MouthNetwork:
    def __init__(self, model: bytes) -> None:
        self._network = FixedNetwork(model)

    def read(self, picture: Pixels, patches: MouthPatches, points: Points, reduction: int = 1) -> LowerFace:
        """`picture` is `reduction` times smaller than the frame whose coordinates everything else uses."""
        left, right, facing = patches
        seen = points[mouth_patches.POINTS]
        seen = np.array([left.from_picture(seen[0]), right.from_picture(seen[1])], np.complex64)
        found = self._network(
            **halves.inputs(picture, patches, mouth_patches.PIXELS, reduction), points=seen[..., None].view(np.float32)
        )
        (levels, weights), share = (output.tolist() for output in found), halves.right_share(halves.shown(facing))
        shapes = {name: FULL * weight for name, weight in zip(SHAPES[0], weights[0], strict=True)}
        for name, weight in zip(SHAPES[1], weights[1], strict=True):
            shapes[name] = shapes[name] + share * (FULL * weight - shapes[name]) if name in shapes else FULL * weight
        return LowerFace(*halves.joined(LEVEL_NAMES, levels, share), shapes)
