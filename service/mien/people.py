"""What a session remembers of each face beyond where it is: its baseline, its gestures and its state."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.actions import coder, units
from mien.actions.baselines import Baseline
from mien.actions.calibration import Calibration, Neutral, neutral_of
from mien.actions.coder import Coder
from mien.affect.reader import Reader
from mien.affect.rules import LIVINGSTON, Rules
from mien.core import snapshots
from mien.core.arrays import Points, Snapshot
from mien.errors import MienError
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box
from mien.geometry.pose import Pose
from mien.options import Options
from mien.results import CalibrationFailedEvent, Event, Face, FaceEvent, HeadPose
from mien.trackers import Kit
from mien.tracking.identities import Sighting
from mien.tracking.tracker import Fit


@dataclass(slots=True)
class _Person:
    coder: Coder = field(default_factory=Coder)
    reader: Reader = field(default_factory=Reader)


class People:
    def __init__(self, options: Options, kit: Kit, still: bool) -> None:
        self._options, self._still = options, still
        self._evidence, self._coarseness = kit.evidence, kit.coarseness
        self._people: dict[int, _Person] = {}
        self._next: Coder | None = None
        self.rules = options.rules or LIVINGSTON

    def set_rules(self, rules: Rules) -> None:
        self.rules = rules
        for person in self._people.values():
            person.reader.decision.reopen()

    def follow(
        self,
        seen: Collection[int],
        ids: Collection[int],
        baselines: Mapping[int, Baseline],
        t: float,
        events: list[Event],
    ) -> None:
        """Meets the faces that are new, and parts from those that are no longer among `ids`."""
        for key in [key for key in self._people if key not in seen]:
            person = self._people[key]
            person.coder.lose_sight(t, key not in ids, events)
            person.reader.lose_sight(events)
            if key not in ids:
                del self._people[key]
                events.append(FaceEvent("face_lost", key))
        for key in [key for key in seen if key not in self._people]:
            reader = Reader(key, self._options.strictness, self._still, self._coarseness)
            person = _Person(self._next or Coder(), reader)
            person.coder.face, person.coder.mirrored = key, self._options.mirrored
            self._people[key], self._next = person, None
            if key in baselines:
                self.set_baseline(baselines[key], key)
            events.append(FaceEvent("face_found", key))
        if self._next and self._next.calibration.wanted and self._next.calibration.update(None, t):
            self._next.calibration = Calibration()
            events.append(CalibrationFailedEvent(None, "no_face"))

    def read(self, key: int, sighting: Sighting, t: float, elapsed: float, events: list[Event]) -> Face:
        fit, person, options = sighting.fit, self._people[key], self._options
        if self._still:
            aus = coder.still(self._levels(fit), fit.pose, options.mirrored)
        else:
            aus = person.coder.update(self._levels(fit), fit.pose, t, elapsed if sighting.continuous else 0.0, events)
        person.reader.watch_head(fit.pose, aus, t, sighting.continuous, events)
        cues = person.reader.cues(aus, t, events)
        return Face(
            id=key,
            confidence=_rounded(fit.confidence, 3),
            box=_box(fit.points),
            landmarks=_landmarks(fit.points, options.landmarks),
            pose=HeadPose(*[_rounded(angle, 2) for angle in fit.pose]),
            visibility={part: _rounded(seen, 2) for part, seen in zip(lm.REGIONS, fit.visibility, strict=True)},
            baseline=person.coder.baseline,
            teeth=aus.pop("teeth"),
            aus=aus,
            cues=list(cues),
            state=person.reader.state(self.rules, cues, t, fit.confidence, events) if options.states else None,
        )

    def _levels(self, fit: Fit) -> list[float]:
        return coder.in_view(self._evidence.levels(fit), fit.pose, fit.visibility)

    def _coder(self, face: int | None) -> Coder:
        if face is None and len(self._people) > 1:
            raise MienError("ambiguous_face", f"the session has the faces {list(self._people)}: say which with `face`")
        if face is None and not self._people:
            self._next = self._next or Coder()
            return self._next
        if face is not None and face not in self._people:
            raise MienError("no_such_face", f"the session has no face {face}; it has {list(self._people)}")
        return self._people[next(iter(self._people)) if face is None else face].coder

    def calibrate(self, face: int | None) -> None:
        self._coder(face).calibration = Calibration(wanted=True)

    def baseline(self, face: int | None) -> Baseline:
        found = self._coder(face) if self._people or face is not None else self._next or Coder()
        if found.baseline == "prior":
            raise MienError("no_baseline", "no baseline has been learnt yet: that takes a second of a face in view")
        return self._document(found.neutral, calibrated=found.baseline == "calibrated", same_camera=False)

    def baseline_from(self, fits: Iterable[Fit], posed: bool) -> Baseline:
        rows = np.array([[*self._levels(fit), *fit.pose] for fit in fits])
        if not len(rows):
            raise MienError("no_baseline", "there is no frame with the face to take a baseline from")
        return self._document(neutral_of(rows, posed=posed), calibrated=posed, same_camera=True)

    def _document(self, neutral: Neutral, *, calibrated: bool, same_camera: bool) -> Baseline:
        return Baseline(
            format_version=1,
            model=self._evidence.checksum,
            kind="calibrated" if calibrated else "learnt",
            levels=dict(zip(units.FACIAL, neutral.levels, strict=True)),
            pose=neutral.pose,
            same_camera=same_camera,
        )

    def set_baseline(self, baseline: Baseline, face: int | None) -> None:
        levels = baseline.levels if baseline.model == self._evidence.checksum else {}
        neutral = Neutral([levels.get(name) for name in units.FACIAL], Pose(*baseline.pose))
        self._coder(face).take(neutral, exact=baseline.kind == "calibrated", same_camera=baseline.same_camera)

    def snapshot(self) -> Snapshot:
        # Between `track` and `read`, these are not the ids that tracking has.
        packed = {"people": np.array(list(self._people), np.int64), "waiting": np.array(self._next is not None)}
        if self._next:
            packed |= snapshots.pack(self._next, "next")
        for key, person in self._people.items():
            packed |= snapshots.pack(person, f"person{key}")
        return packed

    def restore(self, snapshot: Snapshot) -> None:
        ids = np.asarray(snapshot["people"]).tolist()
        self._people = {key: snapshots.unpack(_Person(), f"person{key}", snapshot) for key in ids}
        self._next = snapshots.unpack(Coder(), "next", snapshot) if snapshot["waiting"] else None


def _rounded(value: float, digits: int) -> float:
    """`round` with digits goes by way of decimal text, which takes several times as long."""
    scale: int = 10**digits
    return round(value * scale) / scale


def _box(points: Points) -> list[float]:
    if len(points) != lm.COUNT:
        points = head.completed(points)  # The box does not jump when a point goes missing.
    return [_rounded(value, 1) for value in Box.around(points)]


def _landmarks(points: Points, scheme: str) -> list[list[float] | None] | None:
    if scheme == "none":
        return None
    pairs: list[Any] = schemes.reduced(points, int(scheme)).view(np.float64).round(2).reshape(-1, 2).tolist()
    return pairs if len(points) == lm.COUNT else [None if math.isnan(pair[0]) else pair for pair in pairs]
