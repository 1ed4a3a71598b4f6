"""Tells a face that has moved from one that has been replaced."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.arrays import Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.tracking import scene
from mien.tracking.tracker import Fit

# A face that returns is the same if it is within this many sides of its place, and this factor of its size.
_SAME_PLACE, _SAME_SIZE = 0.75, 1.5
# No head gets further between two frames than this, in crop sides and in degrees: at once, and for each second.
_LEAP, _SPEED = 0.1, 4
_TURN_LEAP, _TURN_SPEED = 8, 300
# A face that moves less than this between two frames, in crop sides and in degrees, has not been cut to.
_MOVED, _TURNED = 0.04, 3
# Between two people in one studio the frame changes little, but at once, and the face takes another shape.
_SUDDEN, _SUDDEN_PER_SECOND, _SUDDEN_OVER_LAST = 0.01, 0.35, 3
_OTHER_SHAPE = 0.009  # crop sides
# A head in close-up that starts to turn does both too, but keeps its size.
_OTHER_SIZE, _ZOOM_PER_SECOND = 0.03, 0.5
_BONES = [*lm.JAW[:4], *lm.JAW[-4:], *lm.NOSE, lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER]


@dataclass(slots=True)
class LastSeen:
    t: float = 0.0
    crop: Crop = field(default=Crop(0j, 1 + 0j))
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    points: Points = field(default_factory=lambda: np.zeros(0, complex))
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    earlier_layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))

    def is_near(self, crop: Crop) -> bool:
        size = self.crop.size
        return (
            abs(crop.centre - self.crop.centre) < _SAME_PLACE * size and 1 / _SAME_SIZE < crop.size / size < _SAME_SIZE
        )

    def could_move_to(self, fit: Fit, t: float) -> bool:
        shifted, elapsed = abs(fit.crop.centre - self.crop.centre) / self.crop.size, t - self.t
        return (
            shifted < _LEAP + _SPEED * elapsed and math.dist(fit.pose, self.pose) < _TURN_LEAP + _TURN_SPEED * elapsed
        )

    def is_cut_to(self, fit: Fit, t: float, layout: Pixels) -> bool:
        moved = abs(fit.crop.centre - self.crop.centre) + abs(fit.crop.side - self.crop.side)
        if moved < _MOVED * self.crop.size and math.dist(fit.pose, self.pose) < _TURNED:
            return False
        # A camera that is already moving changes every frame.
        change = scene.change(self.layout, layout) - _SUDDEN_OVER_LAST * scene.change(self.earlier_layout, self.layout)
        if change > scene.OTHER_SCENE:
            return True
        elapsed = t - self.t
        resized = abs(math.log(fit.crop.size / self.crop.size)) > _OTHER_SIZE + _ZOOM_PER_SECOND * elapsed
        sudden = change > _SUDDEN + _SUDDEN_PER_SECOND * elapsed
        return sudden and resized and _shape_difference(self.points, fit.points) > _OTHER_SHAPE * fit.crop.size


def _shape_difference(before: Points, after: Points) -> float:
    """The mean distance that is left after the best shift, turn and zoom, in pixels of `after`."""
    first, second = (bones - bones.mean() for bones in (before[_BONES], after[_BONES]))
    return float(abs(second - first * np.vdot(first, second) / np.vdot(first, first)).mean())
