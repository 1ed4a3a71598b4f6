"""How much the upper face's levels jump from frame to frame, which differs tenfold between faces and cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.actions import units
from mien.actions.parameters import ACTIONS
from mien.actions.units import Levels


@dataclass(slots=True)
class LevelNoise:
    last: Levels = field(default_factory=lambda: dict.fromkeys(units.DISTURBED_BY_BLINKS, 0.0))
    jumps: dict[str, float] = field(default_factory=lambda: dict.fromkeys(units.DISTURBED_BY_BLINKS, 0.0))  # means

    def slacks(self, levels: Levels, present: Mapping[str, bool], elapsed: float) -> dict[str, float]:
        """What each unit needs beyond the first grade, so that noise does not turn it on."""
        share, jumps, last, slacks = elapsed / ACTIONS.noise_seconds, self.jumps, self.last, {}
        largest, harmless = ACTIONS.largest_jump, ACTIONS.harmless_noise
        for name, mean in jumps.items():
            if not present[name] and (jump := abs(levels[name] - last[name])) >= 0:  # not NaN
                jumps[name] += ((jump if jump < largest else largest) - mean) * share
            slacks[name] = ACTIONS.slack_per_noise * (jumps[name] - harmless) if jumps[name] > harmless else 0.0
            last[name] = levels[name]
        return slacks
