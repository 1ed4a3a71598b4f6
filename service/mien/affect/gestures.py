"""The eight-stage machine that recognises a nod or a shake (Fig. 15): three strokes in alternate directions."""

import cmath
import math
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from mien.geometry.pose import Pose


@dataclass(frozen=True, slots=True)
class GestureParameters:
    # Degrees as measured, at the default sensitivity.
    stroke: float = 1.2  # The least for each stroke,
    amplitude: float = 2.0  # for the longest of the three,
    travel: float = 5.3  # and for all three together.
    # Times those. People bob as they speak, and a moving mouth or brow bends the measured pose.
    while_face_moves: float = 1.7
    alike: float = 0.17  # The least share of the middle stroke for the other two. Less is a glance that overshoots.

    # Seconds, from the moment when the head leaves an extreme.
    stroke_seconds: float = 0.75  # The most for any stroke,
    middle_seconds: float = 0.62  # for the middle one,
    last_seconds: float = 0.4  # and from the start of the last one to the event.
    shortest_cycle: float = 0.17  # Anything quicker is the tracker's jitter.
    longest_wide_cycle: float = 1.15  # A slower cycle is a look both ways,
    wide_degrees: float = 20  # if it is wider than this.
    extreme_degrees: float = 0.3  # A head this near to its extreme has not left it yet.

    straight: float = 2.1  # A gesture travels this many times as far along its axis as across it.
    straight_if_slow: float = 2.8  # A slow one must be straighter, because heads sway.
    slow_seconds: float = 0.45  # It is slow if its middle stroke takes longer than this.
    roll_weight: float = 0.6  # A degree of roll counts as this much across.
    across_noise: float = 0.3  # Degrees across that are taken for noise.


GESTURES = GestureParameters()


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


# The stage that a stroke leads to, by its direction. A third stage leads to the last one if its strokes pass the tests.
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
        if beyond > -GESTURES.extreme_degrees:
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
        if (aside := abs(across - self.across) - GESTURES.across_noise) > 0:
            self.across += (across - self.across) * aside / (aside + GESTURES.across_noise)
            self.strayed += aside
        here, least = Sample(along, t, self.strayed), GESTURES.stroke * strictness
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
            if here.t - self.extremes[index].t > GESTURES.stroke_seconds:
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
            return t - self.renewed_at > GESTURES.stroke_seconds
        return tip.t - origin.t > GESTURES.stroke_seconds or t - tip.t > GESTURES.stroke_seconds / 2

    def _judge(self, t: float, strictness: float) -> bool:
        a, b, c, d = self.extremes
        strokes = _, middle, last = abs(b.along - a.along), abs(c.along - b.along), abs(d.along - c.along)
        if self.active:
            # Only a stroke that is large enough for the gesture prolongs it, and only once.
            if self.renewed_at <= c.t and last >= max(GESTURES.alike * self.amplitude, d.strayed - c.strayed):
                self.renewed_at = t
            return False
        longest, travel = max(strokes), sum(strokes)
        large = (
            min(min(strokes) / GESTURES.stroke, longest / GESTURES.amplitude, travel / GESTURES.travel) >= strictness
        )
        alike = min(strokes) >= GESTURES.alike * middle
        brisk = (
            GESTURES.shortest_cycle
            <= c.t - a.t
            <= (GESTURES.longest_wide_cycle if middle > GESTURES.wide_degrees else math.inf)
        )
        brisk &= c.t - b.t <= GESTURES.middle_seconds and t - c.t <= GESTURES.last_seconds
        straight = travel >= (GESTURES.straight_if_slow if c.t - b.t > GESTURES.slow_seconds else GESTURES.straight) * (
            d.strayed - a.strayed
        )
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
            strictness *= GESTURES.while_face_moves
        nodded = self.nod.update(upwards, complex(sideways, GESTURES.roll_weight * pose.roll), t, strictness)
        shook = self.shake.update(sideways, complex(upwards, GESTURES.roll_weight * pose.roll), t, strictness)
        # A "no" on the heels of a "yes" ends it.
        if nodded:
            self.shake.stop(Sample(sideways, t, self.shake.strayed))
        elif shook:
            self.nod.stop(Sample(upwards, t, self.nod.strayed))
        return nodded, shook and not nodded
