"""Runs the eye network on both eyes, and names its outputs."""

import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Pixels, Points
from mien.core.inference import Network
from mien.geometry import eye_patches
from mien.geometry.eye_patches import EyePatches
from mien.tracking.neural import halves
from mien.tracking.tracker import Eye, EyeReading

LEVEL_NAMES = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09")  # the model file's row of levels, for one eye
# AU43's level rises with the log odds that both eyes are shut, from 0. At even odds it is present in a still.
_LEVEL_AT_EVEN_ODDS, _LEVEL_STEEPNESS = 1.9, 0.55
_LESSER_OF_TWO = 0.7  # log odds by which the lesser of two noisy readings falls short
_POINTS = np.array(eye_patches.POINTS)


class UpperFace(NamedTuple):
    points: Points  # the landmarks, with better lids and pupils
    eyes: EyeReading
    levels: dict[str, float]
    asymmetry: dict[str, float]


class EyeNetwork:
    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def read(self, picture: Pixels, patches: EyePatches, points: Points, reduction: int = 1) -> UpperFace:
        """`picture` is `reduction` times smaller than the frame whose coordinates everything else uses."""
        left, right, facing = patches
        found, gaze, *rest = self._network(**halves.inputs(picture, patches, eye_patches.PIXELS, reduction))
        log_errors, openness, shut, levels = (output.tolist() for output in rest)
        shown = halves.shown(facing)
        eyes = [Eye(max(openness[side], 0), 1 / (1 + math.exp(-shut[side])), shown[side] > 0) for side in (0, 1)]

        refined, placed = points.copy(), found.view(np.complex64)[..., 0] * left.side + [[left.centre], [right.centre]]
        refined[_POINTS] = placed if shown == [1, 1] else placed + (points[_POINTS] - placed) * (1 - np.c_[shown])

        means, asymmetry = halves.joined(LEVEL_NAMES, levels, halves.right_share(shown))
        both_shut = min(shut[side] for side in (0, 1) if shown[side]) + _LESSER_OF_TWO
        means["AU43"] = _LEVEL_AT_EVEN_ODDS * math.log2(1 + math.exp(_LEVEL_STEEPNESS * both_shut))

        trust = [(shown[side] * (1.001 - eyes[side].shut)) / math.exp(2 * log_errors[side]) for side in (0, 1)]
        directions = gaze.view(np.complex64)[:, 0].tolist()
        direction = (trust[0] * directions[0] + trust[1] * directions[1]) / sum(trust) * left.side / left.size
        return UpperFace(refined, EyeReading(eyes[0], eyes[1], gaze_angles(direction)), means, asymmetry)


def gaze_angles(direction: complex) -> complex:
    """From a unit vector's part in the picture, right + i down, to yaw + i pitch in degrees."""
    depth = math.sqrt(max(1 - abs(direction) ** 2, 1e-4))
    yaw, pitch = math.atan2(direction.real, depth), math.atan2(-direction.imag, math.hypot(direction.real, depth))
    return complex(math.degrees(yaw), math.degrees(pitch))
