"""Finds that a camera was upside down or on its side, where the file has no tag that says so."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol, Self

import cv2
import numpy as np

from mien import session
from mien.core.arrays import Pixels
from mien.errors import MienError
from mien.frames.video import Stated, TimedFrame
from mien.options import Options
from mien.recordings.source import SourceFrame

RARELY = 0.25  # A video in which a smaller share of the frames has an upright face is tried the other ways up.
_MOST_SAMPLES = 8  # frames; at least half as many are kept
_SPREAD_SAMPLES = 6
_OPENING_FRAMES = 250  # which stand for a video of unknown length
_UPRIGHT_ROLL = 45  # degrees
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Rereadable(Protocol):
    def frames(self, *, since: float | None = None) -> Iterator[SourceFrame]: ...


def described(degrees: int) -> str:
    return f"its picture is {'upside down' if degrees == 180 else 'on its side'}"


def turned(degrees: int) -> str:
    return f"{described(degrees)}; the results are of the picture turned {degrees} degrees clockwise"


def is_upright(roll: float) -> bool:
    """The tracker can follow a face that lies on its side, but reads a tilt that never ends."""
    return abs(roll) < _UPRIGHT_ROLL


def rotated(pixels: Pixels, degrees: int) -> Pixels:
    """Clockwise."""
    return np.asarray(cv2.rotate(pixels, _ROTATIONS[degrees])) if degrees else pixels


@dataclass(slots=True)
class Orientation:
    """Keeps a few frames, evenly spread over a video of unknown length."""

    _samples: list[TimedFrame] = field(default_factory=list)
    _stride: int = 1
    _count: int = 0

    @classmethod
    def spread_over(cls, source: Rereadable, stated: Stated) -> Self:
        """Of a file that states its length, without reading all of it."""
        samples: list[TimedFrame] = []
        for t in np.linspace(stated.start, stated.end, _SPREAD_SAMPLES, endpoint=False).tolist():
            with contextlib.suppress(MienError):  # It may break off before that time.
                samples += itertools.islice(source.frames(since=t), 1)
        return cls(samples)

    def see(self, frame: TimedFrame) -> None:
        if self._count % self._stride == 0:
            self._samples.append(frame)
            if len(self._samples) == _MOST_SAMPLES:
                self._samples, self._stride = self._samples[::2], 2 * self._stride
        self._count += 1

    def rotation(self, tracker: str, models: session.ModelSource) -> int:
        """The degrees clockwise that give half of the samples an upright face, or else 0."""
        found = {degrees: self.faces(degrees, tracker, models) for degrees in _ROTATIONS}
        best = max(found, key=found.__getitem__)
        return best if found[best] >= max(len(self._samples) / 2, 1) else 0

    def faces(self, degrees: int, tracker: str, models: session.ModelSource) -> int:
        """How many of the samples have an upright face when they are turned so."""
        greys = (rotated(frame.grey(), degrees) for frame in self._samples)
        results = (session.analyze(grey, models=models, tracker=tracker, faces=1) for grey in greys)
        return sum(any(is_upright(face.pose.roll) for face in result.faces) for result in results)


def rotation_beforehand(source: Rereadable, options: Options, models: session.ModelSource) -> int:
    """For a file that will be read only once. Most have an upright face in their first frame, and cost no more."""
    if options.region:  # It is in the pixels of the picture as it is.
        return 0
    first, tracker = next(source.frames()), options.tracker
    if Orientation([first]).faces(0, tracker, models):
        return 0
    if first.stated.end > first.stated.start:
        spread = Orientation.spread_over(source, first.stated)
    else:
        spread = Orientation()
        with contextlib.suppress(MienError):
            for frame in itertools.islice(source.frames(), _OPENING_FRAMES):
                spread.see(frame)
    return 0 if spread.faces(0, tracker, models) >= RARELY * _SPREAD_SAMPLES else spread.rotation(tracker, models)
