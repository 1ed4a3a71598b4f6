"""Lines, boxes and text, on a BGR picture or on the planes of a video's frame."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien.core.arrays import Pixels
from mien.frames.planes import Planes

Colour = tuple[int, int, int]  # BGR

_FONT, _TYPE_SIZE = cv2.FontFace("sans"), 0.72  # of a line's height
_SHIFT = 4  # OpenCV draws at fractions of a pixel if coordinates have this many binary places.
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_SHADE = 0.25  # of the picture shows through a panel


class _Layer(NamedTuple):
    pixels: Pixels
    scale: float = 1
    plane: int | None = None  # of Y, U and V. None for BGR.

    def ink(self, colour: Colour) -> Sequence[int]:
        return colour if self.plane is None else [_yuv(colour)[self.plane]]

    def fixed(self, points: ArrayLike) -> NDArray[np.int32]:
        return np.asarray(np.rint(((np.asarray(points) + 0.5) * self.scale - 0.5) * 2**_SHIFT), np.int32)

    def part(self, *box: int) -> Pixels:
        left, top, width, height = box
        x0, y0, x1, y1 = (max(round(edge * self.scale), 0) for edge in (left, top, left + width, top + height))
        return self.pixels[y0:y1, x0:x1]


@functools.cache
def _yuv(colour: Colour) -> list[int]:
    return [int(plane[0, 0]) for plane in Planes.of(np.full((2, 2, 3), colour, np.uint8)).split()]


@functools.lru_cache(256)
def text_width(text: str, line: int) -> int:
    return int(cv2.getTextSize((0, 0), text, (0, 0), _FONT, round(line * _TYPE_SIZE))[2])


class Canvas:
    """It draws on the picture itself."""

    def __init__(self, picture: Pixels | Planes) -> None:
        if isinstance(picture, Planes):
            y, u, v = picture.split()
            self._layers = [_Layer(y, 1, 0), _Layer(u, 0.5, 1), _Layer(v, 0.5, 2)]
        else:
            self._layers = [_Layer(picture)]
        self.height, self.width = self._layers[0].pixels.shape[:2]

    def lines(self, points: ArrayLike, lines: Sequence[Sequence[int]], colour: Colour, thickness: int) -> None:
        """Each line goes through the points with its indices."""
        for layer in self._layers:
            fixed, width = layer.fixed(points), max(round(thickness * layer.scale), 1)
            paths = [fixed[line] for line in lines]
            cv2.polylines(layer.pixels, paths, False, layer.ink(colour), width, cv2.LINE_AA, _SHIFT)

    def dots(self, points: ArrayLike, colour: Colour, radius: int) -> None:
        for layer in self._layers:
            size = round(radius * layer.scale * 2**_SHIFT)
            for dot in layer.fixed(points).tolist():
                cv2.circle(layer.pixels, dot, size, layer.ink(colour), cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def box(self, left: int, top: int, width: int, height: int, colour: Colour) -> None:
        for layer in self._layers:
            layer.part(left, top, width, height)[:] = layer.ink(colour)

    def panel(self, left: float, top: float, width: int, height: int) -> tuple[int, int]:
        """Darkens a box, moved into the picture, and gives its corner."""
        x, y = max(min(round(left), self.width - width), 0), max(min(round(top), self.height - height), 0)
        for layer in self._layers:
            if (part := layer.part(x, y, width, height)).size:
                cv2.convertScaleAbs(part, part, _SHADE, (1 - _SHADE) * layer.ink(_BLACK)[0])
        return x, y

    def text(self, text: str, left: int, top: int, line: int) -> None:
        """White, on a panel. That has so little colour that the luma alone will do."""
        layer = self._layers[0]
        cv2.putText(layer.pixels, text, (left, top + line * 3 // 4), layer.ink(_WHITE), _FONT, round(line * _TYPE_SIZE))
