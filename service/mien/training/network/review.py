"""What a draft of the network adds to its own training: labels for faces that the teacher missed, and its mistakes."""

import cmath
import itertools
from pathlib import Path

import numpy as np

from mien import datasets
from mien.arrays import Floats, Pixels, Points
from mien.detection.cascade import Cascade
from mien.geometry.crop import Crop
from mien.tracking.network import LandmarkNetwork, Reading
from mien.training import teacher
from mien.training.network import chips, sources
from mien.training.storage import Arrays

_PASSES = 3
_SUSPICIOUS = 0.05  # A face score on a face-free scene from which the crop is worth training on.
_STARTS = 50  # per scene
_MISTAKES = 12  # per scene, at most


def settle(network: LandmarkNetwork, picture: Pixels, crop: Crop) -> list[tuple[Crop, Reading]]:
    steps = []
    for _ in range(_PASSES):
        steps.append((crop, network.read(picture, crop)))
        crop = Crop.around(steps[-1][1].points)
    return steps


def label_missed(network: LandmarkNetwork, paths: list[Path], rng: np.random.Generator) -> Arrays:
    """Mostly profiles, which the draft knows from rendered heads. The teacher's own test of agreement applies."""

    def see(view: Pixels) -> tuple[Points, Floats] | None:
        side = len(view)
        reading = settle(network, view, Crop(side * (0.5 + 0.5j), 0.58 * side))[-1][1]
        return (reading.points, reading.rotation) if reading.face > 0.5 else None

    student = teacher.Teacher(see)
    return teacher.as_rows([student.label(datasets.read(path), rng) for path in paths])


def mistakes(network: LandmarkNetwork, cascade: Cascade, scene: Path, rng: np.random.Generator) -> Points:
    """Crops of a face-free scene that the network, left to re-crop as a tracker does, half takes for a face."""
    picture = datasets.read(scene)
    anywhere = (chips.random_crop(picture, rng) for _ in itertools.count())
    turned = (crop._replace(side=crop.side * cmath.rect(1, rng.normal(0, 0.6))) for crop in anywhere)
    starts = itertools.islice(itertools.chain(sources.candidates(cascade, picture)[: _STARTS // 2], turned), _STARTS)
    worst = [max(settle(network, picture, start), key=lambda step: step[1].face) for start in starts]
    found = [crop for crop, reading in sorted(worst, key=lambda step: -step[1].face) if reading.face > _SUSPICIOUS]
    return np.array(found[:_MISTAKES], complex).reshape(-1, 2)
