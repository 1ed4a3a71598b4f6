"""The running totals behind a session's summary."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mien.affect.rules import NEUTRAL, Rules
from mien.errors import MienError
from mien.results import Event, Face, Summary

_COUNTED = ("nod", "shake", "blink", "face_found")
_MOST_LABELS = 256  # An app can change its rules without end, and a session's state must not grow with that.


@dataclass(slots=True)
class RunningTotals:
    frames: int = 0
    first_t: float = 0.0
    last_t: float = 0.0
    face_seconds: float = 0.0
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTED, 0))
    seconds: dict[str, float] = field(default_factory=dict)  # in each state

    def expect(self, rules: Rules) -> None:
        """Lists the states of these rules, beside those that have been given already."""
        totals = dict.fromkeys([rule.label for rule in (*rules, NEUTRAL)], 0.0)
        totals |= {label: seconds for label, seconds in self.seconds.items() if seconds}
        if len(totals) > _MOST_LABELS:
            raise MienError("bad_rules", f"rules: a session can have {_MOST_LABELS} states in all, until it is reset")
        self.seconds = totals

    def add(self, t: float, watched: Iterable[Face], events: Iterable[Event]) -> None:
        """`watched` are the faces that were in the last frame too. The time since then goes to their states."""
        if not self.frames:
            self.first_t = self.last_t = t
        elapsed, self.last_t = t - self.last_t, t
        self.frames += 1
        for face in watched:
            self.face_seconds += elapsed
            if face.state:
                self.seconds[face.state.label] += elapsed
        for event in events:
            if event.type in _COUNTED:
                self.counts[event.type] += 1

    def summary(self, *, states: bool) -> Summary:
        totals = {label: round(seconds, 3) for label, seconds in self.seconds.items()}
        return Summary(
            frames=self.frames,
            seconds=round(self.last_t - self.first_t, 3),
            face_seconds=round(self.face_seconds, 3),
            events=self.counts.copy(),
            states=totals if states else None,
        )
