"""Follows the head along its own two axes, so that a tilted head nods like an upright one."""

import cmath
import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES
from mien.tracking.tracker import Fit


@dataclass(frozen=True, slots=True)
class HeadParameters:
    # A head pivots at the neck, so its nose travels this many eye distances for each degree that it turns.
    nose_per_degree: float = 0.025
    eyes_per_crop: float = 0.5  # The crop's side stands in for the eye distance, which shrinks as the head turns.
    roll_weight: float = 0.6  # A degree of roll counts as this much across an axis.
    across_noise: float = 0.3  # Degrees across that are taken for noise.
    extreme_degrees: float = 0.3  # A head this near to its extreme has not left it yet.
    # The noise moves by this factor in each frame, and so settles at the median change in the angle's step.
    noise_step: float = 1.06
    least_noise: float = 0.03  # Degrees.


HEAD = HeadParameters()
# The tip, or a nostril in the scheme that has none.
_NOSE = {count: (each.within([lm.NOSE_TIP]) or each.within(lm.NOSE))[0] for count, each in SCHEMES.items()}


class Head(NamedTuple):
    """All that gestures need of one frame."""

    pose: Pose
    nose: complex  # in the picture; NaN if it is missing
    eyes: float  # the distance between their outer corners, in pixels
    gaze: complex | None = None  # yaw + i pitch, unless the eyes are shut or cannot be read

    @classmethod
    def of(cls, fit: Fit) -> "Head":
        gaze = eyes.gaze if (eyes := fit.eyes) and (eyes.left.is_open or eyes.right.is_open) else None
        return cls(fit.pose, fit.points.item(_NOSE[len(fit.points)]), HEAD.eyes_per_crop * fit.crop.size, gaze)


@dataclass(slots=True)
class Sample:
    """Where the head is on one axis. Only differences between samples have a meaning."""

    t: float = -math.inf
    along: float = 0.0  # degrees
    strayed: float = 0.0  # how far it has turned across the axis, to and fro
    # The same two for the nose, in the degrees that would carry it so far.
    nose: float = 0.0
    nose_strayed: float = 0.0
    nearness: float = 0.0  # the logarithm of the face's size
    look: float = 0.0  # degrees by which the eyes are turned further than the head


class Extreme(Sample):
    """A sample that follows the head while it goes further. Its time and straying are as the head left it."""

    __slots__ = ()

    @classmethod
    def at(cls, here: Sample) -> Self:
        return cls(here.t, here.along, here.strayed, here.nose, here.nose_strayed, here.nearness, here.look)

    def follow(self, here: Sample, direction: int) -> None:
        beyond = direction * (here.along - self.along)
        if beyond > -HEAD.extreme_degrees:
            self.t, self.nearness, self.look = here.t, here.nearness, here.look
            self.strayed, self.nose_strayed = here.strayed, here.nose_strayed
            if beyond > 0:
                self.along = here.along
            # The points and the pose are smoothed apart, so the nose may turn a frame sooner or later.
            if beyond > 0 or direction * (here.nose - self.nose) > 0:
                self.nose = here.nose


@dataclass(slots=True)
class Straying:
    """The length of the head's path across an axis, without its noise."""

    across: float = 0.0
    roll: float = 0.0
    length: float = 0.0

    def update(self, across: float, roll: float) -> float:
        gap = math.hypot(across - self.across, HEAD.roll_weight * (roll - self.roll))
        if gap > HEAD.across_noise:
            share = 1 - HEAD.across_noise / gap
            self.across += (across - self.across) * share
            self.roll += (roll - self.roll) * share
            self.length += gap * share
        return self.length


@dataclass(slots=True)
class Axis:
    along: float = 0.0
    nose: float = 0.0
    step: float = 0.0
    noise: float = 0.15  # degrees
    straying: Straying = field(default_factory=Straying)
    nose_straying: Straying = field(default_factory=Straying)

    def move(self, step: float, travel: float) -> None:
        if abs(step - self.step) > self.noise:
            self.noise *= HEAD.noise_step
        elif self.noise > HEAD.least_noise:
            self.noise /= HEAD.noise_step
        self.along, self.nose, self.step = self.along + step, self.nose + travel, step

    def sample(self, other: "Axis", t: float, roll: float, nearness: float, look: float) -> Sample:
        strayed, nose_strayed = self.straying.update(other.along, roll), self.nose_straying.update(other.nose, roll)
        return Sample(t, self.along, strayed, self.nose, nose_strayed, nearness, look)


@dataclass(slots=True)
class HeadMotion:
    up: Axis = field(default_factory=Axis)
    right: Axis = field(default_factory=Axis)
    # In the last frame.
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    nose: complex = 0j
    look: complex = 0j  # the eyes against the head, when they were last open

    def jump(self, head: Head) -> None:
        self.pose, self.nose = head.pose, head.nose

    def update(self, head: Head, t: float) -> tuple[Sample, Sample]:
        """The head on the axis of a nod, and on that of a shake."""
        (yaw, pitch, roll), last, up, right = head.pose, self.pose, self.up, self.right
        upright = cmath.rect(1, math.radians(roll))
        step = complex((yaw - last.yaw) * math.cos(math.radians(pitch)), pitch - last.pitch) * upright
        travel = (head.nose - self.nose).conjugate() * upright / (HEAD.nose_per_degree * head.eyes)
        if cmath.isnan(travel):
            travel = 0j
        self.pose, self.nose, nearness = head.pose, head.nose, math.log(head.eyes)
        up.move(step.imag, travel.imag)
        right.move(step.real, travel.real)
        if head.gaze is not None:
            self.look = (head.gaze - complex(yaw, pitch)) * upright
        return up.sample(right, t, roll, nearness, self.look.imag), right.sample(up, t, roll, nearness, self.look.real)
