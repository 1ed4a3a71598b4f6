"""Paints the furrows that go with an action, which neither a render nor a warp has."""

import cv2
import numpy as np

from mien.actions import units
from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import landmarks as lm

_SUBPIXEL_BITS = 4
_FROWN_LINES: list[list[float]] = [[-1, 1], [-1, 1], [0], [-1], [1], [-1.4, 0, 1.4]]


def _furrows(name: str, points: Points, rng: np.random.Generator) -> list[list[complex]]:
    """Each is three points of a curve."""
    left, right = points[lm.LEFT_BROW_INNER], points[lm.RIGHT_BROW_INNER]
    across, root = right - left, points[lm.NOSE_TOP]
    up = (root - points[lm.NOSE_BASE]) * 0.9
    middle = (left + right) / 2
    if name == "AU04":
        gap, length = rng.uniform(0.1, 0.24), rng.uniform(0.12, 0.3)
        sides = _FROWN_LINES[rng.integers(len(_FROWN_LINES))]
        return [
            [middle + side * gap * across * width + up * rise for width, rise in ((0.8, -0.1), (1, 0), (1.2, length))]
            for side in sides
        ]
    if name == "AU09":
        return [
            [root + side * across * out + up * (rise - drop) for out, rise in ((0.08, 0), (0.2, -0.05), (0.3, -0.16))]
            for side in (-1, 1)
            for drop in (0.05, 0.17, 0.3)
        ] + [[root - 0.25 * across, root + 0.03 * up, root + 0.25 * across]]
    if name == "AU06":
        return [
            [points[corner] + side * across * out + up * fan * out for out in (0.15, 0.35, 0.6)]
            for corner, side in ((lm.LEFT_EYE_OUTER, -1), (lm.RIGHT_EYE_OUTER, 1))
            for fan in (-0.4, -0.1, 0.2)
        ]
    spans = [(19, 21, 24)] if name == "AU01" else [(17, 19, 20), (23, 24, 26)]
    lowest, step = rng.uniform(0.15, 0.3), rng.uniform(0.1, 0.16)
    return [[points[point] + up * (lowest + line * step) for point in span] for span in spans for line in range(3)]


def wrinkled(picture: Pixels, points: Points, grades: Floats, rng: np.random.Generator) -> Pixels:
    """`picture` is grey. Young skin stays smooth, so some faces are left as they are."""
    depths = np.zeros(picture.shape, np.float32)
    for name in ("AU01", "AU02", "AU04", "AU06", "AU09"):
        grade = grades[units.INDEX[name]]
        if grade > 0 and rng.random() < 0.7:
            for furrow in _furrows(name, points, rng):
                curve = (lm.as_pairs(np.array(furrow)) + rng.normal(0, 0.7, (3, 2))) * 2**_SUBPIXEL_BITS
                depth = rng.uniform(0.2, 1) * min(grade / 3, 1)
                cv2.polylines(depths, [curve.astype(np.int32)], False, depth, shift=_SUBPIXEL_BITS)
    width = rng.uniform(0.8, 1.6)
    # A dark line, with the skin bunched up and lighter beside it.
    shadow = cv2.GaussianBlur(depths, (0, 0), width) - 0.6 * cv2.GaussianBlur(depths, (0, 0), 2.5 * width)
    return np.asarray((picture * (1 - 1.1 * width * shadow)).clip(0, 255), np.uint8)
