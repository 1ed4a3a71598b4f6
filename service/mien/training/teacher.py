"""Model labels: the teacher's answers for several views of a face, averaged, and how far they disagree."""

import cmath
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.geometry import landmarks as lm
from mien.geometry import pose
from mien.geometry.crop import Crop
from mien.training.storage import Arrays

_VIEW_PIXELS = 320
# A flat border lets the teacher find 88% of FairFace's tight crops; a replicated one, 80%.
_BORDER_GREY = 128


@dataclass(frozen=True, slots=True)
class Label:
    points: Points
    rotation: Floats
    disagreement: float  # mean distance of the views' inner points from their average, in crop sides


@dataclass(frozen=True, slots=True)
class Teacher:
    see: Callable[[Pixels], tuple[Points, Floats] | None]  # the points and rotation of the face in one view

    def label(self, picture: Pixels, rng: np.random.Generator, views: int = 4) -> Label | None:
        height, width = picture.shape[:2]
        whole = Crop(complex(width - 1, height - 1) / 2, max(width, height, 1.5 * min(width, height)))
        if (found := self._look(picture, whole, flip=False)) is None:
            return None
        face = Crop.around(found[0])
        # The teacher assumes a camera aimed at the picture's centre, so every view is centred on the face.
        answers = [self._look(picture, _shifted(face, rng), flip=view % 2 == 1) for view in range(views)]
        if None in answers:
            return None
        points, rotations = map(np.array, zip(*filter(None, answers), strict=True))
        mean = points.mean(axis=0)
        disagreement = abs(points - mean)[:, lm.INNER_51].mean() / face.size
        return Label(mean, pose.nearest_rotation(rotations.mean(axis=0)), float(disagreement))

    def _look(self, picture: Pixels, view: Crop, flip: bool) -> tuple[Points, Floats] | None:
        seen = view.cut(picture, _VIEW_PIXELS, fill=_BORDER_GREY)
        if (answer := self.see(seen[:, ::-1].copy() if flip else seen)) is None:
            return None
        points, rotation = answer
        if flip:
            points, rotation = lm.flipped(points, _VIEW_PIXELS), pose.mirrored(rotation)
        unit_points = (points + 0.5 + 0.5j) / _VIEW_PIXELS - 0.5 - 0.5j
        return view.to_picture(unit_points), pose.in_plane(view.side) @ rotation


def _shifted(face: Crop, rng: np.random.Generator) -> Crop:
    shift = complex(*rng.uniform(-0.06, 0.06, 2))
    return Crop(face.centre + face.side * shift, face.side * cmath.rect(rng.uniform(1.5, 2), rng.uniform(-0.12, 0.12)))


@contextmanager
def open_teacher(mediapipe_python: Path, peers: Path) -> Iterator[Teacher]:
    with MediaPipe(mediapipe_python, peers, "still") as mediapipe:
        table = mesh_table.load(peers)

        def see(view: Pixels) -> tuple[Points, Floats] | None:
            answer = mediapipe.ask(view)
            return (table @ answer.meshes[0], answer.rotations[0]) if answer.meshes else None

        yield Teacher(see)


def as_rows(labels: Sequence[Label | None]) -> Arrays:
    """A row for each label, NaN where there is none."""
    points = np.full((len(labels), lm.COUNT), np.nan, np.complex64)
    rotations = np.full((len(labels), 3, 3), np.nan, np.float32)
    disagreements = np.full(len(labels), np.nan, np.float32)
    for row, label in enumerate(labels):
        if label:
            points[row], rotations[row], disagreements[row] = label.points, label.rotation, label.disagreement
    return {"points": points, "rotations": rotations, "disagreements": disagreements}
