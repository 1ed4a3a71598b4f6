"""A stream's time: which time stamps are refused, and how the stream recovers from a wrong one."""

import dataclasses
import math
import numbers
from dataclasses import dataclass

from mien.errors import MienError
from mien.results import FrameResult, Summary


@dataclass(frozen=True, slots=True)
class ClockParameters:
    max_seconds: float = 1e12  # from the origin. Milliseconds since 1970 are beyond it.
    max_delay: float = 2.0  # Seconds. A frame that is less far behind the last was only overtaken on its way.
    frames_to_recover: int = 3  # that are further behind, in a row and in order. The last of them is accepted.
    long_step: float = 4.0  # Seconds. Frames at up to 250 a second are this far apart if stamped in milliseconds.


CLOCK = ClockParameters()


@dataclass(slots=True)
class Clock:
    """Turns the caller's time stamps into the time of the stages, which only rises.

    They are the same until the stamps go back and stay there, as after one that lay far in the future, or after the
    caller's clock was set back. From then on the stages' time is ahead by `offset`.
    """

    frames: int = 0
    t: float = -math.inf  # the stages' time of the last frame
    offset: float = 0.0
    long_steps: int = 0  # between the last frames, in a row
    last_step: float = 0.0
    false_seconds: float = 0.0  # by which wrong stamps moved `t`
    # The run of frames that were refused for being far behind.
    behind: int = 0
    first_behind: float = 0.0
    last_behind: float = 0.0

    def check(self, stamp: float) -> float:
        """The stages' time for a frame. Call `advance` once the frame has proved usable."""
        if not isinstance(stamp, (float, numbers.Real)) or not abs(stamp) < math.inf:
            raise MienError("bad_time", f"the frame's time is {stamp!r}, not a number of seconds")
        if abs(stamp) >= CLOCK.max_seconds:
            raise MienError("bad_time", f"the frame's time, {stamp}, is too large; give seconds, not milliseconds")
        if (stamp := float(stamp)) + self.offset > self.t:
            return stamp + self.offset
        last = self.t - self.offset
        if last - stamp > CLOCK.max_delay:
            if not self.behind or stamp <= self.last_behind:
                self.behind, self.first_behind = 0, stamp
            self.behind, self.last_behind = self.behind + 1, stamp
            if self.behind >= CLOCK.frames_to_recover and (t := stamp + (self.t - self.first_behind)) > self.t:
                return t
        raise MienError("stale_time", f"the frame's time, {stamp}, is not after the last frame's, {last}")

    def advance(self, stamp: float, t: float) -> float:
        """Takes `t` from `check`, and returns the seconds since the last frame."""
        if float(stamp) + self.offset <= self.t:  # It has recovered, so the last stamp was the wrong one.
            self.offset = self.t - self.first_behind
            self.false_seconds += self.last_step
        elapsed = t - self.t
        self.last_step = elapsed if self.frames else 0.0
        self.long_steps = self.long_steps + 1 if self.last_step >= CLOCK.long_step else 0
        self.frames, self.t, self.behind = self.frames + 1, t, 0
        return elapsed

    def in_callers_time(self, result: FrameResult, stamp: float) -> FrameResult:
        if not self.offset:
            return result
        events = [
            dataclasses.replace(event, start=event.start - self.offset) if hasattr(event, "start") else event  # type: ignore[arg-type]
            for event in result.events
        ]
        return dataclasses.replace(result, t=float(stamp), events=events)

    def without_false_seconds(self, summary: Summary) -> Summary:
        return dataclasses.replace(summary, seconds=round(summary.seconds - self.false_seconds, 3))
