"""Finds that a camera was upside down or on its side, where the file has no tag that says so."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from mien import session
from mien.core.arrays import Pixels
from mien.frames.video import TimedFrame

RARELY = 0.25  # A video in which a smaller share of the frames has a face is tried the other ways up.
_MOST_SAMPLES = 8  # frames; at least half as many are kept
_UPRIGHT_ROLL = 45  # degrees
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def described(degrees: int) -> str:
    return f"its picture is {'upside down' if degrees == 180 else 'on its side'}"


@dataclass(frozen=True, slots=True)
class Rotated:
    frame: TimedFrame
    degrees: int  # clockwise

    @property
    def t(self) -> float:
        return self.frame.t

    def grey(self) -> Pixels:
        return self._rotated(self.frame.grey())

    def colour(self) -> Pixels:
        return self._rotated(self.frame.colour())

    def _rotated(self, pixels: Pixels) -> Pixels:
        return np.asarray(cv2.rotate(pixels, _ROTATIONS[self.degrees])) if self.degrees else pixels


@dataclass(slots=True)
class Orientation:
    """Keeps a few frames, evenly spread over a video of unknown length."""

    _samples: list[TimedFrame] = field(default_factory=list)
    _stride: int = 1
    _count: int = 0

    def see(self, frame: TimedFrame) -> None:
        if self._count % self._stride == 0:
            self._samples.append(frame)
            if len(self._samples) == _MOST_SAMPLES:
                self._samples, self._stride = self._samples[::2], 2 * self._stride
        self._count += 1

    def rotation(self, tracker: str, models: session.ModelSource) -> int:
        """The degrees clockwise that give half of the samples an upright face, or else 0."""

        def has_face(frame: TimedFrame) -> bool:
            faces = session.analyze(frame.grey(), models=models, tracker=tracker, faces=1).faces
            return any(abs(face.pose.roll) < _UPRIGHT_ROLL for face in faces)

        found = {degrees: sum(has_face(Rotated(one, degrees)) for one in self._samples) for degrees in _ROTATIONS}
        best = max(found, key=found.__getitem__)
        return best if found[best] >= max(len(self._samples) / 2, 1) else 0
