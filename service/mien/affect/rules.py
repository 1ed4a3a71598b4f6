"""The prioritised decision tree as data: Livingston's (Fig. 16, rebuilt from Table IX), or an app's own."""

import functools
import operator
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import pydantic_core
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
)

from mien.affect.conditions import Condition
from mien.affect.cues import NAMES, CueName
from mien.errors import MienError

MOST_RULES = 64
MOST_TERMS = 32  # in each of a rule's lists

_Model = TypeVar("_Model", bound=BaseModel)
_CUE, _CONDITION = "a cue", "a condition"
_Term = Annotated[
    Annotated[CueName, Tag(_CUE)] | Annotated[Condition, Tag(_CONDITION)],
    Discriminator(lambda term: _CONDITION if isinstance(term, Mapping | Condition) else _CUE),
]
_Terms = Annotated[tuple[_Term, ...], Field(max_length=MOST_TERMS)]
# A word or a few, which no spreadsheet or page can take for anything but text.
_Label = Annotated[str, StringConstraints(max_length=32, pattern=r"^\w[\w -]*$")]


@dataclass(frozen=True, slots=True)
class Question:
    """A rule as the tree asks it in each frame, with each condition as its text."""

    label: str
    all: frozenset[str]
    any: frozenset[str]
    none: frozenset[str]
    dwell: float

    def holds(self, cues: Set[str]) -> bool:
        """`cues` has the cues that are on and the texts of the conditions that are met."""
        return self.all <= cues and self.none.isdisjoint(cues) and not (self.any and self.any.isdisjoint(cues))


Tree = tuple[Question, ...]


class Rule(BaseModel):
    """One question of the tree. If it holds, `label` is the state; if not, the next rule is asked."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label: _Label
    all: _Terms = Field(default=(), description="Every one of these cues and conditions must hold.")
    any: _Terms = Field(default=(), description="If there are any, one of these must hold.")
    none: _Terms = Field(default=(), description="None of these may hold.")
    dwell: float = Field(default=0.3, ge=0, le=60, description="Seconds that it must hold before the state changes.")

    def question(self) -> Question:
        every, some, none = (
            frozenset(term if isinstance(term, str) else term.text for term in terms)
            for terms in (self.all, self.any, self.none)
        )
        return Question(self.label, every, some, none, self.dwell)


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


_DEFAULT_TREE = tuple(rule.question() for rule in LIVINGSTON)


def tree_of(rules: Rules | None) -> Tree:
    """Livingston's, if there are none."""
    return tuple(rule.question() for rule in rules) if rules else _DEFAULT_TREE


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


def conditions_of(rules: Iterable[Rule] | None) -> list[Condition]:
    return [term for rule in rules or () for term in (*rule.all, *rule.any, *rule.none) if isinstance(term, Condition)]


def check_signals(rules: Rules | None, include: tuple[str, ...], landmarks: str) -> None:
    """Refuses a condition on a number that these options leave out, since it would never be met."""
    for condition in conditions_of(rules):
        if missing := condition.missing_option(include, 0 if landmarks == "none" else int(landmarks)):
            raise MienError("bad_rules", f"rules: the signal {condition.signal!r} needs {missing}")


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
            fields = (Condition if _CONDITION in fault["loc"] else kind).model_fields
            cause = f"no such field; there are {', '.join(fields)}"
        elif fault["type"] == "literal_error":
            cause += f", not {str(fault['input'])[:40]!r}"
        elif fault["type"] == "string_pattern_mismatch":
            cause = "a label is made of letters, digits and underscores, and then also spaces and hyphens"
        steps = (str(step) for step in fault["loc"] if step not in (_CUE, _CONDITION))
        raise MienError("bad_rules", f"{'.'.join([place, *steps])[:80]}: {cause}") from None


# Truth tables, with one bit for each combination of the cues.
_COMBINATIONS = range(2 ** len(NAMES))
_ALWAYS = 2 ** len(_COMBINATIONS) - 1


@functools.cache
def _with(cue: CueName) -> int:
    run = 2 ** NAMES.index(cue)
    return int(("1" * run + "0" * run) * (len(_COMBINATIONS) // run // 2), 2)


def _table(rule: Rule, *, luck: bool) -> int:
    """Where the rule holds if every condition goes its way (`luck`), or if every one goes against it."""

    def tables(terms: Iterable[CueName | Condition], met: bool) -> Iterable[int]:
        return (_with(term) if isinstance(term, str) else _ALWAYS * met for term in terms)

    some = functools.reduce(operator.or_, tables(rule.any, luck), 0) if rule.any else _ALWAYS
    forbidden = functools.reduce(operator.or_, tables(rule.none, not luck), 0)
    return functools.reduce(operator.and_, tables(rule.all, luck), some) & ~forbidden


def _check_that_each_can_answer(rules: Rules) -> None:
    answered, needs = 0, [(asked.all, asked.any, asked.none) for asked in tree_of(rules)]
    for index, rule in enumerate(rules):
        holds, (every, _, none) = _table(rule, luck=True), needs[index]
        if not holds or every & none:
            raise MienError("bad_rules", f"rules.{index}: {rule.label!r} can never hold: it needs what it forbids")
        # Any order of Livingston's states is allowed, even one in which a state hides another.
        reordered = rule in LIVINGSTON and rule not in rules[:index] and answered != _ALWAYS
        repeated = needs[index] in needs[:index]
        if (repeated or not holds & ~answered) and not reordered:
            raise MienError("bad_rules", f"rules.{index}: {rule.label!r} is never reached: earlier rules answer first")
        answered |= _table(rule, luck=False)


RulesOption = Annotated[
    Rules | None, BeforeValidator(parse_rules, json_schema_input_type=list[Rule | str] | RulesDocument | str | None)
]
