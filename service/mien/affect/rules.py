"""The prioritised decision tree as data: Livingston's (Fig. 16, rebuilt from Table IX), or an app's own."""

import functools
import operator
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar

import pydantic_core
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from mien.affect.cues import NAMES, CueName
from mien.errors import MienError

MOST_RULES = 64

_Model = TypeVar("_Model", bound=BaseModel)
_Cues = Annotated[tuple[CueName, ...], Field(max_length=len(NAMES))]
# A word or a few, which no spreadsheet or page can take for anything but text.
_Label = Annotated[str, StringConstraints(max_length=32, pattern=r"^\w[\w -]*$")]


class Rule(BaseModel):
    """One question of the tree. If it holds, `label` is the state; if not, the next rule is asked."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label: _Label
    all: _Cues = Field(default=(), description="Every one of these cues must be on.")
    any: _Cues = Field(default=(), description="If there are any, one of these must be on.")
    none: _Cues = Field(default=(), description="None of these may be on.")
    dwell: float = Field(default=0.3, ge=0, le=60, description="Seconds that it must hold before the state changes.")

    def holds(self, cues: set[str]) -> bool:
        return cues.issuperset(self.all) and cues.isdisjoint(self.none) and not (self.any and cues.isdisjoint(self.any))


Rules = tuple[Rule, ...]

LIVINGSTON: Rules = (
    Rule(label="agreeing", all=("nod",), dwell=0),
    Rule(label="disagreeing", all=("shake",), dwell=0),
    Rule(label="angry", all=("brow_drop", "tighten"), none=("lip_pull",)),
    Rule(label="interested", any=("brow_raise", "mouth_open")),
    Rule(label="thinking", all=("tilt", "turn")),
    Rule(label="concentrating", any=("tilt", "brow_drop")),
    Rule(label="unsure", all=("turn",), none=("teeth", "mouth_open")),
)
NEUTRAL = Rule(label="neutral")  # when no other holds


class RulesDocument(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    format_version: Literal[1] = 1
    rules: list[Any]


def parse_rules(given: object) -> Rules | None:
    """A list of rules and of the names of Livingston's, bare or in a document; as data, or as text."""
    if given is None:
        return None
    if isinstance(given, str):
        given = _from_text(given)
    if isinstance(given, Mapping):
        given = _validated(RulesDocument, given, "rules").rules
    if not isinstance(given, list | tuple) or not 0 < len(given) <= MOST_RULES:
        raise MienError("bad_rules", f"rules: give a list of 1 to {MOST_RULES} rules or names of states")
    rules = tuple(_rule(item, f"rules.{index}") for index, item in enumerate(given))
    _check_that_each_can_answer(rules)
    return rules


def _from_text(text: str) -> object:
    if not text.lstrip("\ufeff \t\r\n").startswith(("[", "{")):
        return [name.strip() for name in text.split(",", MOST_RULES)]
    try:
        return pydantic_core.from_json(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise MienError("bad_rules", f"rules: not JSON: {error}") from None


def _rule(item: object, place: str) -> Rule:
    if not isinstance(item, str):
        return _validated(Rule, item, place)
    named = [rule for rule in (*LIVINGSTON, NEUTRAL) if rule.label == item]
    if not named:
        known = ", ".join(rule.label for rule in LIVINGSTON)
        raise MienError("bad_rules", f"{place}: no state is called {item[:40]!r}; choose from {known}, or give a rule")
    return named[0]


def _validated(kind: type[_Model], given: object, place: str) -> _Model:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"]
        if fault["type"] == "extra_forbidden":
            cause = f"no such field; there are {', '.join(kind.model_fields)}"
        elif fault["type"] == "literal_error":
            cause += f", not {str(fault['input'])[:40]!r}"
        elif fault["type"] == "string_pattern_mismatch":
            cause = "a label is made of letters, digits and underscores, and then also spaces and hyphens"
        raise MienError("bad_rules", f"{'.'.join([place, *map(str, fault['loc'])])[:80]}: {cause}") from None


# Truth tables, with one bit for each combination of the cues.
_COMBINATIONS = range(2 ** len(NAMES))
_ALWAYS = 2 ** len(_COMBINATIONS) - 1


@functools.cache
def _with(cue: CueName) -> int:
    bit = NAMES.index(cue)
    return sum(1 << row for row in _COMBINATIONS if row >> bit & 1)


def _with_any(cues: Iterable[CueName]) -> int:
    return functools.reduce(operator.or_, map(_with, cues), 0)


def _check_that_each_can_answer(rules: Rules) -> None:
    answered = 0
    for index, rule in enumerate(rules):
        holds = functools.reduce(operator.and_, map(_with, rule.all), _with_any(rule.any) or _ALWAYS)
        holds &= ~_with_any(rule.none)
        if not holds:
            raise MienError(
                "bad_rules", f"rules.{index}: {rule.label!r} can never hold: it needs a cue that it forbids"
            )
        # Any order of Livingston's states is allowed, even one in which a state hides another.
        reordered = rule in LIVINGSTON and rule not in rules[:index] and answered != _ALWAYS
        if not holds & ~answered and not reordered:
            raise MienError("bad_rules", f"rules.{index}: {rule.label!r} is never reached: earlier rules answer first")
        answered |= holds


RulesOption = Annotated[
    Rules | None, BeforeValidator(parse_rules, json_schema_input_type=list[Rule | str] | RulesDocument | str | None)
]
