"""One stream's state, and the way of a frame through it."""

import math
import numbers
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mien import artifacts, snapshots
from mien.actions.coder import Coder
from mien.affect.reader import Reader
from mien.arrays import Points, Snapshot
from mien.errors import MienError
from mien.frames.frame import Frame, Image
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box
from mien.geometry.schemes import VIEWS
from mien.options import parse_options
from mien.results import Event, Face, FaceEvent, FrameResult, HeadPose
from mien.tracking.finder import Finder
from mien.tracking.identities import Identities, Sighting
from mien.tracking.neural import NeuralTracker

SNAPSHOT_VERSION = 1

ModelSource = artifacts.Models | Path | str | None


@dataclass(slots=True)
class _Person:
    coder: Coder = field(default_factory=Coder)
    reader: Reader = field(default_factory=Reader)


@dataclass(slots=True)
class _Clock:
    frames: int = 0
    t: float = -math.inf


class Session:
    """Takes the frames of one stream in order. docs/api.md lists the options. For one thread at a time."""

    _still = False

    def __init__(self, *, models: ModelSource = None, **options: object) -> None:
        self.options = parse_options(options)
        self._models = models if isinstance(models, artifacts.Models) else artifacts.load(models)
        self.reset()

    def reset(self) -> None:
        """Starts afresh: ids, baselines and time."""
        region = Box(*self.options.region) if self.options.region else None
        finder = Finder(self._models.detector, NeuralTracker(self._models.landmarks), region)
        self._clock, self._identities = _Clock(), Identities(finder, self.options.faces, self.options.smoothing)
        self._people: dict[int, _Person] = {}

    def update(self, image: Image, t: float) -> FrameResult:
        """`t` is the capture time in seconds, from any origin. A frame that is refused changes nothing."""
        t = self._checked(t)
        frame = Frame(image, self._identities.shrinkage())
        sightings = self._identities.update(frame, t)
        events = self._comings_and_goings(sightings)
        faces = [self._read(key, sighting, t, events) for key, sighting in sightings.items()]
        result = FrameResult(
            id=self._clock.frames,
            t=t,
            width=frame.width,
            height=frame.height,
            faces=faces,
            events=[] if self._still else events,
        )
        self._clock = _Clock(self._clock.frames + 1, t)
        return result

    def _checked(self, t: float) -> float:
        if not isinstance(t, numbers.Real) or not math.isfinite(t):
            raise MienError("bad_time", f"the frame's time is {t!r}, not a number of seconds")
        if t <= self._clock.t:
            raise MienError("stale_time", f"the frame's time, {t}, is not after the last frame's, {self._clock.t}")
        return float(t)

    def _comings_and_goings(self, sightings: dict[int, Sighting]) -> list[Event]:
        events: list[Event] = []
        for key in sorted(self._people.keys() - sightings.keys()):
            self._people[key].reader.lose_sight(events)
            if key not in self._identities.tracks:
                del self._people[key]
                events.append(FaceEvent("face_lost", key))
        for key in sorted(sightings.keys() - self._people.keys()):
            self._people[key] = _Person(reader=Reader(key, self.options.strictness, self._still))
            events.append(FaceEvent("face_found", key))
        return events

    def _read(self, key: int, sighting: Sighting, t: float, events: list[Event]) -> Face:
        fit, person, neutral = sighting.fit, self._people[key], self._models.neutral_face
        visibility = {region: round(seen, 2) for region, seen in zip(lm.REGIONS, fit.visibility, strict=True)}
        elapsed = None if self._still else t - self._clock.t if sighting.continuous else 0.0
        aus = person.coder.update(
            neutral.measure(fit.points, fit.pose), visibility, neutral, elapsed, self.options.mirrored
        )
        person.reader.watch_head(fit.pose, t, sighting.continuous, events)
        cues = person.reader.cues(aus, t, events)
        return Face(
            id=key,
            confidence=round(fit.confidence, 3),
            box=_box(fit.points),
            landmarks=_landmarks(fit.points, self.options.landmarks),
            pose=HeadPose(*[round(angle, 2) for angle in fit.pose]),
            visibility=visibility,
            baseline=person.coder.baseline,
            aus=aus,
            cues=list(cues),
            state=person.reader.state(cues, t, fit.confidence, events) if self.options.states else None,
        )

    def snapshot(self) -> Snapshot:
        """The whole state as plain arrays, for `restore` in a session with the same options and models."""
        packed = {"version": np.array(SNAPSHOT_VERSION), "options": np.array(self.options.model_dump_json())}
        packed |= snapshots.pack(self._clock, "clock") | self._identities.snapshot()
        for key, person in self._people.items():
            packed |= snapshots.pack(person, f"person{key}")
        return packed | {snapshots.CHECKSUM: np.array(snapshots.checksum(packed))}

    def restore(self, snapshot: Snapshot) -> None:
        if not np.array_equal(snapshot.get("version", -1), SNAPSHOT_VERSION):
            raise MienError("bad_snapshot", f"this is not a snapshot of version {SNAPSHOT_VERSION}")
        if not np.array_equal(snapshot.get(snapshots.CHECKSUM, -1), snapshots.checksum(snapshot)):
            raise MienError("bad_snapshot", "the snapshot is incomplete or damaged")
        if str(snapshot["options"]) != self.options.model_dump_json():
            raise MienError("bad_snapshot", f"the snapshot is of a session with other options: {snapshot['options']}")
        self._clock = snapshots.unpack(_Clock(), "clock", snapshot)
        self._identities.restore(snapshot)
        self._people = {key: snapshots.unpack(_Person(), f"person{key}", snapshot) for key in self._identities.tracks}


class _Still(Session):
    _still = True


def analyze(image: Image, *, models: ModelSource = None, **options: object) -> FrameResult:
    """One still picture. Unless `faces` says otherwise, every face in it."""
    return _Still(models=models, **{"faces": "all"} | options).update(image, 0.0)


def _box(points: Points) -> list[float]:
    x, y = points.real.tolist(), points.imag.tolist()
    left, top = min(x), min(y)
    return [round(left, 1), round(top, 1), round(max(x) - left, 1), round(max(y) - top, 1)]


def _landmarks(points: Points, scheme: str) -> list[list[float]] | None:
    if scheme == "none":
        return None
    shown = points if scheme == "70" else VIEWS[scheme] @ points
    pairs: list[list[float]] = shown.view(np.float64).round(2).reshape(-1, 2).tolist()
    return pairs
