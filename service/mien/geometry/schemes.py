"""The sets of points that a tracker may have: our 70, and Livingston's 26 and 23, each the mean of some of the 70."""

from collections.abc import Collection

import numpy as np

from mien.core.arrays import Points
from mien.geometry import landmarks as lm

_BROWS = [[lm.LEFT_BROW_OUTER], [lm.LEFT_BROW_MIDDLE], [lm.LEFT_BROW_INNER]]
_BROWS += [[lm.RIGHT_BROW_OUTER], [lm.RIGHT_BROW_MIDDLE], [lm.RIGHT_BROW_INNER]]
_EYES = [[lm.LEFT_EYE_OUTER], lm.LEFT_UPPER_LID, [lm.LEFT_EYE_INNER], lm.LEFT_LOWER_LID, [lm.LEFT_PUPIL]]
_EYES += [[lm.RIGHT_EYE_OUTER], lm.RIGHT_UPPER_LID, [lm.RIGHT_EYE_INNER], lm.RIGHT_LOWER_LID, [lm.RIGHT_PUPIL]]
_NOSTRILS = [[lm.LEFT_NOSTRIL, lm.LEFT_NOSTRIL + 1], [lm.RIGHT_NOSTRIL, lm.RIGHT_NOSTRIL - 1]]
_LIPS = [[lm.MOUTH_LEFT], [lm.UPPER_LIP], [lm.MOUTH_RIGHT], [lm.LOWER_LIP]]
_SHARED = _BROWS + _EYES + _NOSTRILS + _LIPS
_MOUTH_CENTRE = 0.41  # of the way from the upper lip to the lower: the median in FairFace


class Scheme:
    def __init__(self, groups: list[list[int]]) -> None:
        self.groups = groups
        self.view = np.array([np.bincount(group, minlength=lm.COUNT) / len(group) for group in groups])
        self.regions = [self.within(region) for region in lm.REGIONS.values()]

    def __len__(self) -> int:
        return len(self.groups)

    def within(self, landmarks: Collection[int]) -> list[int]:
        """Our points that are made of these of the 70 alone."""
        return [index for index, group in enumerate(self.groups) if all(point in landmarks for point in group)]


# By their number of points, which is all that an array of points needs to tell its scheme.
SCHEMES = {
    len(scheme): scheme
    for scheme in (
        Scheme([[point] for point in range(lm.COUNT)]),
        # Tables XIII to XVII
        Scheme([*_SHARED, [lm.NOSE_TIP], [lm.NOSE_TOP], [lm.LOWER_LIP, lm.CHIN], [lm.CHIN]]),
        Scheme([*_SHARED, [lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER]]),  # Fig. 14
    )
}
_PLACES = (SCHEMES[23].view > 0).T.astype(float)
_LIP_MIDDLES = SCHEMES[26].within([lm.UPPER_LIP, lm.LOWER_LIP])


def reduced(points: Points, count: int) -> Points:
    """The points in a scheme of no more than their own."""
    if count == len(points):
        return points
    if len(points) == lm.COUNT:
        return np.asarray(SCHEMES[count].view @ points)
    upper, lower = points[_LIP_MIDDLES]
    return np.append(points[: len(_SHARED)], upper + _MOUTH_CENTRE * (lower - upper))


def among_seventy(points: Points) -> Points:
    """The 23 points of any scheme at their places among the 70. The other places are 0."""
    return np.asarray(_PLACES @ reduced(points, 23))
