"""Which tiles to search: all of them in a still, and a few in each frame of a stream."""

import functools
import itertools
import math
from typing import NamedTuple

from mien.detection.detector import Detector
from mien.detection.tiling import Layout, Tile, tiles
from mien.geometry.crop import Box

# A larger picture is searched at a half, a quarter... of its size: its faces are larger too.
_MOST_PIXELS = 1_400_000
_TURNED_FROM_SCALE = 2  # times the finest: a face that is both tiny and tilted is not worth its cost
_LARGE_WINDOW = 1 / 6  # of the shorter side. These few tiles are searched at every other turn.
_SMALL_FACE_TILES_PER_SECOND = 30
_MOST_SMALL_FACE_TILES = 8  # in one frame
_LARGER_AT_ONCE = 16  # A search of everything has tiles of this many times the windows, since each tile has its cost.
_RETURN_SECONDS = 0.15  # in which the whole frame is searched for a face that has just gone
_SMALLER_ON_RETURN = 2.5


class _Plan(NamedTuple):
    large: tuple[Tile, ...]
    medium: tuple[Tile, ...]
    small: tuple[Tile, ...]


def finest_scale(area: Box) -> int:
    return 1 << math.ceil(math.log2(max(math.sqrt(area.width * area.height / _MOST_PIXELS), 1)))


# A server sees few frame sizes, and a plan is a few kilobytes.
@functools.lru_cache(maxsize=64)
def _plan(layout: Layout, turns: tuple[float, ...], area: Box) -> _Plan:
    finest = finest_scale(area)
    every = (
        tile
        for turn in turns
        for tile in tiles(area, layout, (finest * (_TURNED_FROM_SCALE if turn else 1), math.inf), turn)
    )
    largest_first = sorted(every, key=lambda tile: -abs(tile.step))
    least_step = _LARGE_WINDOW * min(area.width, area.height) / layout.window.height
    large = sum(abs(tile.step) >= least_step for tile in largest_first)
    medium = large + math.ceil((len(largest_first) - large) / 4)
    return _Plan(tuple(largest_first[:large]), tuple(largest_first[large:medium]), tuple(largest_first[medium:]))


def _plan_at_once(detector: Detector, area: Box) -> _Plan:
    layout = detector.layout._replace(tile_windows=_LARGER_AT_ONCE * detector.layout.tile_windows)
    return _plan(layout, tuple(detector.turns), area)


def all_tiles(detector: Detector, area: Box) -> list[Tile]:
    return [tile for part in _plan_at_once(detector, area) for tile in part]


def by_size(detector: Detector, area: Box) -> list[list[Tile]]:
    """All tiles, in rounds from large faces to small. After the first, each round is an octave."""
    plan = _plan_at_once(detector, area)
    octaves = itertools.groupby(plan.medium + plan.small, lambda tile: round(math.log2(abs(tile.step)), 6) // 1)
    return [list(plan.large), *(list(octave) for _, octave in octaves)]


def next_tiles(detector: Detector, area: Box, position: int, elapsed: float) -> tuple[list[Tile], int]:
    """The tiles for a frame that comes `elapsed` seconds after the last search, and the position to go on from."""
    plan = _plan(detector.layout, tuple(detector.turns), area)
    count = _turns(elapsed)
    # Two turns in three go to the medium faces, which are likelier and have fewer tiles.
    turns = [
        (plan.small, at // 3) if at % 3 == 2 else (plan.medium, at - at // 3)
        for at in range(position, position + count)
    ]
    chosen = dict.fromkeys(queue[at % len(queue)] for queue, at in turns if queue)
    large = plan.large if count > 1 or position % 2 else ()
    return [*large, *chosen], position + count


def tiles_for_return(detector: Detector, area: Box, position: int, elapsed: float, size: float) -> list[Tile]:
    """Further tiles for a frame in which a face of `size` pixels is missing. `position` is that of `next_tiles`."""
    plan = _plan(detector.layout, tuple(detector.turns), area)
    least_step = size / _SMALLER_ON_RETURN / detector.layout.window.width
    queue = [tile for tile in plan.medium + plan.small if abs(tile.step) >= least_step]
    per_turn = math.ceil(len(queue) / (_RETURN_SECONDS * _SMALL_FACE_TILES_PER_SECOND))
    return [queue[at % len(queue)] for at in range(position * per_turn, (position + _turns(elapsed)) * per_turn)]


def _turns(elapsed: float) -> int:
    return min(max(round(elapsed * _SMALL_FACE_TILES_PER_SECOND), 1), _MOST_SMALL_FACE_TILES)
