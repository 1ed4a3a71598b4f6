"""The eight-stage machine that recognises a nod or a shake (Fig. 15): three strokes in alternate directions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from mien.affect.head_motion import Extreme, Head, HeadMotion, Sample
from mien.affect.strokes import Strokes, is_gesture


@dataclass(frozen=True, slots=True)
class GestureParameters:
    """These cut the head's motion into strokes. `strokes` judges them."""

    stroke: float = 1.2  # The least degrees for a stroke, at the default sensitivity.
    stroke_seconds: float = 0.75  # The most for a stroke, from the moment when the head leaves an extreme.
    faint: float = 2.0  # Degrees. A gesture of this amplitude gives its cue the least strength.
    leniency: float = 1.5  # Above the default sensitivity, the doubt that is allowed grows with this power.
    prolonging: float = 0.17  # The share of a gesture's amplitude that a stroke needs to keep it going.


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


_GOING_ON = Stage.GOING_ON  # An enum's members are slow to look up, and this one is asked for in every frame.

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


@dataclass(slots=True)
class Machine:
    stage: Stage = Stage.IDLE
    direction: int = 0  # of the stroke under way
    # Where the last four strokes began, and how far the last has got. While idle, the last two are the recent
    # lowest and highest points.
    extremes: list[Extreme] = field(default_factory=lambda: [Extreme() for _ in range(5)])
    chained: bool = False  # whether a stroke led into the last three
    # Of the gesture, once it is recognised.
    start: float = 0.0
    amplitude: float = 0.0
    renewed_at: float = 0.0

    @property
    def active(self) -> bool:
        return self.stage is _GOING_ON

    def update(self, here: Sample, least: float) -> bool:
        """Whether there are three strokes, each of at least `least` degrees, that await the test."""
        if not self.stage:
            self._wait(here, least)
            return False
        tip = self.extremes[-1]
        tip.follow(here, self.direction)
        if self._has_stalled(here.t):
            self.stop(here)
        elif self.direction * (tip.along - here.along) >= least:
            self._turn(-self.direction, here)
        if self.active:
            self._prolong(here.t)
        return Stage.THIRD_PLUS <= self.stage < Stage.GOING_ON

    def recognise(self, t: float) -> None:
        _, a, b, c, d = self.extremes
        self.amplitude = max(abs(b.along - a.along), abs(c.along - b.along), abs(d.along - c.along))
        self.stage, self.start, self.renewed_at = Stage.GOING_ON, a.t, t

    def stop(self, here: Sample) -> None:
        self.stage, self.extremes[-2:] = Stage.IDLE, [Extreme.at(here), Extreme.at(here)]

    def _wait(self, here: Sample, least: float) -> None:
        low, high = self.extremes[-2:]
        if here.t - low.t > GESTURES.stroke_seconds:
            low = self.extremes[-2] = Extreme.at(here)
        if here.t - high.t > GESTURES.stroke_seconds:
            high = self.extremes[-1] = Extreme.at(here)
        low.follow(here, -1)
        high.follow(here, 1)
        if here.along - low.along >= least:
            self.extremes[-1] = low
            self._turn(1, here)
        elif high.along - here.along >= least:
            self._turn(-1, here)

    def _turn(self, direction: int, here: Sample) -> None:
        self.chained = self.stage >= Stage.THIRD_PLUS
        self.stage, self.direction = _NEXT[self.stage, direction], direction
        self.extremes = [*self.extremes[1:], Extreme.at(here)]

    def _has_stalled(self, t: float) -> bool:
        *_, origin, tip = self.extremes
        if self.active:
            return t - self.renewed_at > GESTURES.stroke_seconds
        return tip.t - origin.t > GESTURES.stroke_seconds or t - tip.t > GESTURES.stroke_seconds / 2

    def _prolong(self, t: float) -> None:
        """Only a stroke that is large enough for the gesture prolongs it, and only once."""
        *_, origin, tip = self.extremes
        least = max(GESTURES.prolonging * self.amplitude, tip.strayed - origin.strayed)
        if self.renewed_at <= origin.t and abs(tip.along - origin.along) >= least:
            self.renewed_at = t


@dataclass(slots=True)
class Gestures:
    motion: HeadMotion = field(default_factory=HeadMotion)
    nod: Machine = field(default_factory=Machine)
    shake: Machine = field(default_factory=Machine)

    def jump(self, head: Head) -> None:
        """A gap or a leap is never a stroke. A gesture that has been sent goes on, or it would be sent twice."""
        self.motion.jump(head)
        self.nod, self.shake = (machine if machine.active else Machine() for machine in (self.nod, self.shake))

    def update(
        self,
        head: Head,
        t: float,
        speaking: bool,
        strictness: float,
        pose_noise: float = 1.0,
        test: Callable[[Strokes], bool] = is_gesture,
    ) -> Literal["nod", "shake"] | None:
        """`nod` or `shake`, if one is recognised in this frame. It must be `pose_noise` times larger."""
        upwards, sideways = self.motion.update(head, t)
        scale, nod, shake = strictness * pose_noise, self.nod, self.shake
        least = GESTURES.stroke * scale
        may_nod, may_shake = nod.update(upwards, least), shake.update(sideways, least)
        if not (may_nod or may_shake):
            return None
        up, right, allowed = self.motion.up, self.motion.right, max(strictness**-GESTURES.leniency, 1)
        if may_nod and test(Strokes(True, nod.extremes, nod.chained, t, up.noise, speaking, scale, allowed)):
            nod.recognise(t)
            shake.stop(sideways)
            return "nod"
        if may_shake and test(Strokes(False, shake.extremes, shake.chained, t, right.noise, speaking, scale, allowed)):
            shake.recognise(t)
            nod.stop(upwards)  # A "no" on the heels of a "yes" ends it.
            return "shake"
        return None
