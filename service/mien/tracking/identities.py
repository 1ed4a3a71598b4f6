"""Keeps an id on each face. There is no recognition: an identity is the continuity of a track."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from mien import snapshots
from mien.arrays import Pixels, Snapshot
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene
from mien.tracking.continuity import LastSeen
from mien.tracking.finder import Finder, Progress
from mien.tracking.smoothing import Smoother
from mien.tracking.tracker import Fit, Memory

GRACE_SECONDS = 2.0
_SEARCH_INTERVAL = 0.1  # seconds, while every known face is in view


@dataclass(slots=True)
class Track(Generic[Memory]):
    memory: Memory
    last: LastSeen = field(default_factory=LastSeen)
    smoother: Smoother = field(default_factory=Smoother)


class Sighting(NamedTuple):
    fit: Fit
    continuous: bool  # whether the face got here by moving from where it was in the last frame


@dataclass(slots=True)
class _Stream:
    t: float = -math.inf
    width: int = 0
    height: int = 0
    resized_at: float = -math.inf
    next_id: int = 0
    search: Progress = field(default_factory=Progress)


class _Now(NamedTuple):
    frame: Frame
    t: float
    layout: Pixels
    seen: dict[int, Sighting]


class Identities(Generic[Memory]):
    def __init__(self, finder: Finder[Memory], most: int, smoothing: bool) -> None:
        self._finder, self._tracker, self._most, self._smoothing = finder, finder.tracker, most, smoothing
        self._stream = _Stream()
        self.tracks: dict[int, Track[Memory]] = {}

    def shrinkage(self) -> float:
        """How many times smaller the next frame may be decoded."""
        allowed = [self._tracker.shrinkage(track.last.crop) for track in self.tracks.values()]
        if sum(track.last.t == self._stream.t for track in self.tracks.values()) < self._most:
            allowed.append(self._finder.shrinkage(self._stream.width, self._stream.height))
        return min(allowed)

    def update(self, frame: Frame, t: float) -> dict[int, Sighting]:
        """The faces in this frame, by id. A track that ends is gone from `tracks`."""
        now = _Now(frame, t, scene.layout(frame), {})
        self.tracks = {key: track for key, track in self.tracks.items() if t - track.last.t <= GRACE_SECONDS}
        self._follow_resolution(now)
        for key in list(self.tracks):
            if key in self.tracks and key not in now.seen:
                self._follow(key, now)
        if len(now.seen) < self._most and self._search_is_due(now):
            taken = [sighting.fit.crop for sighting in now.seen.values()]
            for found in self._finder.search(frame, t, self._stream.search, taken):
                self._admit(found, now)
        self._stream.t = t
        return dict(sorted(now.seen.items()))

    def _follow_resolution(self, now: _Now) -> None:
        """Moves the tracks as if the new frames showed the same width of the same view."""
        stream, frame = self._stream, now.frame
        if (stream.width, stream.height) == (frame.width, frame.height):
            return
        for track in self.tracks.values():
            crop, scale = track.last.crop, frame.width / stream.width
            offset = (crop.centre - complex(stream.width, stream.height) / 2) * scale
            track.last.crop = Crop(complex(frame.width, frame.height) / 2 + offset, crop.side * scale)
        stream.width, stream.height, stream.resized_at = frame.width, frame.height, now.t

    def _follow(self, key: int, now: _Now) -> None:
        track = self.tracks[key]
        unbroken = track.last.t == self._stream.t >= self._stream.resized_at
        if unbroken:
            found = self._tracker.update(track.memory, now.frame, now.t - track.last.t)
        else:
            found = self._tracker.start(now.frame, track.last.crop)
        if not found or not self._finder.in_view(found[0], now.frame):
            return
        fit = found[0]
        # Of two tracks on one face, the one that has had it all along keeps it, and otherwise the older.
        rivals = [other.fit.crop for other in now.seen.values()]
        if not unbroken:
            rivals += [
                other.last.crop for other in self.tracks.values() if other.last.t == self._stream.t > track.last.t
            ]
        if any(map(fit.crop.overlaps, rivals)):
            return
        if self._is_cut(track, fit, now):
            del self.tracks[key]
            self._admit(found, now)
        else:
            self._see(key, found, now, continuous=unbroken and track.last.could_move_to(fit, now.t))

    def _is_cut(self, track: Track[Memory], fit: Fit, now: _Now) -> bool:
        # Frames of two shapes cannot be compared cell by cell.
        return track.last.t >= self._stream.resized_at and track.last.is_cut_to(fit, now.t, now.layout)

    def _search_is_due(self, now: _Now) -> bool:
        everyone_in_view = 0 < len(now.seen) == len(self.tracks)
        return not everyone_in_view or now.t - self._stream.search.searched_at >= _SEARCH_INTERVAL

    def _admit(self, found: tuple[Fit, Memory], now: _Now) -> None:
        """Gives a face that no track followed its old id, or a new one, or none if there is no room."""
        fit = found[0]
        missing = {key: track for key, track in self.tracks.items() if key not in now.seen}
        for key, track in sorted(missing.items(), key=lambda item: abs(item[1].last.crop.centre - fit.crop.centre)):
            if track.last.is_near(fit.crop) and not self._is_cut(track, fit, now):
                self._see(key, found, now, continuous=False)
                return
        if len(self.tracks) == self._most:
            # Someone who was there all along does not take the place of a face that is hidden for a moment.
            gone = (
                key
                for key, track in missing.items()
                if not scene.was_there(fit.crop, now.frame, track.last.layout, now.layout)
            )
            if (replaced := next(gone, None)) is None:
                return
            del self.tracks[replaced]
        key, self._stream.next_id = self._stream.next_id, self._stream.next_id + 1
        self.tracks[key] = Track(found[1])
        self._see(key, found, now, continuous=False)

    def _see(self, key: int, found: tuple[Fit, Memory], now: _Now, continuous: bool) -> None:
        track = self.tracks[key]
        (fit, track.memory), last = found, track.last
        track.last = LastSeen(
            now.t, fit.crop, fit.pose, fit.points, now.layout, last.layout if continuous else now.layout
        )
        if not continuous:
            track.smoother.reset()
        now.seen[key] = Sighting(track.smoother.update(fit, now.t - last.t) if self._smoothing else fit, continuous)

    def snapshot(self) -> Snapshot:
        packed = snapshots.pack(self._stream, "stream") | {"ids": np.array(list(self.tracks), np.int64)}
        for key, track in self.tracks.items():
            packed |= snapshots.pack(track, f"track{key}")
        return packed

    def restore(self, snapshot: Snapshot) -> None:
        self._stream = snapshots.unpack(_Stream(), "stream", snapshot)
        blank = Track(self._tracker.blank())
        self.tracks = {key: snapshots.unpack(blank, f"track{key}", snapshot) for key in snapshot["ids"].tolist()}
