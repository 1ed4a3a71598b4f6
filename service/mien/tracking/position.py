"""Where a tracked face is in space: `position` and `landmarks_3d`."""

import math
from dataclasses import dataclass

from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera
from mien.results import Points3D, Position
from mien.tracking.tracker import Fit

_PUPIL_DISTANCE = 63  # millimetres
_CORNERS = [6, 8, 11, 13]  # of the eyes, among 23 or 26 points


@dataclass(slots=True)
class Locator:
    """What is remembered of one face."""

    def update(self, fit: Fit, camera: Camera, elapsed: float) -> Position | None:
        """`elapsed` is 0 after a gap."""
        points = schemes.reduced(fit.points if len(fit.points) == lm.COUNT else head.completed(fit.points), 23)
        a, b, c, d = points[_CORNERS].tolist()
        across, middle = abs(c + d - a - b) / 2, (a + b + c + d) / 4 - camera.centre
        if not across:
            return None
        scale = _PUPIL_DISTANCE * math.cos(math.radians(fit.pose.yaw)) / across
        return Position(round(middle.real * scale), round(middle.imag * scale), round(camera.focal_length * scale))

    def points(self, fit: Fit, camera: Camera) -> Points3D | None:
        """The 70 points of the frame that `update` last had. So far they all lie at the pupils' depth."""
        if len(fit.points) != lm.COUNT or not (position := self.update(fit, camera, 0)):
            return None
        flat = ((fit.points - camera.centre) * position.z / camera.focal_length).round(1)
        return [[point.real, point.imag, position.z] for point in flat.tolist()]
