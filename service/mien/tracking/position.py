"""Where a tracked face is in space: `position` and `landmarks_3d`."""

from dataclasses import dataclass

from mien.geometry import head, rulers, schemes
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera
from mien.geometry.space import View
from mien.results import Points3D, Position
from mien.tracking.reporting import rounded
from mien.tracking.tracker import Fit


@dataclass(frozen=True, slots=True)
class PositionParameters:
    memory_seconds: float = 30  # A person's factor is the mean over this long facing the camera.
    frontal_turn: float = 0.25  # The sine of the turn at which a frame counts half.
    first_seconds: float = 1 / 30  # What a frame counts for if none came just before it.


POSITION = PositionParameters()


@dataclass(slots=True)
class Locator:
    """Follows the steady measure of one face's size, and learns the factor that makes it right for this person."""

    factor: float = 1.0
    seconds: float = 0.0  # from which the factor was learnt
    size: float = 0.0  # in the last frame

    def update(self, fit: Fit, camera: Camera, elapsed: float) -> Position | None:
        """`elapsed` is 0 after a gap. None if the points are no face."""
        points = fit.points if len(fit.points) == lm.COUNT else schemes.reduced(head.completed(fit.points), 23)
        view, ruler = View.of(points, fit.pose, camera), rulers.BY_POINTS[len(points)]
        right, steady = ruler.sizes(view)
        if not (right > 0 and steady > 0):
            self.size = 0.0
            return None
        counted = (elapsed or POSITION.first_seconds) / (1 + (abs(view.facing) / POSITION.frontal_turn) ** 4)
        self.factor += (right / steady - self.factor) * counted / (self.seconds + counted)
        self.seconds, self.size = min(self.seconds + counted, POSITION.memory_seconds), steady * self.factor
        x, y, z = ruler.place(view, self.size)
        return Position(rounded(x, 1), rounded(y, 1), rounded(z, 1))

    def points(self, fit: Fit, camera: Camera) -> Points3D | None:
        """For the frame that `update` last had. None from a tracker without all 70 points."""
        if len(fit.points) != lm.COUNT or not self.size:
            return None
        place = rulers.BY_POINTS[lm.COUNT].place(View.of(fit.points, fit.pose, camera), self.size)
        return list(rulers.SHAPE.lifted(fit.points, fit.pose, place, camera).round(1).tolist())
