"""One person's resting measures, learnt without being asked for."""

from dataclasses import dataclass

LEARNING_SECONDS = 1.0
_DRIFT_SECONDS = 8.0  # The time constant with which a resting face goes on being followed.
_RESTING = 0.6  # of a step. A measure further than this from the baseline is an action, and is not learnt.
_SETTLED_SECONDS = 1.0


@dataclass(slots=True)
class Level:
    """The baseline of one measure. Zero is the typical person."""

    rest: float = 0.0
    seconds: float = 0.0  # for which it has been watched
    # The value that the measure is holding now, and for how long it has.
    plateau: float = 0.0
    plateau_seconds: float = 0.0

    @property
    def doubt(self) -> float:
        """1 while the baseline is only the typical person's, falling to 0 as it is learnt."""
        return max(1 - self.seconds / LEARNING_SECONDS, 0.0)

    def learn(self, value: float, elapsed: float, step: float, spread: float) -> None:
        """`step` is the change that makes the faintest action; `spread` is how much people differ at rest."""
        learning = self.seconds < LEARNING_SECONDS
        self.seconds += elapsed
        if learning:
            # Nobody rests three deviations from the typical face: that is a stream that starts in an expression.
            self.rest += (min(max(value, -3 * spread), 3 * spread) - self.rest) * elapsed / self.seconds
        elif abs(value - self.rest) < _RESTING * step:
            self.rest += (value - self.rest) * elapsed / min(self.seconds, _DRIFT_SECONDS)

        if abs(value - self.plateau) > _RESTING * step:
            self.plateau_seconds = 0.0
        self.plateau_seconds += elapsed
        self.plateau += (value - self.plateau) * elapsed / self.plateau_seconds
        # A face that settles much nearer to the typical one than its baseline has just relaxed for the first time.
        if self.plateau_seconds >= _SETTLED_SECONDS and abs(self.plateau) < abs(self.rest) - spread:
            self.rest = self.plateau
