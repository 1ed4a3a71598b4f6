"""Takes a second of frames as the person's neutral face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.actions import units
from mien.actions.rest import HIGHEST, LOWEST
from mien.core.arrays import Floats
from mien.geometry.pose import Pose
from mien.results import CalibrationFault

SECONDS = 1.0
_LEAST_STEP = 1 / 120  # between two kept frames, which bounds the memory
_LONGEST_ABSENCE = 0.6  # seconds
# Between the quartiles, so that a blink is neither taken in nor taken amiss.
_STEADY_LEVEL, _STEADY_ANGLE = 1.5, 8.0
_RESTING_PERCENTILE = 30  # Of a whole track. Actions only raise a level, and noise moves it both ways.
_COLUMNS = len(units.FACIAL) + len(Pose._fields)


class Neutral(NamedTuple):
    levels: list[float | None]
    pose: Pose


def _percentiles(rows: Floats, *percents: float) -> Floats:
    # A hidden region is NaN throughout. NumPy warns of that, and to silence a warning is not safe among threads.
    seen, found = ~np.isnan(rows).all(axis=0), np.full((len(percents), rows.shape[1]), math.nan)
    found[:, seen] = np.nanpercentile(rows[:, seen], percents, axis=0)
    return found


def neutral_of(rows: Floats, *, posed: bool) -> Neutral:
    """A row is a frame's levels and then its pose. Unless the face is `posed` at rest, it may do anything."""
    low, middle = _percentiles(rows, _RESTING_PERCENTILE, 50)
    levels = middle[:-3] if posed else low[:-3].clip(LOWEST, HIGHEST)
    return Neutral([None if math.isnan(level) else level for level in levels.tolist()], Pose(*middle[-3:].tolist()))


@dataclass(slots=True)
class Calibration:
    wanted: bool = False
    began: float = math.inf
    seen_at: float = -math.inf
    rows: Floats = field(default_factory=lambda: np.zeros((0, _COLUMNS)))

    def update(self, row: Sequence[float] | None, t: float) -> Neutral | CalibrationFault | None:
        """`row` is None while the face is out of sight. The outcome, once there is one."""
        if self.began > t:
            self.began = self.seen_at = t
        if row is not None and (t - self.seen_at >= _LEAST_STEP or not len(self.rows)):
            self.rows, self.seen_at = np.vstack([self.rows, row]), t
        if t - self.seen_at > _LONGEST_ABSENCE:
            return "no_face"
        if t - self.began < SECONDS or row is None:
            return None
        if np.isnan(self.rows[:, :-3]).all():  # Every region was hidden.
            return "no_face"
        spread = np.diff(_percentiles(self.rows, 25, 75), axis=0)[0]
        if (spread[-3:] > _STEADY_ANGLE).any():
            return "head_moved"
        return "face_moved" if (spread[:-3] > _STEADY_LEVEL).any() else neutral_of(self.rows, posed=True)
