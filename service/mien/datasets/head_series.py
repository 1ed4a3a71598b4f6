"""Series of head motion without pictures: read from sets that have none, or tracked once from frames."""

import csv
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.actions.estimator import in_view
from mien.affect.gestures import Gestures
from mien.affect.head_motion import HEAD, Head
from mien.affect.speech import Speech
from mien.affect.strokes import Strokes, is_gesture
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.session import Tracked

# The acts of prompted.csv that are gestures. It has five others.
PROMPTED_GESTURES = {"nod": "nod", "nod-smiling": "nod", "shake": "shake"}
LAST_PERSON_FITTED = 6  # of prompted.csv. The others are for reports.
SENTENCES = {"affirmative": "nod", "negative": "shake"}

# In the signers' own 100 points.
_EYES, _NOSE = slice(0, 16), slice(36, 48)
_NECK_TO_NOSE = 1.3  # in widths of the two eyes together


class Moment(NamedTuple):
    t: float
    head: Head
    speaking: bool = False
    continuous: bool = True


Series = list[Moment]
Span = tuple[float, float]


class Take(NamedTuple):
    person: int
    act: str
    series: Series


class Talk(NamedTuple):
    path: Path
    fitted: bool  # Every other person is kept for reports.
    coded: dict[str, bool]  # whether people coded it for a `nod`, and for a `shake`


def gestures_in(
    series: Series, strictness: float = 1.0, test: Callable[[Strokes], bool] = is_gesture
) -> Iterator[tuple[float, str]]:
    """When each is recognised, and its kind."""
    gestures = Gestures()
    for index, (t, head, speaking, continuous) in enumerate(series):
        if not (index and continuous):
            gestures.jump(head)
        if kind := gestures.update(head, t, speaking, strictness, test=test):
            yield t, kind


def of_tracked(frames: Iterable[Tracked]) -> Series:
    """From a one-face session of the default tracker."""
    series, speech = [], Speech()
    for frame in frames:
        for fit, continuous in frame.sightings.values():
            speaking = speech.update(in_view(fit.levels, fit), frame.t)
            series.append(Moment(frame.t, Head.of(fit), speaking, continuous))
    return series


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with datasets.required(path).open(newline="", encoding="utf-8-sig") as file:
        yield from csv.DictReader(file)


def _moment(row: dict[str, str]) -> Moment:
    pose = Pose(float(row["yaw"]), float(row["pitch"]), float(row["roll"]))
    eyes = float(row["eyes"]) / math.cos(math.radians(pose.yaw))  # as if it faced the camera
    return Moment(float(row["t"]), Head(pose, complex(float(row["nose_x"]), float(row["nose_y"])), eyes))


def prompted(root: Path) -> Iterator[Take]:
    """Nobody speaks in these."""
    takes = itertools.groupby(_rows(root / "prompted.csv"), lambda row: (row["person"], row["act"], row["take"]))
    for (person, act, _), rows in takes:
        yield Take(int(person), act, [*map(_moment, rows)])


def signing(root: Path) -> Iterator[tuple[Series, list[Span]]]:
    """Each clip, with its spans of negation."""
    negations = [row for row in _rows(root / "signing-labels.csv") if row["kind"] == "negation"]
    for clip, rows in itertools.groupby(_rows(root / "signing.csv"), lambda row: row["clip"]):
        spans = [(float(row["start"]), float(row["end"])) for row in negations if row["clip"] == clip]
        yield [*map(_moment, rows)], spans


def signer(root: Path, name: str, kind: str) -> tuple[Series, list[Span]]:
    """A recording of one of the `SENTENCES`, with their spans. It has no pose, so the nose's place stands in for it."""
    recording = np.load(datasets.required(root / f"{name}_{kind}.npz"))
    times, points = recording["t"].tolist(), lm.as_points(recording["points"].astype(float))
    noses = points[:, _NOSE].mean(axis=1)
    eyes = float(np.median(np.ptp(points[:, _EYES].real, axis=1)))
    angles = (noses - np.median(noses.real) - 1j * np.median(noses.imag)) * np.degrees(1) / _NECK_TO_NOSE / eyes
    rolls = np.angle(points[:, _EYES].reshape(-1, 2, 8).mean(axis=2) @ [-1, 1], deg=True)
    series = [
        Moment(t, Head(Pose(angle.real, -angle.imag, roll), angle * HEAD.nose_per_degree * eyes, eyes))
        for t, angle, roll in zip(times, angles.tolist(), rolls.tolist(), strict=True)
    ]
    edges = np.flatnonzero(np.diff(recording["label"].astype(bool), prepend=False, append=False)).reshape(-1, 2)
    return series, [(times[first], times[after - 1]) for first, after in edges.tolist()]


def talks(root: Path) -> list[Talk]:
    return [
        Talk(
            root / row["file"], int(row["person"]) % 2 == 0, {"nod": row["nods"] == "1", "shake": row["shakes"] == "1"}
        )
        for row in datasets.labels(root, "person", "nods", "shakes")
    ]
