"""Runs the landmark network on one crop."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.core.inference import FixedNetwork
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import in_plane

INPUT_PIXELS = 96

# The network's output row.
POINTS = slice(0, 2 * lm.COUNT)  # x and y in the crop's unit square
ROTATION = slice(POINTS.stop, POINTS.stop + 9)
FACE = ROTATION.stop  # a logit in training, a probability once exported
VISIBILITY = slice(FACE + 1, FACE + 1 + len(lm.REGIONS))  # likewise
LOG_ERROR = VISIBILITY.stop
OUTPUTS = LOG_ERROR + 1
# Beside the row, two of its inner maps, which the head for action units reads.
OUTPUT_NAMES = ("output", "fine", "medium")


class Reading(NamedTuple):
    points: Points
    rotation: Floats
    face: float  # the probability that the crop holds a face
    visibility: dict[str, float]  # by region
    error: float  # the network's own estimate of its mean error, in crop sides
    outputs: dict[str, Floats]  # as they came, by name. The next reading overwrites them.


class LandmarkNetwork:
    def __init__(self, model: bytes) -> None:
        self._network = FixedNetwork(model)

    def read(self, picture: Pixels, crop: Crop, reduction: int = 1) -> Reading:
        """`picture` is `reduction` times smaller than the frame whose coordinates `crop` and the result use."""
        pixels = crop.reduced(reduction).cut(picture, INPUT_PIXELS)
        outputs = self._network(pixels=pixels)
        row = outputs[0].astype(np.float64)
        face, *visibility, log_error = row[FACE:].tolist()
        return Reading(
            points=crop.to_picture(row[POINTS].view(np.complex128)),
            rotation=in_plane(crop.side).dot(row[ROTATION].reshape(3, 3)),
            face=face,
            visibility=dict(zip(lm.REGIONS, visibility, strict=True)),
            error=2.0**log_error,
            outputs=dict(zip(OUTPUT_NAMES, outputs, strict=True)),
        )
