"""From a unit's grade in each frame to its intensity, presence and phase."""

import functools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.actions import units
from mien.actions.parameters import ACTIONS
from mien.results import ActionUnit, Phase

_GRADED = (*units.NAMES, units.TEETH)
_UNKNOWN: dict[str, ActionUnit | None] = dict.fromkeys(_GRADED)

# Making a frozen record takes five times as long as finding it.
_unit = functools.cache(ActionUnit)


@functools.cache
def _absent(phase: Phase | None) -> list[ActionUnit]:
    """By hundredths of intensity."""
    return [ActionUnit(hundredths / 100, False, phase) for hundredths in range(100)]


class Actions(NamedTuple):
    """What one face does in one frame. None is unknown."""

    units: dict[str, ActionUnit | None]  # each of `units.NAMES`
    teeth: ActionUnit | None


@dataclass(slots=True)
class Grading:
    present: dict[str, bool] = field(default_factory=lambda: dict.fromkeys(_GRADED, False))
    # Seconds for which a unit that is not yet present has been at its first grade; negative while it is below.
    waited: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_GRADED, -1.0))
    trends: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_GRADED, 0.0))

    def update(self, grades: dict[str, float], elapsed: float | None) -> Actions:
        """A grade of NaN is unknown. `elapsed` is None in a still, which has no phases."""
        follow = 1 - math.exp(-(elapsed or 0) / ACTIONS.trend_seconds)
        absent = _absent(None if elapsed is None else "neutral")
        present, waited, trends, graded = self.present, self.waited, self.trends, _UNKNOWN.copy()
        for name, grade in grades.items():
            if grade < 1.0 and not present[name]:
                graded[name] = unit = absent[int(grade * 100.0) if grade > 0.0 else 0]
                waited[name] = -1.0
                trends[name] += (unit.intensity - trends[name]) * follow
            elif math.isnan(grade):  # A unit that comes back into view starts afresh.
                present[name], waited[name], trends[name] = False, -1.0, 0.0
            else:
                graded[name] = self._active(name, int(min(max(grade, 0), 5) * 100) / 100, elapsed, follow)
        teeth = graded.pop(units.TEETH)
        return Actions(graded, teeth)

    def _active(self, name: str, intensity: float, elapsed: float | None, follow: float) -> ActionUnit:
        """A unit that has reached the first grade, or was present in the last frame."""
        upper, change = name in units.DISTURBED_BY_BLINKS, ACTIONS.phase_change
        if self.present[name]:
            present = intensity >= ACTIONS.release
            self.waited[name] = -1.0
        else:
            waited = self.waited[name] = 0.0 if self.waited[name] < 0 else self.waited[name] + (elapsed or 0)
            present = elapsed is None or not upper or waited >= ACTIONS.wait_seconds
            intensity = intensity if present else 0.99
        self.present[name] = present
        self.trends[name] += (intensity - self.trends[name]) * follow
        if elapsed is None or not present:
            return _unit(intensity, present, None if elapsed is None else "neutral")
        lead = intensity - self.trends[name]
        return _unit(intensity, True, "onset" if lead > change else "offset" if lead < -change else "apex")
