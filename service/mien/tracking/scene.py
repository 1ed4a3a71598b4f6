"""The coarse pattern of light in a frame, and around a face: enough to notice a cut, and too little to show anyone."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.arrays import Floats, Integers, Pixels
from mien.frames.frame import Frame
from mien.geometry.crop import Crop, resample

_COLUMNS, _ROWS = 12, 9
_CELLS_AROUND, _SIDES_AROUND = 6, 1.8  # The face itself is under three cells wide.


@dataclass(frozen=True, slots=True)
class SceneParameters:
    dark: float = 8.0  # Grey levels added before the logarithm, so that noise in shadows is no change.
    # A `change` of this much is another scene. A head that fills the frame and turns 20 degrees makes 0.2.
    other_scene: float = 0.23
    least_contrast: float = 0.02  # between neighbouring cells, in the logarithm. A fainter pattern is noise.
    steady: float = 2  # A frame whose cells change by fewer grey levels than this, on average, is steady.
    background_change: float = 6  # Grey levels by which one cell of the background must change to count,
    body_change: float = 20  # and one below a face, where the body is.
    head_reach: float = 0.8  # Crop sides from the middle of a face that its head can cover.


SCENE = SceneParameters()
_LOGARITHMS = np.log(np.arange(256) + SCENE.dark)


def layout(frame: Frame) -> Pixels:
    samples = frame.pixels.take(_sampled(*frame.pixels.shape))
    return np.asarray(cv2.resize(samples, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA))


@functools.lru_cache(64)
def _sampled(height: int, width: int) -> Integers:
    """The flat indices of four by four pixels in each cell."""
    rows, columns = np.ogrid[: 4 * _ROWS, : 4 * _COLUMNS]
    return np.asarray(rows * height // rows.size * width + columns * width // columns.size)


def surroundings(frame: Frame, face: Crop) -> Pixels:
    """The layout of an upright square around a face. A cut in one tile of a call leaves the frame's layout alone."""
    samples = 4 * _CELLS_AROUND
    step = _SIDES_AROUND * face.size / frame.reduction / samples
    corner = (face.centre + 0.5 + 0.5j) / frame.reduction - (0.5 + step * (samples - 1) / 2) * (1 + 1j)
    sampled = resample(frame.pixels, corner, step, (samples, samples))
    return np.asarray(cv2.resize(sampled, (_CELLS_AROUND, _CELLS_AROUND), interpolation=cv2.INTER_AREA))


def _changes(before: Pixels, after: Pixels) -> Floats:
    gains = _LOGARITHMS.take(after) - _LOGARITHMS.take(before)
    return np.asarray(abs(gains - _median(gains)))


def _median(cells: Floats) -> float:
    ordered = cells.flatten()
    ordered.sort()
    return ordered.item(cells.size // 2)


def is_steady(before: Pixels, after: Pixels) -> bool:
    """A quick test that most frames pass. For so few cells, a call of OpenCV takes longer."""
    return sum(map(abs, map(operator.sub, before.tobytes(), after.tobytes()))) < SCENE.steady * before.size


def change(before: Pixels, after: Pixels) -> float:
    """That of the median cell, which a moving head mostly leaves alone."""
    return _median(_changes(before, after))


def pattern_change(before: Pixels, after: Pixels) -> float:
    """That of which cells are lighter than their neighbours, whatever the contrast: 1.4 for unrelated pictures."""
    return cv2.norm(_pattern(before), _pattern(after), cv2.NORM_L1) / before.size


def _pattern(cells: Pixels) -> Floats:
    light = _LOGARITHMS.take(cells)
    contrast = light - cv2.blur(light, (3, 3), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(contrast / max(cv2.norm(contrast, cv2.NORM_L1) / cells.size, SCENE.least_contrast))


def change_under(crop: Crop, frame: Frame, before: Pixels, after: Pixels) -> float:
    """That of the median cell under `crop`."""
    x, y = _cells_from(crop, frame)
    distance = np.maximum(abs(x), abs(y))
    under = distance <= max(crop.size / 2, distance.min())
    return _median(_changes(before, after)[under])


def changes_beside(faces: Sequence[Crop], frame: Frame, before: Pixels, after: Pixels) -> bool:
    """Whether a cell has changed, other than as these heads and the bodies below them change it."""
    change = cv2.absdiff(before, after)
    changed = change > SCENE.background_change
    for face in faces:
        x, y = _cells_from(face, frame)
        across, down = (
            SCENE.head_reach * face.size + cell / 2 for cell in (frame.width / _COLUMNS, frame.height / _ROWS)
        )
        changed &= (abs(x) > across) | (y < -down) | ((y > down) & (change > SCENE.body_change))
    return bool(changed.any())


def _cells_from(crop: Crop, frame: Frame) -> tuple[Floats, Floats]:
    """How far the middle of each column and of each row lies from that of `crop`."""
    return (
        (np.arange(_COLUMNS) + 0.5) * frame.width / _COLUMNS - crop.centre.real,
        (np.arange(_ROWS)[:, None] + 0.5) * frame.height / _ROWS - crop.centre.imag,
    )
