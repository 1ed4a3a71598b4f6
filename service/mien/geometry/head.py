"""Pose from 26 or 23 points: the typical head, turned and placed so that it fits those that are there."""

import cmath
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry.crop import Crop
from mien.geometry.pose import in_plane

# Least squares over FairFace's model labels, in crop sides: x, y and depth. Then how far a point may stray in x and y,
# which for those that an expression moves is more than it does among calm faces.
_LEFT_BROW = [(-344, -159, 113, 20, 40), (-221, -225, 24, 20, 40), (-74, -200, -48, 16, 40)]
_LEFT_EYE = [(-259, -79, 72, 12, 9), (-186, -105, 40, 14, 30), (-116, -75, 32, 9, 8), (-192, -64, 41, 14, 16)]
_LEFT_EYE += [(-187, -89, 48, 30, 24)]
_NOSTRILS = [(-64, 154, -104, 9, 9), (64, 154, -104, 9, 9)]
_LIPS = [(-163, 301, 15, 28, 36), (0, 252, -112, 11, 22), (163, 301, 15, 28, 36), (0, 382, -84, 14, 90)]
_RIGHT_BROW, _RIGHT_EYE = ([(-x, *rest) for x, *rest in side] for side in (_LEFT_BROW, _LEFT_EYE))
_SHARED = [*_LEFT_BROW, *_RIGHT_BROW, *_LEFT_EYE, *_RIGHT_EYE, *_NOSTRILS, *_LIPS]
_NOSE_AND_CHIN = [(0, 88, -198, 9, 11), (0, -107, -57, 9, 14), (0, 476, -42, 16, 90), (0, 571, 0, 18, 90)]
_HEADS = {
    len(rows): np.array(rows).T / 1000 for rows in ([*_SHARED, *_NOSE_AND_CHIN], [*_SHARED, (0, 306, -94, 12, 50)])
}
# The centre of the crop around all 70 points: below the head's origin, and behind the way in which it faces.
_CROP_BELOW, _CROP_BEHIND = 0.168, (0.336, 0.05)
_ROUNDS = 3
_DAMPING = 10 * np.eye(6)  # It keeps a step short where few points leave the pose open.
LEAST_POINTS = 6


class Head(NamedTuple):
    rotation: Floats
    crop: Crop  # about what `Crop.around` gives for all 70 points
    points: Points  # the typical head's, in the picture


def fitted(points: Points) -> Head:
    """`points` are NaN where missing. At least `LEAST_POINTS` are there."""
    head, known = _HEADS[len(points)], ~np.isnan(points)
    shape, weights, seen = head[:3, known], 1 / head[3:, known].ravel(), points[known]
    flat = shape[0] + 1j * shape[1]
    side = complex(np.vdot(centred := flat - flat.mean(), seen) / np.vdot(centred, centred))
    origin, rotation = complex(seen.mean() - side * flat.mean()), np.eye(3)
    # Gauss-Newton in the levelled picture, for a shift, a zoom, and a turn about each axis.
    slopes = np.zeros((6, 2, len(seen)))
    slopes[0, 0] = slopes[1, 1] = 1
    for _ in range(_ROUNDS):
        x, y, depth = rotation @ shape
        slopes[2, 0], slopes[2, 1], slopes[3, 0], slopes[3, 1] = x, y, -y, x
        slopes[4, 1], slopes[5, 0] = -depth, depth
        level, design = (seen - origin) / side, slopes.reshape(6, -1) * weights
        misses = np.concatenate([level.real - x, level.imag - y]) * weights
        step = np.linalg.solve(design @ design.T + _DAMPING, design @ misses).tolist()
        origin, side = origin + side * complex(*step[:2]), side * cmath.exp(complex(*step[2:4]))
        rotation = cv2.Rodrigues(np.array([step[4], step[5], 0.0]))[0] @ rotation
    x, y, _ = rotation @ head[:3]
    centre = complex(_CROP_BEHIND[0] * rotation[0, 2], _CROP_BELOW + _CROP_BEHIND[1] * rotation[1, 2])
    return Head(in_plane(side) @ rotation, Crop(origin + side * centre, side), origin + side * (x + 1j * y))


def completed(points: Points) -> Points:
    """With the typical head's points in place of the missing ones: for sums that need all, never for a result."""
    missing = np.isnan(points)
    return np.where(missing, fitted(points).points, points) if missing.any() else points
