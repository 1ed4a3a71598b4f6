"""What every tracker offers. A tracker holds its model alone; what it remembers of a face is passed in and out."""

from typing import NamedTuple, Protocol, TypeVar

from mien.core.arrays import Points
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose

Memory = TypeVar("Memory")


class Eye(NamedTuple):
    openness: float  # 0 is shut, and 1 the typical face's opening
    shut: float  # the chance of it. A lid that follows a look down is low, but not shut.
    in_view: bool  # False behind the nose

    @property
    def is_open(self) -> bool:
        """And in view."""
        return self.in_view and self.shut < 0.5


class EyeReading(NamedTuple):
    """Left and right are the image's."""

    left: Eye
    right: Eye
    gaze: complex  # yaw + i pitch, in degrees from looking into the camera


class Fit(NamedTuple):
    points: Points  # all 70; or 26 or 23, NaN where missing, for `partial.fit_of`
    crop: Crop  # around the points
    pose: Pose
    confidence: float
    visibility: dict[str, float]  # for each of `landmarks.REGIONS`
    levels: dict[str, float]  # of the action units and teeth, by name; empty from a tracker that has only points
    eyes: EyeReading | None = None  # None from such a tracker too
    # Only if they were asked for, in grades: the mouth's blendshapes, and the `asymmetry_of` each unit read by side.
    details: dict[str, float] | None = None


def asymmetry_of(unit: str) -> str:
    """The name of how far the unit's level on the image's right is above that of the whole face."""
    return f"{unit}_asymmetry"


class Tracker(Protocol[Memory]):
    def max_reduction(self, crop: Crop) -> float:
        """How many times smaller a frame may be decoded at no loss for this face."""

    def blank(self) -> Memory:
        """A memory of no face, which shows `snapshots.unpack` the type."""

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, Memory] | None:
        """Verifies a detector's candidate."""

    def update(self, memory: Memory, frame: Frame, elapsed: float) -> tuple[Fit, Memory] | None:
        """Follows the face into the next frame; None if it is not there."""
