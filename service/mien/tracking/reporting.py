"""A fit's values as results show them."""

import math
from typing import Any, cast

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box
from mien.geometry.pose import Pose
from mien.results import HeadPose

_SCALES = (1.0, 10.0, 100.0, 1000.0)  # by digits


def rounded(value: float, digits: int) -> float:
    """`round` with digits goes by way of decimal text, which takes several times as long."""
    scale = _SCALES[digits]
    return math.floor(value * scale + 0.5) / scale


def rounded_rows(values: Floats, digits: int) -> list[Any]:
    scale = _SCALES[digits]
    return cast(list[Any], (np.rint(values * scale) / scale).tolist())


def head_pose(pose: Pose) -> HeadPose:
    return HeadPose(rounded(pose.yaw, 2), rounded(pose.pitch, 2), rounded(pose.roll, 2))


def box(points: Points) -> list[float]:
    if len(points) != lm.COUNT:
        points = head.completed(points)  # The box does not jump when a point goes missing.
    x, y, width, height = Box.around(points)
    return [rounded(x, 1), rounded(y, 1), rounded(width, 1), rounded(height, 1)]


def landmarks(points: Points, scheme: str) -> list[list[float] | None] | None:
    if scheme == "none":
        return None
    pairs = rounded_rows(schemes.reduced(points, int(scheme))[:, None].view(np.float64), 2)
    return pairs if len(points) == lm.COUNT else [None if math.isnan(pair[0]) else pair for pair in pairs]
