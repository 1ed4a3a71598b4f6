"""Turns state into plain arrays and back. State is a dataclass of numbers, arrays and more such dataclasses.

A REST session may do both in a frame, and each array costs microseconds. So all the lone numbers of a state share
one array of float64, which holds integers exactly up to 2**53.
"""

import dataclasses
import functools
import json
import math
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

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
    mark: int  # Numbers have no names, so this tells a record whose fields have changed since it was packed.


@functools.cache
def _record(kind: type) -> _Record | None:
    if not dataclasses.is_dataclass(kind):
        return None
    names = tuple(field.name for field in dataclasses.fields(kind))
    return _Record(names, zlib.crc32(" ".join(names).encode()))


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
            if type(value := getattr(state, field)) in _PLAIN:
                numbers.append(value)
            else:
                _gather(value, numbers, arrays)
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
        values = {}
        for field in record.fields:
            part = getattr(like, field)
            values[field] = type(part)(next(numbers)) if type(part) in _PLAIN else _build(part, numbers, arrays)
        return kind(**values)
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
