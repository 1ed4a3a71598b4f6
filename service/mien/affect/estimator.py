"""From one face's pose and action units to its cues, its state and their events."""

import math
from dataclasses import dataclass, field

from mien.actions.grading import Actions
from mien.actions.units import Levels
from mien.affect.cues import CUES, Switch, strength
from mien.affect.gestures import GESTURES, Gestures
from mien.affect.head_motion import Head
from mien.affect.rules import Tree
from mien.affect.speech import Speech
from mien.affect.states import Decision
from mien.eyes.estimator import EyeCues
from mien.results import CueEvent, Event, GestureEvent, State, StateEvent
from mien.tracking.identities import Sighting


@dataclass(slots=True)
class AffectEstimator:
    face: int = 0
    strictness: float = 1.0
    still: bool = False
    pose_noise: float = 1.0  # of the tracker's pose: a gesture must be this many times larger
    gestures: Gestures = field(default_factory=Gestures)
    speech: Speech = field(default_factory=Speech)
    switches: list[Switch] = field(default_factory=lambda: [Switch() for _ in CUES])
    decision: Decision = field(default_factory=Decision)

    def update(
        self, sighting: Sighting, levels: Levels, actions: Actions, eye_cues: EyeCues, t: float, events: list[Event]
    ) -> dict[str, float]:
        """The cues that are on, each with its strength, which is 1 at its threshold."""
        self.speech.update(levels, t)
        self._find_gestures(sighting, t, events)
        return self._cues(actions, eye_cues, t, events)

    def _find_gestures(self, sighting: Sighting, t: float, events: list[Event]) -> None:
        head, gestures = Head.of(sighting.fit), self.gestures
        if not sighting.continuous:
            gestures.jump(head)
        if kind := gestures.update(head, t, self.speech.speaking, self.strictness, self.pose_noise):
            machine = gestures.nod if kind == "nod" else gestures.shake
            events.append(GestureEvent(kind, self.face, machine.start, round(machine.amplitude, 1)))

    def _cues(self, actions: Actions, eye_cues: EyeCues, t: float, events: list[Event]) -> dict[str, float]:
        on: dict[str, float] = {}
        started: list[Event] = []  # They follow the ends: one frame can take a turn from one side to the other.
        aus, speaking, strictness = actions.units, self.speech.speaking, self.strictness
        others = self._strengths_without_units(actions, eye_cues)
        for cue, switch in zip(CUES, self.switches):  # noqa: B905 (the keyword costs as much as a cue)
            if cue.units:
                value = strength(cue, aus) / (strictness * cue.in_speech if speaking else strictness)
            else:
                value = others.get((cue.name, cue.side), 0.0)
            if value < 1.0 and not switch.on:
                switch.since = math.inf
                continue
            if switch.update(value, t, 0 if self.still else cue.hold):
                event = CueEvent("cue_start" if switch.on else "cue_end", self.face, cue.name, cue.side)
                (started if switch.on else events).append(event)
            if switch.on:
                on[cue.name] = value
        events += started
        return on

    def _strengths_without_units(self, actions: Actions, eye_cues: EyeCues) -> EyeCues:
        found = {cue: value / self.strictness for cue, value in eye_cues.items()}
        for name, machine in (("nod", self.gestures.nod), ("shake", self.gestures.shake)):
            if machine.active:
                found[name, None] = max(machine.amplitude / (GESTURES.faint * self.strictness * self.pose_noise), 1)
        if actions.teeth:
            found["teeth", None] = actions.teeth.intensity / self.strictness
        if self.speech.speaking:
            found["speaking", None] = 1.0
        return found

    def state(self, tree: Tree, cues: dict[str, float], t: float, confidence: float, events: list[Event]) -> State:
        previous = self.decision.label
        state = self.decision.update(tree, cues, t, confidence, patient=not self.still)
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
        self.speech = Speech()
        if previous != self.decision.label:
            events.append(StateEvent(self.face, self.decision.label, previous))
