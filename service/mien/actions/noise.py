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

    def follow(self, levels: Levels, present: Mapping[str, bool], elapsed: float) -> None:
        share, largest, jumps, last = elapsed / ACTIONS.noise_seconds, ACTIONS.largest_jump, self.jumps, self.last
        for name, mean in jumps.items():
            level = levels[name]
            if not present[name] and (jump := abs(level - last[name])) >= 0.0:  # not NaN
                jumps[name] = mean + ((jump if jump < largest else largest) - mean) * share
            last[name] = level

    def slack(self, name: str) -> float:
        """What a unit needs beyond the first grade, so that noise does not turn it on."""
        return ACTIONS.slack_per_noise * max(self.jumps.get(name, 0.0) - ACTIONS.harmless_noise, 0.0)
