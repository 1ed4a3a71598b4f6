"""Takes a baseline from a set of frames: a second of a neutral face, or a sample of a whole track."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from mien.actions import details, units
from mien.actions.baseline_levels import HIGHEST, LOWEST
from mien.actions.baselines import Baseline
from mien.actions.parameters import ACTIONS
from mien.actions.units import Levels
from mien.core.arrays import Floats
from mien.eyes import baseline
from mien.geometry.pose import Pose
from mien.results import CalibrationFault
from mien.tracking.tracker import Fit

_COLUMNS = (*units.MEASURED, *baseline.NAMES, *details.REGION, *Pose._fields)


class BaselineValues(NamedTuple):
    levels: dict[str, float | None]  # the units' and the eyes', None where hidden; and any details that are known
    pose: Pose

    @classmethod
    def of(cls, document: Baseline, comparable: Container[str]) -> Self:
        """Only the `comparable` levels: those that the same model measures now."""
        known = {name: level for name, level in document.levels.items() if name in comparable}
        return cls(dict.fromkeys((*units.MEASURED, *baseline.NAMES)) | known, Pose(*document.pose))

    def document(self, model: str, *, calibrated: bool, same_camera: bool) -> Baseline:
        return Baseline(
            format_version=1,
            model=model,
            kind="calibrated" if calibrated else "learnt",
            levels=self.levels,
            pose=self.pose,
            same_camera=same_camera,
        )


def row_of(levels: Levels, fit: Fit) -> list[float]:
    """`levels` are those in view."""
    if fit.eyes and not (fit.eyes.left.is_open or fit.eyes.right.is_open):  # No face rests with its eyes shut.
        levels = levels | dict.fromkeys(units.UPPER_FACE, math.nan)
    eyes = baseline.values_of(None if math.isnan(levels[units.CLOSURE]) else fit.eyes)
    seen = details.values_of(levels, fit)
    finer = [seen.get(name, math.nan) for name in details.REGION]
    return [*[levels[name] for name in units.MEASURED], *eyes, *finer, *fit.pose]


def _percentiles(rows: Floats, *percents: float) -> list[dict[str, float]]:
    # A hidden region is NaN throughout. NumPy warns of that, and to silence a warning is not safe among threads.
    seen, found = ~np.isnan(rows).all(axis=0), np.full((len(percents), rows.shape[1]), math.nan)
    found[:, seen] = np.nanpercentile(rows[:, seen], percents, axis=0)
    return [dict(zip(_COLUMNS, values, strict=True)) for values in found.tolist()]


def baseline_of(rows: Floats, *, posed: bool) -> BaselineValues:
    """Each row is from `row_of`. Unless the face is `posed` as neutral, it may do anything."""
    low, middle = _percentiles(rows, ACTIONS.track_percentile, 50)
    levels = middle if posed else {name: min(max(low[name], LOWEST[name]), HIGHEST[name]) for name in units.MEASURED}
    known = {name: None if math.isnan(middle[name]) else levels[name] for name in units.MEASURED}
    known |= {name: None if math.isnan(middle[name]) else middle[name] for name in baseline.NAMES}
    usual = middle if posed else middle | {name: low[name] for name in details.SHAPES}
    known |= {name: details.plausible(name, usual[name]) for name in details.REGION if not math.isnan(usual[name])}
    return BaselineValues(known, Pose(middle["yaw"], middle["pitch"], middle["roll"]))


@dataclass(slots=True)
class Calibration:
    seen_at: float = math.inf  # or when it began, until there is a row
    seconds: float = 0.0  # that the rows stand for
    rows: Floats = field(default_factory=lambda: np.zeros((0, len(_COLUMNS))))

    def update(self, row: Sequence[float] | None, t: float) -> BaselineValues | CalibrationFault | None:
        """`row` is None while the face is out of sight. Gives the outcome, once there is one."""
        self.seen_at = min(self.seen_at, t)
        if row is None:
            return "no_face" if t - self.seen_at > ACTIONS.longest_absence else None
        if len(self.rows):
            if t - self.seen_at < ACTIONS.calibration_step:
                return None
            self.seconds += min(t - self.seen_at, ACTIONS.longest_step)  # A gap in the frames shows nothing.
        self.rows, self.seen_at = np.vstack([self.rows, row]), t
        if self.seconds < ACTIONS.calibration_seconds - 1e-6:
            return None
        low, high = _percentiles(self.rows, 25, 75)
        if all(math.isnan(low[name]) for name in units.MEASURED):  # Every region was hidden.
            return "no_face"
        if any(high[angle] - low[angle] > ACTIONS.steady_angle for angle in Pose._fields):
            return "head_moved"
        if any(high[name] - low[name] > ACTIONS.steady_level for name in units.MEASURED):
            return "face_moved"
        return baseline_of(self.rows, posed=True)
