"""A fit's values as results show them."""

import math
from typing import Any

import numpy as np

from mien.core.arrays import Points
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box
from mien.geometry.pose import Pose
from mien.results import HeadPose


def rounded(value: float, digits: int) -> float:
    """`round` with digits goes by way of decimal text, which takes several times as long."""
    scale: int = 10**digits
    return round(value * scale) / scale


def head_pose(pose: Pose) -> HeadPose:
    return HeadPose(rounded(pose.yaw, 2), rounded(pose.pitch, 2), rounded(pose.roll, 2))


def box(points: Points) -> list[float]:
    if len(points) != lm.COUNT:
        points = head.completed(points)  # The box does not jump when a point goes missing.
    return [rounded(value, 1) for value in Box.around(points)]


def landmarks(points: Points, scheme: str) -> list[list[float] | None] | None:
    if scheme == "none":
        return None
    pairs: list[Any] = schemes.reduced(points, int(scheme)).view(np.float64).round(2).reshape(-1, 2).tolist()
    return pairs if len(points) == lm.COUNT else [None if math.isnan(pair[0]) else pair for pair in pairs]
