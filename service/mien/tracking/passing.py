"""Where a face will come back into view after it has passed behind someone else."""

from collections.abc import Sequence
from dataclasses import dataclass

from mien.geometry.crop import Crop
from mien.tracking.continuity import is_near, is_of_like_size


@dataclass(frozen=True, slots=True)
class PassingParameters:
    velocity_seconds: float = 0.4  # The time constant of a face's velocity.
    longest_seconds: float = 5.0  # A face that is hidden behind another keeps its id for this much longer.
    # A person hides what is within this many of their crop sides: to each side and above, and below.
    reach: float = 1.0
    reach_down: float = 1.5
    smallest_in_front: float = 0.75  # A face that is smaller than this share of another is behind it.
    emerging: float = 1.8  # A face is found again within this many times that reach.


PASSING = PassingParameters()


@dataclass(slots=True)
class Course:
    velocity: complex = 0j  # pixels a second
    hidden: float = 0.0  # seconds behind another face since it was last seen
    front: Crop | None = None  # that face, as it was when it last hid this one

    def follow(self, before: Crop, after: Crop, elapsed: float) -> None:
        moved = after.centre - before.centre
        self.velocity += (moved - self.velocity * elapsed) / max(PASSING.velocity_seconds, elapsed)

    def expected(self, last: Crop, elapsed: float) -> Crop:
        return Crop(last.centre + self.velocity * elapsed, last.side)

    def note_absence(self, last: Crop, elapsed: float, interval: float, others: Sequence[Crop]) -> None:
        """For each frame without the face, which was `last` seen `elapsed` seconds ago."""
        # Once hidden, it may walk along behind the other, or stop, or go on.
        places = [last, self.expected(last, elapsed), *([Crop(self.front.centre, last.side)] if self.front else [])]
        for other in others:
            if any(_hides(other, place) for place in places):
                self.front, self.hidden = other, min(self.hidden + interval, PASSING.longest_seconds)
                return

    def could_return_at(self, crop: Crop, last: Crop, elapsed: float) -> bool:
        if is_near(last, crop) or is_near(self.expected(last, elapsed), crop):
            return True
        return bool(self.front and is_of_like_size(last, crop) and _hides(self.front, crop, PASSING.emerging))


def _hides(front: Crop, other: Crop, slack: float = 1.0) -> bool:
    offset = (other.centre - front.centre) / (slack * front.size)
    return (
        front.size > PASSING.smallest_in_front * other.size
        and abs(offset.real) < PASSING.reach
        and -PASSING.reach < offset.imag < PASSING.reach_down
    )
