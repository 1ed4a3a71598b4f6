"""The square, levelled piece of a picture that holds a face."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Pixels, Points
from mien.geometry import landmarks as lm

# The crop's side over the landmarks' extent: room for a face to move between frames.
MARGIN = 1.2
_SAME_FACE = 0.4  # crop sides between centres
_BILINEAR = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def _levelling_weights() -> Points:
    """Weights whose sum over a face points along its eyes. The eye-to-chin line keeps that steady in profile."""
    across, down = np.zeros((2, lm.COUNT))
    across[lm.RIGHT_EYE], across[lm.LEFT_EYE] = 1 / 6, -1 / 6
    down[lm.CHIN], down[lm.NOSE_TOP] = 1, -1
    return np.asarray(across - 1j * down)


_LEVELLING = _levelling_weights()


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, points: Points) -> "Box":
        x, y = points.real, points.imag
        left, top = x.item(x.argmin()), y.item(y.argmin())  # For so few, `min` takes twice as long.
        return cls(left, top, x.item(x.argmax()) - left, y.item(y.argmax()) - top)

    def holds(self, point: complex) -> bool:
        return 0 <= point.real - self.x <= self.width and 0 <= point.imag - self.y <= self.height


class Crop(NamedTuple):
    """Maps the unit square around 0 into a picture: `centre + side * point`."""

    centre: complex
    side: complex  # the top edge, from left to right: its length is the size and its angle the turn

    @classmethod
    def around(cls, points: Points) -> "Crop":
        direction = complex(points.dot(_LEVELLING))
        direction = direction / abs(direction) if direction else 1
        left, top, width, height = Box.around(points * direction.conjugate())
        return cls(complex(left + width / 2, top + height / 2) * direction, MARGIN * max(width, height) * direction)

    @property
    def size(self) -> float:
        return abs(self.side)

    def to_picture(self, unit_points: Points) -> Points:
        return unit_points * self.side + self.centre

    def from_picture(self, points: Points) -> Points:
        return (points - self.centre) / self.side

    def overlaps(self, other: "Crop") -> bool:
        """Whether the two are so close that they cannot hold different faces."""
        return abs(self.centre - other.centre) < _SAME_FACE * max(abs(self.side), abs(other.side))

    def contains(self, other: "Crop") -> bool:
        """Whether `other` is this face again, or a part of it."""
        return abs(self.centre - other.centre) < _SAME_FACE * self.size

    def reduced(self, factor: float) -> "Crop":
        """The same piece in a copy of the picture that is `factor` times smaller."""
        return Crop((self.centre + 0.5 + 0.5j) / factor - 0.5 - 0.5j, self.side / factor)

    def cut(self, picture: Pixels, pixels: int, fill: int | None = None) -> Pixels:
        """The piece at `pixels` a side. Beyond the picture it is `fill`, or else the nearest edge."""
        centre, side = self
        if abs(side) >= 2 * pixels:
            picture, (centre, side) = self._halved_surroundings(picture, int(math.log2(self.size / pixels)))
        step = side / pixels
        return resample(picture, centre - step * (1 + 1j) * (pixels - 1) / 2, step, (pixels, pixels), fill)

    def _halved_surroundings(self, picture: Pixels, times: int) -> tuple[Pixels, "Crop"]:
        """Bilinear sampling skips pixels beyond a step of two, so average those near the crop first."""
        factor = 2**times
        reach = (abs(self.side.real) + abs(self.side.imag)) / 2 + factor
        # Whole blocks of a grid that is fixed to the picture, so that a moving crop sees the same averages.
        rows, columns = picture.shape[0] // factor, picture.shape[1] // factor
        if not rows or not columns:
            return picture, self
        left = min(max(int((self.centre.real - reach) / factor), 0), columns - 1)
        top = min(max(int((self.centre.imag - reach) / factor), 0), rows - 1)
        right = min(max(int((self.centre.real + reach) / factor) + 1, left + 1), columns)
        bottom = min(max(int((self.centre.imag + reach) / factor) + 1, top + 1), rows)
        near = picture[top * factor : bottom * factor, left * factor : right * factor]
        for _ in range(times):
            near = halved(near)
        return near, Crop(self.centre - complex(left, top) * factor, self.side).reduced(factor)


def halved(picture: Pixels) -> Pixels:
    """Means of 2x2 blocks. An odd last row or column is dropped."""
    rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
    return np.asarray(cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA))


def resample(picture: Pixels, corner: complex, step: complex, size: tuple[int, int], fill: int | None = None) -> Pixels:
    """A picture of `size` (width, height) whose pixel x + iy is read at `corner + step * (x + iy)`."""
    matrix = np.array(((step.real, -step.imag, corner.real), (step.imag, step.real, corner.imag)))
    if fill is None:
        return np.asarray(cv2.warpAffine(picture, matrix, size, None, _BILINEAR, cv2.BORDER_REPLICATE))
    return np.asarray(cv2.warpAffine(picture, matrix, size, None, _BILINEAR, cv2.BORDER_CONSTANT, (fill,) * 3))
