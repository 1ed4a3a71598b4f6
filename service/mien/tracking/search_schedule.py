"""When to search for new faces while every known one is in view: often if the background changes, else seldom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Pixels
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene


@dataclass(frozen=True, slots=True)
class ScheduleParameters:
    alert_seconds: float = 1.0  # Every search is made for this long after the background has changed.
    # Seconds between searches otherwise. Someone who was there already may turn to the camera.
    calm_interval: float = 0.35


SCHEDULE = ScheduleParameters()


@dataclass(slots=True)
class SearchSchedule:
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    changed_at: float = -math.inf
    searched_at: float = -math.inf

    def is_due(self, frame: Frame, t: float, layout: Pixels, faces: Sequence[Crop]) -> bool:
        if not self.layout.size or scene.changes_beside(faces, frame, self.layout, layout):
            self.layout, self.changed_at = layout, t
        due = t - self.changed_at < SCHEDULE.alert_seconds or t - self.searched_at >= SCHEDULE.calm_interval
        if due:
            self.searched_at = t
        return due
