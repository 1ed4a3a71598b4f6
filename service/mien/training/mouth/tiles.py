"""A training example: one half of a mouth with a margin around it, and what is known of that half."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import mouth_patches
from mien.geometry.eye_patches import EyePatches
from mien.geometry.mouth_patches import MouthPatches
from mien.tracking.neural.mouth_network import LEVEL_NAMES, SHAPES, SIDES
from mien.training.patches.pairs import Tile
from mien.training.patches.tiles import cut, in_tile, is_in_view

PIXELS = 68
# The last ones are learnt only because real faces have codes for them.
UNITS = (*LEVEL_NAMES, "AU17", "AU18", "AU24", "AU25", "AU26", "teeth")


class MouthLabels(NamedTuple):
    """Of one face, by name. A name that ends in `Left` or `Right`, the person's own, stands for that half alone."""

    grades: Mapping[str, float]  # A unit that is missing is unknown.
    shapes: Mapping[str, float]  # A shape that is missing is at rest.
    frequency: float = 1.0  # with which it is drawn, beside others of its source


def tiles_of(grey: Pixels, points: Points, rotation: Floats, labels: MouthLabels, person: int) -> Iterator[Tile]:
    """One for each half that is in view. A person's two halves count as two people."""
    patches = MouthPatches.around(points, EyePatches.around(points, rotation))
    for side, (patch, own) in enumerate(zip((patches.left, patches.right), SIDES, strict=True)):
        if is_in_view(facing := in_tile(np.array(patches.facing), side)):
            grades = [labels.grades.get(name + own, labels.grades.get(name, math.nan)) for name in UNITS]
            shapes = [labels.shapes.get(name + own, labels.shapes.get(name, 0)) for name in SHAPES[side]]
            yield {
                "pixels": cut(grey, patch, PIXELS, side),
                "person": 2 * person + side,
                "facing": facing,
                "points": in_tile(patch.from_picture(points[mouth_patches.POINTS[side]]), side),
                "grades": np.array(grades, np.float32).clip(0, 5),
                "shapes": np.array(shapes, np.float32).clip(0, 1),
                "frequency": np.float32(labels.frequency),
            }
