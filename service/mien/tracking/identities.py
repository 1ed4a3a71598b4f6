"""Keeps an id on each face. There is no recognition: an identity is the continuity of a track."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from mien import snapshots
from mien.arrays import Pixels, Snapshot
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.tracking import scene
from mien.tracking.finder import Finder, Progress
from mien.tracking.smoothing import Smoother
from mien.tracking.tracker import Fit, Memory

GRACE_SECONDS = 2.0
# A face that returns is the same if it is within this many sides of its place, and this factor of its size.
_SAME_PLACE, _SAME_SIZE = 0.75, 1.5
# No head gets further between two frames than this, in crop sides and in degrees: at once, and for each second.
_LEAP, _SPEED = 0.1, 4
_TURN_LEAP, _TURN_SPEED = 8, 300
_MOVED = 0.03  # crop sides between two frames. A face that moves less than this has not been cut to.
_SEARCH_INTERVAL = 0.1  # seconds, while every known face is in view


@dataclass(slots=True)
class Track(Generic[Memory]):
    memory: Memory
    # When the face was last seen, and how it and the frame looked then.
    seen_at: float = 0.0
    crop: Crop = field(default=Crop(0j, 1 + 0j))
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    smoother: Smoother = field(default_factory=Smoother)


class Sighting(NamedTuple):
    fit: Fit
    continuous: bool  # whether the face got here by moving from where it was in the last frame


@dataclass(slots=True)
class _Stream:
    t: float = -math.inf
    width: int = 0
    height: int = 0
    next_id: int = 0
    search: Progress = field(default_factory=Progress)


class Identities(Generic[Memory]):
    def __init__(self, finder: Finder[Memory], most: int, smoothing: bool) -> None:
        self._finder, self._tracker, self._most, self._smoothing = finder, finder.tracker, most, smoothing
        self._stream = _Stream()
        self.tracks: dict[int, Track[Memory]] = {}

    def shrinkage(self) -> float:
        """How many times smaller the next frame may be decoded."""
        if len(self.tracks) < self._most:
            return 1
        return min(self._tracker.shrinkage(track.crop) for track in self.tracks.values())

    def update(self, frame: Frame, t: float) -> dict[int, Sighting]:
        """The faces in this frame, by id. A track that ends is gone from `tracks`."""
        self.tracks = {key: track for key, track in self.tracks.items() if t - track.seen_at <= GRACE_SECONDS}
        resized = self._follow_resolution(frame)
        layout = scene.layout(frame)
        seen: dict[int, Sighting] = {}
        for key, track in list(self.tracks.items()):
            unbroken = track.seen_at == self._stream.t and not resized
            found = self._follow(track, frame, t, unbroken)
            if not found or any(found[0].crop.overlaps(other.fit.crop) for other in seen.values()):
                continue
            moved = abs(found[0].crop.centre - track.crop.centre) + abs(found[0].crop.side - track.crop.side)
            if not resized and moved > _MOVED * track.crop.size and scene.is_cut(track.layout, layout):
                del self.tracks[key]
                seen |= self._admit(found, frame, t, layout, seen)
            else:
                continuous = unbroken and _could_move(track, found[0], t - track.seen_at)
                seen[key] = self._see(track, found, t, layout, continuous)
        if len(seen) < self._most and self._search_is_due(seen, t):
            taken = [sighting.fit.crop for sighting in seen.values()]
            for found in self._finder.search(frame, t, self._stream.search, taken):
                if len(seen) < self._most:
                    seen |= self._admit(found, frame, t, layout, seen, trust_layout=not resized)
        self._stream.t = t
        return dict(sorted(seen.items()))

    def _follow(self, track: Track[Memory], frame: Frame, t: float, unbroken: bool) -> tuple[Fit, Memory] | None:
        if unbroken:
            found = self._tracker.update(track.memory, frame, t - track.seen_at)
        else:
            found = self._tracker.start(frame, track.crop)
        return found if found and self._finder.in_view(found[0], frame) else None

    def _follow_resolution(self, frame: Frame) -> bool:
        """Moves the tracks as if the new frames showed the same width of the same view."""
        stream = self._stream
        if (stream.width, stream.height) == (frame.width, frame.height):
            return False
        for track in self.tracks.values():
            scale = frame.width / stream.width
            offset = (track.crop.centre - complex(stream.width, stream.height) / 2) * scale
            track.crop = Crop(complex(frame.width, frame.height) / 2 + offset, track.crop.side * scale)
        stream.width, stream.height = frame.width, frame.height
        return True

    def _search_is_due(self, seen: dict[int, Sighting], t: float) -> bool:
        return not seen or len(seen) < len(self.tracks) or t - self._stream.search.searched_at >= _SEARCH_INTERVAL

    def _admit(
        self,
        found: tuple[Fit, Memory],
        frame: Frame,
        t: float,
        layout: Pixels,
        seen: dict[int, Sighting],
        trust_layout: bool = True,
    ) -> dict[int, Sighting]:
        """Gives a face that no track followed its old id, or a new one, or none if there is no room."""
        crop = found[0].crop
        missing = {key: track for key, track in self.tracks.items() if key not in seen and track.seen_at < t}
        for key, track in sorted(missing.items(), key=lambda item: abs(item[1].crop.centre - crop.centre)):
            if _same_place(track.crop, crop) and not (trust_layout and scene.is_cut(track.layout, layout)):
                return {key: self._see(track, found, t, layout, continuous=False)}
        if len(self.tracks) == self._most:
            # Someone who was there all along does not take the place of a face that is hidden for a moment.
            replaceable = [
                key for key, track in missing.items() if not scene.was_there(crop, frame, track.layout, layout)
            ]
            if not replaceable:
                return {}
            del self.tracks[replaceable[0]]
        key, self._stream.next_id = self._stream.next_id, self._stream.next_id + 1
        self.tracks[key] = Track(found[1])
        return {key: self._see(self.tracks[key], found, t, layout, continuous=False)}

    def _see(
        self, track: Track[Memory], found: tuple[Fit, Memory], t: float, layout: Pixels, continuous: bool
    ) -> Sighting:
        (fit, track.memory), elapsed = found, t - track.seen_at
        track.seen_at, track.crop, track.pose, track.layout = t, fit.crop, fit.pose, layout
        if not continuous:
            track.smoother.reset()
        return Sighting(track.smoother.update(fit, elapsed) if self._smoothing else fit, continuous)

    def snapshot(self) -> Snapshot:
        packed = snapshots.pack(self._stream, "stream") | {"ids": np.array(list(self.tracks), np.int64)}
        for key, track in self.tracks.items():
            packed |= snapshots.pack(track, f"track{key}")
        return packed

    def restore(self, snapshot: Snapshot) -> None:
        self._stream = snapshots.unpack(_Stream(), "stream", snapshot)
        blank = Track(self._tracker.blank())
        self.tracks = {key: snapshots.unpack(blank, f"track{key}", snapshot) for key in snapshot["ids"].tolist()}


def _same_place(before: Crop, after: Crop) -> bool:
    return (
        abs(after.centre - before.centre) < _SAME_PLACE * before.size
        and 1 / _SAME_SIZE < after.size / before.size < _SAME_SIZE
    )


def _could_move(track: Track[Memory], fit: Fit, elapsed: float) -> bool:
    shifted = abs(fit.crop.centre - track.crop.centre) / track.crop.size
    return shifted < _LEAP + _SPEED * elapsed and math.dist(fit.pose, track.pose) < _TURN_LEAP + _TURN_SPEED * elapsed
