"""The eight-stage machine that recognises a nod or a shake (Fig. 15): three strokes in alternate directions."""

import cmath
import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from mien.geometry.pose import Pose

STROKE_DEGREES = 3.0  # at the default sensitivity
_STROKE_SECONDS = 0.65  # from one stroke to the next, at most
_LINGERING = 0.15  # of a stroke. A head this near to its extreme has not left it yet.
# A stroke, and the whole gesture, travel this many times as far along their own axis as across it.
_STRAIGHT, _NARROW = 1.3, 1.6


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


class Extreme(NamedTuple):
    along: float = 0.0
    # Where the head was across the axis when it left the extreme, and when that was.
    across: float = 0.0
    t: float = -math.inf


@dataclass(slots=True)
class Machine:
    stage: Stage = Stage.IDLE
    direction: int = 0  # of the stroke under way
    # The highest and lowest points since the last stroke was recognised; while idle, the recent ones.
    high: Extreme = field(default=Extreme())
    low: Extreme = field(default=Extreme())
    stroke_at: float = 0.0
    stroke_from: float = 0.0
    # Of the whole gesture: its longest stroke, and its reach across the axis.
    start: float = 0.0
    amplitude: float = 0.0
    least_across: float = 0.0
    most_across: float = 0.0

    @property
    def active(self) -> bool:
        return self.stage >= Stage.THIRD_PLUS

    def update(self, along: float, across: float, t: float, least_stroke: float) -> bool:
        """Whether this sample completes a gesture."""
        if self.stage:
            self.least_across, self.most_across = min(self.least_across, across), max(self.most_across, across)
            if t - self.stroke_at > _STROKE_SECONDS:
                self.stage, self.direction = Stage.IDLE, 0
        self.high = self._follow(self.high, along - self.high.along, along, across, t, least_stroke)
        self.low = self._follow(self.low, self.low.along - along, along, across, t, least_stroke)
        if self.direction != 1 and along - self.low.along >= least_stroke:
            return self._stroke(1, self.low, Extreme(along, across, t))
        if self.direction != -1 and self.high.along - along >= least_stroke:
            return self._stroke(-1, self.high, Extreme(along, across, t))
        return False

    def _follow(self, extreme: Extreme, beyond: float, along: float, across: float, t: float, least: float) -> Extreme:
        if beyond >= 0 or (not self.stage and t - extreme.t > _STROKE_SECONDS):
            return Extreme(along, across, t)
        return Extreme(extreme.along, across, t) if beyond > -_LINGERING * least else extreme

    def _stroke(self, direction: int, origin: Extreme, here: Extreme) -> bool:
        if self.stage:
            self.amplitude = max(self.amplitude, abs(origin.along - self.stroke_from))
        else:
            self.start, self.amplitude = origin.t, 0.0
            self.least_across, self.most_across = sorted((origin.across, here.across))
        self.high = self.low = here
        self.direction, self.stroke_from = direction, origin.along
        stage = _NEXT.get((self.stage, direction), Stage.GOING_ON)
        recognised = stage in (Stage.THIRD_PLUS, Stage.THIRD_MINUS)
        straight = abs(here.along - origin.along) > _STRAIGHT * abs(here.across - origin.across)
        # Each stroke of a small circle is straight from end to end, so the whole must be narrow too.
        if straight and (not recognised or self.amplitude > _NARROW * (self.most_across - self.least_across)):
            self.stage, self.stroke_at = stage, here.t
            return recognised
        # One crooked stroke does not split a gesture in two, but it does not prolong it either.
        if not self.active:
            self.stage, self.direction = Stage.IDLE, 0
        return False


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
