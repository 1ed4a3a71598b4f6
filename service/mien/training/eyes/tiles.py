"""A training example: one eye's patch with a margin around it, and what is known of that eye."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import eye_patches
from mien.geometry import landmarks as lm
from mien.geometry.eye_patches import EyePatches
from mien.tracking.neural.eye_network import LEVEL_NAMES
from mien.training.patches.pairs import Tile
from mien.training.patches.tiles import cut, in_tile, is_in_view

PIXELS = 76
UNITS = LEVEL_NAMES
# MediaPipe's blendshapes, which are learnt only because every real face has them. {} is the side.
TAUGHT_SHAPES = ("browDown{}", "browInnerUp", "browOuterUp{}", "eyeSquint{}", "eyeWide{}")
# The brow's points are learnt for the same reason.
POINTS = [[*eye, *brow] for eye, brow in zip(eye_patches.POINTS, (lm.LEFT_BROW, lm.RIGHT_BROW[::-1]), strict=True)]
_OPPOSITION = 0.35
_SHUT, _NOT_SHUT = 0.08, 0.22  # openness
_UNKNOWN = complex(math.nan, math.nan)

Values = TypeVar("Values", Floats, Tensor)


class EyeLabels(NamedTuple):
    """Of one face, in its picture. NaN is unknown. A pair is for the image's left eye, and then its right."""

    grades: Floats  # of each of `UNITS`
    points: Points = np.full(lm.COUNT, _UNKNOWN)
    openness: tuple[float, float] = math.nan, math.nan
    shut: tuple[float, float] = math.nan, math.nan  # the chance of it
    gaze: tuple[complex, complex] = _UNKNOWN, _UNKNOWN  # the unit vector's part in the picture
    shapes: Floats = np.full((2, len(TAUGHT_SHAPES)), math.nan)
    frequency: float = 1.0  # with which it is drawn, beside others of its source


def tiles_of(grey: Pixels, patches: EyePatches, labels: EyeLabels, person: int) -> Iterator[Tile]:
    """One for each eye that the nose does not hide. The right eye is mirrored, with all its labels.

    A person's two eyes count as two people.
    """
    for side, patch in enumerate((patches.left, patches.right)):
        level = patch.side / patch.size
        vectors = np.array(
            [patches.facing, labels.gaze[side] / level, *patch.from_picture(labels.points[POINTS[side]])]
        )
        facing, gaze, *points = in_tile(vectors, side)
        if is_in_view(facing):
            yield {
                "pixels": cut(grey, patch, PIXELS, side),
                "person": 2 * person + side,
                "facing": facing,
                "gaze": gaze,
                "points": np.array(points),
                "grades": labels.grades.astype(np.float32),
                "shapes": labels.shapes[side].astype(np.float32),
                "openness": np.float32(labels.openness[side]),
                "shut": np.float32(labels.shut[side]),
                "frequency": np.float32(labels.frequency),
            }


def chance_of_shut(openness: Values) -> Values:
    """For an eye whose openness is known exactly."""
    return ((_NOT_SHUT - openness) / (_NOT_SHUT - _SHUT)).clip(0, 1)


def with_opposites(grades: Tensor) -> Tensor:
    """Rows of AU1, AU2 and AU4, in which a raise counts a little against a frown, and a frown against a raise.

    One patch cannot tell raised brows from high ones. If a raise left AU4 alone, so would a frown of high brows.
    """
    known = grades.nan_to_num()
    opposites = torch.stack([known[:, 2], known[:, 2], known[:, :2].mean(1)], 1)
    return torch.where(grades == 0, -_OPPOSITION * opposites, grades)


def lid_gaps(points: Points, eye_distance: float) -> tuple[float, float]:
    """Between the lids of the image's left eye and of its right, in eye distances."""
    across = points[lm.RIGHT_EYE_OUTER] - points[lm.LEFT_EYE_OUTER]
    left, right = (
        float(((points[lower].mean() - points[upper].mean()) * abs(across) / across).imag) / eye_distance
        for upper, lower in lm.LIDS
    )
    return left, right
