"""Picks, from all the tracks of a recording, those of the person whom it is of."""

import collections
from dataclasses import dataclass, field

import numpy as np

from mien.session import Tracked

_SIZE_WEIGHT = 3  # People shift sideways in a picture far more than they grow or shrink.


@dataclass(slots=True)
class _Track:
    frames: int = 0
    centres: complex = 0j  # These two are sums over the frames.
    sizes: float = 0.0
    # The face's area, summed over the frames in which it is the largest. One in the background gains only while the
    # person is away, and one who passes in front gains only briefly.
    prominence: float = 0.0
    seen_with: set[int] = field(default_factory=set)

    def place(self) -> list[float]:
        return [total / self.frames for total in (self.centres.real, self.centres.imag, _SIZE_WEIGHT * self.sizes)]


class MainFace:
    """There is no recognition. The person is mostly the largest face, and nobody is in one frame twice."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = collections.defaultdict(_Track)
        self._chosen: set[int] = set()

    def watch(self, frames: list[Tracked]) -> None:
        for tracked in frames:
            crops = {key: sighting.fit.crop for key, sighting in tracked.sightings.items()}
            largest = max((crop.size for crop in crops.values()), default=0)
            for key, crop in crops.items():
                track = self._tracks[key]
                track.frames += 1
                track.centres += crop.centre
                track.sizes += crop.size
                track.prominence += largest**2 * (crop.size == largest)
                track.seen_with.update(crops)

    def choose(self) -> int:
        """Once every frame has been watched. Gives how many tracks are left out."""
        ranked = sorted(self._tracks, key=lambda key: -self._tracks[key].prominence)
        rank_of = {key: rank for rank, key in enumerate(ranked)}
        places = np.array([self._tracks[key].place() for key in ranked])
        known = np.zeros(len(ranked), bool)  # to be the person's, or someone else's
        for rank, key in enumerate(ranked):
            # A track that was never seen with the person is of whoever was nearest to its place.
            nearest = np.where(known, np.square(places - places[rank]).sum(axis=1), np.inf).argmin()
            if not known[rank] and (not self._chosen or ranked[nearest] in self._chosen):
                self._chosen.add(key)
                known[[rank_of[other] for other in self._tracks[key].seen_with]] = True
        return len(ranked) - len(self._chosen)

    def alone(self, tracked: Tracked) -> Tracked:
        """The frame with only that person in it, as a track 0 that never ends."""
        theirs = [sighting for key, sighting in tracked.sightings.items() if key in self._chosen]
        return tracked._replace(sightings=dict(enumerate(theirs)), ids=(0,))
