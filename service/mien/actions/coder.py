"""From one face's levels and pose to its action units, frame after frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from mien.actions import units
from mien.actions.blinks import Lids
from mien.actions.calibration import Calibration, Neutral
from mien.actions.flutter import Flutter
from mien.actions.grading import GRADED, Grading
from mien.actions.posture import Posture
from mien.actions.rest import LEARNING_SECONDS, Rest
from mien.geometry.pose import Pose
from mien.results import ActionUnit, BaselineKind, BlinkEvent, CalibratedEvent, CalibrationFailedEvent, Event

_SEEN = 0.7  # visibility
_STEEPEST_VIEW = 60  # degrees of yaw and pitch together, beyond which the picture says too little
_STEEPEST_LEARNING = 45
_SAME_VIEW = 15  # degrees from the direction in which the rest was learnt
_VIEW_SECONDS = 10.0  # the time constant with which that direction follows the usual pose
# Levels allow for the typical head's depth, not this person's, and the eyes move against the head. To come on, a unit
# needs this much more for each degree of yaw and of pitch from that direction. Once it is on, it needs none.
_UPPER_SLACK, _LOWER_SLACK = (0.015, 0.04), (0.015, 0.012)
# And for each degree a second at which the head turns beyond a calm speed, since a nod shakes every level.
_SLACK_PER_SPEED, _CALM_SPEED, _CALMING_SECONDS = 0.012, 25, 0.3
_LONGEST_STEP = 0.25  # seconds that one frame can stand for
_CLOSURE = units.INDEX["AU43"]
_UPPER, _LOWER = range(len(units.FACIAL))[units.UPPER], range(len(units.FACIAL))[units.LOWER]
_ORDER = [(name, GRADED.index(name)) for name in (*units.NAMES, "teeth")]
_SOFTNESS = 0.2

Units = dict[str, ActionUnit | None]


def in_view(levels: Sequence[float], pose: Pose, visibility: Sequence[float]) -> list[float]:
    """The levels, with NaN for those that cannot be seen."""
    shown, averted = list(levels), math.hypot(pose.yaw, pose.pitch) > _STEEPEST_VIEW
    for span, seen in zip(units.SPANS.values(), visibility, strict=True):
        if seen < _SEEN or averted:
            shown[span.start : span.stop] = [math.nan] * len(span)
    return shown


def _named(graded: list[ActionUnit | None]) -> Units:
    return {name: graded[index] for name, index in _ORDER}


def _eased(level: float, threshold: float) -> float:
    """1 at the threshold. Towards 0 it never quite gets there, so that faces can still be ranked."""
    share = level / threshold
    return (
        1 + level - threshold if share > 1 else share if share > _SOFTNESS else _SOFTNESS**2 / (2 * _SOFTNESS - share)
    )


def still(levels: Sequence[float], pose: Pose, mirrored: bool) -> Units:
    """Against the typical face."""
    eased = [_eased(level, threshold) for level, threshold in zip(levels, units.IN_A_STILL, strict=True)]
    return _named(Grading().update([*eased, math.nan, *Posture().grades(pose, mirrored)], None))


@dataclass(slots=True)
class Coder:
    face: int = 0
    mirrored: bool = False
    rest: Rest = field(default_factory=Rest)
    view: complex = 0j  # yaw + i pitch, at which the rest was learnt
    direction: complex = 0j  # the same, in the last frame
    speed: float = 0.0  # degrees a second: the recent peak
    posture: Posture = field(default_factory=Posture)
    calibration: Calibration = field(default_factory=Calibration)
    flutter: Flutter = field(default_factory=Flutter)
    lids: Lids = field(default_factory=Lids)
    grading: Grading = field(default_factory=Grading)

    @property
    def baseline(self) -> BaselineKind:
        if any(self.rest.fixed):
            return "calibrated"
        return "learnt" if max(self.rest.seconds) >= LEARNING_SECONDS else "prior"

    @property
    def neutral(self) -> Neutral:
        levels = [
            self.rest.levels[unit] if seconds >= LEARNING_SECONDS else math.nan
            for span, seconds in zip(units.SPANS.values(), self.rest.seconds, strict=True)
            for unit in span
        ]
        known = [None if math.isnan(level) else level for level in levels]
        return Neutral(known, Pose(self.view.real, self.view.imag, self.posture.angles[-1].rest))

    def take(self, neutral: Neutral, *, exact: bool, same_camera: bool) -> None:
        self.rest.take(neutral.levels, exact)
        if any(level is not None for level in neutral.levels):
            self.view = complex(neutral.pose.yaw, neutral.pose.pitch)
        self.posture = Posture.at(neutral.pose) if same_camera else Posture(self.posture.angles)

    def update(self, levels: list[float], pose: Pose, t: float, elapsed: float, events: list[Event]) -> Units:
        """`levels` are those `in_view`. `elapsed` is 0 in a face's first frame, and after a jump."""
        if self.calibration.wanted:
            self._calibrate([*levels, *pose], t, events)
        if not elapsed or math.isnan(levels[_CLOSURE]):
            self.lids = Lids()
        closure = levels[_CLOSURE] - self.rest.levels[_CLOSURE]
        if blink := self.lids.update(closure, t):
            events.append(BlinkEvent(self.face, blink[0], round(blink[1], 3)))
        self._follow_view(pose, step := min(elapsed, _LONGEST_STEP))
        yaw, pitch = pose.yaw - self.view.real, pose.pitch - self.view.imag
        upper = math.hypot(yaw * _UPPER_SLACK[0], pitch * _UPPER_SLACK[1])
        lower = math.hypot(yaw * _LOWER_SLACK[0], pitch * _LOWER_SLACK[1])
        if math.hypot(yaw, pitch) < _SAME_VIEW and math.hypot(pose.yaw, pose.pitch) < _STEEPEST_LEARNING:
            self._learn(levels, step, upper, lower)

        shaken = self._slack_for_speed(pose, elapsed)
        noisy = self.flutter.slacks(levels, self.grading.present, 0.0 if self.lids.shut else step)
        slacks = [upper + shaken + noise for noise in noisy] + [lower + shaken] * len(_LOWER)
        grades = [
            level - rest if present else level - rest - slack
            for level, rest, present, slack in zip(levels, self.rest.levels, self.grading.present, slacks, strict=False)
        ]
        grades[: _CLOSURE + 1] = self.lids.beside_blinks(grades[:_CLOSURE], self.grading.present, closure, t)
        grades += [closure if self.lids.blinking else closure * 0, *self.posture.grades(pose, self.mirrored)]
        return _named(self.grading.update(grades, elapsed, upper))

    def _slack_for_speed(self, pose: Pose, elapsed: float) -> float:
        last, self.direction = self.direction, complex(pose.yaw, pose.pitch)
        now = abs(self.direction - last) / max(elapsed, 1 / 60) if elapsed else 0.0
        self.speed = max(now, self.speed * math.exp(-elapsed / _CALMING_SECONDS))
        return min(max(self.speed - _CALM_SPEED, 0) * _SLACK_PER_SPEED, 1)

    def lose_sight(self, t: float, for_good: bool, events: list[Event]) -> None:
        if self.calibration.wanted:
            self._calibrate(None, math.inf if for_good else t, events)
        self.grading = Grading()

    def _calibrate(self, row: list[float] | None, t: float, events: list[Event]) -> None:
        outcome = "no_face" if t == math.inf else self.calibration.update(row, t)
        if isinstance(outcome, Neutral):
            self.take(outcome, exact=True, same_camera=True)
            self.grading = Grading()
            events.append(CalibratedEvent(self.face))
        elif outcome:
            events.append(CalibrationFailedEvent(self.face, outcome))
        if outcome:
            self.calibration = Calibration()

    def _follow_view(self, pose: Pose, elapsed: float) -> None:
        direction, watched = complex(pose.yaw, pose.pitch), max(self.rest.seconds)
        if abs(direction) < _STEEPEST_LEARNING:
            self.posture.learn(pose, elapsed)
        if not any(self.rest.fixed):
            yaw, pitch, _ = self.posture.angles
            usual = direction if watched < LEARNING_SECONDS else complex(yaw.rest, pitch.rest)
            self.view += (usual - self.view) * (elapsed / min(watched + elapsed, _VIEW_SECONDS) if watched else 1)

    def _learn(self, levels: list[float], elapsed: float, upper_slack: float, lower_slack: float) -> None:
        # One action can press another unit's level down: raised brows hide a face's resting frown.
        upper_slack = math.inf if self.rest.is_acting(_UPPER, levels) else upper_slack
        lower_slack = math.inf if self.rest.is_acting(_LOWER, levels) else lower_slack
        waiting = {"brows": self.lids.blinking, "eyes": self.lids.shut, "mouth": False}
        for region, (name, span) in enumerate(units.SPANS.items()):
            if not waiting[name] and not all(map(math.isnan, levels[span.start : span.stop])):
                self.rest.learn(region, span, levels, elapsed, lower_slack if name == "mouth" else upper_slack)
