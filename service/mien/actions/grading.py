"""From a unit's grade in each frame to its intensity, presence and phase."""

import functools
import math
from dataclasses import dataclass, field

from mien.actions import units
from mien.results import ActionUnit, Phase

# In the order in which their grades are given.
GRADED = (*units.FACIAL, units.BLINK, *units.HEAD)

_RELEASE = 0.7  # A unit that is present stays so down to this intensity.
# Seconds for which the units before AU43 must last to be present. A blink starts like a squint or a frown.
_WAIT, _CLOSURE = 0.08, units.INDEX["AU43"]
_TREND_SECONDS = 0.15
_CHANGING = 0.25  # grades above or below the trend that make an onset or an offset

# Making a frozen record takes five times as long as finding it.
_unit = functools.cache(ActionUnit)


@functools.cache
def _absent(phase: Phase | None) -> list[ActionUnit]:
    """By hundredths of intensity."""
    return [ActionUnit(hundredths / 100, False, phase) for hundredths in range(100)]


@dataclass(slots=True)
class Grading:
    present: list[bool] = field(default_factory=lambda: [False] * len(GRADED))
    waited: list[float] = field(default_factory=lambda: [-1.0] * len(GRADED))  # negative below the first grade
    trends: list[float] = field(default_factory=lambda: [0.0] * len(GRADED))

    def update(self, grades: list[float], elapsed: float | None, leeway: float = 0) -> list[ActionUnit | None]:
        """A grade of NaN is unknown. `elapsed` is None in a still, which has no phases.

        A unit of the upper face that is present may sink by `leeway` further, as it does when the head turns away.
        """
        follow, absent = 1 - math.exp(-(elapsed or 0) / _TREND_SECONDS), _absent(None if elapsed is None else "neutral")
        present, waited, trends = self.present, self.waited, self.trends
        graded: list[ActionUnit | None] = []
        for index, grade in enumerate(grades):
            if grade < 1.0 and not present[index]:
                unit = absent[int(grade * 100.0) if grade > 0.0 else 0]
                waited[index] = -1.0
                trends[index] += (unit.intensity - trends[index]) * follow
                graded.append(unit)
            elif math.isnan(grade):  # A unit that comes back into view starts afresh.
                present[index], waited[index], trends[index] = False, -1.0, 0.0
                graded.append(None)
            else:
                graded.append(self._active(index, int(min(max(grade, 0), 5) * 100) / 100, elapsed, follow, leeway))
        return graded

    def _active(self, index: int, intensity: float, elapsed: float | None, follow: float, leeway: float) -> ActionUnit:
        """A unit that has reached the first grade, or was present in the last frame."""
        if self.present[index]:
            present = intensity >= (max(_RELEASE - leeway, _RELEASE / 2) if index < _CLOSURE else _RELEASE)
            self.waited[index] = -1.0
        else:
            waited = self.waited[index] = 0.0 if self.waited[index] < 0 else self.waited[index] + (elapsed or 0)
            present = elapsed is None or index >= _CLOSURE or waited >= _WAIT
            intensity = intensity if present else 0.99
        self.present[index] = present
        self.trends[index] += (intensity - self.trends[index]) * follow
        if elapsed is None or not present:
            return _unit(intensity, present, None if elapsed is None else "neutral")
        lead = intensity - self.trends[index]
        return _unit(intensity, True, "onset" if lead > _CHANGING else "offset" if lead < -_CHANGING else "apex")
