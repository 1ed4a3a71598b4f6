"""The prioritised decision tree (Fig. 16), rebuilt from Table IX. The first rule that holds names the state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mien.results import State

_DWELL_SECONDS = 0.3
_LAPSE_SECONDS = 1.0  # A state that has not held for this long ends, even if no other lasts long enough to follow it.


class Rule(NamedTuple):
    label: str
    needs: tuple[str, ...]
    forbids: tuple[str, ...] = ()
    dwell: float = _DWELL_SECONDS  # for which it must hold before the state changes to it


RULES = (
    Rule("agreeing", ("nod",), dwell=0),
    Rule("disagreeing", ("shake",), dwell=0),
    Rule("angry", ("brow_drop", "lip_pucker"), forbids=("lip_pull",), dwell=0.6),
    Rule("interested", ("brow_raise",)),
    Rule("interested", ("mouth_open",)),
    Rule("thinking", ("tilt", "turn")),
    Rule("concentrating", ("tilt",)),
    Rule("concentrating", ("brow_drop",), forbids=("lip_pull",)),
    Rule("unsure", ("turn",)),
    Rule("neutral", ()),
)
_NEUTRAL = len(RULES) - 1


def _first_that_holds(cues: Mapping[str, float]) -> int:
    if not cues:
        return _NEUTRAL
    return next(
        i for i, rule in enumerate(RULES) if cues.keys() >= set(rule.needs) and cues.keys().isdisjoint(rule.forbids)
    )


@dataclass(slots=True)
class Decision:
    rule: int = _NEUTRAL
    challenger: int = _NEUTRAL
    challenged_at: float = 0.0
    held_at: float = 0.0

    @property
    def label(self) -> str:
        return RULES[self.rule].label

    def update(self, cues: Mapping[str, float], t: float, confidence: float, patient: bool) -> State:
        """`cues` are those that are on, with their evidence. Unless `patient`, there is no dwell time."""
        holding = _first_that_holds(cues)
        label = RULES[holding].label
        if label != RULES[self.challenger].label:
            self.challenger, self.challenged_at = holding, t
        if not patient or label == self.label or t - self.challenged_at >= RULES[holding].dwell:
            self.rule, self.held_at = holding, t
        elif t - self.held_at > _LAPSE_SECONDS:
            self.rule = _NEUTRAL
        rule = RULES[self.rule]
        # A half where the weakest cue is at its threshold, or where the state is only waiting to be replaced.
        margin = min((1 - 0.5 ** cues.get(cue, 1) for cue in rule.needs), default=1 if holding == self.rule else 0.5)
        return State(rule.label, round(confidence * margin, 2), list(rule.needs))
