"""Livingston's 26 and 23 points, each the mean of some of our 70."""

import numpy as np

from mien.arrays import Floats
from mien.geometry import landmarks as lm

_BROWS = [[lm.LEFT_BROW_OUTER], [lm.LEFT_BROW_MIDDLE], [lm.LEFT_BROW_INNER]]
_BROWS += [[lm.RIGHT_BROW_OUTER], [lm.RIGHT_BROW_MIDDLE], [lm.RIGHT_BROW_INNER]]
_EYES = [[lm.LEFT_EYE_OUTER], lm.LEFT_UPPER_LID, [lm.LEFT_EYE_INNER], lm.LEFT_LOWER_LID, [lm.LEFT_PUPIL]]
_EYES += [[lm.RIGHT_EYE_OUTER], lm.RIGHT_UPPER_LID, [lm.RIGHT_EYE_INNER], lm.RIGHT_LOWER_LID, [lm.RIGHT_PUPIL]]
_NOSTRILS = [[lm.LEFT_NOSTRIL, lm.LEFT_NOSTRIL + 1], [lm.RIGHT_NOSTRIL, lm.RIGHT_NOSTRIL - 1]]
_LIPS = [[lm.MOUTH_LEFT], [lm.UPPER_LIP], [lm.MOUTH_RIGHT], [lm.LOWER_LIP]]
_SHARED = _BROWS + _EYES + _NOSTRILS + _LIPS


def _means(groups: list[list[int]]) -> Floats:
    return np.array([np.isin(range(lm.COUNT), group) / len(group) for group in groups])


# `VIEWS[name] @ points` gives the scheme's points.
VIEWS = {
    "23": _means([*_SHARED, [lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER]]),  # Fig. 14
    "26": _means([*_SHARED, [lm.NOSE_TIP], [lm.NOSE_TOP], [lm.LOWER_LIP, lm.CHIN], [lm.CHIN]]),  # Tables XIII to XVII
}
