"""Tells a blink (AU45) from shut eyes (AU43) by its timing."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mien.results import BlinkEvent, Event


@dataclass(frozen=True, slots=True)
class BlinkParameters:
    shut: float = 1.5  # Closure, in grades above the baseline, from which the eyes are shut.
    reopened: float = 1.0  # Shut eyes stay so down to this closure.
    open: float = 0.5  # Below this closure they are fully open.
    longest_seconds: float = 0.5  # Eyes that stay shut for longer are not blinking, as FACS has it.
    slowest_closing: float = 0.15  # Seconds from open to shut. Slower lids are being lowered.
    settling_seconds: float = 0.1  # After a blink, the upper face cannot be read for this long.


BLINKS = BlinkParameters()


class Lids(NamedTuple):
    """The eyelids in one frame."""

    closure: float  # grades above the baseline; NaN while the eyes are hidden
    shut: bool
    blinking: bool
    settling: bool  # A blink has only just ended.


@dataclass(slots=True)
class BlinkDetector:
    face: int = 0
    shut: bool = False
    blinking: bool = False
    open_at: float = -math.inf  # the last time at which the eyes were fully open
    closing: float = math.inf  # seconds for which they have been neither that nor shut
    shut_at: float = -math.inf
    reopened_at: float = -math.inf

    def update(self, closure: float, t: float, continuous: bool, events: list[Event]) -> Lids:
        """Adds an event for a blink that ends in this frame."""
        if not continuous or math.isnan(closure):
            self._forget()
        was_shut, self.shut = self.shut, closure >= (BLINKS.reopened if self.shut else BLINKS.shut)
        if self.shut and not was_shut:
            self.shut_at, self.blinking = t, self.closing < BLINKS.slowest_closing
        self.blinking &= t - self.shut_at < BLINKS.longest_seconds
        if not self.shut:
            if self.blinking:
                events.append(BlinkEvent(self.face, self.shut_at, round(t - self.shut_at, 3)))
                self.blinking, self.reopened_at, self.open_at = False, t, t
            elif closure < BLINKS.open:
                self.open_at = t
            self.closing = t - self.open_at
        return Lids(closure, self.shut, self.blinking, t - self.reopened_at < BLINKS.settling_seconds)

    def _forget(self) -> None:
        self.shut = self.blinking = False
        self.open_at = self.shut_at = self.reopened_at = -math.inf
        self.closing = math.inf
