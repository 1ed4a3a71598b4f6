"""Walks the decision tree in each frame, and keeps its answer from flickering."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.affect.parameters import AFFECT
from mien.affect.rules import LIVINGSTON, NEUTRAL, Rule, Rules
from mien.results import State

_SLOW_IN_TALK = [rule for rule in LIVINGSTON if rule.dwell]  # An app's own rules keep their dwell.


def first_that_holds(rules: Rules, cues: Mapping[str, float]) -> Rule:
    on = set(cues)
    for rule in rules:
        # Most frames have no cue, and need not ask.
        if rule.holds(on) if on else not (rule.all or rule.any):
            return rule
    return NEUTRAL


def _margin(rule: Rule, cues: Mapping[str, float]) -> float:
    """A half where the weakest cue that the rule needs is at its threshold, three quarters at twice that."""
    needed = [cues[cue] for cue in rule.needs.all]
    if rule.any:
        needed.append(max(cues.get(cue, 0) for cue in rule.needs.any))
    return float(1 - 0.5 ** min(needed, default=math.inf))


@dataclass(slots=True)
class Decision:
    label: str = NEUTRAL.label
    because: list[str] = field(default_factory=list)
    held_at: float = 0.0
    margin: float = 1.0  # when it last held
    challenger: str = NEUTRAL.label
    challenged_at: float = 0.0
    spoke_at: float = -math.inf

    def reopen(self) -> None:
        """For another tree: the state ends in the next frame unless that tree gives it too."""
        self.held_at = -math.inf

    def update(self, rules: Rules, cues: Mapping[str, float], t: float, confidence: float, patient: bool) -> State:
        """`cues` are those that are on, with their strengths. Unless `patient`, there is no dwell time."""
        rule = first_that_holds(rules, cues)
        if rule.label != self.challenger:
            self.challenger, self.challenged_at = rule.label, t
        if "speaking" in cues:
            self.spoke_at = t
        if not patient or rule.label == self.label or self._has_dwelt(rule, t):
            self.label, self.held_at, self.margin = rule.label, t, _margin(rule, cues)
            self.because = [cue for cue in cues if cue in rule.needs.all or cue in rule.needs.any]
            return State(self.label, round(confidence * self.margin, 2), self.because.copy())
        if t - self.held_at > AFFECT.state_lapse_seconds:
            self.label, self.because, self.margin = NEUTRAL.label, [], 1.0
        return State(self.label, round(confidence * self.margin * AFFECT.lapsed_margin, 2), self.because.copy())

    def _has_dwelt(self, rule: Rule, t: float) -> bool:
        held = t - self.challenged_at
        talking = t - self.spoke_at < AFFECT.talking_seconds
        return held >= rule.dwell and not (talking and held < AFFECT.talking_dwell and rule in _SLOW_IN_TALK)
