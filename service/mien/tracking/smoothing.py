"""Steady at rest without lag in motion: a part of the face follows faster the further its points have gone."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Integers, Points
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES, Scheme
from mien.tracking.tracker import Fit

# The pose rides along as two more points, on a head of this radius in crop sides.
_RADIUS_PER_DEGREE = math.radians(0.25)
_PARTS = [lm.JAW, lm.BROWS, lm.NOSE, [*lm.LEFT_EYE, lm.LEFT_PUPIL], [*lm.RIGHT_EYE, lm.RIGHT_PUPIL], lm.MOUTH]

# A part that is this far from its points, in crop sides, follows half of the way: more for a small or dim face.
_LEAST_NOISE, _MOST_NOISE = 0.003, 0.009
_MOST_NOISE_OF_FEW = 0.016  # for 26 or 23 points, which are each found alone
_NOISE_PER_FLUTTER = 5
_NOISE_UP, _NOISE_DOWN = 1.04, 0.92  # for each frame, which settles near the lower third of the flutters
_REST_SECONDS = 0.7  # the time constant at rest
_UNVEILING_SECONDS = 0.4
_LEVEL_SECONDS, _LEVEL_NOISE = 0.15, 0.9  # the same for an action unit's level, and the gap that it half follows


class _Parts(NamedTuple):
    members: Floats
    means: Floats
    calm: Integers  # the points whose flutter shows the noise

    @classmethod
    def of(cls, scheme: Scheme) -> "_Parts":
        rows = [[group[-1] in part for group in scheme.groups] + [False] * 2 for part in _PARTS]
        members = np.array([*filter(any, rows), [False] * len(scheme) + [True] * 2], float)
        return cls(members, members / members.sum(axis=1, keepdims=True), np.array(scheme.within(lm.BROWS + lm.NOSE)))


_PARTS_OF = {count: _Parts.of(scheme) for count, scheme in SCHEMES.items()}


@dataclass(slots=True)
class Smoother:
    points: Points = field(default_factory=lambda: np.zeros(0, complex))
    last_raw: Points = field(default_factory=lambda: np.zeros(0, complex))
    noise: float = _LEAST_NOISE
    appearance: list[float] = field(default_factory=list)
    visibility: list[float] = field(default_factory=list)

    def reset(self) -> None:
        self.points = np.zeros(0, complex)

    def update(self, fit: Fit, elapsed: float) -> Fit:
        size, count = fit.crop.size, len(fit.points)
        members, means, calm = _PARTS_OF[count]
        raw = np.empty(count + 2, complex)
        raw[:count], raw[-2], raw[-1] = fit.points, complex(fit.pose.yaw, fit.pose.pitch), fit.pose.roll
        if not len(self.points):
            self.points = self.last_raw = raw
            self.appearance, self.visibility = fit.appearance, fit.visibility
            return fit
        gap, steps = raw - self.points, (raw - self.last_raw)[calm]
        if count != lm.COUNT:  # A missing point stays missing, and one that is back starts afresh.
            gap[np.isnan(gap)], steps = 0, steps[~np.isnan(steps)]
        if len(steps):
            self._learn_noise(steps, size, _MOST_NOISE if count == lm.COUNT else _MOST_NOISE_OF_FEW)
        self.last_raw = raw
        distance: Floats = abs(gap)
        # The network's pose keeps the least noise, so that a small nod keeps its size. One from points has theirs.
        pose_noise = _LEAST_NOISE if count == lm.COUNT else max(self.noise / 2, _LEAST_NOISE)
        distance[-2:] *= _RADIUS_PER_DEGREE * size * self.noise / pose_noise
        motion = means @ distance**2 / (self.noise * size) ** 2
        held = math.exp(-elapsed / _REST_SECONDS) / (1 + motion * motion)
        self.points = raw - gap * (held @ members)
        turn, roll = self.points[-2:].tolist()
        kept = math.exp(-elapsed / _LEVEL_SECONDS)
        self.appearance = [
            level + (lag := last - level) * kept / (1 + (lag / _LEVEL_NOISE) ** 2)
            for level, last in zip(fit.appearance, self.appearance, strict=True)
        ]
        # A region is hidden at once and comes back slowly, or a moving hand would let glimpses through.
        pairs = zip(fit.visibility, self.visibility, strict=True)
        self.visibility = [min(seen, last + elapsed / _UNVEILING_SECONDS) for seen, last in pairs]
        pose = Pose(turn.real, turn.imag, roll.real)
        return Fit(self.points[:count], fit.crop, pose, fit.confidence, self.visibility, self.appearance)

    def _learn_noise(self, steps: Points, size: float, most: float) -> None:
        flutter = abs(steps - steps.sum() / len(steps)).sum() / len(steps) / size
        self.noise *= _NOISE_UP if _NOISE_PER_FLUTTER * flutter > self.noise else _NOISE_DOWN
        self.noise = min(max(self.noise, _LEAST_NOISE), most)
