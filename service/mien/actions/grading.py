"""From a unit's grade in each frame to its intensity, presence and phase."""

import functools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.actions import units
from mien.actions.parameters import ACTIONS
from mien.results import ActionUnit, Phase

_GRADED = (*units.NAMES, units.TEETH)

# Making a frozen record takes five times as long as finding it.
_unit = functools.cache(ActionUnit)


@functools.cache
def _absent(phase: Phase | None) -> list[ActionUnit]:
    """By hundredths of intensity."""
    return [ActionUnit(hundredths / 100, False, phase) for hundredths in range(100)]


@functools.cache
def _all_at_zero(phase: Phase | None) -> dict[str, ActionUnit | None]:
    return dict.fromkeys(_GRADED, _absent(phase)[0])


class Actions(NamedTuple):
    """What one face does in one frame. None is unknown."""

    units: dict[str, ActionUnit | None]  # each of `units.NAMES`
    teeth: ActionUnit | None


@dataclass(slots=True)
class Grading:
    present: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(_GRADED, False))
    # The units that are at their first grade but not yet present, with the seconds for which they have been.
    waited: dict[str, float] = field(default_factory=dict)
    trends: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_GRADED, 0.0))

    def update(self, grades: dict[str, float], elapsed: float | None) -> Actions:
        """`grades` has every unit, and NaN is unknown. `elapsed` is None in a still, which has no phases."""
        keep = math.exp(-(elapsed or 0.0) / ACTIONS.trend_seconds)
        follow = 1.0 - keep
        phase: Phase | None = None if elapsed is None else "neutral"
        absent, graded = _absent(phase), _all_at_zero(phase).copy()
        present, trends, waited, self.waited = self.present, self.trends, self.waited, {}
        for name, grade in grades.items():
            if grade < 1.0 and not present[name]:
                if grade < 0.01:
                    trends[name] *= keep
                else:
                    graded[name] = unit = absent[math.floor(grade * 100.0)]
                    trends[name] = trends[name] * keep + unit.intensity * follow
            elif math.isnan(grade):  # A unit that comes back into view starts afresh.
                graded[name], present[name], trends[name] = None, False, 0.0
            else:
                intensity = 5.0 if grade > 5.0 else math.floor(grade * 100.0) / 100 if grade > 0.0 else 0.0
                graded[name] = self._active(name, intensity, waited.get(name), elapsed, follow)
        teeth = graded.pop(units.TEETH)
        return Actions(graded, teeth)

    def _active(
        self, name: str, intensity: float, waited: float | None, elapsed: float | None, follow: float
    ) -> ActionUnit:
        """A unit that has reached the first grade, or was present in the last frame."""
        if elapsed is None:
            return _unit(intensity, True, None)
        if self.present[name]:
            present = intensity >= ACTIONS.release
        else:
            waited = 0.0 if waited is None else waited + elapsed
            present = name not in units.DISTURBED_BY_BLINKS or waited >= ACTIONS.wait_seconds
            if not present:
                self.waited[name], intensity = waited, 0.99
        self.present[name] = present
        self.trends[name] += (intensity - self.trends[name]) * follow
        if not present:
            return _unit(intensity, False, "neutral")
        lead, change = intensity - self.trends[name], ACTIONS.phase_change
        return _unit(intensity, True, "onset" if lead > change else "offset" if lead < -change else "apex")
