"""Tells a person from a portrait: only one of them blinks, turns or changes expression."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Pixels
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene
from mien.tracking.tracker import Fit


@dataclass(frozen=True, slots=True)
class LivenessParameters:
    # A sign of life is a signal this far from its mean. Compression moves a portrait's signals by less.
    degrees: float = 2.5
    levels: tuple[tuple[str, float], ...] = (("AU43", 0.4), ("AU25", 0.7), ("AU12", 0.6))
    over_noise: float = 2.2  # It must be further by this many times its noise: how much its step varies between frames.
    mean_seconds: float = 2.0  # The time constant of the mean and of the noise,
    least_frames: int = 5  # which take this many frames to learn.
    shift: float = 0.15  # So is a shift by this many crop sides, if the rest of the picture has stayed in place.
    sign_interval: float = 1.0  # Signs within this many seconds count as one.
    trust_per_sign: float = 10  # Each sign vouches for this many more seconds,
    most_trust: float = 60  # up to this many. A shadow that crosses a portrait must not vouch for it for good.

    # A face that nothing vouches for yields after this many seconds, times its area over its rival's if that is more.
    patience: float = 3.0
    larger_without_blinks: float = 1.5  # With a tracker that does not read the lids, only to one this much larger.
    # A rival is no passer-by once it has stayed within this many crop sides for this many seconds.
    stay_radius: float = 0.5
    stay_seconds: float = 1.5


LIVENESS = LivenessParameters()
_LEAST_CHANGES = (*[LIVENESS.degrees] * 3, *dict(LIVENESS.levels).values())


@dataclass(slots=True)
class Liveness:
    signs: int = 0
    sign_at: float = -math.inf
    trusted_until: float = -math.inf  # With no sign yet, this is when the face was first seen.
    # These are learnt afresh whenever the face has jumped.
    frames: int = 0
    last: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    noises: list[float] = field(default_factory=list)
    # Where the face was, and the scene then, to tell its own shift from the camera's.
    place: Crop = field(default=Crop(0j, 1 + 0j))
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    # Where it has been since `arrived_at`.
    stay: Crop = field(default=Crop(0j, 1 + 0j))
    arrived_at: float = 0.0

    def update(self, fit: Fit, frame: Frame, layout: Pixels, t: float, elapsed: float) -> None:
        """`elapsed` is 0 in a face's first frame, and after a jump."""
        signals = [*fit.pose, *[fit.levels.get(name, 0.0) for name, _ in LIVENESS.levels]]
        if not elapsed:
            self.frames, self.last, self.means = 0, signals, [*signals]
            self.steps, self.noises = [0.0] * len(signals), [0.0] * len(signals)
            self.place, self.layout = fit.crop, layout
            if self.trusted_until == -math.inf:
                self.trusted_until = t
        elif (self._changes(signals, elapsed) | self._shifts(fit.crop, frame, layout)) and (
            t - self.sign_at >= LIVENESS.sign_interval
        ):
            self.signs, self.sign_at = self.signs + 1, t
            self.trusted_until = min(max(self.trusted_until, t) + LIVENESS.trust_per_sign, t + LIVENESS.most_trust)
        if _distance(self.stay, fit.crop) > LIVENESS.stay_radius:
            self.stay, self.arrived_at = fit.crop, t

    def excuse(self, seconds: float) -> None:
        """A time in which the face could not be watched does not count against it."""
        self.trusted_until += seconds
        self.arrived_at += seconds

    def is_present(self, t: float) -> bool:
        """Whether this is a person who has come to stay."""
        return t < self.trusted_until and t - self.arrived_at >= LIVENESS.stay_seconds

    def _changes(self, signals: list[float], elapsed: float) -> bool:
        self.frames += 1
        rate, changed = min(max(elapsed / LIVENESS.mean_seconds, 1 / self.frames), 1), False
        last, means, steps, noises = self.last, self.means, self.steps, self.noises
        for index, signal in enumerate(signals):
            away, step = signal - means[index], signal - last[index]
            if abs(away) > _LEAST_CHANGES[index] + LIVENESS.over_noise * noises[index]:
                changed = True
            means[index] += rate * away
            noises[index] += rate * (abs(step - steps[index]) - noises[index])
            steps[index] = step
        self.last = signals
        return changed and self.frames > LIVENESS.least_frames

    def _shifts(self, crop: Crop, frame: Frame, layout: Pixels) -> bool:
        if abs(crop.centre - self.place.centre) < LIVENESS.shift * crop.size:
            return False
        alone = not scene.changes_beside([self.place, crop], frame, self.layout, layout)
        self.place, self.layout = crop, layout
        return alone


def patience(size: float, rival_size: float, sees_blinks: bool) -> float:
    """Seconds for which a face may be still before it yields. A small face is most likely someone in the background."""
    if not sees_blinks and rival_size < LIVENESS.larger_without_blinks * size:
        return math.inf
    return LIVENESS.patience * max(size / rival_size, 1) ** 2


def _distance(before: Crop, after: Crop) -> float:
    return (abs(after.centre - before.centre) + abs(after.size - before.size)) / after.size
