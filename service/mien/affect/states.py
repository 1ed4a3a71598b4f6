"""Walks the decision tree in each frame, and keeps its answer from flickering."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.affect.parameters import AFFECT
from mien.affect.rules import NEUTRAL, Question, Tree, tree_of
from mien.results import State
from mien.tracking.reporting import rounded

_SLOW_IN_TALK = [rule for rule in tree_of(None) if rule.dwell]  # An app's own rules keep their dwell.
_OTHERWISE = NEUTRAL.question()


def first_that_holds(tree: Tree, cues: Mapping[str, float]) -> Question:
    on = set(cues)
    for rule in tree:
        # Most frames have no cue, and need not ask.
        if rule.holds(on) if on else not (rule.all or rule.any):
            return rule
    return _OTHERWISE


def _evidence(rule: Question, cues: Mapping[str, float]) -> tuple[list[str], float]:
    """The rule's cues that are on, and a margin: a half if the weakest is at its threshold, 3/4 at twice that."""
    if not (rule.all or rule.any):
        return [], 1.0
    needed = [cues[cue] for cue in rule.all]
    if rule.any:
        needed.append(max(cues.get(cue, 0) for cue in rule.any))
    return [cue for cue in cues if cue in rule.all or cue in rule.any], 1 - 0.5 ** min(needed)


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

    def update(self, tree: Tree, cues: Mapping[str, float], t: float, confidence: float, patient: bool) -> State:
        """`cues` are those that are on, with their strengths. Unless `patient`, there is no dwell time."""
        rule = first_that_holds(tree, cues)
        if rule.label != self.challenger:
            self.challenger, self.challenged_at = rule.label, t
        if "speaking" in cues:
            self.spoke_at = t
        if not patient or rule.label == self.label or self._has_dwelt(rule, t):
            self.label, self.held_at = rule.label, t
            self.because, self.margin = _evidence(rule, cues)
            return State(self.label, rounded(confidence * self.margin, 2), self.because.copy())
        if t - self.held_at > AFFECT.state_lapse_seconds:
            self.label, self.because, self.margin = NEUTRAL.label, [], 1.0
        return State(self.label, rounded(confidence * self.margin * AFFECT.lapsed_margin, 2), self.because.copy())

    def _has_dwelt(self, rule: Question, t: float) -> bool:
        held = t - self.challenged_at
        talking = t - self.spoke_at < AFFECT.talking_seconds
        return held >= rule.dwell and not (talking and held < AFFECT.talking_dwell and rule in _SLOW_IN_TALK)
