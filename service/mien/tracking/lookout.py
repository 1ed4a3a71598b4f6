"""Whether a newcomer is worth looking for, while every known face is in view. People stir the scene as they come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Pixels
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene

_ALERT_SECONDS = 1.0  # after the scene last stirred
_CALM_INTERVAL = 0.35  # seconds. Someone who was there already may turn to the camera, and stir nothing.


@dataclass(slots=True)
class Lookout:
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    stirred_at: float = -math.inf
    looked_at: float = -math.inf

    def wants_a_look(self, frame: Frame, t: float, layout: Pixels, faces: Sequence[Crop]) -> bool:
        if not self.layout.size or scene.stirs_beside(faces, frame, self.layout, layout):
            self.layout, self.stirred_at = layout, t
        wanted = t - self.stirred_at < _ALERT_SECONDS or t - self.looked_at >= _CALM_INTERVAL
        if wanted:
            self.looked_at = t
        return wanted
