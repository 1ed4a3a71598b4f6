"""Videos of one photograph, spoilt as cameras spoil them. Nobody moves, so every gesture in them is false."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.arrays import Pixels

RATE = 30  # frames a second


class Camera(NamedTuple):
    scale: float = 1.0
    brightness: float = 1.0
    grain: float = 2.0  # grey levels
    bands: float = 0.0  # their depth, as a share of the light. LED lamps and a rolling shutter make them.
    band_hertz: float = 2.0

    @classmethod
    def poor(cls, rng: Generator) -> "Camera":
        """Dim, far from the face, or under rolling bands."""
        dim = cls(brightness=rng.uniform(0.1, 0.4), grain=rng.uniform(2, 6))
        far = cls(scale=rng.uniform(0.28, 0.45), grain=rng.uniform(3, 10))
        banded = cls(bands=rng.uniform(0.1, 0.4), band_hertz=rng.uniform(1, 4))
        return (dim, far, banded)[rng.integers(3)]

    def film(self, picture: Pixels, seconds: float, rng: Generator) -> Iterator[tuple[float, Pixels]]:
        """Times and frames, from a grey picture."""
        scene = self.brightness * cv2.resize(picture, None, fx=self.scale, fy=self.scale, interpolation=cv2.INTER_AREA)
        rows = np.linspace(0, rng.uniform(1.5, 4), len(scene))[:, None]
        for t in (np.arange(round(seconds * RATE)) / RATE).tolist():
            light = 1 + self.bands * np.sin(math.tau * (rows + self.band_hertz * t))
            grain = self.grain * rng.standard_normal(scene.shape, np.float32)
            yield t, (scene * light + grain).clip(0, 255).astype(np.uint8)
