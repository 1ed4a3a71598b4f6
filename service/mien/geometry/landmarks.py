"""The 70 landmarks by name: the iBUG 68, then the two pupils. Left and right are the image's."""

import numpy as np

from mien.core.arrays import Floats, Points

COUNT = 70

JAW = list(range(17))
LEFT_BROW = list(range(17, 22))
RIGHT_BROW = list(range(22, 27))
NOSE = list(range(27, 36))
LEFT_EYE = list(range(36, 42))
RIGHT_EYE = list(range(42, 48))
OUTER_LIPS = list(range(48, 60))
INNER_LIPS = list(range(60, 68))
LEFT_PUPIL, RIGHT_PUPIL = PUPILS = [68, 69]

BROWS = LEFT_BROW + RIGHT_BROW
EYES = LEFT_EYE + RIGHT_EYE
MOUTH = OUTER_LIPS + INNER_LIPS
INNER_51 = BROWS + NOSE + EYES + MOUTH
# The parts of a face whose visibility a tracker reports, in the order in which it does.
REGIONS = {"brows": BROWS, "eyes": EYES, "mouth": MOUTH}

CHIN = 8
LEFT_BROW_OUTER, LEFT_BROW_MIDDLE, LEFT_BROW_INNER = 17, 19, 21
RIGHT_BROW_INNER, RIGHT_BROW_MIDDLE, RIGHT_BROW_OUTER = 22, 24, 26
NOSE_TOP, NOSE_TIP, LEFT_NOSTRIL, NOSE_BASE, RIGHT_NOSTRIL = 27, 30, 31, 33, 35
LEFT_EYE_OUTER, LEFT_EYE_INNER, RIGHT_EYE_INNER, RIGHT_EYE_OUTER = 36, 39, 42, 45
LEFT_UPPER_LID, LEFT_LOWER_LID, RIGHT_UPPER_LID, RIGHT_LOWER_LID = [37, 38], [40, 41], [43, 44], [46, 47]
LIDS = (LEFT_UPPER_LID, LEFT_LOWER_LID), (RIGHT_UPPER_LID, RIGHT_LOWER_LID)
MOUTH_LEFT, UPPER_LIP, MOUTH_RIGHT, LOWER_LIP = 48, 51, 54, 57
UPPER_LIP_INNER, LOWER_LIP_INNER = 62, 66

# MIRRORED[i] is the point that i becomes in a flipped picture.
MIRRORED = np.array(
    [
        *JAW[::-1],
        *BROWS[::-1],
        *(27, 28, 29, 30, 35, 34, 33, 32, 31),
        *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),
        *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55),
        *(64, 63, 62, 61, 60, 67, 66, 65),
        *PUPILS[::-1],
    ]
)


def as_points(pairs: Floats) -> Points:
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1])


def as_pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def flipped(points: Points, width: int) -> Points:
    """The landmarks of the same face in the flipped picture, with or without the pupils."""
    return np.asarray(width - 1 - points[MIRRORED[: len(points)]].conj())


def eye_distance(points: Points) -> float:
    """Between the outer eye corners: the unit in which landmark errors are given."""
    return float(abs(points[RIGHT_EYE_OUTER] - points[LEFT_EYE_OUTER]))
