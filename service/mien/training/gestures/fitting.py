"""Finds the weights of the doubts. A stretch of motion counts by its least doubtful frame, as it does in a session."""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mien.affect.strokes import Doubts, Strokes, doubts
from mien.core.arrays import Floats
from mien.datasets.head_series import Series, gestures_in
from mien.training.gestures.examples import Example

# What a mistake costs in each group. The default is for apps, so a false nod costs more than a small one missed.
COSTS = {
    "prompted": 3,
    "other prompted acts": 4,
    "signed": 1,
    "talk coded for nods": 2.5,
    "talk coded for shakes": 2,
    "nods in other talk": 2,
    "shakes in other talk": 1,
    "videos without gestures": 15,
    "frozen faces": 15,
    "pulled faces": 3,
    "bent poses": 3,
    "rendered": 3,
    "rendered, in time": 0.7,
    "rendered, small": 1,
    "other rendered motion": 2,
    "squeezed": 0.5,
    "other squeezed motion": 6,
    "scripted": 1,
    "scripted, in time": 0.25,
    "scripted, small": 0.2,
    "other scripted motion": 2,
}
_SHARPNESS = 12  # The odds that a case passes are its doubt to the power of minus this.
_THRIFT = 0.3  # the cost of a weight
_STEPS = 800
_ECHO = 0.3  # seconds after a wanted gesture in which strokes are still its own


class Case(NamedTuple):
    group: str
    wanted: bool
    frames: Floats  # a row of doubts for each frame that awaited the test


class _Candidate(NamedTuple):
    kind: str
    t: float
    began: float
    doubts: Floats  # as shares of the doubt that is allowed


def _candidates(series: Series, strictness: float) -> list[_Candidate]:
    found = []

    def note(strokes: Strokes) -> bool:
        shares = np.divide(doubts(strokes), strokes.allowed)
        found.append(_Candidate("nod" if strokes.nod else "shake", strokes.t, strokes.extremes[2].t, shares))
        return False

    collections.deque(gestures_in(series, strictness, note), 0)
    return found


def cases_of(example: Example) -> Iterator[Case]:
    found = {each: _candidates(example.series, each) for each in {1.0, *(one.strictness for one in example.wanted)}}
    for group, kind, start, end, strictness in example.wanted:
        rows = [each.doubts for each in found[strictness] if each.kind == kind and start <= each.t <= end]
        yield Case(group, True, np.array(rows))
    for kind, group in example.unwanted:
        own = [(one.start, one.end + _ECHO) for one in example.wanted if one.kind == kind]
        by_second = collections.defaultdict(list)
        for each in found[1.0]:
            if each.kind == kind and not any(start <= each.t <= end for start, end in own):
                by_second[math.floor(each.began)].append(each.doubts)
        yield from (Case(group, False, np.array(rows)) for rows in by_second.values())


def fit(cases: Sequence[Case]) -> Doubts:
    """Logistic regression on the logarithm of the summed doubt, by Adam, with no weight below 0."""
    cases = [case for case in cases if len(case.frames) and COSTS.get(case.group)]
    rows, sizes = np.vstack([case.frames for case in cases]), [len(case.frames) for case in cases]
    starts, owners = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(cases)), sizes)
    wanted, costs = np.array([case.wanted for case in cases]), np.array([COSTS[case.group] for case in cases])
    scales = np.minimum(rows, np.percentile(rows, 90, axis=0) + 1e-3).mean(axis=0) + 1e-3
    rows = rows / scales
    weights, mean, square = np.full(len(scales), 2 / len(scales)), np.zeros(len(scales)), np.zeros(len(scales))
    for step in range(_STEPS):
        totals = rows @ weights
        least = np.flatnonzero(totals == np.minimum.reduceat(totals, starts)[owners])
        best = least[np.unique(owners[least], return_index=True)[1]]
        doubt = totals[best] + 1e-6
        slope = (costs * (wanted - 1 / (1 + doubt**_SHARPNESS)) * _SHARPNESS / doubt) @ rows[best] + _THRIFT
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        stride = 0.02 * (1 - step / _STEPS) / (np.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-9)
        weights = np.maximum(weights - stride * mean, 0)
    return Doubts(*(weights / scales).round(3).tolist())


def passes(cases: Sequence[Case], weights: Doubts) -> dict[str, tuple[int, int]]:
    """For each group, how many of its cases pass the test, and how many it has."""
    outcomes = collections.defaultdict(list)
    for group, _, frames in cases:
        outcomes[group].append(bool(len(frames) and (frames @ weights).min() < 1))
    return {group: (sum(each), len(each)) for group, each in outcomes.items()}
