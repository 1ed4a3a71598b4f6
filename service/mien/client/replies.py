"""Turns the service's JSON into the library's results, and leaves out what a newer service has added."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Hashable, Iterator
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import pydantic_core

from mien.actions.baselines import Baseline
from mien.errors import MienError
from mien.results import EXTRA_FIELDS, Event, Extra, FrameResult, Summary

Json = dict[str, Any]
Result = TypeVar("Result", FrameResult, Summary)


@contextlib.contextmanager
def parsing_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        detail = "the reply is not what this version of Mien sends; check the address, and that the service is no older"
        raise MienError("bad_reply", detail) from error


def document(text: str | bytes) -> Json:
    with parsing_errors():
        return {**pydantic_core.from_json(text)}


def error(reply: Json) -> MienError:
    with parsing_errors():
        return MienError(reply["code"], reply["detail"])


def result(kind: type[Result], reply: Json) -> Result:
    with parsing_errors():
        built: Result = _builder(cast(Hashable, kind))(reply)
        if "warning" in reply:
            warnings.warn(reply["warning"]["detail"], RuntimeWarning, stacklevel=3)
        return built


def baseline(reply: Json) -> Baseline:
    with parsing_errors():
        return Baseline.model_validate(reply, extra="ignore")


def line(text: str) -> FrameResult:
    """Parses one line of a video's results. The last may be an error."""
    if (reply := document(text)).get("type") == "error":
        raise error(reply)
    return result(FrameResult, reply)


def _unchanged(value: Any) -> Any:
    return value


def _built(fields: dict[str, Callable[[Any], Any]], given: Json) -> Json:
    return {name: build(given[name]) for name, build in fields.items()}


def _included(faces: list[Json]) -> tuple[Extra, ...]:
    """What was asked for shows in the fields that came."""
    came = {"Face": faces, "ActionUnit": [next(filter(None, face["aus"].values()), {}) for face in faces]}
    asked = {extra for kind in came for name, extra in EXTRA_FIELDS[kind].items() for one in came[kind] if name in one}
    return tuple(sorted(asked))


@functools.cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    """Pydantic would refuse a label that is not among today's literals."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind == list[Event]:
        known = {name: _builder(each) for each in get_args(Event) for name in get_args(get_type_hints(each)["type"])}
        return lambda events: [known[event["type"]](event) for event in events if event["type"] in known]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = {name: _builder(hint) for name, hint in get_type_hints(kind).items()}
        if kind is FrameResult:
            del fields["include"]
            return lambda given: kind(**_built(fields, given), include=_included(given["faces"]))
        extras = EXTRA_FIELDS.get(kind.__name__, {})
        always = {name: build for name, build in fields.items() if name not in extras}
        return lambda given: kind(**_built(always, given), **{name: given[name] for name in extras if name in given})
    if origin not in (list, dict, UnionType):
        return _unchanged
    inner = _builder(next(part for part in reversed(parts) if part is not NoneType))
    if inner is _unchanged:
        return _unchanged
    if origin is list:
        return lambda items: [inner(item) for item in items]
    if origin is dict:
        return lambda items: {name: inner(item) for name, item in items.items()}
    return lambda value: None if value is None else inner(value)
