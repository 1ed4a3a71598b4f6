"""From one face's points to its action units, frame after frame."""

import math
from dataclasses import dataclass, field

from mien.actions import rules
from mien.actions.baseline import Level
from mien.actions.measures import Measures
from mien.actions.neutral import NeutralFace
from mien.results import ActionUnit, BaselineKind, Phase

_SEEN = 0.5  # visibility
_STEEPEST_VIEW = 50  # degrees of yaw and pitch together, beyond which distances in the picture say too little
_STEEPEST_LEARNING = 35
# The measures allow for the typical head's depth, not this person's: a doubt for each degree from the usual pose.
_DOUBT_PER_DEGREE = Measures(0.003, 0.004, 0.0015, 0, 0, 0, 0)
_RELEASE = 0.7  # A unit that is present stays so down to this intensity.
_TREND_SECONDS = 0.15
_CHANGING = 0.25  # grades above or below the trend that make an onset or an offset
_LONGEST_STEP = 0.25  # seconds that one frame can stand for
_REGIONS = ("brows", "brows", "mouth", "mouth", "head", "head", "head")  # of each measure
_UNITS = len(rules.grades(rules.STEPS, rules.STEPS, mirrored=False))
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
        if elapsed and steepness < _STEEPEST_LEARNING:
            for level, value, step, spread, region in zip(
                self.levels, measures, rules.STEPS, spreads, _REGIONS, strict=True
            ):
                if known[region]:
                    level.learn(value, min(elapsed, _LONGEST_STEP), step, spread)

        change = Measures(*[value - level.rest for value, level in zip(measures, self.levels, strict=True)])
        turned = math.hypot(change.yaw, change.pitch)
        doubts = [
            level.doubt * spread + turned * rate
            for level, spread, rate in zip(self.levels, spreads, _DOUBT_PER_DEGREE, strict=True)
        ]
        grades = rules.grades(change, Measures(*doubts), mirrored)
        follow = None if elapsed is None else 1 - math.exp(-elapsed / _TREND_SECONDS)
        return {
            name: self._unit(index, grade, follow) if known[rules.NEEDS.get(name, "head")] else None
            for index, (name, grade) in enumerate(grades.items())
        }

    def _unit(self, index: int, grade: float, follow: float | None) -> ActionUnit:
        intensity = min(max(grade, 0.0), 5.0)
        present = self.present[index] = intensity >= (_RELEASE if self.present[index] else 1)
        if follow is None:
            return ActionUnit(round(intensity, 2), present, None)
        self.trends[index] += (intensity - self.trends[index]) * follow
        if not intensity:
            return _AT_REST
        lead = intensity - self.trends[index]
        phase: Phase = (
            "neutral" if not present else "onset" if lead > _CHANGING else "offset" if lead < -_CHANGING else "apex"
        )
        return ActionUnit(round(intensity, 2), present, phase)
