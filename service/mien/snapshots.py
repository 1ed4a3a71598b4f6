"""Turns state into plain arrays and back. State is a dataclass of numbers, arrays and more such dataclasses."""

import dataclasses
import zlib
from typing import Any, TypeVar

import numpy as np

from mien.arrays import Snapshot

State = TypeVar("State")
CHECKSUM = "checksum"


def _is_list_of_records(state: object) -> bool:
    """Such a list must always have the same length."""
    return isinstance(state, list) and any(map(dataclasses.is_dataclass, state))


def pack(state: Any, name: str) -> Snapshot:
    if dataclasses.is_dataclass(state):
        parts = [pack(getattr(state, field.name), f"{name}.{field.name}") for field in dataclasses.fields(state)]
    elif _is_list_of_records(state):
        parts = [pack(item, f"{name}.{index}") for index, item in enumerate(state)]
    else:
        return {name: np.array(state)}
    return {key: array for part in parts for key, array in part.items()}


def unpack(like: State, name: str, snapshot: Snapshot) -> State:
    """What `pack` was given. `like` is any state of the same type."""
    kind: Any = type(like)
    value: State
    if dataclasses.is_dataclass(kind):
        names = (field.name for field in dataclasses.fields(kind))
        value = type(like)(**{part: unpack(getattr(like, part), f"{name}.{part}", snapshot) for part in names})
    elif _is_list_of_records(like):
        value = kind(unpack(item, f"{name}.{index}", snapshot) for index, item in enumerate(kind(like)))
    elif issubclass(type(like), np.ndarray):
        value = kind.copy(np.asarray(snapshot[name]))
    elif issubclass(type(like), tuple):
        value = kind._make(np.asarray(snapshot[name]).tolist())
    else:
        value = kind(np.asarray(snapshot[name]).tolist())
    return value


def checksum(snapshot: Snapshot) -> int:
    """Of every array but the checksum itself."""
    total = 0
    for key in sorted(snapshot.keys() - {CHECKSUM}):
        array = np.asarray(snapshot[key])
        total = zlib.crc32(f"{key}{array.dtype.str}{array.shape}".encode() + array.tobytes(), total)
    return total
