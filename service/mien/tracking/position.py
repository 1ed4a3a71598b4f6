"""Where a tracked face is in space: `position` and `landmarks_3d`."""

from dataclasses import dataclass

from mien.geometry import head, rulers, schemes
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera
from mien.geometry.space import View
from mien.results import Points3D, Position
from mien.tracking.reporting import rounded, rounded_rows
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
    # In the last frame; z is 0 if the points were no face.
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    def update(self, fit: Fit, camera: Camera, elapsed: float) -> Position | None:
        """`elapsed` is 0 after a gap. None if the points are no face."""
        points = fit.points if len(fit.points) == lm.COUNT else schemes.reduced(head.completed(fit.points), 23)
        view, ruler = View.of(points, fit.pose, camera), rulers.BY_POINTS[len(points)]
        right, steady = ruler.sizes(view)
        if not (right > 0 and steady > 0):
            self.z = 0.0
            return None
        counted = (elapsed or POSITION.first_seconds) / (1 + (abs(view.facing) / POSITION.frontal_turn) ** 4)
        self.factor += (right / steady - self.factor) * counted / (self.seconds + counted)
        self.seconds = min(self.seconds + counted, POSITION.memory_seconds)
        self.x, self.y, self.z = ruler.place(view, steady * self.factor)
        return Position(rounded(self.x, 1), rounded(self.y, 1), rounded(self.z, 1))

    def points(self, fit: Fit, camera: Camera) -> Points3D | None:
        """For the frame that `update` last had. None from a tracker without all 70 points."""
        if len(fit.points) != lm.COUNT or not self.z:
            return None
        return rounded_rows(rulers.SHAPE.lifted(fit.points, fit.pose, (self.x, self.y, self.z), camera), 1)
