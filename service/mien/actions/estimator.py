"""From one face's levels, pose and eyelids to its action units, frame after frame."""

import math
from dataclasses import dataclass, field

from mien.actions import details, units
from mien.actions.baseline_levels import LEARNING_SECONDS, BaselineLevels
from mien.actions.baseline_pose import BaselinePose
from mien.actions.calibration import BaselineValues, Calibration, row_of
from mien.actions.details import BaselineDetails
from mien.actions.grading import Actions, Grading
from mien.actions.noise import LevelNoise
from mien.actions.parameters import ACTIONS
from mien.actions.units import Levels
from mien.eyes.baseline import BaselineEyes
from mien.eyes.estimator import Lids
from mien.geometry.pose import Pose
from mien.results import BaselineKind, CalibratedEvent, CalibrationFailedEvent, CalibrationFault, Event
from mien.tracking.tracker import Fit

_NEARLY_PRESENT, _FULL = 0.99, 5.0  # grades
_ABSENT = 0.69  # a grade just below `ACTIONS.release`
_HELD, _LOOKS = (*units.DISTURBED_BY_BLINKS, *details.OF_EYES), (details.LOOK_LEFT, details.LOOK_UP)


def in_view(levels: Levels, fit: Fit) -> Levels:
    """The levels, with NaN for those that cannot be seen."""
    averted = math.hypot(fit.pose.yaw, fit.pose.pitch) > ACTIONS.steepest_view
    for region, seen in fit.visibility.items():
        if seen < ACTIONS.least_visibility or averted:
            levels = levels | dict.fromkeys(units.BY_REGION[region], math.nan)
    return levels


def _still_grade(level: float, threshold: float) -> float:
    """1 at the threshold. It never quite reaches 0, so that faces can still be ranked."""
    share, soft = level / threshold, ACTIONS.still_softness
    return 1 + level - threshold if share > 1 else share if share > soft else soft**2 / (2 * soft - share)


def of_still(levels: Levels, pose: Pose, mirrored: bool) -> Actions:
    """A still has no baseline, so it is graded against the typical face."""
    grades = {name: _still_grade(level, units.THRESHOLDS[name].still) for name, level in levels.items()}
    return Grading().update(grades | {units.BLINK: math.nan} | BaselinePose().grades(pose, mirrored), None)


@dataclass(slots=True)
class ActionEstimator:
    face: int = 0
    mirrored: bool = False
    baseline_levels: BaselineLevels = field(default_factory=BaselineLevels)
    baseline_pose: BaselinePose = field(default_factory=BaselinePose)
    baseline_eyes: BaselineEyes = field(default_factory=BaselineEyes)
    baseline_details: BaselineDetails | None = None  # unless blendshapes or sides are asked for
    view: complex = 0j  # yaw + i pitch, at which the baseline's levels were learnt
    direction: complex = 0j  # the same, in the last frame
    speed: float = 0.0  # degrees a second: the recent peak
    calibration: Calibration | None = None  # while one is under way
    noise: LevelNoise = field(default_factory=LevelNoise)
    before_blink: dict[str, float] = field(default_factory=dict)  # the last grades outside a blink
    last_changes: dict[str, float] | None = None  # likewise, for `changes`
    grading: Grading = field(default_factory=Grading)

    @property
    def baseline_kind(self) -> BaselineKind:
        if any(self.baseline_levels.fixed.values()):
            return "calibrated"
        return "learnt" if max(self.baseline_levels.seconds.values()) >= LEARNING_SECONDS else "prior"

    @property
    def baseline(self) -> BaselineValues:
        pose = Pose(self.view.real, self.view.imag, self.baseline_pose.roll.usual)
        finer = self.baseline_details.learnt() if self.baseline_details else {}
        return BaselineValues(self.baseline_levels.learnt() | self.baseline_eyes.values() | finer, pose)

    def set_baseline(self, baseline: BaselineValues, *, exact: bool, same_camera: bool) -> None:
        self.baseline_levels.set(baseline.levels, exact)
        self.baseline_eyes.set(baseline.levels, exact=exact, same_camera=same_camera)
        if finer := {name: rest for name in details.REGION if (rest := baseline.levels.get(name)) is not None}:
            self.baseline_details = self.baseline_details or BaselineDetails()
            self.baseline_details.set(finer, exact)
        if any(baseline.levels[name] is not None for name in units.MEASURED):
            self.view = complex(baseline.pose.yaw, baseline.pose.pitch)
        if same_camera:
            self.baseline_pose = BaselinePose.at(baseline.pose)
        self.baseline_pose.fixed = same_camera

    def calibrate(self, levels: Levels, fit: Fit, t: float, events: list[Event]) -> None:
        """Gives this frame to the calibration, if one is under way."""
        if self.calibration:
            self._conclude(self.calibration.update(row_of(levels, fit), t), events)

    def closure(self, levels: Levels) -> float:
        """How far the eyes are shut, in grades above this person's baseline."""
        return levels[units.CLOSURE] - self.baseline_levels.levels[units.CLOSURE]

    def update(self, levels: Levels, pose: Pose, lids: Lids, elapsed: float) -> Actions:
        """`levels` are those `in_view`. `elapsed` is 0 in a face's first frame, and after a jump."""
        self._follow_view(pose, step := min(elapsed, ACTIONS.longest_step))
        yaw, pitch = pose.yaw - self.view.real, pose.pitch - self.view.imag
        upper = math.hypot(yaw * ACTIONS.upper_slack_per_yaw, pitch * ACTIONS.upper_slack_per_pitch)
        lower = math.hypot(yaw * ACTIONS.lower_slack_per_yaw, pitch * ACTIONS.lower_slack_per_pitch)
        if self._can_learn(pose):
            self._learn(levels, lids, step, upper, lower)

        moving, present = self._speed_slack(pose, elapsed), self.grading.present
        self.noise.follow(levels, present, 0.0 if lids.shut else step)
        grades = {}
        for name, rest in self.baseline_levels.levels.items():
            grades[name] = rise = levels[name] - rest
            # Slack keeps a unit from coming on, and leaves a faint intensity as it is.
            if rise > _NEARLY_PRESENT and not present[name]:
                slack = lower if name in units.LOWER_FACE else upper + self.noise.slack(name)
                if rise < 1 + slack + moving:
                    grades[name] = _NEARLY_PRESENT
        self._hold_through_blinks(grades, lids, elapsed)
        closure = lids.closure
        grades[units.CLOSURE] = 0.0 if lids.blinking else closure if lids.shut else min(closure / 2, _ABSENT)
        grades[units.BLINK] = closure if math.isnan(closure) else _FULL * lids.blink_depth
        grades |= self.baseline_pose.grades(pose, self.mirrored)
        return self.grading.update(grades, elapsed)

    def changes(self, levels: Levels, fit: Fit, lids: Lids, elapsed: float | None) -> dict[str, float]:
        """How far the details and the upper face's levels are from rest. `elapsed` is None in a still."""
        baseline, values = self.baseline_levels, details.values_of(levels, fit)
        finer = self.baseline_details = self.baseline_details or BaselineDetails()
        blinking = lids.blinking or lids.settling
        if elapsed is not None and self._can_learn(fit.pose):
            upper = not (blinking or baseline.is_acting(units.UPPER_FACE, levels))
            resting = {"brows": upper, "eyes": upper, "mouth": not baseline.is_acting(units.LOWER_FACE, levels)}
            finer.learn(values, resting, min(elapsed, ACTIONS.longest_step))
        found = finer.changes(values)
        for name in units.UPPER_FACE:
            found[name] = levels[name] - baseline.levels[name]
        # Shut eyes stay turned as they were, and a blink changes nothing.
        if elapsed and (last := self.last_changes) and not math.isnan(lids.closure):
            for name in _HELD if blinking else _LOOKS:
                if name in last and (blinking or name not in found):
                    found[name] = last[name]
        found[units.BLINK], self.last_changes = float(lids.blinking), found
        return found

    def lose_sight(self, t: float, for_good: bool, events: list[Event]) -> None:
        if self.calibration:
            self._conclude("no_face" if for_good else self.calibration.update(None, t), events)
        self.grading = Grading()

    def _can_learn(self, pose: Pose) -> bool:
        direction = complex(pose.yaw, pose.pitch)
        return abs(direction - self.view) < ACTIONS.same_view and abs(direction) < ACTIONS.steepest_learning

    def _hold_through_blinks(self, grades: dict[str, float], lids: Lids, elapsed: float) -> None:
        if not (lids.blinking or lids.settling) or not elapsed or not self.before_blink:
            self.before_blink = grades
            return
        for name in units.DISTURBED_BY_BLINKS:
            if not math.isnan(grades[name]):
                # The lids were already falling in the frame that is held, so it may turn nothing on.
                held = self.before_blink[name]
                grades[name] = held if self.grading.present[name] else min(held, _ABSENT)

    def _speed_slack(self, pose: Pose, elapsed: float) -> float:
        last, self.direction = self.direction, complex(pose.yaw, pose.pitch)
        now = abs(self.direction - last) / (elapsed if elapsed > 1 / 60 else 1 / 60) if elapsed else 0.0
        faded = self.speed * math.exp(-elapsed / ACTIONS.calming_seconds)
        self.speed = now if now > faded else faded
        excess = self.speed - ACTIONS.calm_speed
        return min(excess * ACTIONS.slack_per_speed, 1.0) if excess > 0 else 0.0

    def _conclude(self, outcome: BaselineValues | CalibrationFault | None, events: list[Event]) -> None:
        if isinstance(outcome, BaselineValues):
            self.set_baseline(outcome, exact=True, same_camera=True)
            self.grading = Grading()
            events.append(CalibratedEvent(self.face))
        elif outcome:
            events.append(CalibrationFailedEvent(self.face, outcome))
        if outcome:
            self.calibration = None

    def _follow_view(self, pose: Pose, elapsed: float) -> None:
        direction, watched = complex(pose.yaw, pose.pitch), max(self.baseline_levels.seconds.values())
        if abs(direction) < ACTIONS.steepest_learning:
            self.baseline_pose.learn(pose, elapsed)
        if not any(self.baseline_levels.fixed.values()):
            if watched >= LEARNING_SECONDS:
                direction = complex(self.baseline_pose.yaw.usual, self.baseline_pose.pitch.usual)
            share = elapsed / min(watched + elapsed, ACTIONS.view_seconds) if watched else 1
            self.view += (direction - self.view) * share

    def _learn(self, levels: Levels, lids: Lids, elapsed: float, upper_slack: float, lower_slack: float) -> None:
        # One action can press another unit's level down: raised brows hide a neutral face's frown.
        baseline = self.baseline_levels
        upper_slack = math.inf if baseline.is_acting(units.UPPER_FACE, levels) else upper_slack
        lower_slack = math.inf if baseline.is_acting(units.LOWER_FACE, levels) else lower_slack
        if not lids.blinking:
            brows_act = any(map(self.grading.present.get, units.BY_REGION["brows"]))
            baseline.learn("brows", levels, elapsed, upper_slack, opposed=brows_act)
            if not lids.shut:
                baseline.learn("eyes", levels, elapsed, upper_slack, opposed=False)
        baseline.learn("mouth", levels, elapsed, lower_slack, opposed=False)
