"""The six Haar-like features of Tables I to III. A feature is a row: kind, x, y, cell width, cell height."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Integers

# The sign of each cell.
KINDS = {
    "vertical edge": [[1, -1]],
    "horizontal edge": [[1], [-1]],
    "vertical line": [[1, -1, 1]],
    "horizontal line": [[1], [-1], [1]],
    "diagonal line": [[1, -1], [-1, 1]],
    "centre surround": [[1, 1, 1], [1, -1, 1], [1, 1, 1]],
}
CELLS = np.array([np.shape(signs)[::-1] for signs in KINDS.values()])  # columns and rows
CORNERS = 9  # the most that a kind needs


class Window(NamedTuple):
    width: int
    height: int


def _corners(signs: list[list[int]]) -> Integers:
    """Columns, rows and weights of the integral-image reads that are left when shared corners merge (equation 28)."""
    weights = np.diff(np.diff(np.pad(signs, 1), axis=0), axis=1)
    rows, columns = np.nonzero(weights)
    return np.pad([columns, rows, weights[rows, columns]], ((0, 0), (0, CORNERS - len(rows))))


_KIND_CORNERS = np.array([_corners(signs) for signs in KINDS.values()])


def corners(features: Integers, row_length: int) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Each feature as a weighted sum of reads, at offsets from the window's origin in a flattened integral image."""
    kind, x, y, cell_width, cell_height = features.astype(np.int64).T[:, :, None]
    columns, rows, weights = _KIND_CORNERS[kind[:, 0]].transpose(1, 0, 2)
    offsets = (y + rows * cell_height) * row_length + x + columns * cell_width
    return offsets.astype(np.uint32), np.ascontiguousarray(weights, np.int32)


def fits(features: Integers, window: Window) -> NDArray[np.bool_]:
    origin, cell = features[:, 1:3], features[:, 3:]
    return np.asarray(((origin >= 0) & (cell >= 1) & (origin + cell * CELLS[features[:, 0]] <= window)).all(axis=1))


@functools.lru_cache(maxsize=1)  # Every layer of a cascade asks for it.
def pool(window: Window) -> Integers:
    """Every feature that fits the window (equation 71): 170,800 for 24x24."""
    grid = np.indices((len(KINDS), *window, *window), dtype=np.int16).reshape(5, -1).T
    grid[:, 3:] += 1
    return np.asarray(grid[fits(grid, window)])
