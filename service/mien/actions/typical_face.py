"""The typical neutral face as it looks from any direction. Dividing by it keeps head pose out of the measures."""

import math
from dataclasses import dataclass

import numpy as np

from mien.actions.measures import Measures, distances
from mien.core.arrays import Floats, Points
from mien.geometry.pose import Pose


@dataclass(frozen=True, slots=True)
class TypicalFace:
    coefficients: Floats  # from `view_terms` to the typical `distances`

    def measure(self, points: Points, pose: Pose) -> Measures:
        """Ratios, as in Table VII; but a difference for the lips' gap, which is nothing at rest."""
        seen, typical = distances(points), self.coefficients @ view_terms(pose)
        inner, outer, width, _ = (seen / typical - 1).tolist()
        return Measures(inner, outer, width, float(seen[-1] - typical[-1]))


def view_terms(pose: Pose) -> Floats:
    """Powers of the direction from which the head is seen, in its own axes. A turn of the picture leaves them alone."""
    yaw, pitch, roll = map(math.radians, pose)
    across, down = math.sin(yaw), -math.cos(yaw) * math.sin(pitch)
    side, height = across * math.cos(roll) + down * math.sin(roll), down * math.cos(roll) - across * math.sin(roll)
    return np.array([1, height, height**2, side**2, side**2 * height, side**4])
