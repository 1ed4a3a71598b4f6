"""One stream's state, and the way of a frame through it."""

import functools
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mien import artifacts, trackers
from mien.actions.baselines import Baseline, parse_baseline
from mien.affect.rules import LIVINGSTON, parse_rules
from mien.affect.tally import Tally
from mien.core import model_files, snapshots
from mien.core.arrays import Snapshot
from mien.errors import MienError
from mien.frames.frame import Frame, Image
from mien.geometry.crop import Box
from mien.options import FILE_DEFAULTS, Options, parse_options
from mien.people import People
from mien.results import Event, FrameResult, Summary
from mien.tracking.finder import Finder
from mien.tracking.identities import Identities, Sighting
from mien.tracking.tracker import Fit

SNAPSHOT_VERSION = 1
_LATEST = 1e12  # seconds from the origin. Milliseconds since 1970 are beyond it.

ModelSource = artifacts.Models | Path | str | None


def load_models(folder: Path | str | None = None) -> ModelSource:
    """Loads the default tracker's models now, so that a bad file is reported before the first frame."""
    return artifacts.load(folder)


class Tracked(NamedTuple):
    """What tracking made of one frame. It holds no pixels."""

    id: int
    t: float
    elapsed: float
    width: int
    height: int
    sightings: dict[int, Sighting]
    ids: tuple[int, ...]  # of every track, in sight or not


@dataclass(slots=True)
class _Clock:
    frames: int = 0
    t: float = -math.inf


class Session:
    """Takes the frames of one stream in order. docs/api/library.md lists the options. For one thread at a time."""

    _still = False

    def __init__(self, *, models: ModelSource = None, **options: object) -> None:
        self.options = parse_options(options)
        self._models = models if isinstance(models, artifacts.Models) else model_files.folder_of(models)
        self.reset()

    def reset(self) -> None:
        """Starts afresh: ids, baselines, time and the summary. The rules stay."""
        kit = trackers.kit(self.options.tracker, self._models)
        finder = Finder(kit.detector, kit.tracker, Box(*self.options.region) if self.options.region else None)
        self._clock, self._identities = _Clock(), Identities(finder, self.options.faces, self.options.smoothing)
        self._people = People(self.options, kit, self._still)
        self._tally = Tally()
        self._tally.expect(self._people.rules)

    def update(self, image: Image, t: float) -> FrameResult:
        """`t` is the capture time in seconds, from any origin. A frame that is refused changes nothing."""
        return self.read(self.track(image, t))

    def track(self, image: Image, t: float) -> Tracked:
        """The first half of `update`. A file can be tracked to its end, and read once its baselines are known."""
        t, last = self._checked(t), self._clock
        frame = Frame(image, self._identities.shrinkage)
        sightings = self._identities.update(frame, t)
        self._clock = _Clock(last.frames + 1, t)
        return Tracked(last.frames, t, t - last.t, frame.width, frame.height, sightings, (*self._identities.tracks,))

    def read(self, tracked: Tracked, baselines: Mapping[int, Baseline] | None = None) -> FrameResult:
        """The second half of `update`. `baselines` are for the faces that appear in this frame, by id."""
        events: list[Event] = []
        self._people.follow(tracked.sightings.keys(), tracked.ids, baselines or {}, tracked.t, events)
        faces = [
            self._people.read(key, sighting, tracked.t, tracked.elapsed, events)
            for key, sighting in tracked.sightings.items()
        ]
        watched = [face for face in faces if tracked.sightings[face.id].continuous]
        self._tally.add(tracked.t, watched, events)
        return FrameResult(
            id=tracked.id,
            t=tracked.t,
            width=tracked.width,
            height=tracked.height,
            faces=faces,
            events=[] if self._still else events,
        )

    def calibrate(self, face: int | None = None) -> None:
        """Takes the next second of frames as neutral. An event gives the outcome."""
        self._people.calibrate(face)

    def baseline(self, face: int | None = None) -> Baseline:
        return self._people.baseline(face)

    def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        """With no face in the session, it is for the first to appear."""
        self._people.set_baseline(parse_baseline(baseline), face)

    def baseline_from(self, fits: Iterable[Fit], *, posed: bool) -> Baseline:
        """From some of one person's tracked frames: `posed` at rest, or else a fair sample of all."""
        return self._people.baseline_from(fits, posed)

    def set_rules(self, rules: object) -> None:
        """Replaces the decision tree from the next frame on. `rules` are as the option takes them."""
        parsed = parse_rules(rules)
        self._tally.expect(parsed or LIVINGSTON)
        self._people.set_rules(parsed or LIVINGSTON)
        self.options = self.options.model_copy(update={"rules": parsed})

    def summary(self) -> Summary:
        return self._tally.summary(states=self.options.states)

    def _checked(self, t: float) -> float:
        if not isinstance(t, numbers.Real) or not abs(t) < _LATEST:
            raise MienError("bad_time", f"the frame's time is {t!r}, not a number of seconds")
        if t <= self._clock.t:
            raise MienError("stale_time", f"the frame's time, {t}, is not after the last frame's, {self._clock.t}")
        return float(t)

    def snapshot(self) -> Snapshot:
        """The whole state as plain arrays, for `restore` with the same models and options. It brings its rules."""
        packed = {"version": np.array(SNAPSHOT_VERSION), "options": np.array(self.options.model_dump_json())}
        packed |= snapshots.pack(self._clock, "clock") | self._identities.snapshot()
        packed |= self._people.snapshot() | snapshots.pack(self._tally, "tally")
        return packed | {snapshots.CHECKSUM: np.array(snapshots.checksum(packed))}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, models: ModelSource = None) -> Self:
        _check(snapshot)
        session = cls(models=models, **dict(_options_of(str(snapshot["options"]))))
        session._clock = snapshots.unpack(_Clock(), "clock", snapshot)
        session._tally = snapshots.unpack(Tally(), "tally", snapshot)
        session._identities.restore(snapshot)
        session._people.restore(snapshot)
        return session

    def restore(self, snapshot: Snapshot) -> None:
        restored = self.from_snapshot(snapshot, self._models)  # apart, so that a refusal changes nothing
        if restored.options != self.options.model_copy(update={"rules": restored.options.rules}):
            raise MienError("bad_snapshot", f"the snapshot is of a session with other options: {snapshot['options']}")
        vars(self).update(vars(restored))


@functools.lru_cache(64)  # A REST session may be restored for every frame.
def _options_of(text: str) -> Options:
    try:
        return Options.model_validate_json(text)
    except ValueError:
        raise MienError("bad_snapshot", "the snapshot has options of another version of Mien") from None


def _check(snapshot: Snapshot) -> None:
    if not np.array_equal(snapshot.get("version", -1), SNAPSHOT_VERSION):
        raise MienError("bad_snapshot", f"this is not a snapshot of version {SNAPSHOT_VERSION}")
    if not np.array_equal(snapshot.get(snapshots.CHECKSUM, -1), snapshots.checksum(snapshot)):
        raise MienError("bad_snapshot", "the snapshot is incomplete or damaged")


class _Still(Session):
    _still = True


def analyze(image: Image, *, models: ModelSource = None, **options: object) -> FrameResult:
    """One still picture. Unless `faces` says otherwise, every face in it."""
    return _Still(models=models, **FILE_DEFAULTS | options).update(image, 0.0)
