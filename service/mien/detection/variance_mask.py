"""Marks the parts of a frame that are too plain to hold a face (chapter V)."""

import cv2
import numpy as np

from mien.arrays import Flags, Pixels
from mien.detection.integral import Integral
from mien.detection.tiling import Layout, Pyramid, Tile

_SIDE = 128  # The mask is square whatever the frame's shape, so that the quad-tree's nodes are whole pixels.
_DEPTH = 5  # L
_THRESHOLD = 0.1  # tau
_SMOOTHING = 9  # beta
_FILLING = 60  # alpha
_VALID_SHARE = 0.6  # rho_min


def variance_mask(pyramid: Pyramid) -> Pixels:
    """255 where a face may be and 0 elsewhere."""
    picture, _ = pyramid.octave(pyramid.frame_size.min() / _SIDE)
    integral = Integral.of(np.asarray(cv2.resize(picture, (_SIDE, _SIDE))))
    # The quad-tree, a level at a time: a node lives if its parent does and its own regional variance is high.
    alive = np.ones((1, 1), bool)
    for level in range(1, _DEPTH + 1):
        node = _SIDE >> level
        mean, mean_square = (np.diff(np.diff(table[::node, ::node], axis=0), axis=1) / node**2 for table in integral)
        alive = alive.repeat(2, axis=0).repeat(2, axis=1) & (mean_square - mean**2 > _THRESHOLD * mean)  # equation 54
    mask = cv2.resize(alive.astype(np.uint8) * 255, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    smoothed = cv2.blur(mask, (_SMOOTHING, _SMOOTHING))  # equation 55
    return np.asarray(cv2.threshold(smoothed, _FILLING, 255, cv2.THRESH_BINARY)[1])  # equation 56


def valid_windows(mask: Pixels, pyramid: Pyramid, tile: Tile, layout: Layout) -> Flags:
    """For each window of the tile, whether enough of it is valid to be worth the cascade."""
    to_mask = _SIDE / pyramid.frame_size
    window = (np.array(layout.window) * abs(tile.step) * to_mask).astype(int) | 1
    first, step = tile.first_centre, tile.step * layout.stride
    shares = cv2.warpAffine(
        cv2.blur(mask, window.tolist()),
        to_mask[:, None] * np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]]),
        (tile.columns, tile.rows),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
    )
    return np.asarray(shares >= 255 * _VALID_SHARE)
