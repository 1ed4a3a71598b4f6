"""Finds blinks: the lids fall quickly, all or part of the way, and soon rise again."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from mien.eyes.parameters import EYES

_MOST_SAMPLES = 32  # `closing_seconds` at any camera's rate


class Blink(NamedTuple):
    start: float
    duration: float


@dataclass(slots=True)
class BlinkDetector:
    # The frames of the last `closing_seconds` outside a blink.
    times: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_SAMPLES))
    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_SAMPLES))
    noise: float = 0.0
    blinking: bool = False
    # Of the blink under way.
    start: float = 0.0
    fell_at: float = 0.0  # when it became deep enough to count
    before: float = 1.0
    lowest: float = 1.0
    was_shut: bool = False  # soon after that
    ended_at: float = -math.inf  # of the last one

    def update(self, openness: float, shut: bool, t: float) -> Blink | None:
        """Gives a blink that ends in this frame."""
        openness = min(openness, EYES.fully_open)
        if not self.blinking:
            self._wait(openness, t)
            self.was_shut = shut
            if shut and not self.blinking:  # Shut eyes cannot blink.
                self.forget()
            return None
        self.lowest, self.was_shut = (
            min(self.lowest, openness),
            self.was_shut or (shut and t - self.fell_at < EYES.shutting_seconds),
        )
        recovered = not shut and openness - self.lowest >= EYES.blink_recovery * (self.before - self.lowest)
        over = t - self.fell_at > (EYES.longest_blink if self.was_shut else EYES.longest_partial_blink)
        if not (recovered or over):
            return None
        self.forget()
        self._wait(openness, t)
        if over:
            return None
        interval, self.ended_at = self.start - self.ended_at, t
        return Blink(self.start, t - self.start) if interval > EYES.least_interval else None

    @property
    def steady(self) -> bool:
        """Whether the lids are open, and have not begun to fall."""
        return not self.blinking and bool(self.recent) and self.recent[-1] >= (1 - EYES.blink_onset) * max(self.recent)

    def forget(self) -> None:
        self.blinking = False
        self.times.clear()
        self.recent.clear()

    def _wait(self, openness: float, t: float) -> None:
        times, recent = self.times, self.recent
        while len(times) > 1 and t - times[0] > EYES.closing_seconds:  # The last frame counts at any rate.
            times.popleft()
            recent.popleft()
        if times:
            change = min(abs(openness - recent[-1]), EYES.largest_noise)
            self.noise += (change - self.noise) * min((t - times[-1]) / EYES.noise_seconds, 1)
        times.append(t)
        recent.append(openness)
        before = max(recent)
        if before - openness >= max(EYES.blink_depth * before, EYES.least_drop, EYES.drop_over_noise * self.noise):
            last_open = max(index for index, then in enumerate(recent) if then >= (1 - EYES.blink_onset) * before)
            self.blinking, self.start, self.fell_at = True, times[last_open + 1], t
            self.before, self.lowest = before, openness
