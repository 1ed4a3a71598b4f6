"""From one face's pose and action units to its cues, its state and their events."""

import math
from dataclasses import dataclass, field

from mien.affect.cues import CUES, Switch, Units, strength
from mien.affect.gestures import AMPLITUDE, Gestures
from mien.affect.rules import Rules
from mien.affect.states import Decision
from mien.geometry.pose import Pose
from mien.results import CueEvent, Event, GestureEvent, State, StateEvent

_EXPRESSIVE = ("AU01", "AU04", "AU12", "AU18", "AU25", "AU26")
_STIR, _STIR_SECONDS = 0.8, 0.9  # grades, and for how long the face then counts as moving


@dataclass(slots=True)
class Stir:
    """Whether the mouth or the brows are on the move, as they are in speech and laughter."""

    intensities: list[float] = field(default_factory=lambda: [0.0] * len(_EXPRESSIVE))
    t: float = -math.inf

    def update(self, aus: Units, t: float) -> bool:
        for index, name in enumerate(_EXPRESSIVE):
            if (unit := aus[name]) and abs(unit.intensity - self.intensities[index]) > _STIR:
                self.intensities[index], self.t = unit.intensity, t
        return t - self.t < _STIR_SECONDS


@dataclass(slots=True)
class Reader:
    face: int = 0
    strictness: float = 1.0
    still: bool = False
    coarseness: float = 1.0  # of the tracker's pose: a gesture must be this many times larger
    gestures: Gestures = field(default_factory=Gestures)
    stir: Stir = field(default_factory=Stir)
    switches: list[Switch] = field(default_factory=lambda: [Switch() for _ in CUES])
    decision: Decision = field(default_factory=Decision)

    def watch_head(self, pose: Pose, aus: Units, t: float, continuous: bool, events: list[Event]) -> None:
        if not continuous:
            self.gestures.jump(pose)
        nodded, shook = self.gestures.update(pose, t, self.strictness * self.coarseness, self.stir.update(aus, t))
        if nodded or shook:
            machine = self.gestures.nod if nodded else self.gestures.shake
            events.append(
                GestureEvent("nod" if nodded else "shake", self.face, machine.start, round(machine.amplitude, 1))
            )

    def cues(self, aus: Units, t: float, events: list[Event]) -> dict[str, float]:
        """The cues that are on, each with its evidence, which is 1 at its threshold."""
        on: dict[str, float] = {}
        started: list[Event] = []  # They follow the ends: one frame can take a turn from one side to the other.
        for cue, switch in zip(CUES, self.switches, strict=True):
            if cue.units:
                evidence = strength(cue, aus) / self.strictness
            else:
                machine = self.gestures.nod if cue.name == "nod" else self.gestures.shake
                evidence = machine.active * machine.amplitude / (AMPLITUDE * self.strictness * self.coarseness)
            if switch.update(evidence, t, 0 if self.still else cue.hold):
                event = CueEvent("cue_start" if switch.on else "cue_end", self.face, cue.name, cue.side)
                (started if switch.on else events).append(event)
            if switch.on:
                on[cue.name] = evidence
        events += started
        return on

    def state(self, rules: Rules, cues: dict[str, float], t: float, confidence: float, events: list[Event]) -> State:
        previous = self.decision.label
        state = self.decision.update(rules, cues, t, confidence, patient=not self.still)
        if state.label != previous:
            events.append(StateEvent(self.face, state.label, previous))
        return state

    def lose_sight(self, events: list[Event]) -> None:
        """Ends every cue and the state, so that an app is not left with a switch held down."""
        for cue, switch in zip(CUES, self.switches, strict=True):
            if switch.on:
                events.append(CueEvent("cue_end", self.face, cue.name, cue.side))
        previous = self.decision.label
        self.gestures, self.switches, self.decision = Gestures(), [Switch() for _ in CUES], Decision()
        if previous != self.decision.label:
            events.append(StateEvent(self.face, self.decision.label, previous))
