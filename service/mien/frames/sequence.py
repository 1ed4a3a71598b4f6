"""Reads numbered images as one video."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.core.arrays import Pixels
from mien.errors import MienError
from mien.frames.frame import Frame, in_colour
from mien.frames.header import check_length
from mien.frames.planes import Planes
from mien.frames.video import Stated

_NUMBER = re.compile(r"(\d+)")
# The numbers that count frames or tell the time: the last one, and any that is not part of a word such as "cam2".
_COUNTER = re.compile(r"\d+(?=\D*$)|(?<![^\W_])\d+")
_LAST_WORD = re.compile(r"(?<=[^\W\d_])\d+$")


def read_image(path: Path) -> bytes:
    try:
        check_length(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise MienError("bad_image", f"cannot be read: {error.strerror}") from None


@dataclass(frozen=True, slots=True)
class SequenceFrame:
    t: float
    share: float  # of the sequence that has been read
    stated: Stated
    position: int  # among the images
    after_damage: bool
    _encoded: bytes
    _grey: Pixels

    def grey(self) -> Pixels:
        return self._grey

    def colour(self) -> Pixels:
        return in_colour(self._encoded)

    def planes(self) -> Planes:
        return Planes.of(self.colour())


def numbers_in(image: Path) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(image.stem)]


def sequences_among(images: Iterable[Path]) -> dict[Path, list[Path]]:
    """A folder's images whose names differ only in their numbers, in natural order, by a name such as cam2_#.png."""
    groups = collections.defaultdict(list)
    for image in images:
        groups[image.with_name(_COUNTER.sub("#", image.stem) + image.suffix.lower())].append(image)
    parts = (part for name, group in groups.items() for part in _by_camera(name, group).items())
    return {name: sorted(group, key=numbers_in) for name, group in parts if len(group) > 1}


def _by_camera(name: Path, group: list[Path]) -> dict[Path, list[Path]]:
    """In frame_001_cam2, the last number is part of a word and changes less than the others, so it counts no frames."""
    endings = [_LAST_WORD.search(image.stem) for image in group]
    cameras = collections.defaultdict(list)
    for image, ending in zip(group, endings, strict=True):
        cameras[ending[0] if ending else ""].append(image)
    if "" in cameras or not 1 < len(cameras) < len({tuple(numbers_in(image)[:-1]) for image in group}):
        return {name: group}
    return {name.with_stem(name.stem[:-1] + digits): images for digits, images in cameras.items()}


def places_of(images: Sequence[Path]) -> Sequence[int]:
    """Each image's place in time, in frames from the first. A lost frame leaves a gap."""
    rows = [numbers_in(image) for image in images]
    numbers = next((column for column in reversed([*zip(*rows, strict=False)]) if len({*column}) > 1), (0,))
    steps = [later - earlier for earlier, later in itertools.pairwise(numbers)]
    # Every fifth frame may have been saved. Numbers that restart, or are uneven or sparse, are no count of frames.
    if (
        (least := min(steps, default=0)) > 0
        and not any(step % least for step in steps)
        and sum(steps) < 2 * least * len(images)
    ):
        return [(number - numbers[0]) // least for number in numbers]
    return range(len(images))


def read_sequence(images: Sequence[Path], rate: float, since: float | None = None) -> Iterator[SequenceFrame]:
    """An image that cannot be read leaves a gap, and is raised once all the others are given."""
    fault, places = None, places_of(images)
    stated = Stated(0.0, (places[-1] + 1) / rate, rate)
    for index, (place, image) in enumerate(zip(places, images, strict=True)):
        if since is not None and place / rate < since:
            continue
        try:
            encoded = read_image(image)
            frame = SequenceFrame(
                place / rate, index / len(images), stated, index, bool(fault), encoded, Frame(encoded).pixels
            )
        except MienError as error:
            fault = fault or MienError("broken_video", f"{image}: {error}")
        else:
            yield frame
    if fault:
        raise fault
