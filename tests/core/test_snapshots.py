import dataclasses
import math
from collections import deque
from typing import NamedTuple

import numpy as np
import pytest

from mien import MienError
from mien.core import snapshots
from mien.core.arrays import Floats


class Pair(NamedTuple):
    low: float = 0.0
    high: float = 0.0


@dataclasses.dataclass
class Switch:
    on: bool = False
    since: float = -math.inf


@dataclasses.dataclass
class State:
    count: int = 0
    place: complex = 0j
    label: str = ""
    pair: Pair = dataclasses.field(default_factory=Pair)
    history: list = dataclasses.field(default_factory=list)
    switches: list = dataclasses.field(default_factory=lambda: [Switch(), Switch()])


STATE = State(2**53, 1 + 2j, "line\nbreak é", Pair(0.1, 0.2), [1.5, 2.5, 3.5], [Switch(np.True_, 0.3), Switch()])


def test_state_comes_back_from_bytes_with_its_values_and_types():
    packed = snapshots.pack(STATE, "state")
    read = snapshots.from_bytes(snapshots.to_bytes(packed))
    restored = snapshots.unpack(State(), "state", read)
    assert restored == STATE
    assert (type(restored.count), type(restored.pair), type(restored.switches[0].on)) == (int, Pair, bool)
    assert snapshots.checksum(read) == snapshots.checksum(packed)


def test_an_array_that_comes_back_can_be_changed_and_keeps_its_shape():
    for array in (np.arange(6, dtype=np.uint8).reshape(2, 3).T, np.zeros((0, 2), complex)):
        read = snapshots.from_bytes(snapshots.to_bytes(snapshots.pack(array, "array")))
        restored = snapshots.unpack(np.zeros(1), "array", read)
        assert np.array_equal(restored, array) and restored.dtype == array.dtype and restored.flags.writeable


def test_state_whose_fields_have_changed_since_is_refused():
    reordered = dataclasses.make_dataclass("Switch", [("since", float, 0.0), ("on", bool, False)])
    for like, name in ((reordered(), "switch"), (Switch(), "other")):
        with pytest.raises(MienError) as caught:
            snapshots.unpack(like, name, snapshots.pack(Switch(), "switch"))
        assert caught.value.code == "bad_snapshot"


@pytest.mark.parametrize("data", [b"", b"[1]\n", b'[["a", "|O", [1]]]\n12345678', b'[["a", "<f8", [2]]]\n12345678'])
def test_bytes_that_are_not_plain_arrays_are_refused(data):
    with pytest.raises(MienError) as caught:
        snapshots.from_bytes(data)
    assert caught.value.code == "bad_snapshot"


@dataclasses.dataclass
class Sparse:
    since: float | None = None
    switch: Switch | None = dataclasses.field(default_factory=Switch)
    pair: Pair | None = None
    row: Floats | None = None
    levels: dict[str, float] = dataclasses.field(default_factory=dict)
    recent: deque[float] = dataclasses.field(default_factory=lambda: deque(maxlen=3))
    pairs: deque[Pair] = dataclasses.field(default_factory=deque)


def round_trip(state):
    return snapshots.unpack(Sparse(), "state", snapshots.from_bytes(snapshots.to_bytes(snapshots.pack(state, "state"))))


@pytest.mark.parametrize(
    "state",
    [Sparse(), Sparse(0.0, None, Pair(1, 2), np.ones(1), {"très las": 1.5, "b": 0}), Sparse(switch=Switch(True))],
)
def test_optional_fields_come_back_whatever_their_defaults_are(state):
    assert round_trip(state) == state


def test_a_deque_keeps_its_bound_and_its_items_types():
    restored = round_trip(Sparse(recent=deque([1.0, 2.0, 3.0], 3), pairs=deque([Pair(1, 2)])))
    restored.recent.append(4.0)
    assert list(restored.recent) == [2, 3, 4]
    assert (restored.pairs[0].high, restored.pairs.maxlen) == (2, None)
