"""Tells a face that has moved from one that has been replaced."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES
from mien.tracking import scene
from mien.tracking.tracker import Fit

# A face that returns is the same if it is within this many sides of its place, and this factor of its size.
_SAME_PLACE, _SAME_SIZE = 0.75, 1.5
# No head gets further between two frames than this, in crop sides and in degrees: at once, and for each second.
_LEAP, _SPEED = 0.1, 4
_TURN_LEAP, _TURN_SPEED = 8, 600

# Changes of the scene. A knock to the camera stays below the first, and leaves the face's shape alone.
_SURELY_A_CUT = 0.35
# With another shape of face, less will do; but a head in close-up changes the scene too, as it turns and over time.
_LIKELY_CUT, _PER_DEGREE, _PER_SECOND = 0.07, 0.01, 0.4
# Between two people in one studio the scene changes still less, but the face also takes another size.
_STUDIO_CUT, _OTHER_SIZE, _ZOOM_PER_SECOND = 0.01, 0.03, 0.5
_RESHAPED_SIZE = 0.2  # Cameras zoom a little between their aspect ratios.
_OVER_LAST_CHANGE = 3  # A camera that is already moving changes every frame.
_OTHER_SHAPE, _SURELY_OTHER_SHAPE = 0.009, 0.02  # crop sides
_SHAPE_OVER_PLACE = 10  # Two faces differ far less in shape than one moves between frames.
_BONES = [*lm.JAW[:4], *lm.JAW[-4:], *lm.NOSE, lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER]
_BONES_OF = {count: scheme.within(_BONES) for count, scheme in SCHEMES.items()}
_BONES_OF[23] += SCHEMES[23].within([lm.LEFT_EYE_INNER, lm.RIGHT_EYE_INNER])  # It has only four of the others.

_RESTING, _REST_SECONDS, _LEFT = 0.08, 0.25, 0.9  # crop sides, seconds, crop sides


@dataclass(slots=True)
class LastSeen:
    t: float = 0.0
    crop: Crop = field(default=Crop(0j, 1 + 0j))
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    points: Points = field(default_factory=lambda: np.zeros(0, complex))
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    earlier_layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))

    def could_move_to(self, fit: Fit, t: float) -> bool:
        shifted, elapsed = abs(fit.crop.centre - self.crop.centre) / self.crop.size, t - self.t
        turned = math.dist(fit.pose, self.pose)
        return shifted < _LEAP + _SPEED * elapsed and turned < _TURN_LEAP + _TURN_SPEED * elapsed

    def unlikeness(self, fit: Fit) -> float:
        """How badly `fit` continues this face, in crop sides."""
        shifted = abs(fit.crop.centre - self.crop.centre) + abs(fit.crop.side - self.crop.side)
        return shifted / self.crop.size + _SHAPE_OVER_PLACE * _shape_difference(self.points, fit)

    def is_cut_to(self, fit: Fit, t: float, layout: Pixels) -> bool:
        if scene.is_steady(self.layout, layout):
            return False
        change = scene.change(self.layout, layout) - _OVER_LAST_CHANGE * scene.change(self.earlier_layout, self.layout)
        if change > _SURELY_A_CUT:
            return True
        elapsed = t - self.t
        resized = size_difference(self.crop, fit.crop) > _OTHER_SIZE + _ZOOM_PER_SECOND * elapsed
        least = _STUDIO_CUT if resized else _LIKELY_CUT + _PER_DEGREE * math.dist(fit.pose, self.pose)
        sudden = change > min(least + _PER_SECOND * elapsed, scene.OTHER_SCENE)
        return sudden and _shape_difference(self.points, fit) > _OTHER_SHAPE

    def is_cut_to_reshaped(self, fit: Fit) -> bool:
        """For a frame of another aspect ratio, whose cells differ from the last one's even in the same scene."""
        resized = size_difference(self.crop, fit.crop) > _RESHAPED_SIZE
        return resized or _shape_difference(self.points, fit) > _SURELY_OTHER_SHAPE


@dataclass(slots=True)
class Home:
    """Where a face last rested. Another face that passes in front can carry its track away from there."""

    rest: LastSeen = field(default_factory=LastSeen)
    known: bool = False
    # Where the face has been since `arrived_at`, which is infinite once that has become `rest`.
    centre: complex = 0j
    arrived_at: float = 0.0

    def is_left(self, last: LastSeen) -> bool:
        """Follows the face; true once for each time that it leaves a place of rest."""
        size = last.crop.size
        if abs(last.crop.centre - self.centre) > _RESTING * size:
            self.centre, self.arrived_at = last.crop.centre, last.t
        # Once for each arrival: later, the passer-by's edge may already be bending the points.
        if last.t - self.arrived_at >= _REST_SECONDS:
            self.rest, self.known, self.arrived_at = last, True, math.inf
        left = self.known and abs(last.crop.centre - self.rest.crop.centre) > _LEFT * size
        self.known &= not left
        return left

    def is_still_there(self, at_home: Fit, followed: Fit) -> bool:
        """Whether the face at home is more like the one that rested there than the followed face is."""
        differences = [_shape_difference(self.rest.points, fit) for fit in (at_home, followed)]
        return differences[0] < differences[1] and is_near(self.rest.crop, at_home.crop)


def size_difference(first: Crop, second: Crop) -> float:
    return abs(math.log(second.size / first.size))


def is_near(before: Crop, after: Crop) -> bool:
    return (
        abs(after.centre - before.centre) < _SAME_PLACE * before.size
        and 1 / _SAME_SIZE < after.size / before.size < _SAME_SIZE
    )


def _shape_difference(before: Points, fit: Fit) -> float:
    """The mean distance that is left after the best shift, turn and zoom, in crop sides."""
    both = np.array([before, fit.points])[:, _BONES_OF[len(before)]]
    both = both[:, ~np.isnan(both).any(axis=0)]
    if both.shape[1] < 3:  # Any two points fit exactly.
        return 0.0
    first, second = (bones - bones.mean() for bones in both)
    return float(abs(second - first * np.vdot(first, second) / np.vdot(first, first)).mean()) / fit.crop.size
