"""One person's pictures with their points, from a video or from labels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Pixels, Points
from mien.errors import MienError
from mien.frames.video import read_video
from mien.geometry import head
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.session import Session
from mien.tracking.aam.model import POINTS
from mien.training.own_labels import own_labels

Sitting = tuple[Pixels, Points]

_LONGEST_VIDEO = 300  # seconds
_INTERVAL = 0.06  # seconds. Closer frames add little.
_SURE = 0.7  # the default tracker's confidence
_STEEPEST_YAW = 50
_PIXELS, _SIDES = 220, 2.2


def from_video(path: Path, models: Path) -> Iterator[Sitting]:
    """The default tracker gives the points."""
    session, due = Session(models=models, landmarks=POINTS, smoothing=False), -np.inf
    for frame in read_video(path, max_seconds=_LONGEST_VIDEO):
        if frame.t >= due:
            due = frame.t + _INTERVAL
            for face in session.update(picture := frame.grey(), frame.t).faces:
                if face.confidence >= _SURE and abs(face.pose.yaw) < _STEEPEST_YAW:
                    yield _around(picture, lm.as_points(np.array(face.landmarks)))


def from_labels(folder: Path) -> Iterator[Sitting]:
    for path, points in own_labels(folder, POINTS):
        if np.isnan(points).any():
            raise MienError("missing_input", f"{path.with_suffix('.pts')} lacks a point; the aam needs every one")
        yield _around(datasets.read(path), points)


def _around(picture: Pixels, points: Points) -> Sitting:
    """Only the face's surroundings are kept, so that large frames take no more memory than small ones."""
    face = head.fitted(points).crop
    view = Crop(face.centre, face.side * _SIDES)
    return view.cut(picture, _PIXELS), view.from_picture(points) * _PIXELS + (1 + 1j) * (_PIXELS - 1) / 2
