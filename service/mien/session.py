"""One stream's state, and the way of a frame through it.

    frames -> detection -> tracking -> eyes, actions -> affect -> results

Each stage is the package of that name. `Session.track` runs those up to tracking, and `Session.read` the rest.
A tracker measures a level for each action unit. Less the person's baseline, that level is the unit's grade.
What becomes of a result, such as its CSV columns, is decided in `export`.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from mien.actions.baselines import Baseline, parse_baseline
from mien.actions.blendshapes import blendshapes_of
from mien.actions.calibration import BaselineValues, Calibration, baseline_of, row_of
from mien.actions.estimator import ActionEstimator, in_view, of_still
from mien.actions.sides import with_sides
from mien.actions.sources import LevelSource, load_level_source
from mien.affect.conditions import met_by
from mien.affect.estimator import AffectEstimator
from mien.affect.rules import LIVINGSTON, check_signals, conditions_of, parse_rules, tree_of
from mien.affect.summary import RunningTotals
from mien.core import model_files, snapshots
from mien.core.arrays import Snapshot
from mien.detection.detector import Detector
from mien.detection.models import load_detector
from mien.errors import MienError
from mien.eyes.estimator import EyeEstimator
from mien.frames.frame import Frame, Image
from mien.geometry.camera import camera_of
from mien.geometry.crop import Box
from mien.options import FILE_DEFAULTS, Options, parse_options
from mien.results import CalibrationFailedEvent, Event, Face, FaceEvent, FrameResult, Summary
from mien.tracking import reporting
from mien.tracking.clock import Clock
from mien.tracking.finder import Finder
from mien.tracking.identities import Identities, Setting, Sighting
from mien.tracking.models import TRACKERS
from mien.tracking.neural.network import LandmarkNetwork
from mien.tracking.neural.tracker import NeuralTracker
from mien.tracking.position import Locator
from mien.tracking.tracker import Fit, Tracker

SNAPSHOT_VERSION = 2


@dataclass(frozen=True, slots=True)
class Models:
    """What the stages need for one value of the `tracker` option. Immutable, and shared by every session."""

    folder: Path
    tracker_name: str
    detector: Detector
    tracker: Tracker[Any]
    level_source: LevelSource

    @property
    def landmarks(self) -> LandmarkNetwork:
        """The neural tracker's network, for those who run it on crops of their own."""
        return cast(NeuralTracker, load_models(self).tracker).network


ModelSource = Models | Path | str | None


def load_models(source: ModelSource = None, tracker: str = "neural") -> Models:
    """Loads once in each process. Call it early, and a bad file is reported before the first frame."""
    if not isinstance(source, Models):
        return _load_models(model_files.folder_of(source), tracker)
    return source if source.tracker_name == tracker else _load_models(source.folder, tracker)


@functools.cache
def _load_models(folder: Path, tracker: str) -> Models:
    if tracker != "neural":
        model_files.need_numba(f"tracker: {tracker}")
    detector = load_detector(folder, tracker)
    return Models(folder, tracker, detector, TRACKERS[tracker].load(folder), load_level_source(folder, tracker))


class Tracked(NamedTuple):
    """What tracking made of one frame. It holds no pixels."""

    id: int
    t: float
    elapsed: float
    width: int
    height: int
    sightings: dict[int, Sighting]
    ids: tuple[int, ...]  # of every track, in sight or not
    settings: Mapping[int, Setting] = {}  # of the sightings


@dataclass(slots=True)
class _Person:
    """What the stages after tracking remember of one face."""

    eyes: EyeEstimator = field(default_factory=EyeEstimator)
    actions: ActionEstimator = field(default_factory=ActionEstimator)
    affect: AffectEstimator = field(default_factory=AffectEstimator)
    locator: Locator = field(default_factory=Locator)


class Session:
    """Takes the frames of one stream in order. docs/api/library.md lists the options. For one thread at a time."""

    _still = False

    def __init__(self, *, models: ModelSource = None, **options: object) -> None:
        self.options = parse_options(options)
        self._tree, self._conditions = tree_of(self.options.rules), conditions_of(self.options.rules)
        self._models = load_models(models, self.options.tracker)
        self.reset()

    def reset(self) -> None:
        """Starts afresh: ids, baselines, time and the summary. The rules stay."""
        options, models = self.options, self._models
        tracker = models.tracker
        if isinstance(tracker, NeuralTracker) and {"blendshapes", "sides"} & {*options.include}:
            tracker = replace(tracker, detailed=True)
        finder = Finder(models.detector, tracker, Box(*options.region) if options.region else None)
        self.clock, self._identities = Clock(), Identities(finder, options.faces, options.smoothing)
        self._people: dict[int, _Person] = {}
        self._for_next_face: ActionEstimator | None = None  # holds a baseline or a calibration
        self._totals = RunningTotals()
        self._totals.expect(options.rules or LIVINGSTON)

    def update(self, image: Image, t: float) -> FrameResult:
        """`t` is the capture time in seconds, from any origin. A refused frame changes no later result."""
        return self.clock.in_callers_time(self.read(self.track(image, t)), t)

    def track(self, image: Image, t: float) -> Tracked:
        """The first half of `update`. A file can be tracked to its end, and read once its baselines are known."""
        stamp, t, number = t, self.clock.check(t), self.clock.frames
        # Frames: decode the picture, no finer than the faces need.
        frame = Frame(image, self._identities.max_reduction)
        # Detection and tracking: follow known faces, end their ids at a cut (tracking/continuity.py), find new ones.
        sightings = self._identities.update(frame, t)
        elapsed = self.clock.advance(stamp, t)
        ids, settings = (*self._identities.tracks,), self._identities.settings()
        return Tracked(number, t, elapsed, frame.width, frame.height, sightings, ids, settings)

    def read(self, tracked: Tracked, baselines: Mapping[int, Baseline] | None = None) -> FrameResult:
        """The second half of `update`. `baselines` are for the faces that appear in this frame, by id."""
        events: list[Event] = []
        self._note_departures(tracked, events)
        self._note_arrivals(tracked, baselines or {}, events)
        faces = [self._read_face(key, tracked, events) for key in tracked.sightings]
        self._totals.add(tracked.t, [face for face in faces if tracked.sightings[face.id].continuous], events)
        return FrameResult(
            id=tracked.id,
            t=tracked.t,
            width=tracked.width,
            height=tracked.height,
            faces=faces,
            events=[] if self._still else events,
            include=self.options.include,
        )

    def _read_face(self, key: int, tracked: Tracked, events: list[Event]) -> Face:
        (fit, continuous), person, options, t = tracked.sightings[key], self._people[key], self.options, tracked.t
        levels = in_view(self._models.level_source.levels(fit), fit)
        elapsed = tracked.elapsed if continuous else 0.0
        person.actions.calibrate(levels, fit, t, events)

        # Eyes: openness and gaze, then whether they are shut, and blinks (eyes/blinks.py).
        closure = person.actions.closure(levels)
        look = person.eyes.look(fit, closure, person.actions.baseline_eyes, None if self._still else elapsed)
        lids = person.eyes.lids(look.eyes, closure, t, continuous, events)

        # Actions: grade each unit against the person's baseline.
        if self._still:
            actions = of_still(levels, fit.pose, options.mirrored)
        else:
            actions = person.actions.update(levels, fit.pose, lids, elapsed)
        aus, blendshapes = actions.units, None
        if fit.details and fit.eyes:
            changes = person.actions.changes(levels, fit, lids, None if self._still else elapsed)
            if "sides" in options.include:
                aus = with_sides(aus, changes, fit.eyes, options.mirrored)
            if "blendshapes" in options.include:
                blendshapes = blendshapes_of(changes, look.eyes, options.mirrored)

        # Affect: nods and shakes, then cues.
        cues = person.affect.update(tracked.sightings[key], levels, actions, look.cues, t, events)

        # Results.
        camera = camera_of(tracked.width, tracked.height, options.fov)
        face = Face(
            id=key,
            confidence=reporting.rounded(fit.confidence, 3),
            box=reporting.box(fit.points),
            landmarks=reporting.landmarks(fit.points, options.landmarks),
            pose=reporting.head_pose(fit.pose),
            position=person.locator.update(fit, camera, elapsed),
            eyes=look.eyes,
            gaze=look.gaze,
            visibility={region: reporting.rounded(seen, 2) for region, seen in fit.visibility.items()},
            baseline=person.actions.baseline_kind,
            aus=aus,
            teeth=actions.teeth,
            cues=list(cues),
            state=None,
            landmarks_3d=person.locator.points(fit, camera) if "landmarks_3d" in options.include else None,
            blendshapes=blendshapes,
        )

        # The state comes last, because a rule's conditions can ask for any number in the face.
        if options.states:
            held = cues | met_by(face, self._conditions) if self._conditions else cues
            state = person.affect.state(self._tree, held, t, fit.confidence, events)
            object.__setattr__(face, "state", state)  # It is frozen for users, and none has seen it yet.
        return face

    def _note_departures(self, tracked: Tracked, events: list[Event]) -> None:
        for key in [key for key in self._people if key not in tracked.sightings]:
            person, for_good = self._people[key], key not in tracked.ids
            person.actions.lose_sight(tracked.t, for_good, events)
            person.affect.lose_sight(events)
            if for_good:
                del self._people[key]
                events.append(FaceEvent("face_lost", key))

    def _note_arrivals(self, tracked: Tracked, baselines: Mapping[int, Baseline], events: list[Event]) -> None:
        options = self.options
        for key in [key for key in tracked.sightings if key not in self._people]:
            actions, self._for_next_face = self._for_next_face or ActionEstimator(), None
            actions.face, actions.mirrored = key, options.mirrored
            affect = AffectEstimator(key, options.strictness, self._still, TRACKERS[options.tracker].pose_noise)
            self._people[key] = _Person(EyeEstimator(key, options.mirrored), actions, affect)
            if key in baselines:
                self.set_baseline(baselines[key], key)
            events.append(FaceEvent("face_found", key))
        if (
            self._for_next_face
            and self._for_next_face.calibration
            and self._for_next_face.calibration.update(None, tracked.t)
        ):
            self._for_next_face.calibration = None
            events.append(CalibrationFailedEvent(None, "no_face"))

    def calibrate(self, face: int | None = None) -> None:
        """Takes the next second of frames as neutral. An event gives the outcome."""
        self._actions_of(face).calibration = Calibration()

    def baseline(self, face: int | None = None) -> Baseline:
        actions = (
            self._actions_of(face) if self._people or face is not None else self._for_next_face or ActionEstimator()
        )
        if actions.baseline_kind == "prior":
            raise MienError("no_baseline", "no baseline has been learnt yet: that takes a second of a face in view")
        calibrated = actions.baseline_kind == "calibrated"
        return actions.baseline.document(self._models.level_source.checksum, calibrated=calibrated, same_camera=False)

    def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        """With no face in the session, it is for the first to appear."""
        document = parse_baseline(baseline)
        values = BaselineValues.of(document, self._models.level_source.comparable(document.model))
        self._actions_of(face).set_baseline(
            values, exact=document.kind == "calibrated", same_camera=document.same_camera
        )

    def baseline_from(self, fits: Iterable[Fit], *, posed: bool) -> Baseline:
        """From some of one person's tracked frames: `posed` as neutral, or else a fair sample of all."""
        source = self._models.level_source
        rows = np.array([row_of(in_view(source.levels(fit), fit), fit) for fit in fits])
        if not len(rows):
            raise MienError("no_baseline", "there is no frame with the face to take a baseline from")
        return baseline_of(rows, posed=posed).document(source.checksum, calibrated=posed, same_camera=True)

    def _actions_of(self, face: int | None) -> ActionEstimator:
        if face is None and len(self._people) > 1:
            raise MienError("ambiguous_face", f"the session has the faces {list(self._people)}: say which with `face`")
        if face is None and not self._people:
            self._for_next_face = self._for_next_face or ActionEstimator()
            return self._for_next_face
        if face is not None and face not in self._people:
            raise MienError("no_such_face", f"the session has no face {face}; it has {list(self._people)}")
        return self._people[next(iter(self._people)) if face is None else face].actions

    def set_rules(self, rules: object) -> None:
        """Replaces the decision tree from the next frame on. `rules` are as the option takes them."""
        parsed = parse_rules(rules)
        check_signals(parsed, self.options.include, self.options.landmarks)
        self._totals.expect(parsed or LIVINGSTON)
        for person in self._people.values():
            person.affect.decision.reopen()
        self.options = self.options.model_copy(update={"rules": parsed})
        self._tree, self._conditions = tree_of(parsed), conditions_of(parsed)

    def summary(self) -> Summary:
        return self.clock.without_false_seconds(self._totals.summary(states=self.options.states))

    def snapshot(self) -> Snapshot:
        """The whole state as plain arrays, for `restore` with the same models and options. It brings its rules."""
        options = self.options.model_dump_json().encode()  # An array of text takes four bytes a letter.
        packed = {"version": np.array(SNAPSHOT_VERSION), "options": np.array(options)}
        packed |= snapshots.pack(self.clock, "clock") | self._identities.snapshot()
        packed |= snapshots.pack(self._totals, "totals")
        # Between `track` and `read`, these are not the ids that tracking has.
        packed["people"] = np.array(list(self._people), np.int64)
        for key, person in self._people.items():
            packed |= snapshots.pack(person, f"person{key}")
        if self._for_next_face:
            packed |= snapshots.pack(self._for_next_face, "next")
        return packed | {snapshots.CHECKSUM: np.array(snapshots.checksum(packed))}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, models: ModelSource = None) -> Self:
        _check(snapshot)
        session = cls(models=models, **dict(_options_of(np.asarray(snapshot["options"]).item())))
        session.clock = snapshots.unpack(Clock(), "clock", snapshot)
        session._totals = snapshots.unpack(RunningTotals(), "totals", snapshot)
        session._identities.restore(snapshot)
        for key in np.asarray(snapshot["people"]).tolist():
            session._people[key] = snapshots.unpack(_Person(), f"person{key}", snapshot)
        if "next" in snapshot:
            session._for_next_face = snapshots.unpack(ActionEstimator(), "next", snapshot)
        return session

    def restore(self, snapshot: Snapshot) -> None:
        restored = self.from_snapshot(snapshot, self._models)  # apart, so that a refusal changes nothing
        if restored.options != self.options.model_copy(update={"rules": restored.options.rules}):
            options = restored.options.model_dump_json()
            raise MienError("bad_snapshot", f"the snapshot is of a session with other options: {options}")
        vars(self).update(vars(restored))


@functools.lru_cache(64)  # A REST session may be restored for every frame.
def _options_of(text: bytes) -> Options:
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
