"""What a draft of the network adds to its own training: labels for faces that the teacher missed, and its mistakes."""

from pathlib import Path

import cv2
import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Pixels, Points
from mien.detection.detector import Detector
from mien.geometry.crop import Crop
from mien.tracking.neural.network import LandmarkNetwork, Reading
from mien.training import teacher
from mien.training.network import sources
from mien.training.storage import Arrays

_PASSES = 3
_SHRINKAGES = (1, 0.75, 1.2)  # Each lays the detector's windows differently.
_STARTS = 24  # per picture and shrinkage
_MISTAKES = 26  # per picture, at most
_SMALLEST = 16  # pixels


def settle(network: LandmarkNetwork, picture: Pixels, crop: Crop) -> list[tuple[Crop, Reading]]:
    steps = []
    for _ in range(_PASSES):
        steps.append((crop, network.read(picture, crop)))
        crop = Crop.around(steps[-1][1].points)
    return steps


def found(network: LandmarkNetwork, picture: Pixels, start: Crop | None = None) -> Reading | None:
    """By default the face fills the picture, as in FairFace."""
    reading = settle(network, picture, start or Crop(len(picture) * (0.5 + 0.55j), 0.9 * len(picture)))[-1][1]
    return reading if reading.face > 0.5 else None


def label_missed(network: LandmarkNetwork, paths: list[Path], rng: np.random.Generator) -> Arrays:
    """Mostly profiles, which the draft knows from rendered heads. The teacher's own test of agreement applies."""

    def see(view: Pixels) -> tuple[Points, Floats] | None:
        reading = found(network, view, Crop(len(view) * (0.5 + 0.5j), 0.58 * len(view)))
        return (reading.points, reading.rotation) if reading else None

    student = teacher.Teacher(see)
    return teacher.as_rows([student.label(datasets.read(path), rng) for path in paths])


def mistakes(network: LandmarkNetwork, detector: Detector, path: Path, below: float) -> Points:
    """Crops that the drafts half take for a face when left to re-crop, as a tracker does, but score `below` this."""
    picture, tempting = datasets.read(path), []
    for shrinkage in _SHRINKAGES:
        shrunk = np.asarray(cv2.resize(picture, None, fx=1 / shrinkage, fy=1 / shrinkage), np.uint8)
        for start in sources.candidates(detector, shrunk)[:_STARTS]:
            steps = settle(network, picture, start.reduced(1 / shrinkage))
            crop, reading = max(steps, key=lambda step: step[1].face)
            if reading.face < below and crop.size > _SMALLEST:
                tempting.append((reading.face, crop))
    worst_first = [crop for _, crop in sorted(tempting, key=lambda pair: -pair[0])]
    return np.array(worst_first[:_MISTAKES], complex).reshape(-1, 2)
