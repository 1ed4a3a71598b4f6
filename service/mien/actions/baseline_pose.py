"""The head's usual pose, learnt without being asked for, and the head's action units against it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.actions.baseline_levels import LEARNING_SECONDS
from mien.actions.parameters import ACTIONS
from mien.geometry.pose import Pose


class AngleParameters(NamedTuple):
    """The thresholds for one of the head's angles."""

    step: float  # degrees for each grade of intensity
    spread: float  # how much people's usual angles differ
    wander: float  # Further than this from the usual angle is an action, and is not learnt.
    # A head that settles elsewhere is holding an action, or began in one and has relaxed. The log odds of the first.
    held: float
    moved: float  # seconds at any other angle, after which the camera or the screen must be somewhere else


# Cameras are upright, but often aside.
_YAW = AngleParameters(step=15, spread=9, wander=9, held=3.5, moved=90)
_PITCH = AngleParameters(step=10, spread=9, wander=6, held=3.5, moved=90)
_ROLL = AngleParameters(step=10, spread=3, wander=5, held=1, moved=math.inf)


@dataclass(slots=True)
class BaselineAngle:
    """The usual value of one angle."""

    usual: float = 0.0
    seconds: float = 0.0  # for which it has been watched
    # The value that the measure is holding now, and for how long it has.
    plateau: float = 0.0
    plateau_seconds: float = 0.0
    # The last jump of the baseline, until the head has held the new one for long enough to trust it.
    jump: float = 0.0
    held_seconds: float = 0.0
    doubtful: bool = False  # The head moved while `usual` was first learnt, which may be an angle that it never held.

    def learn(self, value: float, elapsed: float, limits: AngleParameters) -> None:
        learning = self.seconds < LEARNING_SECONDS
        self.seconds += elapsed
        if learning:
            furthest = ACTIONS.furthest_pose * limits.spread
            share = elapsed / self.seconds if self.seconds else 1
            self.usual += (min(max(value, -furthest), furthest) - self.usual) * share
            self.doubtful |= abs(value - self.usual) > limits.wander
        elif abs(value - self.usual) < limits.wander:
            self.usual += (value - self.usual) * elapsed / min(self.seconds, ACTIONS.pose_drift_seconds)
            self.held_seconds += elapsed
            self.plateau_seconds = 0.0
        else:
            self._watch_plateau(value, elapsed, limits)
            wait = min(max(self.held_seconds / 2, ACTIONS.shortest_pose_wait), ACTIONS.longest_pose_wait)
            settled = self.plateau_seconds >= wait
            if self.plateau_seconds >= limits.moved or (settled and self._has_relaxed(limits)):
                self.usual, self.jump, self.doubtful = self.plateau, self.plateau - self.usual, False
                self.held_seconds = self.plateau_seconds = 0.0

    def _watch_plateau(self, value: float, elapsed: float, limits: AngleParameters) -> None:
        if abs(value - self.plateau) > limits.wander:
            self.plateau_seconds = 0.0
        self.plateau_seconds += elapsed
        self.plateau += (value - self.plateau) * elapsed / self.plateau_seconds

    def _has_relaxed(self, limits: AngleParameters) -> bool:
        """Whether the plateau is the likelier usual value, among people who are normally distributed."""
        jump = self.plateau - self.usual
        held = limits.held
        if (self.doubtful or jump * self.jump > 0) and self.held_seconds < ACTIONS.pose_trusted_seconds:
            held = min(held, 0)  # A head may come back in stages.
        return abs(jump) > limits.wander and (self.usual**2 - self.plateau**2) / (2 * limits.spread**2) > held


@dataclass(slots=True)
class BaselinePose:
    yaw: BaselineAngle = field(default_factory=BaselineAngle)
    pitch: BaselineAngle = field(default_factory=BaselineAngle)
    roll: BaselineAngle = field(default_factory=BaselineAngle)
    fixed: bool = False

    @classmethod
    def at(cls, pose: Pose) -> "BaselinePose":
        yaw, pitch, roll = [BaselineAngle(angle, LEARNING_SECONDS) for angle in pose]
        return cls(yaw, pitch, roll, fixed=True)

    def learn(self, pose: Pose, elapsed: float) -> None:
        if not self.fixed and (elapsed or not self.yaw.seconds):
            self.yaw.learn(pose.yaw, elapsed, _YAW)
            self.pitch.learn(pose.pitch, elapsed, _PITCH)
            self.roll.learn(pose.roll, elapsed, _ROLL)

    def grades(self, pose: Pose, mirrored: bool) -> dict[str, float]:
        """Of `units.HEAD`, before they are limited to 0 to 5."""
        yaw = (pose.yaw - self.yaw.usual) / _YAW.step
        pitch = (pose.pitch - self.pitch.usual) / _PITCH.step
        roll = (pose.roll - self.roll.usual) / _ROLL.step
        if mirrored:  # Seen directly, the person's left is the image's right.
            yaw, roll = -yaw, -roll
        return {"AU51": yaw, "AU52": -yaw, "AU53": pitch, "AU54": -pitch, "AU55": roll, "AU56": -roll}
