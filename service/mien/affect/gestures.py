"""The eight-stage machine that recognises a nod or a shake (Fig. 15): three strokes in alternate directions."""

import cmath
import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from mien.geometry.pose import Pose

# Degrees as measured, at the default sensitivity: each stroke, the longest of the three, and all three together.
_STROKE, AMPLITUDE, _TRAVEL = 1.2, 2.0, 5.3
_WHILE_FACE_MOVES = 1.7  # times those. People bob as they speak, and a moving mouth or brow bends the measured pose.
_ALIKE = 0.17  # of the middle stroke, for the other two. Less is a glance that overshoots.

# Seconds, from leaving one extreme: to leaving the next, for any stroke and for the middle one; and to the event.
_STROKE_SECONDS, _MIDDLE_SECONDS, _LAST_SECONDS = 0.75, 0.62, 0.4
_SHORTEST_CYCLE = 0.17  # Anything quicker is the tracker's flutter.
_LONGEST_WIDE_CYCLE, _WIDE_DEGREES = 1.15, 20  # Anything slower is a look both ways.
_LINGERING = 0.3  # degrees. A head this near to its extreme has not left it yet.

# A gesture travels this many times as far along its axis as across it. A slow one must be straighter: heads sway.
_STRAIGHT, _STRAIGHT_IF_SLOW, _SLOW_SECONDS = 2.1, 2.8, 0.45
_ROLL = 0.6  # A degree of roll counts as this much across.
_PLAY = 0.3  # degrees across that are taken for noise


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


# The stage that a stroke leads to, by its direction. A third stage leads to the last one once its strokes pass muster.
_NEXT = {
    (Stage.IDLE, 1): Stage.FIRST_PLUS,
    (Stage.IDLE, -1): Stage.FIRST_MINUS,
    (Stage.FIRST_PLUS, -1): Stage.SECOND_MINUS,
    (Stage.FIRST_MINUS, 1): Stage.SECOND_PLUS,
    (Stage.SECOND_MINUS, 1): Stage.THIRD_PLUS,
    (Stage.SECOND_PLUS, -1): Stage.THIRD_MINUS,
    (Stage.THIRD_PLUS, -1): Stage.THIRD_MINUS,
    (Stage.THIRD_MINUS, 1): Stage.THIRD_PLUS,
    (Stage.GOING_ON, 1): Stage.GOING_ON,
    (Stage.GOING_ON, -1): Stage.GOING_ON,
}


class Sample(NamedTuple):
    along: float
    t: float
    strayed: float  # how far the head has travelled across the axis so far


@dataclass(slots=True)
class Extreme:
    along: float = 0.0
    # As the head left it.
    t: float = -math.inf
    strayed: float = 0.0

    def follow(self, here: Sample, direction: int) -> None:
        beyond = direction * (here.along - self.along)
        if beyond > -_LINGERING:
            self.t, self.strayed = here.t, here.strayed
            if beyond > 0:
                self.along = here.along


@dataclass(slots=True)
class Machine:
    stage: Stage = Stage.IDLE
    direction: int = 0  # of the stroke under way
    # Where the last three strokes began, and how far the last has got. While idle, the last two are the recent
    # lowest and highest points.
    extremes: list[Extreme] = field(default_factory=lambda: [Extreme() for _ in range(4)])
    across: complex = 0j
    strayed: float = 0.0
    # Of the gesture, once it is recognised.
    start: float = 0.0
    amplitude: float = 0.0
    renewed_at: float = 0.0

    @property
    def active(self) -> bool:
        return self.stage is Stage.GOING_ON

    def update(self, along: float, across: complex, t: float, strictness: float) -> bool:
        """Whether this sample completes a gesture. `across` has the other two axes."""
        if (aside := abs(across - self.across) - _PLAY) > 0:
            self.across += (across - self.across) * aside / (aside + _PLAY)
            self.strayed += aside
        here, least = Sample(along, t, self.strayed), _STROKE * strictness
        if not self.stage:
            self._wait(here, least)
            return False
        tip = self.extremes[-1]
        tip.follow(here, self.direction)
        if self._has_stalled(t):
            self.stop(here)
        elif self.direction * (tip.along - along) >= least:
            self._turn(-self.direction, here)
        return self.stage >= Stage.THIRD_PLUS and self._judge(t, strictness)

    def stop(self, here: Sample) -> None:
        self.stage, self.extremes[2:] = Stage.IDLE, [Extreme(*here), Extreme(*here)]

    def _wait(self, here: Sample, least: float) -> None:
        for index, direction in ((2, -1), (3, 1)):
            if here.t - self.extremes[index].t > _STROKE_SECONDS:
                self.extremes[index] = Extreme(*here)
            self.extremes[index].follow(here, direction)
        *_, low, high = self.extremes
        if here.along - low.along >= least:
            self.extremes[3] = low
            self._turn(1, here)
        elif high.along - here.along >= least:
            self._turn(-1, here)

    def _turn(self, direction: int, here: Sample) -> None:
        self.stage, self.direction = _NEXT[self.stage, direction], direction
        self.extremes = [*self.extremes[1:], Extreme(*here)]

    def _has_stalled(self, t: float) -> bool:
        *_, origin, tip = self.extremes
        if self.active:
            return t - self.renewed_at > _STROKE_SECONDS
        return tip.t - origin.t > _STROKE_SECONDS or t - tip.t > _STROKE_SECONDS / 2

    def _judge(self, t: float, strictness: float) -> bool:
        a, b, c, d = self.extremes
        strokes = _, middle, last = abs(b.along - a.along), abs(c.along - b.along), abs(d.along - c.along)
        if self.active:
            # Only a stroke that is worthy of the gesture prolongs it, and only once.
            if self.renewed_at <= c.t and last >= max(_ALIKE * self.amplitude, d.strayed - c.strayed):
                self.renewed_at = t
            return False
        longest, travel = max(strokes), sum(strokes)
        large = min(min(strokes) / _STROKE, longest / AMPLITUDE, travel / _TRAVEL) >= strictness
        alike = min(strokes) >= _ALIKE * middle
        brisk = _SHORTEST_CYCLE <= c.t - a.t <= (_LONGEST_WIDE_CYCLE if middle > _WIDE_DEGREES else math.inf)
        brisk &= c.t - b.t <= _MIDDLE_SECONDS and t - c.t <= _LAST_SECONDS
        straight = travel >= (_STRAIGHT_IF_SLOW if c.t - b.t > _SLOW_SECONDS else _STRAIGHT) * (d.strayed - a.strayed)
        if large and alike and brisk and straight:
            self.stage, self.start, self.amplitude, self.renewed_at = Stage.GOING_ON, a.t, longest, t
        return self.active


@dataclass(slots=True)
class Gestures:
    """Both machines, fed with the head's turns about its own axes, so that a tilted head nods like an upright one."""

    nod: Machine = field(default_factory=Machine)
    shake: Machine = field(default_factory=Machine)
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    turned: complex = 0j  # sideways + i upwards, summed over the frames

    def jump(self, pose: Pose) -> None:
        """A gap or a leap is never a stroke. A gesture that has been sent goes on, or it would be sent twice."""
        self.pose = pose
        self.nod, self.shake = (machine if machine.active else Machine() for machine in (self.nod, self.shake))

    def update(self, pose: Pose, t: float, strictness: float, face_moves: bool = False) -> tuple[bool, bool]:
        """Whether a nod and whether a shake is recognised in this frame."""
        step = complex((pose.yaw - self.pose.yaw) * math.cos(math.radians(pose.pitch)), pose.pitch - self.pose.pitch)
        self.turned += step * cmath.rect(1, math.radians(pose.roll))
        self.pose = pose
        sideways, upwards = self.turned.real, self.turned.imag
        if face_moves:
            strictness *= _WHILE_FACE_MOVES
        nodded = self.nod.update(upwards, complex(sideways, _ROLL * pose.roll), t, strictness)
        shook = self.shake.update(sideways, complex(upwards, _ROLL * pose.roll), t, strictness)
        # A "no" on the heels of a "yes" ends it.
        if nodded:
            self.shake.stop(Sample(sideways, t, self.shake.strayed))
        elif shook:
            self.nod.stop(Sample(upwards, t, self.nod.strayed))
        return nodded, shook and not nodded
