"""Tells from the lips alone whether a person speaks: they part and meet several times a second."""

import math
from dataclasses import dataclass

from mien.actions.units import Levels


@dataclass(frozen=True, slots=True)
class SpeechParameters:
    stroke: float = 0.5  # Grades of AU25 and AU26 together by which the mouth must open or close,
    wide: float = 5.0  # and above this opening, in proportion to it: a gaping mouth's level is less steady.
    syllable_seconds: float = 0.35  # Speech starts when two strokes begin this close together,
    pause_seconds: float = 0.8  # and ends after this long without one.


SPEECH = SpeechParameters()


@dataclass(slots=True)
class Speech:
    # The mouth's least and greatest opening since its last stroke began.
    narrowest: float = math.inf
    widest: float = -math.inf
    direction: int = 0  # of that stroke: 1 opens
    turned_at: float = -math.inf
    speaking: bool = False

    def update(self, levels: Levels, t: float) -> bool:
        self.speaking = self.speaking and t - self.turned_at < SPEECH.pause_seconds
        opening = levels["AU25"] + levels["AU26"]
        if math.isnan(opening):
            return self.speaking
        self.narrowest, self.widest = min(self.narrowest, opening), max(self.widest, opening)
        least = SPEECH.stroke * max(opening / SPEECH.wide, 1)
        if self.direction <= 0 and opening - self.narrowest >= least:
            self._turn(1, opening, t)
        elif self.direction >= 0 and self.widest - opening >= least:
            self._turn(-1, opening, t)
        return self.speaking

    def _turn(self, direction: int, opening: float, t: float) -> None:
        self.speaking = self.speaking or t - self.turned_at <= SPEECH.syllable_seconds
        self.direction, self.turned_at, self.narrowest, self.widest = direction, t, opening, opening
