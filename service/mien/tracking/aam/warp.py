"""Section III.C: the piecewise-affine warp of a face onto the mean shape, and the texture that is read there."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Floats, Integers, Pixels, Points
from mien.detection.kernel import Array, compiled
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop, halved

_CHIP_PIXELS, _CHIP_SIDES = 112, 1.4
FINEST_PIXELS = _CHIP_PIXELS / _CHIP_SIDES  # along a crop's side
_CELL = 4  # pixels
_DIRECTIONS = 8
_CHANNELS = _DIRECTIONS + 1  # the last is the grey level
_GREY_WEIGHT = 0.1
_FAINT = 0.5  # of the face's mean edge strength. Fainter edges are not magnified to the full.


class Chip(NamedTuple):
    """The surroundings of a face, levelled and at one size."""

    fine: Pixels
    coarse: Pixels
    place: Crop  # maps its pixels into the picture

    @classmethod
    def cut(cls, picture: Pixels, face: Crop, reduction: int = 1) -> "Chip":
        around = Crop(face.centre, face.side * _CHIP_SIDES)
        pixels, step = around.reduced(reduction).cut(picture, _CHIP_PIXELS), around.side / _CHIP_PIXELS
        return cls(pixels, halved(pixels), Crop(face.centre - step * (1 + 1j) * (_CHIP_PIXELS - 1) / 2, step))


@dataclass(frozen=True, slots=True)
class Warp:
    pixels: int  # along a crop's side
    vertices: Floats  # of the mesh, as weights of the 23 points
    corners: Integers  # for each pixel of the shape-free patch, the vertices of its triangle
    shares: Floats  # and its barycentric coordinates
    cells: Integers  # the row and column of those that are part of the texture

    @classmethod
    def onto(cls, mean: Points, pixels: int, reach: float) -> "Warp":
        """`mean` and `reach` are in crop sides. The texture has the cells within `reach` of a point."""
        low, high = complex(mean.real.min(), mean.imag.min()), complex(mean.real.max(), mean.imag.max())
        extent = ((high - low) + 2 * reach * (1 + 1j)) * pixels / _CELL
        rows, columns, middle = math.ceil(extent.imag), math.ceil(extent.real), (low + high) / 2
        cells = np.argwhere(abs(middle + _lattice(rows, columns)[..., None] * _CELL / pixels - mean).min(-1) < reach)
        # Half a cell more on each side for the pooling, and a pixel for the gradients.
        patch = middle + _lattice((rows + 1) * _CELL + 2, (columns + 1) * _CELL + 2) / pixels
        # Brows and mouth corners are on the shape's outline, so a frame that follows the face takes in what is beyond.
        frame = np.delete(_lattice(3, 3).ravel(), 4)
        half = patch[-1, -1] - middle + (1 + 1j) / pixels
        frame = middle + frame.real * half.real + 1j * frame.imag * half.imag
        vertices = np.vstack([np.eye(len(mean)), _homogeneous(frame) @ np.linalg.pinv(_homogeneous(mean))])
        mesh = np.append(mean, frame)
        triangles = _delaunay(mesh)
        shares = _homogeneous(patch.ravel()) @ np.linalg.inv(_homogeneous(mesh[triangles]))
        inside = shares.min(axis=2).argmax(axis=0)
        return cls(
            pixels,
            vertices,
            triangles[inside].astype(np.uint8).reshape(*patch.shape, 3),
            shares[inside, np.arange(patch.size)].astype(np.float32).reshape(*patch.shape, 3),
            np.ascontiguousarray(cells),
        )

    def texture(self, chip: Chip, points: Points) -> Floats:
        """Equation 3, with a mean of 0 and a length of 1. `points` are in the picture."""
        coarse = self.pixels <= FINEST_PIXELS / 2
        place = chip.place.from_picture(points)
        mesh = self.vertices @ ((place - 0.5 - 0.5j) / 2 if coarse else place)
        patch = _warped(chip.coarse if coarse else chip.fine, mesh.astype(np.complex64), self.corners, self.shares)
        return _normalised(_pooled(patch), self.cells)


def _lattice(rows: int, columns: int) -> Points:
    return np.asarray(np.arange(columns) - (columns - 1) / 2 + 1j * (np.arange(rows)[:, None] - (rows - 1) / 2))


def _homogeneous(points: Points) -> Floats:
    return np.stack([points.real, points.imag, np.ones(points.shape)], axis=-1)


def _delaunay(mesh: Points) -> Integers:
    # OpenCV starts from a triangle around these bounds. If it is near, it takes the place of thin ones at the rim.
    division = cv2.Subdiv2D((-100, -100, 200, 200))
    division.insert(lm.as_pairs(mesh).tolist())
    corners = lm.as_points(np.reshape(division.getTriangleList(), (-1, 3, 2)))
    return np.asarray(abs(corners[..., None] - mesh).argmin(axis=-1))


@compiled
def _warped(picture: Array, mesh: Array, corners: Array, shares: Array) -> Array:
    rows, columns = corners.shape[:2]
    patch = np.empty((rows, columns), np.float32)
    zero, last = np.float32(0), np.float32(len(picture) - 1.001)
    edge = np.uint8(len(picture) - 2)
    for row in range(rows):
        for column in range(columns):
            x = y = zero
            for corner in range(3):
                vertex, share = mesh[corners[row, column, corner]], shares[row, column, corner]
                x, y = x + share * vertex.real, y + share * vertex.imag
            x, y = min(max(x, zero), last), min(max(y, zero), last)
            left, top = min(np.uint8(x), edge), min(np.uint8(y), edge)  # A NaN too stays inside the picture.
            right, bottom = np.uint8(left + 1), np.uint8(top + 1)
            across, down = x - np.float32(left), y - np.float32(top)
            upper, lower = np.float32(picture[top, left]), np.float32(picture[bottom, left])
            upper += across * (np.float32(picture[top, right]) - upper)
            lower += across * (np.float32(picture[bottom, right]) - lower)
            patch[row, column] = upper + down * (lower - upper)
    return patch


@compiled
def _pooled(patch: Array) -> Array:
    """Each cell's edge strength by direction, and its grey level. A pixel is shared among the four nearest cells."""
    height, width = patch.shape[0] - 2, patch.shape[1] - 2
    strips = np.zeros((height // _CELL + 1, _CHANNELS, width), np.float32)
    line, zero = np.empty((_CHANNELS, width), np.float32), np.float32(0)
    for row in range(height):
        above, level, below = patch[row], patch[row + 1], patch[row + 2]
        for column in range(width):
            x, y = level[column + 2] - level[column], below[column + 1] - above[column + 1]
            # The gradient as a sum of the two nearest of eight directions.
            line[0, column], line[1, column] = max(x - abs(y), zero), max(-x - abs(y), zero)
            line[2, column], line[3, column] = max(y - abs(x), zero), max(-y - abs(x), zero)
        for column in range(width):
            x = (level[column + 2] - level[column]) * np.float32(math.sqrt(2))
            y = (below[column + 1] - above[column + 1]) * np.float32(math.sqrt(2))
            line[4, column], line[5, column] = max(min(x, y), zero), max(min(-x, y), zero)
            line[6, column], line[7, column] = max(min(x, -y), zero), max(min(-x, -y), zero)
            line[_DIRECTIONS, column] = level[column + 1]
        later = np.float32((row % _CELL + 0.5) / _CELL)
        for strip, share in ((strips[row // _CELL], np.float32(1) - later), (strips[row // _CELL + 1], later)):
            for channel in range(_CHANNELS):
                for column in range(width):
                    strip[channel, column] += share * line[channel, column]
    cells = np.empty((height // _CELL - 1, width // _CELL - 1, _CHANNELS), np.float32)
    for row in range(cells.shape[0]):
        for channel in range(_CHANNELS):
            values = strips[row + 1, channel]
            for column in range(cells.shape[1]):
                total = zero
                for step in range(2 * _CELL):
                    total += values[column * _CELL + step] * np.float32(1 - abs(step + 0.5 - _CELL) / _CELL)
                cells[row, column, channel] = total
    return cells


@compiled
def _normalised(pooled: Array, cells: Array) -> Array:
    """It does not change with the gain and offset of the light."""
    count = len(cells)
    texture, strengths = np.empty((count, _CHANNELS), np.float32), np.zeros(count, np.float32)
    for cell in range(count):
        for channel in range(_CHANNELS):
            texture[cell, channel] = pooled[cells[cell, 0], cells[cell, 1], channel]
        for channel in range(_DIRECTIONS):
            strengths[cell] += texture[cell, channel]
    faint = np.float32(_FAINT * strengths.mean() + 1)
    grey, spread = texture[:, _DIRECTIONS].mean(), texture[:, _DIRECTIONS].std() + 1
    for cell in range(count):
        gain = np.float32(1) / (strengths[cell] + faint)
        for channel in range(_DIRECTIONS):
            texture[cell, channel] = math.sqrt(texture[cell, channel] * gain)
        texture[cell, _DIRECTIONS] = (texture[cell, _DIRECTIONS] - grey) * _GREY_WEIGHT / spread
    flat = texture.ravel()
    mean, scale = np.float32(flat.mean()), np.float32(1 / (flat.std() * math.sqrt(len(flat)) + 1e-3))
    for index in range(len(flat)):
        flat[index] = (flat[index] - mean) * scale
    return flat
