"""Tracks a long video in legs, so that several cores can share it and still give the result of one.

At each border a fresh session starts beside the old one, and takes over once they see the same faces. From then on the
tracking depends only on the frames since that border, so another process can have done it already. The borders follow
from the video's length, never from the number of cores. Where the two disagree, the old session goes on.
"""

import collections
import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mien.core.arrays import Pixels
from mien.frames.video import Stated
from mien.session import Session, Tracked
from mien.tracking.tracker import Fit


class RelayParameters(NamedTuple):
    # N legs take a video of this many frames times N squared, so the longer it is, the less of it is tracked twice.
    frames_per_leg: int = 250
    most_legs: int = 8
    highest_rate: float = 60  # frames a second. A file without a steady rate may state its clock's instead.
    warm_up: int = 30  # Frames in which a fresh session's smoothing settles.
    patience: int = 180  # Frames after which it is given up.
    # Two fits agree within these, which are too little to show as a jump or start a gesture.
    crop_sides: float = 0.01
    degrees: float = 0.5


RELAY = RelayParameters()


class Picture(NamedTuple):
    grey: Pixels
    t: float
    position: int  # in the file


class Handover(NamedTuple):
    """After the frame at `t`, the ids are those of the session that began at `border`."""

    border: float
    t: float
    checksum: int  # of that session's first frames
    old_ids: dict[int, int]  # by the new ones
    earlier_signs: dict[int, int]  # of life, which only the old session saw; by the new ids


@dataclass(slots=True)
class Leg:
    session: Session
    border: float | None = None  # None at the start of the video
    frames: int = 0
    checksum: int = 0  # It shows whether a reader that began in the middle was given the same frames.

    def track(self, picture: Picture) -> Tracked:
        if self.border is not None and self.frames < RELAY.warm_up:
            place = f"{picture.t} {picture.position}".encode()
            self.checksum = zlib.crc32(picture.grey.tobytes(), zlib.crc32(place, self.checksum))
        self.frames += 1
        return self.session.track(picture.grey, picture.t)


def borders_of(stated: Stated) -> list[float]:
    """Times that part a video evenly, into a number of legs that 2, 4 or 8 cores can share evenly."""
    seconds = round(stated.end - stated.start)  # Containers differ in the fraction.
    frames = seconds * min(stated.rate, RELAY.highest_rate)
    legs = 1
    while legs < RELAY.most_legs and RELAY.frames_per_leg * (2 * legs) ** 2 <= frames:
        legs *= 2
    return [stated.start + seconds * index / legs for index in range(1, legs)]


def relay(
    leg: Leg, pictures: Iterable[Picture], borders: Iterable[float], new_session: Callable[[], Session]
) -> Iterator[Tracked | Handover]:
    ahead, relief = collections.deque(borders), None
    for picture in pictures:
        yield (tracked := leg.track(picture))
        while ahead and ahead[0] <= picture.t:
            relief = Leg(new_session(), ahead.popleft())
        if relief:
            if handover := _handover(tracked, relief.track(picture), relief):
                yield handover
                leg, relief = relief, None
            elif relief.frames == RELAY.patience:
                relief = None


def _handover(old: Tracked, new: Tracked, relief: Leg) -> Handover | None:
    """If each session has all its tracks in sight, and they are the same."""
    if relief.frames < RELAY.warm_up or not len(old.ids) == len(old.sightings) == len(new.ids) == len(new.sightings):
        return None
    old_ids = {
        key: old_key
        for (key, ours), (old_key, theirs) in itertools.product(new.sightings.items(), old.sightings.items())
        if ours.continuous and theirs.continuous and _agree(ours.fit, theirs.fit)
    }
    if len({*old_ids.values()}) < len(old.ids):
        return None
    settings = {key: (old.settings[old_key], new.settings[key]) for key, old_key in old_ids.items()}
    # With no room left, a person who has not yet shown any life could lose their place to someone else.
    if len(old.ids) == relief.session.options.faces and any(
        was.present > now.present for was, now in settings.values()
    ):
        return None
    signs = {key: was.signs_of_life - now.signs_of_life for key, (was, now) in settings.items()}
    assert relief.border is not None
    return Handover(relief.border, new.t, relief.checksum, old_ids, signs)


def _agree(one: Fit, other: Fit) -> bool:
    apart = abs(one.crop.centre - other.crop.centre) + abs(one.crop.side - other.crop.side)
    return apart < RELAY.crop_sides * one.crop.size and math.dist(one.pose, other.pose) < RELAY.degrees


def joined(legs: Iterable[Tracked | Handover]) -> Iterator[Tracked]:
    """With the frames and faces numbered as by one session."""
    numbers = itertools.count()
    ids: dict[int, int] = collections.defaultdict(new_id := itertools.count().__next__)
    signs: dict[int, int] = {}
    for item in legs:
        if isinstance(item, Handover):
            ids = collections.defaultdict(new_id, {key: ids[old] for key, old in item.old_ids.items()})
            signs = {key: signs.get(old, 0) + item.earlier_signs[key] for key, old in item.old_ids.items()}
            continue
        yield item._replace(
            id=next(numbers),
            ids=tuple(sorted([ids[key] for key in item.ids])),
            sightings=dict(sorted([(ids[key], sighting) for key, sighting in item.sightings.items()])),
            settings={
                ids[key]: one._replace(signs_of_life=one.signs_of_life + signs[key]) if key in signs else one
                for key, one in item.settings.items()
            },
        )
