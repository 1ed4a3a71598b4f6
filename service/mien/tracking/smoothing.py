"""Steady at rest without lag in motion: a part of the face follows faster the further its points have gone."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.arrays import Floats, Points
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.tracking.tracker import Fit

# The pose rides along as two more points, on a head of this radius in crop sides.
_RADIUS_PER_DEGREE = math.radians(0.25)
_POSE = [lm.COUNT, lm.COUNT + 1]
_PARTS = [lm.JAW, lm.BROWS, lm.NOSE, [*lm.LEFT_EYE, lm.LEFT_PUPIL], [*lm.RIGHT_EYE, lm.RIGHT_PUPIL], lm.MOUTH, _POSE]
_MEMBERS = np.array([np.isin(range(lm.COUNT + 2), part) for part in _PARTS], float)
_MEANS = _MEMBERS / _MEMBERS.sum(axis=1, keepdims=True)

_NOISE = 0.003  # crop sides: a part that is this far from its points follows half of the way
_REST_SECONDS = 0.7  # the time constant at rest


@dataclass(slots=True)
class Smoother:
    points: Points = field(default_factory=lambda: np.zeros(0, complex))

    def reset(self) -> None:
        self.points = np.zeros(0, complex)

    def update(self, fit: Fit, elapsed: float) -> Fit:
        size = fit.crop.size
        raw = np.empty(lm.COUNT + 2, complex)
        raw[: lm.COUNT], raw[-2], raw[-1] = fit.points, complex(fit.pose.yaw, fit.pose.pitch), fit.pose.roll
        if not len(self.points):
            self.points = raw
            return fit
        gap = raw - self.points
        distance: Floats = abs(gap)
        distance[-2:] *= _RADIUS_PER_DEGREE * size
        motion = _MEANS @ distance**2 / (_NOISE * size) ** 2
        held = math.exp(-elapsed / _REST_SECONDS) / (1 + motion * motion)
        self.points = raw - gap * (held @ _MEMBERS)
        turn, roll = self.points[-2:].tolist()
        return Fit(
            self.points[: lm.COUNT], fit.crop, Pose(turn.real, turn.imag, roll.real), fit.confidence, fit.visibility
        )
