"""Follows a face by searching, from coarse to fine, where its points are expected."""

import math
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Points
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking.aam.model import POINTS, Model, placement
from mien.tracking.aam.warp import FINEST_PIXELS, Chip
from mien.tracking.motion import Motion
from mien.tracking.partial import fit_of
from mien.tracking.tracker import Fit

# The judge's log odds. It takes more to start on a face than to stay on it.
_START, _STAY, _WORTH_ANOTHER_LOOK = 4.0, 0.0, -3.0
_EDGE = 0.05  # of the face's width


@dataclass(frozen=True, slots=True)
class Memory:
    points: Points
    motion: Motion


@dataclass(frozen=True, slots=True)
class AamTracker:
    model: Model

    def max_reduction(self, crop: Crop) -> float:
        return crop.size / FINEST_PIXELS

    def blank(self) -> Memory:
        return Memory(np.zeros(POINTS, complex), Motion(Crop(0j, 1 + 0j)))

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, Memory] | None:
        fit = self._afresh(frame, candidate, _START)
        return (fit, Memory(fit.points, Motion(fit.crop))) if fit else None

    def update(self, memory: Memory, frame: Frame, elapsed: float) -> tuple[Fit, Memory] | None:
        last = memory.motion.crop
        expected = memory.points + (memory.motion.expected(elapsed).centre - last.centre)
        fit = _fit(frame, *self._search(frame, expected), _STAY) or self._afresh(frame, last, _STAY)
        return (fit, Memory(fit.points, memory.motion.after(fit.crop, elapsed))) if fit else None

    def _afresh(self, frame: Frame, crop: Crop, least_odds: float) -> Fit | None:
        points, odds = self._search(frame, crop.to_picture(self.model.mean_shape))
        return _fit(frame, *self._search(frame, points), least_odds) if odds > _WORTH_ANOTHER_LOOK else None

    def _search(self, frame: Frame, points: Points) -> tuple[Points, float]:
        face = placement(self.model.mean_shape, points)
        frame.decode_at_least(self.max_reduction(face))
        chip = Chip.cut(frame.pixels, face, frame.reduction)
        for level in self.model.levels:
            points = level.search(chip, points)
        return points, self.model.judge(chip, points)


def _fit(frame: Frame, points: Points, odds: float, least_odds: float) -> Fit | None:
    # The model has no notion of a missing part: at the frame's edge it bends, and the judge does not notice.
    margin = _EDGE * np.ptp(points.real)
    if (
        min(points.real.min(), points.imag.min(), frame.width - points.real.max(), frame.height - points.imag.max())
        < margin
    ):
        return None
    return fit_of(points, 1 / (1 + math.exp(-odds))) if odds >= least_odds else None
