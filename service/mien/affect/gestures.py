"""The eight-stage machine that recognises a nod or a shake (Fig. 15): three strokes in alternate directions."""

import cmath
import math
from dataclasses import dataclass, field
from enum import IntEnum

from mien.geometry.pose import Pose

STROKE_DEGREES = 3.0  # at the default sensitivity
_STROKE_SECONDS = 0.6  # from one stroke to the next, at most
_DOMINANCE = 1.3  # A gesture travels this many times as far along its own axis as across it.


class Stage(IntEnum):
    """Plus is up for a nod, and to the image's right for a shake."""

    IDLE = 0
    FIRST_PLUS = 1
    FIRST_MINUS = 2
    SECOND_PLUS = 3
    SECOND_MINUS = 4
    THIRD_PLUS = 5
    THIRD_MINUS = 6
    GOING_ON = 7


# The stage that a stroke leads to, by its direction. Entering a third stage recognises the gesture.
_NEXT = {
    (Stage.IDLE, 1): Stage.FIRST_PLUS,
    (Stage.IDLE, -1): Stage.FIRST_MINUS,
    (Stage.FIRST_PLUS, -1): Stage.SECOND_MINUS,
    (Stage.FIRST_MINUS, 1): Stage.SECOND_PLUS,
    (Stage.SECOND_MINUS, 1): Stage.THIRD_PLUS,
    (Stage.SECOND_PLUS, -1): Stage.THIRD_MINUS,
}


@dataclass(slots=True)
class Extreme:
    along: float = 0.0
    across: float = 0.0
    t: float = -math.inf


@dataclass(slots=True)
class Machine:
    stage: Stage = Stage.IDLE
    direction: int = 0  # of the stroke under way
    # The highest and lowest points since the last stroke began; while idle, the recent ones.
    high: Extreme = field(default_factory=Extreme)
    low: Extreme = field(default_factory=Extreme)
    stroke_at: float = 0.0
    start: float = 0.0
    amplitude: float = 0.0

    @property
    def active(self) -> bool:
        return self.stage >= Stage.THIRD_PLUS

    def update(self, along: float, across: float, t: float, least_stroke: float) -> bool:
        """Whether this sample completes a gesture."""
        here = Extreme(along, across, t)
        if self.stage and t - self.stroke_at > _STROKE_SECONDS:
            self.stage, self.direction = Stage.IDLE, 0
        if along >= self.high.along or (not self.stage and t - self.high.t > _STROKE_SECONDS):
            self.high = here
        if along <= self.low.along or (not self.stage and t - self.low.t > _STROKE_SECONDS):
            self.low = here
        for direction, origin in ((1, self.low), (-1, self.high)):
            if direction != self.direction and (travel := (along - origin.along) * direction) >= least_stroke:
                return self._stroke(direction, origin, here, straight=travel > _DOMINANCE * abs(across - origin.across))
        return False

    def _stroke(self, direction: int, origin: Extreme, here: Extreme, straight: bool) -> bool:
        if not self.stage:
            self.start, self.amplitude = origin.t, 0.0
        self.amplitude = max(self.amplitude, self.high.along - self.low.along)
        self.high = self.low = here
        self.stroke_at = here.t
        if not straight:
            self.stage, self.direction = Stage.IDLE, 0
            return False
        self.stage, self.direction = _NEXT.get((self.stage, direction), Stage.GOING_ON), direction
        return self.stage in (Stage.THIRD_PLUS, Stage.THIRD_MINUS)


@dataclass(slots=True)
class Gestures:
    """Both machines, fed with the head's turns about its own axes, so that a tilted head nods like an upright one."""

    nod: Machine = field(default_factory=Machine)
    shake: Machine = field(default_factory=Machine)
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    turned: complex = 0j  # sideways + i upwards, summed over the frames

    def update(self, pose: Pose, t: float, strictness: float) -> tuple[bool, bool]:
        """Whether a nod and whether a shake is recognised in this frame."""
        step = complex((pose.yaw - self.pose.yaw) * math.cos(math.radians(pose.pitch)), pose.pitch - self.pose.pitch)
        self.turned += step * cmath.rect(1, math.radians(pose.roll))
        self.pose = pose
        sideways, upwards, least = self.turned.real, self.turned.imag, STROKE_DEGREES * strictness
        return self.nod.update(upwards, sideways, t, least), self.shake.update(sideways, upwards, t, least)
