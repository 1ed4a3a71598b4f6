"""Turns state into plain arrays and back.

State is a dataclass of numbers, arrays, lists, dicts of numbers by name, deques and more such dataclasses. A field
whose annotation allows None may be None, and a deque keeps its bound.

A REST session may do both in a frame, and each array costs microseconds. So all the lone numbers of a state share
one array of float64, which holds integers exactly up to 2**53.
"""

import dataclasses
import functools
import json
import math
import zlib
from collections import deque
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Snapshot
from mien.errors import MienError

State = TypeVar("State")
CHECKSUM = "checksum"

_REAL = (float, int, np.floating, np.integer, np.bool_)
_PLAIN = frozenset((float, int, bool))


class _Record(NamedTuple):
    fields: tuple[str, ...]
    optional: frozenset[str]
    # An example for each field whose value may not show its type: one that is optional, and a deque.
    examples: dict[str, Any]
    mark: int  # Numbers have no names, so this tells a record whose fields have changed since it was packed.


@functools.cache
def _record(kind: type) -> _Record | None:
    if not dataclasses.is_dataclass(kind):
        return None
    hints = {field.name: field.type for field in dataclasses.fields(kind)}
    optional = frozenset(name for name, hint in hints.items() if _is_union(hint) and NoneType in get_args(hint))
    examples = {name: _example(hint) for name, hint in hints.items() if name in optional or get_origin(hint) is deque}
    return _Record(tuple(hints), optional, examples, zlib.crc32(" ".join(hints).encode()))


def _is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType)


def _example(hint: Any) -> Any:
    """Any value of this type. A dataclass must have defaults."""
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if _is_union(hint):
        return _example(next(one for one in arguments if one is not NoneType))
    if kind is Literal:
        return arguments[0]
    if kind is deque:
        return deque([_example(arguments[0])])
    if kind in (np.ndarray, NDArray):
        return np.zeros(0)
    return kind._make([0.0] * len(kind._fields)) if hasattr(kind, "_make") else kind()


def _is_list_of_records(state: Any) -> bool:
    """Such a list must always have the same length."""
    return isinstance(state, list) and bool(state) and _record(state[0].__class__) is not None


def pack(state: Any, name: str) -> Snapshot:
    numbers: list[Any] = []
    arrays: list[NDArray[Any]] = []
    _gather(state, numbers, arrays)
    return {name: np.array(numbers, np.float64)} | {f"{name}.{index}": array for index, array in enumerate(arrays)}


def _gather(state: Any, numbers: list[Any], arrays: list[NDArray[Any]]) -> None:
    if record := _record(state.__class__):
        numbers.append(record.mark)
        for field in record.fields:
            value = getattr(state, field)
            if field in record.optional:
                numbers.append(value is not None)
                if value is None:
                    continue
            if type(value) in _PLAIN:
                numbers.append(value)
            else:
                _gather(value, numbers, arrays)
    else:
        _gather_value(state, numbers, arrays)


def _gather_value(state: Any, numbers: list[Any], arrays: list[NDArray[Any]]) -> None:
    if isinstance(state, dict):
        arrays += [np.array("\n".join(state).encode()), np.array([*state.values()])]
    elif isinstance(state, deque):
        numbers += [-1 if state.maxlen is None else state.maxlen, len(state)]
        for item in state:
            _gather(item, numbers, arrays)
    elif isinstance(state, _REAL):
        numbers.append(state)
    elif _is_list_of_records(state):
        for item in state:
            _gather(item, numbers, arrays)
    else:
        arrays.append(np.array(state))


def unpack(like: State, name: str, snapshot: Snapshot) -> State:
    """What `pack` was given. `like` is any state of the same type."""
    arrays = (np.asarray(snapshot[f"{name}.{index}"]) for index in range(len(snapshot)))
    try:
        state: State = _build(like, iter(np.asarray(snapshot[name]).tolist()), arrays)
    except (KeyError, StopIteration):
        raise _other_layout() from None
    return state


def _build(like: Any, numbers: Iterator[float], arrays: Iterator[NDArray[Any]]) -> Any:
    kind = like.__class__
    if record := _record(kind):
        if next(numbers) != record.mark:
            raise _other_layout()
        values: dict[str, Any] = {}
        for field in record.fields:
            part = record.examples[field] if field in record.examples else getattr(like, field)
            if field in record.optional and not next(numbers):
                values[field] = None
            else:
                values[field] = type(part)(next(numbers)) if type(part) in _PLAIN else _build(part, numbers, arrays)
        return kind(**values)
    return _build_value(like, numbers, arrays)


def _build_value(like: Any, numbers: Iterator[float], arrays: Iterator[NDArray[Any]]) -> Any:
    kind = like.__class__
    if kind is dict:
        names, values = next(arrays).item().decode(), next(arrays).tolist()
        return dict(zip(names.split("\n"), values, strict=True)) if values else {}
    if kind is deque:
        bound, length = int(next(numbers)), int(next(numbers))
        items = [_build(like[0] if like else 0.0, numbers, arrays) for _ in range(length)]
        return deque(items, None if bound < 0 else bound)
    if kind is np.ndarray:
        return next(arrays).copy()
    if isinstance(like, _REAL):
        return kind(next(numbers))
    if _is_list_of_records(like):
        return [_build(item, numbers, arrays) for item in like]
    value = next(arrays).tolist()
    return kind._make(value) if hasattr(kind, "_make") else kind(value)


def _other_layout() -> MienError:
    return MienError("bad_snapshot", "the snapshot is of another version of Mien")


def _flattened(snapshot: Snapshot, keys: list[str]) -> tuple[bytes, bytes]:
    """A table of contents, and the arrays' bytes."""
    arrays = [np.asarray(snapshot[key]) for key in keys]
    table = tuple([(key, array.dtype, array.shape) for key, array in zip(keys, arrays, strict=True)])
    return _written(table), b"".join([array.tobytes() for array in arrays])


def checksum(snapshot: Snapshot) -> int:
    """Of every array but the checksum itself."""
    table, content = _flattened(snapshot, sorted(snapshot.keys() - {CHECKSUM}))
    return zlib.crc32(content, zlib.crc32(table))


def to_bytes(snapshot: Snapshot) -> bytes:
    """A line of JSON that lists the arrays, then their bytes. `numpy.savez` takes longer than a frame does."""
    return b"\n".join(_flattened(snapshot, list(snapshot)))


def from_bytes(data: bytes) -> Snapshot:
    table, _, content = data.partition(b"\n")
    try:
        return {key: np.ndarray(shape, dtype, content, offset) for key, dtype, shape, offset in _parsed(table)}
    except (ValueError, TypeError):
        raise MienError("bad_snapshot", "the snapshot is incomplete or damaged") from None


# From frame to frame, and between sessions, a table is nearly always the same.
@functools.lru_cache(64)
def _written(table: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> bytes:
    return json.dumps([(key, dtype.str, shape) for key, dtype, shape in table]).encode()


@functools.lru_cache(64)
def _parsed(table: bytes) -> list[tuple[str, np.dtype[Any], tuple[int, ...], int]]:
    entries, offset = [], 0
    for key, name, shape in json.loads(table):
        if (dtype := np.dtype(name)).kind not in "biufcSU":
            raise ValueError("not a plain array")
        entries.append((key, dtype, tuple(shape), offset))
        offset += dtype.itemsize * math.prod(shape)
    return entries
