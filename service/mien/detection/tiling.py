"""Divides the search for faces of every size and place into tiles of windows."""

import cmath
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Pixels
from mien.detection.haar import Window
from mien.geometry.crop import Box, Crop, halved, resample

_SAMPLES = 48  # along a picture's shorter side
_FLAT = 2  # grey levels


class Layout(NamedTuple):
    """How a detector's windows lie. Lengths are in pixels of the window."""

    window: Window
    stride: int
    overhang: int  # how much of a window may lie outside the picture
    scale_step: float
    tile_windows: int  # at most, in a stream, which searches a few tiles in each frame


class Tile(NamedTuple):
    """Rows and columns of windows. One pixel of a window is `step` in the frame."""

    first_centre: complex
    step: complex
    columns: int
    rows: int

    @property
    def windows(self) -> int:
        return self.columns * self.rows


def tiles(area: Box, layout: Layout, scales: tuple[float, float], turn: float = 0) -> Iterator[Tile]:
    """Tiles that cover `area` with windows enlarged from `scales[0]` times to less than `scales[1]` times."""
    direction = cmath.rect(1, math.radians(turn))
    cos, sin = abs(direction.real), abs(direction.imag)
    centre = complex(area.x + (area.width - 1) / 2, area.y + (area.height - 1) / 2)
    scale = scales[0]
    while scale < scales[1]:
        # The span of the windows' centres, in strides, and then the box around it once turned.
        across = (area.width / scale - layout.window.width + 2 * layout.overhang) / layout.stride
        down = (area.height / scale - layout.window.height + 2 * layout.overhang) / layout.stride
        if min(across, down) < 0:
            return
        columns, rows = int(across * cos + down * sin) + 1, int(across * sin + down * cos) + 1
        height = math.ceil(rows / math.ceil(rows / math.isqrt(layout.tile_windows)))
        width = math.ceil(columns / math.ceil(columns / (layout.tile_windows // height)))
        step = scale * direction
        for top, left in itertools.product(range(0, rows, height), range(0, columns, width)):
            first = centre + step * layout.stride * complex(left - (columns - 1) / 2, top - (rows - 1) / 2)
            yield Tile(first, step, min(width, columns - left), min(height, rows - top))
        scale *= layout.scale_step


class Pyramid:
    """Halvings of a picture that is itself `reduction` times smaller than the frame."""

    def __init__(self, picture: Pixels, reduction: int = 1) -> None:
        self._octaves = [picture]
        self._reduction = reduction
        self.frame_size = np.array(picture.shape[::-1]) * reduction

    def octave(self, shrinkage: float) -> tuple[Pixels, int]:
        """The smallest halving that is not shrunk further than asked, and its reduction from the frame."""
        level = max(int(math.log2(shrinkage / self._reduction)), 0)
        while len(self._octaves) <= level and min(self._octaves[-1].shape) > 1:
            self._octaves.append(halved(self._octaves[-1]))
        level = min(level, len(self._octaves) - 1)
        return self._octaves[level], self._reduction << level

    def darkest(self) -> int:
        """Of a sample of the pixels, without the flat bars that frame a picture of another shape."""
        picture = self._octaves[0]
        step = max(min(picture.shape) // _SAMPLES, 1)
        sample = picture[::step, ::step].copy()
        sample = sample[np.ptp(sample, axis=1) > _FLAT][:, np.ptp(sample, axis=0) > _FLAT]
        return int(sample.min()) if sample.size else 0

    def pixels(self, tile: Tile, layout: Layout) -> Pixels:
        picture, factor = self.octave(abs(tile.step))
        width, height = layout.window
        corner = tile.first_centre - tile.step * complex(width - 1, height - 1) / 2
        size = layout.stride * (tile.columns - 1) + width, layout.stride * (tile.rows - 1) + height
        corner, step = Crop(corner, tile.step).reduced(factor)
        return _piece(picture, corner, size) if step == 1 else resample(picture, corner, step, size)


def _piece(picture: Pixels, corner: complex, size: tuple[int, int]) -> Pixels:
    """As `resample` with a step of 1, to the nearest pixel and in a tenth of the time."""
    left, top = round(corner.real), round(corner.imag)
    inside = picture[max(top, 0) : top + size[1], max(left, 0) : left + size[0]]
    above, before = max(-top, 0), max(-left, 0)
    below, after = size[1] - above - inside.shape[0], size[0] - before - inside.shape[1]
    return np.asarray(cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE))
