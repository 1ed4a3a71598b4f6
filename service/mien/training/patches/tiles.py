"""A tile is a patch with a margin around it. That of the image's right side is mirrored, with all its labels."""

import math

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop

CONTEXT = 1.3  # a tile's side, in sides of its patch
_STEEPEST_NEAR_SIDE, _STEEPEST_FAR_SIDE = math.sin(math.radians(70)), math.sin(math.radians(55))


def cut(grey: Pixels, patch: Crop, pixels: int, side: int) -> Pixels:
    tile = Crop(patch.centre, patch.side * CONTEXT).cut(grey, pixels)
    return tile[:, ::-1] if side else tile


def in_tile(vectors: Points, side: int) -> Floats:
    """From a patch's frame."""
    return lm.as_pairs(-vectors.conj() if side else vectors).astype(np.float32)


def is_in_view(facing: Floats) -> bool:
    """`facing` is the way that the nose points in the tile."""
    return bool(-_STEEPEST_FAR_SIDE < facing[0] < _STEEPEST_NEAR_SIDE)


def sharpness(part: Pixels, typical_detail: float) -> np.float32:
    """About 1 for the typical face. A sharp one has better labels, and is more like a camera's."""
    grey = part.astype(np.float32)
    return np.float32(np.clip(np.diff(grey, 2, axis=0).std() / (grey.mean() + 20) / typical_detail, 0.3, 2))
