"""A labelled face as the search might meet it: through some camera, and from some way off."""

import cmath
from collections.abc import Sequence

import cv2
import numpy as np

from mien.core.arrays import Pixels, Points
from mien.geometry.crop import Crop, halved
from mien.tracking.aam.model import Level, placement
from mien.tracking.aam.warp import Chip
from mien.training.aam.learning import Example

# Standard deviations of a detector's error: in crop sides, the logarithm of the size, and radians.
_SHIFT, _ZOOM, _TURN = 0.055, 0.11, 0.17
_BLURRED = 0.3  # of the examples


def example(picture: Pixels, truth: Points, mean: Points, rng: np.random.Generator) -> Example:
    """Half start as from a detector, with the mean shape; half as from the last frame, nearer in place and shape."""
    face, tracked = placement(mean, truth), rng.random() < 0.5
    x, y, zoom, turn = rng.normal(0, [_SHIFT, _SHIFT, _ZOOM, _TURN]) * (rng.random() if tracked else 1)
    crop = Crop(face.centre + face.side * complex(x, y), face.side * cmath.exp(complex(zoom, turn)))
    shape = mean + (face.from_picture(truth) - mean) * (rng.uniform(0.4, 1.3) if tracked else 0)
    chip = Chip.cut(picture, crop)
    pixels = _recorded(chip.fine, rng)
    return Example(Chip(pixels, halved(pixels), chip.place), truth, crop.to_picture(shape))


def _recorded(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
    toned = cv2.LUT(pixels, tones.astype(np.float32))
    if rng.random() < _BLURRED:
        toned = cv2.GaussianBlur(toned, (5, 5), rng.uniform(0.4, 1.3))
    noise = (rng.random(pixels.shape, np.float32) - 0.5) * (0.5 * float(toned.std()) * rng.random() ** 3)
    return np.asarray((toned + noise + 0.5).clip(0, 255), np.uint8)


def searched(examples: Sequence[Example], level: Level) -> list[Example]:
    return [one._replace(start=level.search(one.chip, one.start)) for one in examples]


def shaken(examples: Sequence[Example], mean: Points, share: float, rng: np.random.Generator) -> list[Example]:
    """A new face is missed by more than a learnt one, so each start gets some of another's miss."""
    sides = np.array([placement(mean, one.truth).side for one in examples])[:, None]
    misses = np.array([one.start - one.truth for one in examples]) / sides
    shakes = rng.permutation(misses) * sides * rng.normal(0, share, sides.shape)
    return [one._replace(start=one.start + shake) for one, shake in zip(examples, shakes, strict=True)]
