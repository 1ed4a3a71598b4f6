"""Picks, from all the tracks of a recording, those of the person whom it is of."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Floats, Pixels
from mien.session import Tracked
from mien.tracking import scene
from mien.tracking.identities import Setting
from mien.tracking.liveness import patience


@dataclass(frozen=True, slots=True)
class JoiningParameters:
    size_weight: float = 3  # People shift sideways in a picture far more than they grow or shrink.
    seconds_per_sign: float = 30  # A face that gives signs of life less often than this may be a portrait.
    cut_seconds: float = 0.5  # There may be a cut between two tracks if one begins this soon after the other.
    compared_tracks: int = (
        6  # A track is compared with this many of the person's: the main one, and the nearest in time.
    )
    same_seat: float = 1.5  # Crop sides.
    # By `scene.change`. Two faces are of one sitting if their surroundings differ by less than this, even across a cut.
    same_surroundings: float = 0.08
    same_room: float = 0.15  # Or else the frames must show one room,
    like_surroundings: float = 0.22  # and in one seat the surroundings must be alike: it may be a tile of a call.
    same_room_at_cut: float = 0.07  # Both are stricter at a cut.
    like_surroundings_at_cut: float = 0.11


JOINING = JoiningParameters()


@dataclass(slots=True)
class _Views:
    """A track's first, last and mean layout, of the frame or of the face's surroundings."""

    ends: list[Pixels] = field(default_factory=list)
    total: Floats = field(default_factory=lambda: np.zeros(1))
    count: int = 0

    def add(self, layout: Pixels) -> None:
        self.ends[1:] = [layout]
        self.total, self.count = self.total + layout, self.count + 1

    def change_to(self, other: "_Views") -> float:
        return min(itertools.starmap(scene.change, itertools.product(self._all(), other._all())), default=0.0)

    def _all(self) -> list[Pixels]:
        return [*self.ends, (self.total / self.count).round().astype(np.uint8)] if self.count else []


@dataclass(slots=True)
class _Track:
    frames: int = 0
    start: float = math.inf
    end: float = -math.inf
    centres: complex = 0j  # These two are sums over the frames.
    sizes: float = 0.0
    # The face's area, summed over the frames in which it is the largest, or the largest that is surely a person. One in
    # the background gains only while the person is away, and one who passes in front gains only briefly.
    prominence: float = 0.0
    seen_with: set[int] = field(default_factory=set)
    signs_of_life: int = 0
    sees_blinks: bool = False
    stayed: bool = False
    layouts: _Views = field(default_factory=_Views)
    surroundings: _Views = field(default_factory=_Views)

    @property
    def size(self) -> float:
        return self.sizes / self.frames

    @property
    def centre(self) -> complex:
        return self.centres / self.frames

    def add(self, setting: Setting) -> None:
        self.signs_of_life, self.stayed = setting.signs_of_life, self.stayed or setting.present
        self.layouts.add(setting.layout)
        self.surroundings.add(setting.surroundings)

    def place(self) -> list[float]:
        return [self.centre.real, self.centre.imag, JOINING.size_weight * self.size]

    def is_still(self) -> bool:
        return self.signs_of_life <= (self.end - self.start) / JOINING.seconds_per_sign

    def yields_to(self, rival_size: float) -> bool:
        return self.is_still() and self.end - self.start >= patience(self.size, rival_size, self.sees_blinks)

    def has_surroundings_of(self, other: "_Track") -> bool:
        return bool(self.surroundings.count) and (
            self.surroundings.change_to(other.surroundings) < JOINING.same_surroundings
        )

    def is_in_room_of(self, other: "_Track", at_cut: bool) -> bool:
        room = self.layouts.change_to(other.layouts)
        if abs(self.centre - other.centre) > JOINING.same_seat * self.size:
            return room < (JOINING.same_room_at_cut if at_cut else JOINING.same_room)
        most = JOINING.like_surroundings_at_cut if at_cut else JOINING.like_surroundings
        return room < JOINING.same_room and self.surroundings.change_to(other.surroundings) < most


class MainFace:
    """There is no recognition. The person is mostly the largest face, in one room, and never in a frame twice."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = collections.defaultdict(_Track)
        self._chosen: set[int] = set()

    def watch(self, frames: list[Tracked]) -> None:
        for tracked in frames:
            crops = {key: sighting.fit.crop for key, sighting in tracked.sightings.items()}
            people = [key for key, setting in tracked.settings.items() if setting.present]
            largest = [max(keys, key=lambda key: crops[key].size) for keys in (crops, people) if keys]
            for key, crop in crops.items():
                track = self._tracks[key]
                track.frames += 1
                track.start, track.end = min(track.start, tracked.t), tracked.t
                track.centres += crop.centre
                track.sizes += crop.size
                track.prominence += crop.size**2 * (key in largest)
                track.seen_with.update(crops)
                if key in tracked.settings:
                    track.add(tracked.settings[key])
                    track.sees_blinks = bool(tracked.sightings[key].fit.levels)

    def choose(self) -> int:
        """Once every frame has been watched. Gives how many tracks are left out."""
        ranked = self._ranked()
        rank_of, tracks = {key: rank for rank, key in enumerate(ranked)}, [self._tracks[key] for key in ranked]
        places, at_cut = np.array([track.place() for track in tracks]), _at_cuts(tracks)
        known = np.zeros(len(ranked), bool)  # to be the person's, or someone else's
        theirs: list[_Track] = []
        for rank, (key, track) in enumerate(zip(ranked, tracks, strict=True)):
            if known[rank]:
                continue
            nearest = np.where(known, np.square(places - places[rank]).sum(axis=1), np.inf).argmin()
            someone_else = None if ranked[nearest] in self._chosen else tracks[nearest]
            if not theirs or _joins(track, theirs, someone_else, at_cut[rank]):
                self._chosen.add(key)
                theirs.append(track)
                known[[rank_of[other] for other in track.seen_with]] = True
        return len(ranked) - len(self._chosen)

    def _ranked(self) -> list[int]:
        """By prominence, but portraits come after people."""
        tracks = self._tracks
        person = max((track.size for track in tracks.values() if track.stayed and not track.is_still()), default=0)
        return sorted(tracks, key=lambda key: (person and tracks[key].yields_to(person), -tracks[key].prominence))

    def spans(self) -> list[tuple[float, float]]:
        """The times of the first and last frame of each track that was chosen, in order."""
        return sorted((self._tracks[key].start, self._tracks[key].end) for key in self._chosen)

    def alone(self, tracked: Tracked) -> Tracked:
        """The frame with only that person in it, as a track 0 that never ends."""
        theirs = [sighting for key, sighting in tracked.sightings.items() if key in self._chosen]
        return tracked._replace(sightings=dict(enumerate(theirs)), ids=(0,), settings={})


def _at_cuts(tracks: Sequence[_Track]) -> list[bool]:
    """Whether each begins just as another has ended, or ends just before another begins."""
    starts, ends = np.array([track.start for track in tracks]), np.array([track.end for track in tracks])
    waits = (np.append(track.start - ends, starts - track.end) for track in tracks)
    return [bool(((wait > 0) & (wait < JOINING.cut_seconds)).any()) for wait in waits]


def _joins(track: _Track, theirs: Sequence[_Track], someone_else: _Track | None, at_cut: bool) -> bool:
    """For a track that was never seen with the person. `someone_else` was nearer to its place than they were."""
    main, *others = theirs
    others.sort(key=lambda other: max(other.start - track.end, track.start - other.end))
    compared = [main, *others][: JOINING.compared_tracks]
    if any(map(track.has_surroundings_of, compared)):
        return not (someone_else and track.has_surroundings_of(someone_else))
    return not someone_else and any(track.is_in_room_of(other, at_cut) for other in compared)
