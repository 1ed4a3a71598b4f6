"""One person's usual opening of each eye, and their usual gaze."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.eyes.parameters import EYES
from mien.tracking.tracker import EyeReading

# Their names in a kept baseline. Left and right are the image's.
NAMES = ("opening_left", "opening_right", "gaze_yaw", "gaze_pitch")
_STEEPEST_GAZE = 50  # degrees, as a kept baseline allows


def values_of(eyes: EyeReading | None) -> list[float]:
    """What one frame says of each of `NAMES`. NaN for eyes that are shut or hidden."""
    if eyes is None or not (eyes.left.is_open and eyes.right.is_open):
        return [math.nan] * len(NAMES)
    return [eyes.left.openness, eyes.right.openness, *_within_limits(eyes.gaze)]


@dataclass(slots=True)
class Target:
    """A direction in which the person has been looking, and for how long."""

    direction: complex = 0j
    seconds: float = 0.0

    def follow(self, gaze: complex, elapsed: float) -> None:
        self.seconds = min(self.seconds + elapsed, EYES.gaze_seconds)
        self.direction += (gaze - self.direction) * (elapsed / self.seconds if self.seconds else 1)

    def holds(self, gaze: complex) -> bool:
        return not self.seconds or abs(gaze - self.direction) < EYES.looking_away


@dataclass(slots=True)
class BaselineEyes:
    left: float = 1.0
    right: float = 1.0
    seconds: float = 0.0  # for which the opening has been watched
    opening_fixed: bool = False
    gaze: Target = field(default_factory=Target)
    rival: Target = field(default_factory=Target)  # where else they have mostly looked of late
    gaze_fixed: bool = False

    def learn(self, eyes: EyeReading, elapsed: float) -> None:
        step, left_open, right_open = min(elapsed, EYES.longest_step), eyes.left.is_open, eyes.right.is_open
        if not self.gaze_fixed and (left_open or right_open):
            self._learn_gaze(eyes.gaze, step)
        if self.opening_fixed or not (left_open and right_open):
            return
        if self.gaze.holds(eyes.gaze):  # The lids follow a look up or down.
            self.seconds += step
            share = step / min(self.seconds, EYES.opening_seconds) if self.seconds else 1
            self.left = self._opening(self.left, eyes.left.openness, share)
            self.right = self._opening(self.right, eyes.right.openness, share)

    def _learn_gaze(self, gaze: complex, elapsed: float) -> None:
        if usual := self.gaze.holds(gaze):
            self.gaze.follow(gaze, elapsed)
        if usual or not self.rival.holds(gaze):  # A glance elsewhere sets the rival back by its own length only.
            self.rival.seconds = max(self.rival.seconds - elapsed, 0)
            return
        self.rival.follow(gaze, elapsed)
        # People mostly look at a screen beside the camera, so a direction further from it must last for longer.
        nearer = abs(self.rival.direction) < abs(self.gaze.direction)
        if self.rival.seconds >= (max(self.gaze.seconds / 2, 1) if nearer else EYES.gaze_seconds):
            self.gaze, self.rival = self.rival, Target()
            if not self.opening_fixed:
                self.seconds = 0.0

    def _opening(self, usual: float, openness: float, share: float) -> float:
        change = openness - usual
        if self.seconds > EYES.first_seconds:
            change = clamped(change, -EYES.opening_pull_down, EYES.opening_pull_up)
        return _plausible(usual + change * share)

    def values(self) -> dict[str, float | None]:
        found = self.left, self.right, *_within_limits(self.gaze.direction)
        return {name: value if self.seconds else None for name, value in zip(NAMES, found, strict=True)}

    def set(self, values: Mapping[str, float | None], *, exact: bool, same_camera: bool) -> None:
        """Where a person usually looks depends on where the camera is, so it counts for the same one only."""
        left, right, yaw, pitch = map(values.get, NAMES)
        if left is None or right is None or yaw is None or pitch is None:
            return
        self.left, self.right, self.seconds = _plausible(left), _plausible(right), EYES.opening_seconds
        self.opening_fixed, self.gaze_fixed = exact, exact and same_camera
        if same_camera:
            self.gaze = Target(complex(yaw, pitch), EYES.gaze_seconds)


def clamped(value: float, least: float, most: float) -> float:
    """Three times as fast as `min` and `max`."""
    return least if value < least else most if value > most else value


def _plausible(opening: float) -> float:
    return clamped(opening, EYES.narrowest, EYES.widest)


def _within_limits(gaze: complex) -> list[float]:
    return [clamped(angle, -_STEEPEST_GAZE, _STEEPEST_GAZE) for angle in (gaze.real, gaze.imag)]
