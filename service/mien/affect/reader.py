"""From one face's pose and action units to its cues, its state and their events."""

from dataclasses import dataclass, field

from mien.affect.cues import CUES, Switch, strength
from mien.affect.gestures import STROKE_DEGREES, Gestures
from mien.affect.states import Decision
from mien.geometry.pose import Pose
from mien.results import ActionUnit, CueEvent, Event, GestureEvent, State, StateEvent


@dataclass(slots=True)
class Reader:
    face: int = 0
    strictness: float = 1.0
    still: bool = False
    gestures: Gestures = field(default_factory=Gestures)
    switches: list[Switch] = field(default_factory=lambda: [Switch() for _ in CUES])
    decision: Decision = field(default_factory=Decision)

    def watch_head(self, pose: Pose, t: float, continuous: bool, events: list[Event]) -> None:
        if not continuous:
            self.gestures = Gestures(pose=pose)  # A cut, a lost face or a jump is never a stroke.
        nodded, shook = self.gestures.update(pose, t, self.strictness)
        if nodded or shook:
            machine = self.gestures.nod if nodded else self.gestures.shake
            events.append(
                GestureEvent("nod" if nodded else "shake", self.face, machine.start, round(machine.amplitude, 1))
            )

    def cues(self, aus: dict[str, ActionUnit | None], t: float, events: list[Event]) -> dict[str, float]:
        """The cues that are on, each with its evidence, which is 1 at its threshold."""
        on = {}
        for cue, switch in zip(CUES, self.switches, strict=True):
            if cue.units:
                evidence = strength(cue, aus) / self.strictness
            else:
                machine = self.gestures.nod if cue.name == "nod" else self.gestures.shake
                evidence = machine.active * machine.amplitude / (STROKE_DEGREES * self.strictness)
            if switch.update(evidence, t, 0 if self.still else cue.hold):
                events.append(CueEvent("cue_start" if switch.on else "cue_end", self.face, cue.name, cue.side))
            if switch.on:
                on[cue.name] = evidence
        return on

    def state(self, cues: dict[str, float], t: float, confidence: float, events: list[Event]) -> State:
        previous = self.decision.label
        state = self.decision.update(cues, t, confidence, patient=not self.still)
        if state.label != previous:
            events.append(StateEvent(self.face, state.label, previous))
        return state

    def lose_sight(self, events: list[Event]) -> None:
        """Ends every cue and the state, so that an app is not left with a switch held down."""
        for cue, switch in zip(CUES, self.switches, strict=True):
            if switch.on:
                events.append(CueEvent("cue_end", self.face, cue.name, cue.side))
        previous = self.decision.label
        self.switches, self.decision = [Switch() for _ in CUES], Decision()
        if previous != self.decision.label:
            events.append(StateEvent(self.face, self.decision.label, previous))
