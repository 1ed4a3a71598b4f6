"""One person's resting measures, learnt without being asked for."""

from dataclasses import dataclass
from typing import NamedTuple

LEARNING_SECONDS = 1.0
_FURTHEST_REST = 3  # spreads from the typical face. Further than that is a stream that starts in an expression.
_DRIFT_SECONDS = 8.0  # The time constant with which a resting face goes on being followed.
_SETTLED_SECONDS = 1.5
_TRUSTED_SECONDS = 4.0


class Habit(NamedTuple):
    """How one measure behaves in a face that is left to itself."""

    wander: float  # Further than this from the baseline is an action, and is not learnt.
    # A face that settles elsewhere is holding an action, or began in one and has relaxed. These are the log odds
    # that it is holding one, when it settles below its baseline and when above.
    held_below: float
    held_above: float


# Smiles last and puckers do not; a frown is held for longer than raised brows; cameras are upright, but often aside.
HABITS = (
    Habit(0.03, held_below=1.5, held_above=1.2),  # inner brows
    Habit(0.04, held_below=1.5, held_above=1.2),  # outer brows
    Habit(0.04, held_below=-0.3, held_above=2.5),  # mouth width
    Habit(0.04, held_below=0, held_above=9),  # lip gap
    Habit(9, held_below=3.5, held_above=3.5),  # yaw
    Habit(6, held_below=3.5, held_above=3.5),  # pitch
    Habit(5, held_below=1, held_above=1),  # roll
)


@dataclass(slots=True)
class Level:
    """The baseline of one measure. Zero is the typical person."""

    rest: float = 0.0
    seconds: float = 0.0  # for which it has been watched
    # The value that the measure is holding now, and for how long it has.
    plateau: float = 0.0
    plateau_seconds: float = 0.0
    # The last jump of the baseline, until the face has rested at the new one for long enough to trust it.
    jump: float = 0.0
    rested_seconds: float = 0.0

    @property
    def doubt(self) -> float:
        """1 while the baseline is only the typical person's, falling to 0 as it is learnt."""
        return 1 - self.seconds / LEARNING_SECONDS if self.seconds < LEARNING_SECONDS else 0.0

    def learn(self, value: float, elapsed: float, habit: Habit, spread: float, slack: float) -> None:
        """`spread` is how much people differ at rest; `slack` is how far the head's pose may have moved `value`."""
        learning = self.seconds < LEARNING_SECONDS
        self.seconds += elapsed
        if learning:
            furthest = _FURTHEST_REST * spread
            self.rest += (min(max(value, -furthest), furthest) - self.rest) * elapsed / self.seconds
        elif abs(value - self.rest) < habit.wander:
            self.rest += (value - self.rest) * elapsed / min(self.seconds, _DRIFT_SECONDS)
            self.rested_seconds += elapsed
            self.plateau_seconds = 0.0
        else:
            self._watch_plateau(value, elapsed, habit)
            if self.plateau_seconds >= _SETTLED_SECONDS and self._has_relaxed(habit, spread, slack):
                self.rest, self.jump = self.plateau, self.plateau - self.rest
                self.rested_seconds = self.plateau_seconds = 0.0

    def _watch_plateau(self, value: float, elapsed: float, habit: Habit) -> None:
        if abs(value - self.plateau) > habit.wander:
            self.plateau_seconds = 0.0
        self.plateau_seconds += elapsed
        self.plateau += (value - self.plateau) * elapsed / self.plateau_seconds

    def _has_relaxed(self, habit: Habit, spread: float, slack: float) -> bool:
        """Whether the plateau is the likelier resting value, among people who are normally distributed."""
        jump = self.plateau - self.rest
        held = habit.held_above if jump > 0 else habit.held_below
        if jump * self.jump > 0 and self.rested_seconds < _TRUSTED_SECONDS:
            held = min(held, 0)  # An expression may fade in stages.
        return abs(jump) > habit.wander + slack and (self.rest**2 - self.plateau**2) / (2 * spread**2) > held
