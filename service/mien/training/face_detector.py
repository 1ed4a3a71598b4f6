"""The recipe for the face cascade."""

import cmath
import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.core.arrays import Pixels
from mien.detection.cascade import Cascade
from mien.detection.cascade_detector import FACE_WINDOW
from mien.errors import MienError
from mien.geometry.crop import Crop, halved, resample
from mien.geometry.pose import Pose
from mien.training import nesting
from mien.training.faces import Face, model_labelled
from mien.training.storage import Arrays, kept
from mien.training.workspace import Workspace

WINDOW = 24
TARGETS = nesting.Targets()
_LEAST_FACES = 50  # A tenth of them sets the thresholds.
_ROLL = 0.16  # radians, the standard deviation: the scan's turned tiles cover the rest


class TrainingFace(NamedTuple):
    path: Path
    crop: Crop
    yaw: float


def training_faces(faces: Sequence[Face]) -> list[TrainingFace]:
    return [TrainingFace(face.path, Crop.around(face.points), Pose.of(face.rotation).yaw) for face in faces]


def cascade(workspace: Workspace) -> Cascade:
    """Of the model-labelled faces."""

    def trained() -> Arrays:
        faces = training_faces(model_labelled(workspace))
        return train(workspace, faces, nesting.Learner(), workspace.work / "cascade.npz").to_arrays()

    return Cascade.from_arrays(kept(workspace.work / "face-cascade.npz", trained))


def train(workspace: Workspace, faces: Sequence[TrainingFace], learner: nesting.Learner, checkpoint: Path) -> Cascade:
    if len(faces) < _LEAST_FACES:
        raise MienError(
            "missing_input",
            f"there are {len(faces)} labelled faces and the cascade needs {_LEAST_FACES}: add pictures or --share",
        )
    scenes = [datasets.read(path) for path in datasets.scenes(workspace.folder("scenes"))]
    targets = dataclasses.replace(
        TARGETS,
        negatives=round(TARGETS.negatives * workspace.share),
        false_positives=TARGETS.false_positives / workspace.share,
        learner=learner,
    )
    return nesting.train(
        positives(faces, np.random.default_rng(workspace.entropy("positives"))),
        lambda rng: backgrounds(scenes, rng),
        targets,
        checkpoint,
        workspace.entropy("cascade"),
    )


def positives(faces: Sequence[TrainingFace], rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """To train on, and to set the thresholds with."""
    training, evaluation = (
        np.array([patch for i, face in enumerate(faces) if (i % 10 == 0) == held_out for patch in _views(face, rng)])
        for held_out in (False, True)
    )
    return training, evaluation


def _views(face: TrainingFace, rng: np.random.Generator) -> Iterator[Pixels]:
    """The face's window, as far off as the nearest window of a scan can be. Turned faces count double."""
    crop, picture = face.crop, datasets.read(face.path)
    centre, side = crop.centre + crop.side * FACE_WINDOW.centre, crop.side * FACE_WINDOW.side
    for _ in range(4 if abs(face.yaw) > 25 else 2):
        shift, turn = complex(*rng.uniform(-1, 1, 2)) / WINDOW, cmath.rect(rng.uniform(0.91, 1.1), rng.normal(0, _ROLL))
        yield Crop(centre + side * shift, side * turn).cut(picture, WINDOW)[:, :: rng.choice([-1, 1])]


def backgrounds(scenes: list[Pixels], rng: np.random.Generator) -> Iterator[nesting.Background]:
    """The scenes at ever new scales and turns, so that a few hundred of them never run out."""
    while True:
        scene = scenes[rng.integers(len(scenes))][:, :: rng.choice([-1, 1])]
        for _ in range(rng.choice(3, p=[0.3, 0.45, 0.25])):
            scene = halved(scene)
        step = cmath.rect(2 ** rng.random(), rng.normal(0, 0.15) + math.pi / 2 * rng.choice(4, p=[0.7, 0.1, 0.1, 0.1]))
        side = max(round(min(scene.shape) / abs(step)), WINDOW)
        centre = complex(*scene.shape[::-1]) / 2 + complex(
            *rng.uniform(-0.5, 0.5, 2) * (np.array(scene.shape[::-1]) - min(scene.shape))
        )
        yield nesting.Background(resample(scene, centre - step * side * (0.5 + 0.5j), step, (side, side)))
