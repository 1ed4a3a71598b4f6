"""One person's resting levels, learnt without being asked for.

An action only ever raises a level. So a level that stays below its rest is a face that has relaxed, and is soon
followed; one that stays above it is an action that is being held, and never is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mien.actions import units

LEARNING_SECONDS = 1.0
_UNCRITICAL_SECONDS = 0.4  # A camera's first frames are too poor to judge the next ones by.
_NEAR, _WANDER, _FAINT = 0.1, 0.4, 0.9  # grades. A rise that is too faint to be present is followed, slowly.
_RELAXED_SECONDS = 1.2  # A shorter dip is a blink, a word or a turn of the head.
_DRIFT_SECONDS, _RELAXING_SECONDS = 10.0, 0.4  # time constants
_ACTING_CHANGE, _ACTING_LEVEL = 0.7, 0.3  # grades above rest, and a share of a stranger's threshold
_EXPRESSION = 0.6  # of that threshold. A rest above this that relaxes was learnt in an expression.

# No face rests outside these levels: beyond them is a stream that starts in an expression. Some faces do rest in what
# looks like a frown or tight lips, but none in a plain smile, with an open mouth or with shut eyes.
_UNMISTAKABLE = ("AU12", "AU25", "AU26", "AU27", "AU43", "teeth")
HIGHEST = tuple(
    level + 2 * (name not in _UNMISTAKABLE) for name, level in zip(units.FACIAL, units.STRANGER, strict=True)
)
LOWEST = tuple(-level for level in units.STRANGER)
# Until a region has been watched, a unit needs what it does in a still; but AU43 less, so shut lids are not learnt.
_UNWATCHED = [max(units.IN_A_STILL[unit] - 1, 0.0) * (name != "AU43") for name, unit in units.INDEX.items()]


@dataclass(slots=True)
class Rest:
    levels: list[float] = field(default_factory=_UNWATCHED.copy)
    lowered_seconds: list[float] = field(default_factory=lambda: [0.0] * len(units.FACIAL))
    # For each region of the face: how long it has been watched, and whether it was calibrated.
    seconds: list[float] = field(default_factory=lambda: [0.0] * len(units.SPANS))
    fixed: list[bool] = field(default_factory=lambda: [False] * len(units.SPANS))

    def is_acting(self, span: range, levels: Sequence[float]) -> bool:
        rests = self.levels
        for unit in span:  # `any` over a generator takes twice as long, in every frame.
            if levels[unit] - rests[unit] > _ACTING_CHANGE and levels[unit] > _ACTING_LEVEL * units.STRANGER[unit]:
                return True
        return False

    def learn(self, region: int, span: range, levels: Sequence[float], elapsed: float, slack: float) -> None:
        """`slack` is how far something other than relaxing may have lowered the levels."""
        if self.fixed[region]:
            return
        seconds = self.seconds[region] = self.seconds[region] + elapsed
        drift = elapsed / min(seconds, _DRIFT_SECONDS) if seconds else 1.0
        relaxing, rests, lowered = min(elapsed / _RELAXING_SECONDS, 1), self.levels, self.lowered_seconds
        settled = seconds > _UNCRITICAL_SECONDS
        for unit in span:
            level, rest = levels[unit], rests[unit]
            change = level - rest
            relaxed = lowered[unit] > _RELAXED_SECONDS
            lowered[unit] = lowered[unit] + elapsed if change + slack < (-_NEAR if relaxed else -_WANDER) else 0.0
            if relaxed and lowered[unit]:
                share = relaxing if rest > 0 else drift
                if rest > _EXPRESSION * units.STRANGER[unit]:
                    self._release(levels)
            elif not settled or -_WANDER < change < _WANDER:
                share = drift
            elif 0 < change < _FAINT:
                share = drift / 3
            else:
                continue
            if level == level:  # not NaN, which a source gives for a unit that it lacks
                aim = LOWEST[unit] if level < LOWEST[unit] else level if level < HIGHEST[unit] else HIGHEST[unit]
                rests[unit] += (aim - rest) * share

    def _release(self, levels: Sequence[float]) -> None:
        """An expression presses other units below the typical face's. Their return is no action."""
        for span, fixed in zip(units.SPANS.values(), self.fixed, strict=True):
            for unit in () if fixed else span:
                if self.levels[unit] < 0 and self.levels[unit] < levels[unit]:
                    self.levels[unit] = min(levels[unit], 0.0)

    def take(self, levels: Sequence[float | None], fixed: bool) -> None:
        """Regions with no level, which were hidden, go on as they were."""
        for region, span in enumerate(units.SPANS.values()):
            known = {unit: level for unit in span if (level := levels[unit]) is not None}
            if known:
                self.seconds[region], self.fixed[region] = _DRIFT_SECONDS, fixed
                self.levels[span.start : span.stop] = [known.get(unit, 0.0) for unit in span]
