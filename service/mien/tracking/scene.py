"""The coarse pattern of light in a frame: enough to notice a cut, and too little to show anyone."""

import cv2
import numpy as np

from mien.arrays import Floats, Pixels
from mien.frames.frame import Frame
from mien.geometry.crop import Crop

_COLUMNS, _ROWS = 12, 9
_SAME_SCENE = 0.8  # correlation
_UNCHANGED = 0.15  # mean difference of the cells, in standard deviations of the frame


def layout(frame: Frame) -> Pixels:
    samples = cv2.resize(frame.pixels, (4 * _COLUMNS, 4 * _ROWS), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.resize(samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA))


def _standardised(cells: Pixels) -> Floats:
    return np.asarray((cells - cells.mean()) / (cells.std() + 1e-3))


def is_cut(before: Pixels, after: Pixels) -> bool:
    return bool((_standardised(before) * _standardised(after)).mean() < _SAME_SCENE)


def was_there(crop: Crop, frame: Frame, before: Pixels, after: Pixels) -> bool:
    """Whether the cells under `crop` look as they did."""
    x = (np.arange(_COLUMNS) + 0.5) * frame.width / _COLUMNS - crop.centre.real
    y = (np.arange(_ROWS) + 0.5) * frame.height / _ROWS - crop.centre.imag
    distance = np.maximum(abs(x), abs(y)[:, None])
    under = distance <= max(crop.size / 2, distance.min())
    return bool(abs(_standardised(before) - _standardised(after))[under].mean() < _UNCHANGED)
