"""The distances of Livingston's Table VII."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry import landmarks as lm


class Measures(NamedTuple):
    """Brows and mouth width in shares above the typical face's, and the lips' gap in eye distances."""

    inner_brows: float
    outer_brows: float
    mouth_width: float
    lip_gap: float


# A facial measure is the mean of its distances. The table calls them P3-P9 and P6-P14; P1-P7 and P4-P12; P19-P21.
_DISTANCES = [
    [(lm.LEFT_BROW_INNER, lm.LEFT_EYE_INNER), (lm.RIGHT_BROW_INNER, lm.RIGHT_EYE_INNER)],
    [(lm.LEFT_BROW_OUTER, lm.LEFT_EYE_OUTER), (lm.RIGHT_BROW_OUTER, lm.RIGHT_EYE_OUTER)],
    [(lm.MOUTH_LEFT, lm.MOUTH_RIGHT)],
    [(lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER)],
    # The unit: distances that no expression changes.
    [
        (lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER),
        (lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_INNER),
        (lm.LEFT_EYE_INNER, lm.RIGHT_EYE_OUTER),
    ],
]
_FIRST, _SECOND = np.concatenate(_DISTANCES).T
_MEANS = np.repeat(np.diag([1 / len(group) for group in _DISTANCES]), [len(group) for group in _DISTANCES], axis=1)


def distances(points: Points) -> Floats:
    """The four facial measures as they appear in the picture, over the size of the face."""
    lengths = _MEANS @ abs(points[_FIRST] - points[_SECOND])
    return np.asarray(lengths[:-1] / lengths[-1])
