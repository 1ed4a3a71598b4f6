"""The levels of one person's neutral face, learnt without being asked for.

An action only ever raises a level. So a level that stays below the baseline means that the face has relaxed, and the
baseline soon follows it. A level that stays above the baseline is an action that is being held, and is never followed.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mien.actions import units
from mien.actions.parameters import ACTIONS
from mien.actions.units import Levels

LEARNING_SECONDS = 1.0  # for which a face must be watched before it has a baseline

_LIMIT = {name: one.neutral_limit for name, one in units.THRESHOLDS.items()}
# Hardly any neutral face lies outside these levels. Beyond them, the stream began during an expression.
HIGHEST = {name: one.still if one.habitual else one.neutral_limit for name, one in units.THRESHOLDS.items()}
LOWEST = {name: -limit for name, limit in _LIMIT.items()}
# Until a region has been watched, a unit needs what it does in a still; but AU43 less, so shut lids are not learnt.
_PRIOR = {name: max(one.still - 1, 0.0) for name, one in units.THRESHOLDS.items()} | {units.CLOSURE: 0.0}


@dataclass(slots=True)
class BaselineLevels:
    levels: Levels = field(default_factory=_PRIOR.copy)
    lowered_seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(units.MEASURED, 0.0))
    # For each region of the face: how long it has been watched, and whether it was calibrated.
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(units.BY_REGION, 0.0))
    fixed: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(units.BY_REGION, False))

    def is_acting(self, names: Iterable[str], levels: Levels) -> bool:
        baseline, change = self.levels, ACTIONS.acting_change
        for name in names:  # `any` over a generator takes twice as long, in every frame.
            if levels[name] - baseline[name] > change and levels[name] > ACTIONS.acting_share * _LIMIT[name]:
                return True
        return False

    def learn(self, region: str, levels: Levels, elapsed: float, slack: float, opposed: bool) -> None:
        """`slack` is how far something other than relaxing may have lowered the levels.

        While `opposed`, a unit is present that may be pressing them down. A faint frown of high brows looks just like
        raised brows that relax, so the baseline gives way only to a face that has lasted half as long as its own.
        """
        if self.fixed[region] or math.isnan(levels[units.WITNESS[region]]):
            return
        seconds = self.seconds[region] = self.seconds[region] + elapsed
        drift = elapsed / min(seconds, ACTIONS.drift_seconds) if seconds else 1.0
        baselines, lowered, wander = self.levels, self.lowered_seconds, ACTIONS.wander
        settled, calm = seconds > ACTIONS.first_seconds, -wander
        for name in units.BY_REGION[region]:
            level, baseline = levels[name], baselines[name]
            change = level - baseline
            if calm < change < wander and not lowered[name] and LOWEST[name] < level < HIGHEST[name]:
                baselines[name] = baseline + change * drift  # as below, for nearly every unit in nearly every frame
                continue
            relaxed = lowered[name] > ACTIONS.relaxed_seconds
            if relaxed and opposed and baseline < ACTIONS.plausible_share * _LIMIT[name]:
                relaxed = lowered[name] > min((seconds - lowered[name]) / 2, ACTIONS.longest_opposed_seconds)
            lowered[name] = lowered[name] + elapsed if change + slack < -(ACTIONS.near if relaxed else wander) else 0.0
            if relaxed and lowered[name]:
                share = min(elapsed / ACTIONS.relaxing_seconds, 1) if baseline > 0 else drift
                if baseline > ACTIONS.expression_share * _LIMIT[name]:
                    self._release(levels)
            elif not settled or -wander < change < wander:
                share = drift
            elif 0 < change < ACTIONS.faint:
                share = drift / 3
            else:
                continue
            if level == level:  # not NaN, which a source gives for a unit that it lacks
                aim = LOWEST[name] if level < LOWEST[name] else level if level < HIGHEST[name] else HIGHEST[name]
                baselines[name] += (aim - baseline) * share

    def _release(self, levels: Levels) -> None:
        """An expression presses other units below the typical face's. When it ends, their return is no action."""
        for name, baseline in self.levels.items():
            if not self.fixed[units.REGION[name]] and baseline < 0 and baseline < levels[name]:
                self.levels[name] = min(levels[name], 0.0)

    def learnt(self) -> dict[str, float | None]:
        """None for a region that has not been watched for long enough."""
        return {
            name: level if self.seconds[units.REGION[name]] >= LEARNING_SECONDS else None
            for name, level in self.levels.items()
        }

    def set(self, levels: Mapping[str, float | None], fixed: bool) -> None:
        """Regions with no level, which were hidden, go on as they were."""
        for region, names in units.BY_REGION.items():
            if known := {name: level for name in names if (level := levels.get(name)) is not None}:
                self.seconds[region], self.fixed[region] = ACTIONS.drift_seconds, fixed
                self.levels |= dict.fromkeys(names, 0.0) | known
