"""A peer for nods and shakes, which no other program gives: Livingston's plain rule, on OpenFace 2's head pose.

The rule takes any three strokes in alternate directions. Its one setting is their least size.
"""

import csv
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mien import datasets
from mien.affect.gestures import GESTURES
from mien.affect.head_motion import Head
from mien.datasets import head_series
from mien.datasets.head_series import Moment, Series
from mien.evaluation.openface import LEAST_CONFIDENCE
from mien.geometry.pose import Pose

_SIZES = np.arange(20, 0, -0.25).tolist()  # degrees


def _count(series: Series, kind: str, size: float) -> int:
    return sum(found == kind for _, found in head_series.gestures_in(series, size / GESTURES.stroke, lambda _: True))


def strictest_sizes(head_motion: Path) -> dict[str, float]:
    """For nods and for shakes: the largest with which it finds every prompted one of the people in Mien's own fit."""
    takes: dict[str, list[Series]] = {"nod": [], "shake": []}
    for person, act, series in head_series.prompted(head_motion):
        if person <= head_series.LAST_PERSON_FITTED and act in head_series.PROMPTED_GESTURES:
            takes[head_series.PROMPTED_GESTURES[act]].append(series)
    return {
        kind: next((size for size in _SIZES if all(_count(series, kind, size) for series in each)), _SIZES[-1])
        for kind, each in takes.items()
    }


def gestures(openface_table: Path, sizes: Mapping[str, float]) -> Counter[str]:
    """Of its first face. No stroke spans a frame in which OpenFace was unsure."""
    series, last = [], -1
    with datasets.required(openface_table).open(encoding="utf-8") as file:
        for row in csv.DictReader(file, skipinitialspace=True):
            if row["face_id"] == "0" and float(row["confidence"]) >= LEAST_CONFIDENCE:
                down, left, roll = (math.degrees(float(row[f"pose_R{axis}"])) for axis in "xyz")
                head, frame = Head(Pose(-left, -down, roll), 0j, 1), int(row["frame"])
                series.append(Moment(float(row["timestamp"]), head, continuous=frame == last + 1))
                last = frame
    return Counter({kind: _count(series, kind, size) for kind, size in sizes.items()})
