"""What a tracker that has only 26 or 23 points makes of them."""

import numpy as np

from mien.core.arrays import Points
from mien.geometry import head
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES
from mien.tracking.tracker import Fit

_SMALLEST_CROP = 12  # pixels
_STEEPEST_YAW = 70  # These trackers cannot follow such a turn, so it is half a face that fits badly.


def fit_of(points: Points, confidence: float) -> Fit | None:
    """`points` are NaN where missing. None if they are too few, or too close together, for a face."""
    known = (~np.isnan(points)).tolist()
    if sum(known) < head.LEAST_POINTS or np.nanmax(abs(points - points[known.index(True)])) < _SMALLEST_CROP / 2:
        return None
    placed = head.fitted(points)
    if abs((pose := Pose.of(placed.rotation)).yaw) > _STEEPEST_YAW:
        return None
    regions = zip(lm.REGIONS, SCHEMES[len(points)].regions, strict=True)
    visibility = {name: float(all(known[point] for point in region)) for name, region in regions}
    return Fit(points, placed.crop, pose, confidence, visibility, {})
