"""From one face's eye readings to their openness, gaze, blinks and cues, frame after frame."""

import math
from dataclasses import dataclass, field

from mien.eyes.baseline import BaselineEyes
from mien.eyes.blinks import BlinkDetector
from mien.eyes.parameters import EYES
from mien.eyes.winks import WinkDetector
from mien.results import BlinkEvent, Event, Eyes, Gaze, Side
from mien.tracking.reporting import rounded
from mien.tracking.tracker import EyeReading, Fit

EyeCues = dict[tuple[str, Side | None], float]  # strengths, by name and side; 1 is the threshold
_AWAY = "looking_away", None
_CLOSURES = EYES.full_closure - EYES.open_closure


@dataclass(slots=True)
class Lids:
    """Both eyelids in one frame."""

    closure: float  # AU43's level above the baseline; NaN while the eyes are hidden
    shut: bool
    blinking: bool  # They have fallen quickly, and may soon rise again.
    blink_depth: float  # the share of the opening that a blink has taken; 0 until it is surely one
    settling: bool  # A blink has only just ended.


@dataclass(slots=True)
class Look:
    eyes: Eyes | None
    gaze: Gaze | None
    cues: EyeCues


def look_of(reading: EyeReading | None, usual: BaselineEyes, mirrored: bool) -> Look:
    """What one frame alone shows. `reading` is None for eyes that are hidden, or that the tracker cannot read."""
    if reading is None:
        return Look(None, None, {})
    on_left = rounded(reading.left.openness / usual.left, 2) if reading.left.in_view else None
    on_right = rounded(reading.right.openness / usual.right, 2) if reading.right.in_view else None
    # Seen directly, the person's left is the image's right.
    left, right = (on_left, on_right) if mirrored else (on_right, on_left)
    if not (reading.left.is_open or reading.right.is_open):
        return Look(Eyes(left, right), None, {})
    cues: EyeCues = {_AWAY: abs(reading.gaze - usual.gaze.direction) / EYES.looking_away}
    return Look(Eyes(left, right), Gaze(rounded(reading.gaze.real, 1), rounded(reading.gaze.imag, 1)), cues)


def _openness_at(closure: float) -> float:
    """For a tracker that measures none."""
    return min(max((EYES.full_closure - closure) / _CLOSURES, 0), 1)


@dataclass(slots=True)
class EyeEstimator:
    face: int = 0
    mirrored: bool = False
    blinks: BlinkDetector = field(default_factory=BlinkDetector)
    winks: WinkDetector = field(default_factory=WinkDetector)
    shut: bool = False
    winking: bool = False
    wink_since: float = math.inf
    away: float = 0.0  # the strength of `looking_away`
    steady_away: float = 0.0  # the same, when the lids were last steady

    def look(self, fit: Fit, closure: float, usual: BaselineEyes, elapsed: float | None) -> Look:
        """`closure` is NaN while the eyes are hidden. `elapsed` is None in a still, which has no usual opening."""
        reading, pose = None if math.isnan(closure) else fit.eyes, fit.pose
        if reading and elapsed is not None and not self.blinks.blinking:
            usual.learn(reading, elapsed)
        look = look_of(reading, usual, self.mirrored)
        if reading is None:  # A head that has turned this far takes its eyes along.
            turned = fit.eyes is not None and math.hypot(pose.yaw, pose.pitch) > EYES.turned_away
            look.cues[_AWAY] = turned * abs(complex(pose.yaw, pose.pitch) - usual.gaze.direction) / EYES.looking_away
        elif self.blinks.blinking or not look.gaze:  # A blink neither starts nor ends a look.
            look.cues[_AWAY] = self.steady_away
        self.away, self.winking = look.cues[_AWAY], False
        if look.eyes and (left := look.eyes.left) is not None and (right := look.eyes.right) is not None:
            side: Side = "left" if left < right else "right"
            less, more = (left, right) if left < right else (right, left)
            look.cues["wink", side] = strength = self.winks.strength(less, more, fit.crop.size, elapsed or 0.0)
            self.winking = strength >= 1
        return look

    def lids(self, eyes: Eyes | None, closure: float, t: float, continuous: bool, events: list[Event]) -> Lids:
        """Adds an event for a blink that ends in this frame."""
        self.shut = closure >= (EYES.reopened if self.shut else EYES.shut)
        blinks = self.blinks
        self.wink_since = min(self.wink_since, t) if self.winking else math.inf
        # Few people wink without narrowing the other eye.
        if not continuous or math.isnan(closure) or t - self.wink_since > EYES.wink_seconds - 1e-6:
            blinks.forget()
        if math.isnan(closure):
            return Lids(closure, False, False, 0.0, False)
        # The eye that is more open, since a wink is no blink.
        openness = max(eyes.left or 0, eyes.right or 0) if eyes else _openness_at(closure)
        if blink := blinks.update(openness, self.shut, t):
            events.append(BlinkEvent(self.face, blink.start, round(blink.duration, 3)))
        if blinks.steady:  # Falling lids read as a look down.
            self.steady_away = self.away
        elif self.shut and not blinks.blinking:
            self.steady_away = 0.0
        # A partial blink starts like a look down or a squint, so it counts only once the lids are rising again.
        sure = blinks.blinking if blinks.was_shut else blink
        depth = 1 - blinks.lowest / blinks.before if sure else 0.0
        return Lids(closure, self.shut, blinks.blinking, depth, t - blinks.ended_at < EYES.settling_seconds)
