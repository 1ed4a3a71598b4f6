"""Marks the parts of a frame that are too plain to hold a face (chapter V)."""

import cv2
import numpy as np

from mien.core.arrays import Flags, Pixels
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
    grey = cv2.resize(picture, (_SIDE, _SIDE)).astype(np.float32)
    # Each node's mean and mean square, from the leaves up. A parent's are the means of its children's.
    moments = [cv2.resize(moment, (2**_DEPTH,) * 2, interpolation=cv2.INTER_AREA) for moment in (grey, grey * grey)]
    mask = np.full(moments[0].shape, 255, np.uint8)
    for level in range(_DEPTH, 0, -1):
        mean, mean_square = moments = [cv2.resize(moment, (2**level,) * 2) for moment in moments]
        varied = np.asarray(mean_square > mean * (mean + _THRESHOLD), np.uint8)  # equation 54
        # A leaf is in the tree only if every node above it is varied too.
        mask *= np.asarray(cv2.resize(varied, mask.shape, interpolation=cv2.INTER_NEAREST), np.uint8)
    mask = np.asarray(cv2.resize(mask, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST), np.uint8)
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
