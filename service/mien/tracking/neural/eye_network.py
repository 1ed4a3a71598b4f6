"""Runs the eye network on both eyes, and names its outputs."""

import math
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Pixels, Points
from mien.core.inference import FixedNetwork
from mien.geometry import eye_patches
from mien.geometry.eye_patches import EyePatches
from mien.tracking.neural import halves
from mien.tracking.tracker import Eye, EyeReading

LEVEL_NAMES = ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09")  # the model file's row of levels, for one eye
# AU43's level rises with the log odds that both eyes are shut, from 0. At even odds it is present in a still.
_LEVEL_AT_EVEN_ODDS, _LEVEL_STEEPNESS = 1.9, 0.55
_LESSER_OF_TWO = 0.7  # log odds by which the lesser of two noisy readings falls short
_POINTS = [np.array(side) for side in eye_patches.POINTS]


class UpperFace(NamedTuple):
    points: Points  # the landmarks, with better lids and pupils
    eyes: EyeReading
    levels: dict[str, float]
    asymmetry: dict[str, float]


class EyeNetwork:
    def __init__(self, model: bytes) -> None:
        self._network = FixedNetwork(model)

    def read(self, picture: Pixels, patches: EyePatches, points: Points, reduction: int = 1) -> UpperFace:
        """`picture` is `reduction` times smaller than the frame whose coordinates everything else uses."""
        left, right, facing = patches
        outputs = self._network(**halves.inputs(picture, patches, eye_patches.PIXELS, reduction))
        found, gaze, log_errors, openness, shut, levels = map(np.ndarray.tolist, outputs)
        shown, refined = halves.shown(facing), points.copy()
        eyes, trusted_gaze, all_trust, least_shut = [], 0j, 0.0, math.inf
        for side, (centre, edge) in enumerate((left, right)):
            seen, chance = shown[side], 1 / (1 + math.exp(-shut[side]))
            eyes.append(Eye(max(openness[side], 0), chance, seen > 0))
            if seen:
                indices, placed = _POINTS[side], [centre + edge * complex(x, y) for x, y in found[side]]
                refined[indices] = placed if seen == 1 else seen * np.array(placed) + (1 - seen) * points[indices]
                trust = seen * (1.001 - chance) / math.exp(2 * log_errors[side])
                trusted_gaze, all_trust = trusted_gaze + trust * complex(*gaze[side]), all_trust + trust
                least_shut = min(least_shut, shut[side])

        means, asymmetry = halves.joined(LEVEL_NAMES, levels, halves.right_share(shown))
        means["AU43"] = _LEVEL_AT_EVEN_ODDS * math.log2(1 + math.exp(_LEVEL_STEEPNESS * (least_shut + _LESSER_OF_TWO)))
        direction = trusted_gaze / all_trust * left.side / left.size
        return UpperFace(refined, EyeReading(eyes[0], eyes[1], gaze_angles(direction)), means, asymmetry)


def gaze_angles(direction: complex) -> complex:
    """From a unit vector's part in the picture, right + i down, to yaw + i pitch in degrees."""
    depth = math.sqrt(max(1 - abs(direction) ** 2, 1e-4))
    yaw, pitch = math.atan2(direction.real, depth), math.atan2(-direction.imag, math.hypot(direction.real, depth))
    return complex(math.degrees(yaw), math.degrees(pitch))
