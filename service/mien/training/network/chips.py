"""Training pictures of one size, each with the crop that the network should be shown and its labels."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.detection.cascade import Cascade
from mien.detection.cascade_detector import CascadeDetector
from mien.detection.tiling import Pyramid, tiles
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box, Crop
from mien.geometry.pose import in_plane
from mien.training.storage import Arrays

PIXELS = 192
_CONTEXT = 1.7  # A chip's side over its crop's, where the picture is large enough.


class Chip(NamedTuple):
    pixels: Pixels
    crop: Floats  # centre and side, in the chip's unit square
    points: Floats  # in the crop's unit square
    rotation: Floats  # as seen in the crop
    loose: Floats  # the cascade's box for this face, in the crop's unit square
    trust: float  # the weight of the labels; 0 for a chip without a face


def background_chip(picture: Pixels, crop: Crop, rng: np.random.Generator) -> Chip:
    """Mostly as tight as FairFace's pictures, so that the place of the chip's edge does not give a face away."""
    return _chip(picture, crop, rng.choice([rng.uniform(1, 1.2), _CONTEXT], p=[0.6, 0.4]))


def _chip(picture: Pixels, crop: Crop, context: float) -> Chip:
    height, width = picture.shape
    half = min(context * crop.size, width, height) / 2
    centre = complex(
        np.clip(crop.centre.real + 0.5, half, width - half), np.clip(crop.centre.imag + 0.5, half, height - half)
    )
    chip = Crop(centre - 0.5 - 0.5j, 2 * half)
    return Chip(
        chip.cut(picture, PIXELS), _within(crop, chip), np.zeros((lm.COUNT, 2)), np.eye(3), _within(crop, crop), 0
    )


def face_chip(picture: Pixels, points: Points, rotation: Floats, trust: float, cascade: Cascade) -> Chip:
    crop = Crop.around(points)
    return _chip(picture, crop, _CONTEXT)._replace(
        points=lm.as_pairs(crop.from_picture(points)),
        rotation=in_plane(crop.side).T @ rotation,
        loose=_within(_cascade_box(picture, crop, cascade), crop),
        trust=trust,
    )


def _cascade_box(picture: Pixels, crop: Crop, cascade: Cascade) -> Crop:
    """Where the cascade puts this face; the true crop if it misses it."""
    reach = 0.65 * crop.size
    near = Box(crop.centre.real - reach, crop.centre.imag - reach, 2 * reach, 2 * reach)
    detector, scale = CascadeDetector(cascade, masked=False), crop.size / cascade.window.width
    found = detector.candidates(Pyramid(picture), list(tiles(near, detector.layout, (0.6 * scale, 1.2 * scale))))
    return next((box for box in found if abs(box.centre - crop.centre) < 0.25 * crop.size), crop)


def _within(inner: Crop, outer: Crop) -> Floats:
    return lm.as_pairs(np.array([inner.centre - outer.centre, inner.side]) / outer.side)


def random_crop(picture: Pixels, rng: np.random.Generator) -> Crop:
    height, width = picture.shape
    size = math.exp(rng.uniform(math.log(48), math.log(min(width, height))))
    return Crop(complex(rng.uniform(size / 2, width - size / 2), rng.uniform(size / 2, height - size / 2)), size)


def as_arrays(chips: Iterable[Chip]) -> Arrays:
    columns = list(zip(*chips, strict=True)) or [()] * len(Chip._fields)
    return {
        name: np.array(column, np.uint8 if name == "pixels" else np.float32)
        for name, column in zip(Chip._fields, columns, strict=True)
    }
