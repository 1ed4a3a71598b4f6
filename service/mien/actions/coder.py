"""From one face's points to its action units, frame after frame."""

import math
from dataclasses import dataclass, field

from mien.actions import rules
from mien.actions.baseline import HABITS, Level
from mien.actions.measures import Measures
from mien.actions.neutral import NeutralFace
from mien.results import ActionUnit, BaselineKind, Phase

_SEEN = 0.5  # visibility
_STEEPEST_VIEW = 50  # degrees of yaw and pitch together, beyond which distances in the picture say too little
_STEEPEST_LEARNING = 35
# The measures allow for the typical head's depth, not this person's. This is how far the inner brows, the outer brows
# and the mouth's width may be out, for each degree of yaw and of pitch from the usual pose.
_SLACK_PER_DEGREE = ((0.004, 0.007), (0.0035, 0.006), (0.002, 0.002))
_RELEASE = 0.7  # A unit that is present stays so down to this intensity.
_TREND_SECONDS = 0.15
_CHANGING = 0.25  # grades above or below the trend that make an onset or an offset
_LONGEST_STEP = 0.25  # seconds that one frame can stand for
_REGIONS = ("brows", "brows", "mouth", "mouth", "head", "head", "head")  # of each measure
_WIDTH, _YAW, _PITCH = map(Measures._fields.index, ("mouth_width", "yaw", "pitch"))
_UNITS = len(rules.grades(rules.STEPS, rules.STEPS, rules.STEPS, rules.STEPS, mirrored=False))
_AT_REST = ActionUnit(0.0, False, "neutral")


@dataclass(slots=True)
class Coder:
    levels: list[Level] = field(default_factory=lambda: [Level() for _ in Measures._fields])
    present: list[bool] = field(default_factory=lambda: [False] * _UNITS)
    trends: list[float] = field(default_factory=lambda: [0.0] * _UNITS)

    @property
    def baseline(self) -> BaselineKind:
        return "prior" if any(level.doubt for level in self.levels) else "learnt"

    def update(
        self,
        measures: Measures,
        visibility: dict[str, float],
        neutral: NeutralFace,
        elapsed: float | None,
        mirrored: bool,
    ) -> dict[str, ActionUnit | None]:
        """`elapsed` is None in a still, and 0 in a face's first frame."""
        steepness = math.hypot(measures.yaw, measures.pitch)
        known = {"head": True} | {
            name: seen >= _SEEN and steepness < _STEEPEST_VIEW for name, seen in visibility.items()
        }
        spreads = [*neutral.spread.tolist(), *rules.POSE_SPREAD]
        slack = self._slack(measures)
        if elapsed and steepness < _STEEPEST_LEARNING:
            teaching = known | {"mouth": False} if rules.is_open_smile(measures, spreads[_WIDTH]) else known
            step = min(elapsed, _LONGEST_STEP)
            for level, value, habit, spread, loose, region in zip(
                self.levels, measures, HABITS, spreads, slack, _REGIONS, strict=True
            ):
                if teaching[region]:
                    level.learn(value, step, habit, spread, loose)

        change = Measures._make([value - level.rest for value, level in zip(measures, self.levels, strict=True)])
        doubt = Measures._make([level.doubt * spread for level, spread in zip(self.levels, spreads, strict=True)])
        grades = rules.grades(measures, change, doubt, slack, mirrored)
        follow = None if elapsed is None else 1 - math.exp(-elapsed / _TREND_SECONDS)
        return {
            name: self._unit(index, grade, follow) if known[rules.NEEDS.get(name, "head")] else self._forget(index)
            for index, (name, grade) in enumerate(grades.items())
        }

    def _slack(self, measures: Measures) -> Measures:
        yaw, pitch = measures.yaw - self.levels[_YAW].rest, measures.pitch - self.levels[_PITCH].rest
        inner, outer, width = [math.hypot(yaw * per_yaw, pitch * per_pitch) for per_yaw, per_pitch in _SLACK_PER_DEGREE]
        return Measures(inner, outer, width, 0, 0, 0, 0)

    def _forget(self, index: int) -> ActionUnit | None:
        """A unit that comes back into view starts afresh."""
        self.present[index], self.trends[index] = False, 0.0
        return None

    def _unit(self, index: int, grade: float, follow: float | None) -> ActionUnit:
        intensity = 0.0 if grade <= 0 else 5.0 if grade >= 5 else round(grade, 2)
        present = self.present[index] = intensity >= (_RELEASE if self.present[index] else 1)
        if follow is None:
            return ActionUnit(intensity, present, None)
        self.trends[index] += (intensity - self.trends[index]) * follow
        if not intensity:
            return _AT_REST
        lead = intensity - self.trends[index]
        phase: Phase = (
            "neutral" if not present else "onset" if lead > _CHANGING else "offset" if lead < -_CHANGING else "apex"
        )
        return ActionUnit(intensity, present, phase)
