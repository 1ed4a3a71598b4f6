"""Finds faces that nobody is tracking: the detector proposes, and the tracker verifies."""

import math
from dataclasses import dataclass
from typing import Generic, NamedTuple

import numpy as np

from mien.detection import search
from mien.detection.detector import Detector
from mien.detection.tiling import Pyramid, Tile
from mien.frames.frame import Frame
from mien.geometry import head
from mien.geometry.crop import Box, Crop
from mien.tracking.tracker import Fit, Memory, Tracker


@dataclass(frozen=True, slots=True)
class SearchParameters:
    share_in_view: float = 0.55  # At least this share of a face's points must lie in the frame.
    misses_in_a_still: int = 24  # Candidates come likeliest first. A search ends when this many in a row were no face.
    misses_in_a_stream: int = 2
    full_search_seconds: float = 0.3  # After this long without a search, the next one covers everything.
    few_faces: int = 8  # With room for no more faces than this, the small ones may not have to be searched for.
    larger_than_window: float = 1.5  # A face may turn out this many times larger than the detector's window,
    larger_than_candidate: float = 1.4  # and than its candidate.


SEARCH = SearchParameters()


@dataclass(slots=True)
class Progress:
    searched_at: float = -math.inf
    position: int = 0


class SearchRequest(NamedTuple):
    taken: list[Crop]  # the faces that are tracked in this frame
    room: float  # for this many more, and the largest get it
    missing_size: float  # of the smallest face that has just gone, or infinite


@dataclass(frozen=True, slots=True)
class Finder(Generic[Memory]):
    detector: Detector
    tracker: Tracker[Memory]
    region: Box | None = None

    def max_reduction(self, width: int, height: int) -> float:
        """How many times smaller a frame may be decoded at no loss to the search."""
        return search.finest_scale(self._area(width, height))

    def search(self, frame: Frame, t: float, progress: Progress, request: SearchRequest) -> list[tuple[Fit, Memory]]:
        """New faces, the largest first."""
        area, elapsed = self._area(frame.width, frame.height), t - progress.searched_at
        progress.searched_at = t
        if not (area.width and area.height):
            return []
        if elapsed > SEARCH.full_search_seconds:
            rounds = (
                search.by_size(self.detector, area)
                if request.room <= SEARCH.few_faces
                else [search.all_tiles(self.detector, area)]
            )
            most_misses = SEARCH.misses_in_a_still
        else:
            more = search.tiles_for_return(self.detector, area, progress.position, elapsed, request.missing_size)
            tiles, progress.position = search.next_tiles(self.detector, area, progress.position, elapsed)
            rounds, most_misses = [list(dict.fromkeys(tiles + more))], SEARCH.misses_in_a_stream
        frame.decode_at_least(search.finest_scale(area))
        pyramid = Pyramid(frame.pixels, frame.reduction)
        faces: list[tuple[Fit, Memory]] = []
        for tiles in filter(None, rounds):
            if self._largest_face(tiles) > _size_to_beat(faces, request.room):
                faces = self._with_verified(
                    faces, self.detector.candidates(pyramid, tiles), frame, request, most_misses
                )
        return faces

    def _largest_face(self, tiles: list[Tile]) -> float:
        return SEARCH.larger_than_window * self.detector.layout.window.width * max(abs(tile.step) for tile in tiles)

    def _with_verified(
        self,
        faces: list[tuple[Fit, Memory]],
        candidates: list[Crop],
        frame: Frame,
        request: SearchRequest,
        most_misses: int,
    ) -> list[tuple[Fit, Memory]]:
        taken, misses = request.taken + [fit.crop for fit, _ in faces], 0
        for candidate in candidates:
            too_small = SEARCH.larger_than_candidate * candidate.size < _size_to_beat(faces, request.room)
            if too_small or any(crop.contains(candidate) for crop in taken):
                continue
            found = self.tracker.start(frame, candidate)
            if found and self.in_view(found[0], frame) and not any(map(found[0].crop.overlaps, taken)):
                faces = sorted([*faces, found], key=lambda face: -face[0].crop.size)
                taken.append(found[0].crop)
                misses = 0
            elif (misses := misses + 1) == most_misses:
                break
        return faces

    def in_view(self, fit: Fit, frame: Frame) -> bool:
        centre, reach = fit.crop.centre, fit.crop.size / 2
        if self.region and not self.region.holds(centre):
            return False
        if Box(reach, reach, frame.width - 2 * reach, frame.height - 2 * reach).holds(centre):
            return True
        left, top, width, height = Box.around(fit.points)
        if left >= 0 and top >= 0 and left + width < frame.width and top + height < frame.height:
            return True
        points = head.completed(fit.points)
        x, y = points.real, points.imag
        inside = np.count_nonzero((x >= 0) & (x < frame.width) & (y >= 0) & (y < frame.height))
        return bool(inside / len(points) >= SEARCH.share_in_view)

    def _area(self, frame_width: int, frame_height: int) -> Box:
        x, y, width, height = self.region or (0, 0, frame_width, frame_height)
        left, top = max(x, 0), max(y, 0)
        return Box(left, top, max(min(x + width, frame_width) - left, 0), max(min(y + height, frame_height) - top, 0))


def _size_to_beat(largest_first: list[tuple[Fit, Memory]], room: float) -> float:
    return largest_first[int(room) - 1][0].crop.size if len(largest_first) >= room else 0
