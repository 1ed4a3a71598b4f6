"""The head's usual pose, learnt without being asked for, and the head's action units against it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.actions.rest import LEARNING_SECONDS
from mien.geometry.pose import Pose

_STEPS = Pose(15, 10, 10)  # degrees for each grade of intensity
_FURTHEST_REST = 3  # spreads from facing the camera. Further than that is a stream that starts in a turn.
_DRIFT_SECONDS = 8.0  # The time constant with which a resting head goes on being followed.
# A likelier pose takes over once it has been held for half as long as the usual one was, within these limits.
_SETTLED_SECONDS, _LONGEST_WAIT = 1.5, 30.0
_TRUSTED_SECONDS = 4.0


class Habit(NamedTuple):
    """How one angle behaves in a head that is left to itself."""

    spread: float  # how much people's usual angles differ
    wander: float  # Further than this from the usual angle is an action, and is not learnt.
    # A head that settles elsewhere is holding an action, or began in one and has relaxed. The log odds of the first.
    held: float
    moved: float  # seconds at any other angle, after which the camera or the screen must be somewhere else


# Cameras are upright, but often aside.
_HABITS = (
    Habit(spread=9, wander=9, held=3.5, moved=90),
    Habit(spread=9, wander=6, held=3.5, moved=90),
    Habit(spread=3, wander=5, held=1, moved=math.inf),
)


@dataclass(slots=True)
class Level:
    """The usual value of one angle."""

    rest: float = 0.0
    seconds: float = 0.0  # for which it has been watched
    # The value that the measure is holding now, and for how long it has.
    plateau: float = 0.0
    plateau_seconds: float = 0.0
    # The last jump of the baseline, until the face has rested at the new one for long enough to trust it.
    jump: float = 0.0
    rested_seconds: float = 0.0
    doubtful: bool = False  # The head moved while `rest` was first learnt, which may be an angle that it never held.

    def learn(self, value: float, elapsed: float, habit: Habit) -> None:
        learning = self.seconds < LEARNING_SECONDS
        self.seconds += elapsed
        if learning:
            furthest = _FURTHEST_REST * habit.spread
            share = elapsed / self.seconds if self.seconds else 1
            self.rest += (min(max(value, -furthest), furthest) - self.rest) * share
            self.doubtful |= abs(value - self.rest) > habit.wander
        elif abs(value - self.rest) < habit.wander:
            self.rest += (value - self.rest) * elapsed / min(self.seconds, _DRIFT_SECONDS)
            self.rested_seconds += elapsed
            self.plateau_seconds = 0.0
        else:
            self._watch_plateau(value, elapsed, habit)
            settled = self.plateau_seconds >= min(max(self.rested_seconds / 2, _SETTLED_SECONDS), _LONGEST_WAIT)
            if self.plateau_seconds >= habit.moved or (settled and self._has_relaxed(habit)):
                self.rest, self.jump, self.doubtful = self.plateau, self.plateau - self.rest, False
                self.rested_seconds = self.plateau_seconds = 0.0

    def _watch_plateau(self, value: float, elapsed: float, habit: Habit) -> None:
        if abs(value - self.plateau) > habit.wander:
            self.plateau_seconds = 0.0
        self.plateau_seconds += elapsed
        self.plateau += (value - self.plateau) * elapsed / self.plateau_seconds

    def _has_relaxed(self, habit: Habit) -> bool:
        """Whether the plateau is the likelier resting value, among people who are normally distributed."""
        jump = self.plateau - self.rest
        held = habit.held
        if (self.doubtful or jump * self.jump > 0) and self.rested_seconds < _TRUSTED_SECONDS:
            held = min(held, 0)  # A head may come back in stages.
        return abs(jump) > habit.wander and (self.rest**2 - self.plateau**2) / (2 * habit.spread**2) > held


@dataclass(slots=True)
class Posture:
    angles: list[Level] = field(default_factory=lambda: [Level() for _ in Pose._fields])
    fixed: bool = False

    @classmethod
    def at(cls, pose: Pose) -> "Posture":
        return cls([Level(angle, LEARNING_SECONDS) for angle in pose], fixed=True)

    def learn(self, pose: Pose, elapsed: float) -> None:
        if not self.fixed and (elapsed or not self.angles[0].seconds):
            for angle, value, habit in zip(self.angles, pose, _HABITS, strict=True):
                angle.learn(value, elapsed, habit)

    def grades(self, pose: Pose, mirrored: bool) -> tuple[float, ...]:
        """Of `units.HEAD`, before they are limited to 0 to 5."""
        yaw, pitch, roll = [
            (value - angle.rest) / step for value, angle, step in zip(pose, self.angles, _STEPS, strict=True)
        ]
        if mirrored:  # Seen directly, the person's left is the image's right.
            yaw, roll = -yaw, -roll
        return yaw, -yaw, pitch, -pitch, roll, -roll
