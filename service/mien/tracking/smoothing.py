"""Steady at rest without lag in motion: a part of the face follows faster the further its points have gone."""

import cmath
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Integers, Points
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES, Scheme
from mien.tracking.tracker import EyeReading, Fit

_PARTS = [lm.JAW, lm.BROWS, lm.NOSE, [*lm.LEFT_EYE, lm.LEFT_PUPIL], [*lm.RIGHT_EYE, lm.RIGHT_PUPIL], lm.MOUTH]


@dataclass(frozen=True, slots=True)
class SmoothingParameters:
    # A part that is `noise` crop sides from its points follows half of the way. A small or dim face has more noise.
    least_noise: float = 0.003
    most_noise: float = 0.009
    most_noise_of_few: float = 0.016  # For 26 or 23 points, which are each found alone.
    noise_per_jitter: float = 5  # Jitter is how far the brows and nose move against each other between frames.
    noise_up: float = 1.04  # The noise changes by one of these factors in each frame,
    noise_down: float = 0.92  # and so settles near the lower third of the jitters.
    poor_noise: float = 0.005  # Above this, the confidence of 70 points falls,
    poorest_share: float = 0.6  # to this share of it at the most noise.
    still_seconds: float = 0.7  # The time constant of a part that is not moving.
    sides_per_degree: float = math.radians(0.25)  # A turn counts as the movement of a head of this radius.
    level_seconds: float = 0.15  # The time constant of an action unit's level,
    level_noise: float = 0.9  # and the change of which it follows half.
    detail_noise: float = 0.4  # The same for blendshapes and sides, since an avatar's lips must keep up with speech.
    gaze_noise: float = 3.0  # The gaze has that time constant too, and follows half of this many degrees.
    reappearing_seconds: float = 0.4  # A hidden region takes this long to become fully visible.


SMOOTHING = SmoothingParameters()


class _Parts(NamedTuple):
    members: Floats  # for each part, 1 at the x and at the y of its points
    means: Floats
    calm: Integers  # the points whose jitter shows the noise

    @classmethod
    def of(cls, scheme: Scheme) -> "_Parts":
        rows = [[group[-1] in part for group in scheme.groups] for part in _PARTS]
        members = np.array([*filter(any, rows)], float)
        means = members / members.sum(axis=1, keepdims=True)
        return cls(members.repeat(2, axis=1), means.repeat(2, axis=1), np.array(scheme.within(lm.BROWS + lm.NOSE)))


_PARTS_OF = {count: _Parts.of(scheme) for count, scheme in SCHEMES.items()}


def _followed(last: dict[str, float], levels: dict[str, float], elapsed: float, noise: float) -> dict[str, float]:
    kept, variance = math.exp(-elapsed / SMOOTHING.level_seconds), noise * noise
    return {
        name: level + (lag := last[name] - level) * kept / (1.0 + lag * lag / variance)
        for name, level in levels.items()
    }


@dataclass(slots=True)
class Smoother:
    points: Points = field(default_factory=lambda: np.zeros(0, complex))
    last_raw: Points = field(default_factory=lambda: np.zeros(0, complex))
    noise: float = SMOOTHING.least_noise
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    levels: dict[str, float] = field(default_factory=dict)
    details: dict[str, float] | None = None
    gaze: complex = 0j
    visibility: dict[str, float] = field(default_factory=dict)

    def reset(self) -> None:
        self.points = np.zeros(0, complex)

    def update(self, fit: Fit, elapsed: float) -> Fit:
        if not len(self.points):
            self.points = self.last_raw = fit.points.astype(complex)
            self.pose, self.levels, self.visibility = fit.pose, fit.levels, fit.visibility
            self.gaze, self.details = fit.eyes.gaze if fit.eyes else 0j, fit.details
            return fit
        kept = math.exp(-elapsed / SMOOTHING.still_seconds)
        self._follow_points(fit.points.astype(complex), fit.crop.size, kept)
        self._follow_pose(fit, kept)
        self.levels = _followed(self.levels, fit.levels, elapsed, SMOOTHING.level_noise)
        if fit.details and self.details:
            self.details = _followed(self.details, fit.details, elapsed, SMOOTHING.detail_noise)
        # A region is hidden at once and comes back slowly, or a moving hand would let glimpses through.
        rise = elapsed / SMOOTHING.reappearing_seconds
        self.visibility = {name: min(seen, self.visibility[name] + rise) for name, seen in fit.visibility.items()}
        eyes = fit.eyes and self._follow_gaze(fit.eyes, elapsed)
        confidence = fit.confidence * (self._steadiness() if len(fit.points) == lm.COUNT else 1)
        return Fit(self.points, fit.crop, self.pose, confidence, self.visibility, self.levels, eyes, self.details)

    def _steadiness(self) -> float:
        """A network is sure of a dim or tiny face too. Only the jitter of its points shows a poor picture."""
        poorness = max(self.noise - SMOOTHING.poor_noise, 0) / (SMOOTHING.most_noise - SMOOTHING.poor_noise)
        return 1 - (1 - SMOOTHING.poorest_share) * poorness

    def _follow_points(self, raw: Points, size: float, kept: float) -> None:
        members, means, calm = _PARTS_OF[len(raw)]
        gap, steps, full = raw - self.points, (raw - self.last_raw).take(calm).tolist(), len(raw) == lm.COUNT
        if not full:  # A missing point stays missing, and one that is back starts afresh.
            gap[np.isnan(gap)], steps = 0, [step for step in steps if not cmath.isnan(step)]
        if steps:
            self._learn_noise(steps, size, SMOOTHING.most_noise if full else SMOOTHING.most_noise_of_few)
        lags, variance = gap.view(float), (self.noise * size) ** 2
        held = [kept / (1 + (square / variance) ** 2) for square in means.dot(lags * lags).tolist()]
        self.points, self.last_raw = raw - (lags * np.array(held).dot(members)).view(complex), raw

    def _follow_pose(self, fit: Fit, kept: float) -> None:
        # The network's pose keeps the least noise, so that a small nod keeps its size. One from points has theirs.
        noise = SMOOTHING.least_noise if len(fit.points) == lm.COUNT else max(self.noise / 2, SMOOTHING.least_noise)
        motion = (math.dist(fit.pose, self.pose) * SMOOTHING.sides_per_degree / noise) ** 2 / 2
        held = kept / (1 + motion * motion)
        self.pose = Pose(*[now - (now - last) * held for now, last in zip(fit.pose, self.pose, strict=True)])

    def _follow_gaze(self, eyes: EyeReading, elapsed: float) -> EyeReading:
        """Openness is left alone: a blink can be over in three frames."""
        lag, kept = self.gaze - eyes.gaze, math.exp(-elapsed / SMOOTHING.level_seconds)
        self.gaze = eyes.gaze + lag * kept / (1 + (abs(lag) / SMOOTHING.gaze_noise) ** 2)
        return EyeReading(eyes.left, eyes.right, self.gaze)

    def _learn_noise(self, steps: list[complex], size: float, most: float) -> None:
        common = sum(steps) / len(steps)
        jitter = sum([abs(step - common) for step in steps]) / len(steps) / size
        self.noise *= SMOOTHING.noise_up if SMOOTHING.noise_per_jitter * jitter > self.noise else SMOOTHING.noise_down
        self.noise = min(max(self.noise, SMOOTHING.least_noise), most)
