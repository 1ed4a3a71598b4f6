"""Serves a network that reads each half of the face, the image's right one mirrored."""

import math
from collections.abc import Sequence

import numpy as np

from mien.core.arrays import Floats, Pixels
from mien.geometry.crop import Crop

# The sines of the turns at which the nose begins to hide the far half, and at which it has.
_HIDING, _HIDDEN = math.sin(math.radians(35)), math.sin(math.radians(55))


def inputs(
    picture: Pixels, patches: tuple[Crop, Crop, complex], side: int, reduction: int
) -> dict[str, Floats | Pixels]:
    left, right, facing = patches
    pixels = np.empty((2, side, side), np.uint8)
    pixels[0] = left.reduced(reduction).cut(picture, side)
    pixels[1] = right.reduced(reduction).cut(picture, side)[:, ::-1]
    return {"patches": pixels, "facing": np.array([facing.real, facing.imag], np.float32)}


def shown(facing: complex) -> list[float]:
    """How well each half can be seen, from 0 to 1."""
    return [min(max((_HIDDEN - turn) / (_HIDDEN - _HIDING), 0), 1) for turn in (-facing.real, facing.real)]


def right_share(seen: Sequence[float]) -> float:
    return seen[1] / (seen[0] + seen[1])


def joined(
    names: Sequence[str], levels: Sequence[Sequence[float]], share: float
) -> tuple[dict[str, float], dict[str, float]]:
    """The whole face's levels, of which the right half has `share`; and half of how far that half is above the left."""
    asymmetry = {name: (right - left) / 2 for name, left, right in zip(names, *levels, strict=True)}
    return {name: left + 2 * share * asymmetry[name] for name, left in zip(names, levels[0], strict=True)}, asymmetry
