"""Keeps an id on each face. There is no recognition: an identity is the continuity of a track."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from mien.core import snapshots
from mien.core.arrays import Pixels, Points, Snapshot
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene
from mien.tracking.continuity import Anchor, LastSeen, Vacancy, is_near, is_uncovered, size_difference
from mien.tracking.finder import Finder, Progress, SearchRequest
from mien.tracking.liveness import LIVENESS, Liveness, patience
from mien.tracking.passing import Course
from mien.tracking.rivals import Rivals
from mien.tracking.search_schedule import SearchSchedule
from mien.tracking.smoothing import Smoother
from mien.tracking.tracker import Fit, Memory

GRACE_SECONDS = 2.0  # A face that is out of sight keeps its id for this long.


@dataclass(frozen=True, slots=True)
class IdentityParameters:
    search_interval: float = 0.1  # The least seconds between searches, while every known face is in view.
    # The scene under a face that was already there changes less than this between two frames,
    was_just_there: float = 0.15
    was_there: float = 0.05  # and less than this over a longer time.
    gap: float = 1.0  # More seconds than this between two frames are a gap, as from a hidden tab or a pause.
    same_aspect: float = 0.03  # Aspect ratios that differ by less than this share are the same.


IDENTITIES = IdentityParameters()


@dataclass(slots=True)
class Track(Generic[Memory]):
    memory: Memory
    last: LastSeen = field(default_factory=LastSeen)
    anchor: Anchor = field(default_factory=Anchor)
    smoother: Smoother = field(default_factory=Smoother)
    excused: float = 0.0  # seconds since it was last seen that were a gap in the frames
    course: Course = field(default_factory=Course)
    liveness: Liveness = field(default_factory=Liveness)
    vacancy: Vacancy | None = None  # while it is out of sight
    covered: bool = False  # by a passer-by for whom there is no room. `memory` is then of that face.

    def watch_place(self, frame: Frame, interval: float) -> None:
        """For each frame after the one in which it was last seen, until it is seen again."""
        self.vacancy = self.vacancy or Vacancy(self.last.surroundings, self.last.last_local_change())
        if not self.course.front:
            self.vacancy.update(scene.surroundings(frame, self.last.crop), interval)

    @property
    def interrupted(self) -> bool:
        return bool(self.vacancy and self.vacancy.interrupted)

    def unlikeness(self, fit: Fit, t: float, by_shape: bool = True) -> float:
        return self.last.unlikeness(fit, self.course.expected(self.last.crop, t - self.last.t), by_shape)


class Sighting(NamedTuple):
    fit: Fit
    continuous: bool  # whether the face got here by moving from where it was in the last frame


class Setting(NamedTuple):
    """What tells, across tracks, whether a face in sight is a person and in which room. It shows nobody."""

    layout: Pixels
    surroundings: Pixels
    signs_of_life: int  # so far
    present: bool  # as a person who has come to stay


@dataclass(slots=True)
class _Stream:
    t: float = -math.inf
    width: int = 0
    height: int = 0
    resized_at: float = -math.inf
    reshaped_at: float = -math.inf  # to another aspect ratio
    next_id: int = 0
    # Faces that were seen and found no room: a row of centre and side for each.
    bystanders: Points = field(default_factory=lambda: np.zeros((0, 2), complex))
    search: Progress = field(default_factory=Progress)
    schedule: SearchSchedule = field(default_factory=SearchSchedule)


class _Now(NamedTuple):
    frame: Frame
    t: float
    layout: Pixels
    seen: dict[int, Sighting]
    passers: list[Crop]  # the faces that cover a track, and have none

    def crops(self) -> list[Crop]:
        return [sighting.fit.crop for sighting in self.seen.values()] + self.passers


class _Face(NamedTuple, Generic[Memory]):
    fit: Fit
    memory: Memory
    surroundings: Pixels

    @classmethod
    def of(cls, found: tuple[Fit, Memory], now: _Now) -> "_Face[Memory]":
        return cls(*found, scene.surroundings(now.frame, found[0].crop))


class Identities(Generic[Memory]):
    def __init__(self, finder: Finder[Memory], most: int, smoothing: bool) -> None:
        self._finder, self._tracker, self._most, self._smoothing = finder, finder.tracker, most, smoothing
        self._stream, self._rivals = _Stream(), Rivals(finder)
        self.tracks: dict[int, Track[Memory]] = {}

    def max_reduction(self, width: int, height: int) -> float:
        """How many times smaller the next frame, of this size, may be decoded."""
        allowed, in_view = math.inf, 0
        for track in self.tracks.values():
            allowed = min(allowed, self._tracker.max_reduction(track.last.crop))
            in_view += track.last.t == self._stream.t
        return min(allowed, self._finder.max_reduction(width, height)) if in_view < self._most else allowed

    def update(self, frame: Frame, t: float) -> dict[int, Sighting]:
        """The faces in this frame, by id. A track that ends is gone from `tracks`."""
        now = _Now(frame, t, scene.layout(frame), {}, [])
        self._end_absent_tracks(t)
        self._follow_resolution(now)
        self._follow(now)
        if len(now.seen) < self._most and self._search_is_due(now):
            for found in self._finder.search(frame, t, self._stream.search, self._search_request(now)):
                self._admit(_Face.of(found, now), now)
        if len(now.seen) < len(self.tracks):
            for track in self._missing(now).values():
                if not track.interrupted:
                    track.course.note_absence(track.last.crop, t - track.last.t, t - self._stream.t, now.crops())
        elif self._stream.bystanders.size:
            self._stream.bystanders = self._stream.bystanders[:0]
        self._replace_portrait(now)
        self._stream.t = t
        return dict(sorted(now.seen.items()))

    def settings(self) -> dict[int, Setting]:
        """Of the faces in the last frame, by id."""
        t = self._stream.t
        return {
            key: Setting(track.last.layout, track.last.surroundings, track.liveness.signs, track.liveness.is_present(t))
            for key, track in self.tracks.items()
            if track.last.t == t
        }

    def _end_absent_tracks(self, t: float) -> None:
        """A gap in the frames is no absence. Only one is excused, or a track in a time-lapse would never end."""
        interval = t - self._stream.t
        for key, track in list(self.tracks.items()):
            if interval > IDENTITIES.gap and not track.excused:
                track.excused = interval
            hidden = 0.0 if track.covered else track.course.hidden  # Someone who stays in front gets the place.
            if t - track.last.t - track.excused - hidden > GRACE_SECONDS:
                del self.tracks[key]

    def _missing(self, now: _Now) -> dict[int, Track[Memory]]:
        return {key: track for key, track in self.tracks.items() if key not in now.seen}

    def _follow_resolution(self, now: _Now) -> None:
        """Moves the tracks as if the new frames showed the same width of the same view, or else the same height."""
        stream, frame = self._stream, now.frame
        if (stream.width, stream.height) == (frame.width, frame.height):
            return
        for track in self.tracks.values():
            offset = track.last.crop.centre - complex(stream.width, stream.height) / 2
            guesses = [
                Crop(complex(frame.width, frame.height) / 2 + offset * scale, track.last.crop.side * scale)
                for scale in (frame.width / stream.width, frame.height / stream.height)
            ]
            track.last.crop = min(guesses, key=lambda guess: self._misfit(guess, now))
            track.anchor, track.course, track.covered = Anchor(), Course(), False
        if not math.isclose(frame.width * stream.height, frame.height * stream.width, rel_tol=IDENTITIES.same_aspect):
            stream.reshaped_at = now.t
        self._rivals.forget()
        stream.width, stream.height, stream.resized_at = frame.width, frame.height, now.t

    def _misfit(self, guess: Crop, now: _Now) -> float:
        found = self._start(guess, now)
        return size_difference(guess, found[0].crop) if found else math.inf

    def _start(self, crop: Crop, now: _Now) -> tuple[Fit, Memory] | None:
        return self._if_in_view(self._tracker.start(now.frame, crop), now)

    def _if_in_view(self, found: tuple[Fit, Memory] | None, now: _Now) -> tuple[Fit, Memory] | None:
        return found if found and self._finder.in_view(found[0], now.frame) else None

    def _follow(self, now: _Now) -> None:
        claims, interval = [], now.t - self._stream.t
        for key, track in self.tracks.items():
            if unbroken := track.last.t == self._stream.t >= max(self._stream.resized_at, now.t - GRACE_SECONDS):
                found = self._if_in_view(self._tracker.update(track.memory, now.frame, now.t - track.last.t), now)
            else:
                if track.covered:
                    self._follow_passer(track, now)
                found = self._start(track.last.crop, now)
                track.watch_place(now.frame, interval)
            if found:
                claims.append((key, track, _Face.of(found, now), unbroken))
        if len(claims) > 1:
            # Of two tracks on one face, an unbroken one keeps it, and then the one that it continues best.
            crops = [face.fit.crop for _, _, face, _ in claims]
            contested = any(itertools.starmap(Crop.overlaps, itertools.combinations(crops, 2)))
            claims.sort(key=lambda claim: (not claim[3], claim[1].unlikeness(claim[2].fit, now.t, contested)))
        for key, track, face, unbroken in claims:
            fit = face.fit
            if key in now.seen or self._is_taken(fit, now):
                continue
            if track.course.front:  # Others may be hidden there too.
                self._admit(face, now)
            elif key not in self.tracks or self._is_cut(track, face, now):
                self.tracks.pop(key, None)
                self._admit(face, now)
            elif unbroken and track.last.is_covered_by(fit, now.frame, face.surroundings):
                self._hide_behind(track, face, now)
            else:
                self._see(key, face, now, continuous=unbroken and track.last.could_move_to(fit, now.t))
                if track.anchor.is_left(track.last):
                    self._check_anchor(key, fit, now)
        for key, track in self.tracks.items():
            if key not in now.seen and not track.vacancy:
                track.watch_place(now.frame, interval)

    def _hide_behind(self, track: Track[Memory], face: _Face[Memory], now: _Now) -> None:
        track.course.front = face.fit.crop
        if len(self.tracks) < self._most:
            self._begin(Track(face.memory), face, now)
        else:
            track.covered, track.memory = True, face.memory
            now.passers.append(face.fit.crop)

    def _follow_passer(self, track: Track[Memory], now: _Now) -> None:
        found = self._tracker.update(track.memory, now.frame, now.t - self._stream.t)
        track.covered = bool(found)
        if found:
            fit, track.memory = found
            now.passers.append(fit.crop)

    def _is_taken(self, fit: Fit, now: _Now) -> bool:
        return any(map(fit.crop.overlaps, now.crops()))

    def _check_anchor(self, key: int, followed: Fit, now: _Now) -> None:
        """Returns a track to its own face if a passer-by has carried it off."""
        anchor = self.tracks[key].anchor
        found = self._start(anchor.seen.crop, now)
        if found and not self._is_taken(found[0], now) and anchor.is_still_there(found[0], followed):
            self._see(key, _Face.of(found, now), now, continuous=False)

    def _is_cut(self, track: Track[Memory], face: _Face[Memory], now: _Now) -> bool:
        last, fit = track.last, face.fit
        if last.t < self._stream.reshaped_at:
            return last.is_cut_to_reshaped(fit)
        if last.has_same(face.surroundings):
            return False
        if last.t == self._stream.t and last.is_other_head(fit, now.t, now.frame, face.surroundings):
            return True
        if (not track.vacancy or track.interrupted) and last.is_local_cut_to(fit, now.t, now.frame, face.surroundings):
            return True
        if track.course.front and (now.passers or any(sighting.continuous for sighting in now.seen.values())):
            return False  # The people who pass have changed the scene. A cut would have ended their tracks too.
        after_gap = now.t - last.t > GRACE_SECONDS
        return last.is_cut_after_gap(fit, now.layout) if after_gap else last.is_cut_to(fit, now.t, now.layout)

    def _search_is_due(self, now: _Now) -> bool:
        stream, everyone_in_view = self._stream, 0 < len(now.seen) == len(self.tracks)
        if not everyone_in_view:
            return True
        if now.t - stream.search.searched_at < IDENTITIES.search_interval:
            return False
        if stream.schedule.is_due(now.frame, now.t, now.layout, now.crops()):
            return True
        stream.search.searched_at = now.t  # Or the next search would make up for this one.
        return False

    def _search_request(self, now: _Now) -> SearchRequest:
        missing = [track.last.crop.size for track in self._missing(now).values()]
        # A missing face may be any of those in the frame, not only one of the largest.
        return SearchRequest(
            now.crops(), math.inf if missing else self._most - len(now.seen), min(missing, default=math.inf)
        )

    def _admit(self, face: _Face[Memory], now: _Now) -> None:
        """Gives a face that no track followed its old id, or a new one, or none if there is no room."""
        fit, missing = face.fit, self._missing(now)
        for key, track in sorted(missing.items(), key=lambda item: item[1].unlikeness(fit, now.t)):
            away = now.t - track.last.t - track.excused
            if track.course.could_return_at(fit.crop, track.last.crop, away) and not self._is_cut(track, face, now):
                self._see(key, face, now, continuous=False)
                return
        # A face in another scene means a cut, which ends every track. A covered lens shows no face, and ends none.
        for key, track in missing.items():
            if not now.crops() and scene.change(track.last.layout, now.layout) > scene.SCENE.other_scene:
                del self.tracks[key]
        if len(self.tracks) == self._most:
            # A newcomer may take the place of a face that is out of sight, but not someone who was there all along.
            oldest = next((key for key, track in missing.items() if not track.covered), None)
            if oldest is None or self._is_bystander(fit.crop, missing[oldest].last, now):
                self._note_bystander(fit.crop)
                return
            del self.tracks[oldest]
        self._begin(Track(face.memory), face, now)

    def _begin(self, track: Track[Memory], face: _Face[Memory], now: _Now) -> None:
        key, self._stream.next_id = self._stream.next_id, self._stream.next_id + 1
        self.tracks[key] = track
        self._see(key, face, now, continuous=False)

    def _replace_portrait(self, now: _Now) -> None:
        """With no room left, a face that shows no life yields to a person who has come to stay."""
        key = min(self.tracks, key=lambda key: self.tracks[key].liveness.trusted_until, default=0)
        still = now.t - self.tracks[key].liveness.trusted_until if len(now.seen) == self._most else 0.0
        if still < LIVENESS.patience - LIVENESS.stay_seconds:
            self._rivals.forget()
            return
        held = now.seen[key].fit
        for fit, rival in self._rivals.update(now.frame, now.layout, now.t, now.t - self._stream.t, now.crops()):
            if rival.liveness.is_present(now.t) and still >= patience(held.crop.size, fit.crop.size, bool(held.levels)):
                del self.tracks[key], now.seen[key]
                self._begin(Track(rival.memory, liveness=rival.liveness), _Face.of((fit, rival.memory), now), now)
                self._rivals.forget()
                return

    def _is_bystander(self, crop: Crop, last: LastSeen, now: _Now) -> bool:
        if any(is_near(Crop(*known), crop) for known in self._stream.bystanders.tolist()):
            return True
        limit = IDENTITIES.was_just_there if last.t == self._stream.t else IDENTITIES.was_there
        return scene.change_under(crop, now.frame, last.layout, now.layout) < limit

    def _note_bystander(self, crop: Crop) -> None:
        others = [known for known in self._stream.bystanders.tolist() if not is_near(Crop(*known), crop)]
        self._stream.bystanders = np.array([*others, crop], complex)

    def _see(self, key: int, face: _Face[Memory], now: _Now, continuous: bool) -> None:
        track = self.tracks[key]
        (fit, track.memory, around), last = face, track.last
        track.excused, track.vacancy, track.covered = 0.0, None, False
        elapsed = now.t - last.t
        comparable = continuous and is_uncovered(fit)
        earlier_layout, earlier_around = (last.layout, last.surroundings) if continuous else (now.layout, around)
        track.last = LastSeen(
            now.t, fit.crop, fit.pose, fit.points, now.layout, earlier_layout, around, earlier_around, comparable
        )
        if continuous:
            track.course.follow(last.crop, fit.crop, elapsed)
        else:
            track.smoother.reset()
            track.course = Course(track.course.velocity)
            track.liveness.excuse(elapsed if last.points.size else 0.0)
        track.liveness.update(fit, now.frame, now.layout, now.t, elapsed if continuous else 0.0)
        now.seen[key] = Sighting(track.smoother.update(fit, elapsed) if self._smoothing else fit, continuous)

    def snapshot(self) -> Snapshot:
        packed = snapshots.pack(self._stream, "stream") | {"ids": np.array(list(self.tracks), np.int64)}
        for key, track in self.tracks.items():
            packed |= snapshots.pack(track, f"track{key}")
        return packed | self._rivals.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._stream = snapshots.unpack(_Stream(), "stream", snapshot)
        self._rivals.restore(snapshot)
        blank = Track(self._tracker.blank())
        self.tracks = {
            key: snapshots.unpack(blank, f"track{key}", snapshot) for key in np.asarray(snapshot["ids"]).tolist()
        }
